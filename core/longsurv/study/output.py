"""Results of any study as reports, files and DataFrames."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from longsurv.estimators import ESTIMATORS
from longsurv.estimators.base import Rows
from longsurv.estimators.checks import check
from longsurv.export.text import as_csv
from longsurv.model.analysis import FIGURE_FORMATS, Presentation
from longsurv.model.atomic import replacing
from longsurv.model.errors import InputError
from longsurv.model.exposure import Paper
from longsurv.model.fit import CoxCheck, Fit
from longsurv.model.joint_study import Examined, Prediction
from longsurv.model.lab import LabRun
from longsurv.model.report import Data, Figure, Report
from longsurv.model.run import Results
from longsurv.reporting import joint, models, prediction, sections
from longsurv.reporting.lab import sections as lab_sections
from longsurv.reporting.lab.performance import numbers as lab_numbers
from longsurv.reporting.paper import sections as paper_sections
from longsurv.reporting.relabel import data_behind, relabelled
from longsurv.reporting.scale import Scale
from longsurv.study.paper import models_of
from longsurv.study.replication import write_replication
from longsurv.study.saving import check_output

if TYPE_CHECKING:
    import pandas as pd

Outcome = Results | Paper | LabRun | Examined | Prediction


def _data_of(results: Outcome) -> dict[str, str]:
    """Returns the SHA-256 of each file that the results came from, by its name."""
    match results:
        case LabRun():
            return {}
        case Paper():
            return results.everyone.inputs
        case Prediction():
            return results.people.inputs | results.model_inputs
    return results.cohort.inputs


def _regressions(results: Results | Paper) -> Iterator[tuple[Rows, Fit]]:
    """The rows behind each Cox and logistic fit, built again: they are too many to keep."""
    if isinstance(results, Paper):
        fits = results.run.fits
        yield from ((rows(), fits[name]) for name, rows in models_of(results).items() if not fits[name].failed)
        return
    analysis = results.filled or results.analysis
    for key, fit in results.fits.items():
        if (rows := ESTIMATORS[key].rows) and not fit.failed and not any(e.direction for e in fit.estimates):
            yield rows(results.cohort, analysis, fit), fit


def _cox_checks(results: Results) -> dict[str, CoxCheck]:
    each = ((fit.method, check(rows, fit, results.analysis.ties)) for rows, fit in _regressions(results))
    return {method: found for method, found in each if found}


def _report(results: Outcome, options: Presentation, titles: Iterable[str] | None) -> Report:
    match results:
        case LabRun():
            return lab_sections.report(results, titles)
        case Paper():
            return paper_sections.report(results, options, titles)
        case Examined():
            return joint.report(results, options, titles)
        case Prediction():
            return prediction.report(results, titles)
    return sections.report(results, options, partial(_cox_checks, results), titles)


def applicable(presentation: Presentation, results: Outcome) -> dict[str, Any]:
    """Returns those of a project's choices that this study's report can use. Only some have ratios for the marker."""
    unused = () if isinstance(results, Results | Examined) else ("per", "increment")
    return {name: value for name, value in presentation if name not in unused}


def report(results: Outcome, titles: Iterable[str] | None = None, **presentation: Any) -> Report:
    """The options are those of `Presentation`."""
    options = Presentation.of(**presentation)
    for name in set(Presentation.model_fields) - set(applicable(options, results)):
        if getattr(options, name) != Presentation.model_fields[name].default:
            raise InputError(f"The report of this study has no use for the option {name}. Leave it out.", name)
    whole = relabelled(_report(results, options, titles), options.relabel)
    return whole if options.person_level else whole.with_figures(Figure.without_personal)


def _numbers(results: Outcome) -> Data:
    match results:
        case LabRun():
            return lab_numbers(results)
        case Prediction():
            return results.risks
        case Paper():
            return models.estimates(results.run.fits)
        case Examined():
            return models.estimates(results.run.all_fits, Scale(results.cohort, Presentation(), results.run.by_method))
    return models.estimates(results.fits, Scale(results.cohort, Presentation(), results.fits), results.analysis)


def to_frame(results: Outcome) -> "pd.DataFrame":
    """A row per method and term, on the log-ratio scale."""
    import pandas as pd

    return pd.DataFrame(_numbers(results).columns)


def export(results: Outcome, path: str | os.PathLike[str], **presentation: Any) -> None:
    """The report (.xlsx, .docx), the estimates (.csv), or the data with an R script (.zip)."""
    check_output(path := Path(path), data=_data_of(results))
    with replacing(path) as file:
        match path.suffix.lower():
            case ".csv":
                file.write(as_csv(_numbers(results)))
            case ".zip":
                if not isinstance(results, Results | Paper):
                    raise InputError("This study has no Cox models for an R script. Write it as .xlsx, .docx or .csv.")
                ties = results.run.settings.ties if isinstance(results, Paper) else results.analysis.ties
                write_replication(
                    ((rows, fit) for rows, fit in _regressions(results) if "bootstrap" not in fit.settings), ties, file
                )
            case ".docx":
                from longsurv.export.document import write_document

                write_document(report(results, **presentation), file)
            case _:
                from longsurv.export.workbook import write_workbook

                write_workbook(report(results, **presentation), file)


def save_figure(figure: Figure, path: str | os.PathLike[str], dpi: int = 300) -> None:
    """Saves the figure as it is given, with the data behind it in a .csv file of the same name."""
    from longsurv.export.figures import render

    check_output(path := Path(path), [f".{kind}" for kind in FIGURE_FORMATS])
    with replacing(path) as file:
        file.write(render(figure, path.suffix[1:].lower(), Presentation.of(dpi=dpi).dpi, titled=True))
    with replacing(path.with_name(f"{path.name}.csv")) as file:
        file.write(as_csv(data_behind(figure)))


def export_figures(results: Outcome, folder: str | os.PathLike[str], **presentation: Any) -> None:
    options, folder = Presentation.of(**presentation), Path(folder)
    try:
        folder.mkdir(exist_ok=True)
    except OSError as failure:
        raise InputError(f"The folder {folder} could not be made: {failure.strerror}.") from None
    figures = (
        block
        for section in report(results, **presentation).sections
        for block in section.blocks
        if isinstance(block, Figure)
    )
    for number, figure in enumerate(figures, 1):
        name = re.sub(r"\W+", "-", figure.title.lower()).strip("-")[:60]
        save_figure(figure, folder / f"{number:02}-{name}.{options.figure_format}", options.dpi)
