"""Predictions from the joint model of a project's study, or of some results."""

from collections.abc import Sequence

from longsurv.data.inputs import Input
from longsurv.data.source import Source
from longsurv.data.spec import DataSpec
from longsurv.methods.analysis import Analysis, choosing_marker
from longsurv.project.links import with_joint_model
from longsurv.project.types import Project
from longsurv.project.work import request_of
from longsurv.report.blocks import Block
from longsurv.studies.compare.types import Results
from longsurv.studies.joint_checks.types import Examined
from longsurv.studies.predict.forecast import Forecaster
from longsurv.studies.predict.run import forecast_person, forecaster_of, predict_file
from longsurv.studies.predict.types import History, Prediction

_last: dict[tuple[tuple[Source, ...], DataSpec, Analysis], Forecaster] = {}
"""The latest forecaster, since the window asks again at every change of the person."""


def _own_forecaster(project: Project) -> tuple[Forecaster, DataSpec]:
    project, analysis = with_joint_model(project)
    request, analysis = request_of(project), choosing_marker(analysis)
    key = project.sources, request.spec, analysis
    if (forecaster := _last.get(key)) is None:
        forecaster = forecaster_of(request.cohort(analysis), analysis, request.joint_fit(request.spec, analysis))
        _last.clear()
        _last[key] = forecaster
    return forecaster, request.spec


def predict(
    fitted: Results | Examined | Project, data: Input, subjects: Input | None = None, horizons: Sequence[float] = ()
) -> Prediction:
    """Returns each person's risk from their last visit, by the joint model of some results or of a project."""
    if isinstance(fitted, Project):
        return predict_file(*_own_forecaster(fitted), data, subjects, horizons)
    if isinstance(fitted, Examined):
        fitted = Results(fitted.cohort, fitted.run.analysis, fitted.run.by_method, fitted.run.spec)
    assert fitted.spec is not None
    # A comparison's joint model is Gao's unless it is set otherwise, and so is not the one that predicts.
    known = fitted.fits.get("joint") if fitted.analysis.marker_model else None
    forecaster = forecaster_of(fitted.cohort, fitted.analysis, known)
    return predict_file(forecaster, fitted.spec, data, subjects, horizons)


def forecast(
    project: Project, who: str | History, source: Source | None = None, horizon: float | None = None
) -> tuple[str, list[tuple[Block, ...]]]:
    """Returns a person's ID, and what to show at each of their visits. An ID is from `source`, or else the study."""
    forecaster, spec = _own_forecaster(project)
    return forecast_person(forecaster, spec, request_of(project).data.tables(spec.files)[0], who, source, horizon)
