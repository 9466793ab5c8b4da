"""The sections of a variability paper."""

from collections.abc import Callable, Iterable

from longsurv.report import checks, flow
from longsurv.report.blocks import Block, Columns, Data, Report
from longsurv.report.estimates import estimates
from longsurv.report.flow import data_warnings
from longsurv.report.presentation import Presentation
from longsurv.report.settings import settings_table, unused_warnings
from longsurv.studies.variability import figures, people, tables
from longsurv.studies.variability.exposure import Paper
from longsurv.studies.variability.keys import WITHOUT_INDEX
from longsurv.studies.variability.methods import methods
from longsurv.studies.variability.types import INDICES
from longsurv.studies.variability.usage import unused_in_paper


def _unused(paper: Paper) -> dict[str, str]:
    unused = unused_in_paper(paper.run.settings)
    if paper.run.settings.imputations and len(paper.eligible.cohort) == len(paper.sample.cohort):
        unused["imputations"] = "no covariate is missing"
    return unused


def _checks(paper: Paper) -> Iterable[Block]:
    found, name = paper.run.checks, tables.last_model(paper)
    if (main := found.get(paper.run.main_model)) is None:
        return []
    without = found[WITHOUT_INDEX].concordance if WITHOUT_INDEX in found else 0.5
    return checks.blocks(name, main, paper.sample.cohort, f" Without the index it is {without:.4f}.")


def _people(paper: Paper) -> Data:
    sample, cohort = paper.sample, paper.sample.cohort
    columns: Columns = {
        "ID": cohort.ids,
        "Follow-up, years": cohort.exit,
        "Event": 1 * cohort.event,
        "Group": sample.group + 1,
    }
    return Data(
        "Each person’s indices",
        columns | {INDICES[key][0]: values for key, values in sample.measures.items() if key in INDICES},
    )


_SECTIONS: dict[str, Callable[[Paper], Iterable[Block | None]]] = {
    "Main table": lambda paper: (
        tables.headline(paper),
        tables.main_table(paper),
        *tables.messages(paper),
        *data_warnings(paper.everyone),
        *unused_warnings(paper.run.settings, _unused(paper)),
    ),
    "Table 1": lambda paper: (
        people.table_one(paper),
        people.included_against_excluded(paper),
        people.flow_diagram(paper.sample.cohort),
    ),
    "Figures": lambda paper: (figures.incidence(paper), figures.spline(paper), *figures.subgroups(paper)),
    "Indices": lambda paper: (tables.indices_table(paper), figures.distributions(paper)),
    "Sensitivity": lambda paper: (
        tables.sensitivity_table(paper),
        tables.competing_table(paper),
        tables.imputation_table(paper),
    ),
    "Checks": lambda paper: (*_checks(paper), flow.check_table(paper.everyone)),
    "Methods": methods,
    "Estimates": lambda paper: [estimates(paper.run.by_name, with_parameters=True)],
}


def report(paper: Paper, presentation: Presentation, titles: Iterable[str] | None = None) -> Report:
    groups = {"Import": paper.run.spec, "Design": paper.run.settings, "Presentation": presentation}
    unused = _unused(paper)
    makers: dict[str, Callable[[Paper], Iterable[Block | None]]] = _SECTIONS | {
        "People": lambda paper: [_people(paper)] if presentation.person_level else [],
        "Settings": lambda paper: [settings_table(groups, paper.everyone.inputs, paper.run.version, {}, unused)],
    }
    return Report.of({title: makers[title](paper) for title in titles or makers})
