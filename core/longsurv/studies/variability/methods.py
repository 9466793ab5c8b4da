"""The methods paragraph, written from the settings, with its references."""

from collections.abc import Iterator

from longsurv.methods.fit import Message
from longsurv.report import formats
from longsurv.report.blocks import Block, Row, Table
from longsurv.studies.variability.exposure import Paper
from longsurv.studies.variability.keys import Role
from longsurv.studies.variability.tables import model_notes
from longsurv.studies.variability.types import INDICES, Variability

_REFERENCES = {
    "arv": "Mena L, Pintos S, Queipo NV, et al. J Hypertens 2005;23:505–11.",
    "vim": "Rothwell PM, Howard SC, Dolan E, et al. Lancet 2010;375:895–905.",
    "model": "Gao F, et al. BMC Med Res Methodol 2022;22:201.",
    "cox": "Cox DR. J R Stat Soc B 1972;34:187–220.",
    "zph": "Grambsch PM, Therneau TM. Biometrika 1994;81:515–26.",
    "fine-gray": "Fine JP, Gray RJ. J Am Stat Assoc 1999;94:496–509.",
    "imputation": "White IR, Royston P. Stat Med 2009;28:1982–98.",
}


def window_in_words(settings: Variability) -> str:
    if settings.first_visits:
        return f"each person’s first {settings.first_visits} visits"
    grace = f", widened by {settings.grace:g} years at each end" * bool(settings.grace)
    period = (
        f"the first {settings.window_years:g} years{grace}"
        if settings.window_years
        else f"the {settings.look_back:g} years before time 0"
    )
    return f"{period}, in people with at least {settings.min_visits} visits then"


def methods(paper: Paper) -> Iterator[Block]:
    settings, cohort, fits, cited = paper.run.settings, paper.sample.cohort, paper.run.fits, list[str]()

    def cite(key: str) -> str:
        cited.extend([key] if key in _REFERENCES else [])
        return f" [{len(cited)}]" * (key in _REFERENCES)

    start = f"{settings.lag:g} years after" if settings.lag else "at"
    taken = (
        "recorded at the window’s last visit"
        if settings.covariates_from == "last-visit"
        else "the latest recorded by the window’s end"
    )
    sentences = [
        f"Visit-to-visit variability of {formats.marker_label(cohort)} was measured as {INDICES[settings.index][1]}"
        f"{cite(settings.index)} over {window_in_words(settings)}.",
        f"Follow-up for {cohort.outcome} began {start} the end of that window, in those still at risk.",
        f"Covariates were {taken}." * bool(settings.covariates),
        f"Hazard ratios came from Cox models{cite('cox')} with {settings.ties.capitalize()}’s rule for ties, by "
        f"{paper.sample.group.max() + 1} quantile groups and per SD, all in the same {len(cohort):,} people.",
        *model_notes(paper),
        "Tests for trend entered each group’s median, and rates have exact Poisson intervals.",
        "The shape of the relation was examined with a restricted cubic spline with knots at the 5th, 35th, 65th and "
        "95th percentiles.",
        "Differences between subgroups were tested with product terms." * bool(paper.sample.subgroups),
        f"Proportional hazards were tested with the score test on scaled Schoenfeld residuals{cite('zph')}.",
    ]
    if paper.run.has(Role.FINE_GRAY):
        sentences.append(
            "Competing events were censored in the cause-specific models, and allowed for in Aalen-Johansen curves and "
            f"a Fine-Gray model{cite('fine-gray')}."
        )
    if paper.run.has(Role.IMPUTED):
        sentences.append(
            f"Missing covariates were also imputed {settings.imputations} times by chained equations, "
            f"using the event and the Nelson-Aalen cumulative hazard{cite('imputation')}, "
            "and pooled by Rubin’s rules."
        )
    done = [key.name.lower() for key, fit in fits.items() if key.role == Role.SENSITIVITY and not fit.failed]
    sentences += [
        f"The sensitivity analyses were: {'; '.join(done)}." * bool(done),
        f"All analyses used LongSurv {paper.run.version}.",
    ]
    yield Message(" ".join(filter(None, sentences)))
    yield Table(
        "References",
        ("Reference",),
        tuple(Row((f"{number}. {_REFERENCES[key]}",)) for number, key in enumerate(cited, 1)),
    )
