"""Which of an analysis's settings no model would use, and why."""

from longsurv.model.analysis import Analysis
from longsurv.model.joint_study import Examination
from longsurv.model.methods import METHODS
from longsurv.model.options import Options
from longsurv.model.spec import ImportSpec
from longsurv.model.variability import Variability

# One list of these is often given for every choice of methods. They get a warning where the rest are refused.
TUNING = ("cuts", "landmarks", "interval", "resolution", "ties", "seed")


def _given(options: Options) -> list[str]:
    return [name for name, value in options if value != type(options).model_fields[name].default]


def _idle_in_joint_model(spec: ImportSpec | None, analysis: Analysis) -> dict[str, str]:
    if spec and not spec.competing_value:
        return dict.fromkeys(("competing_covariates", "censor_competing"), "no status value is a competing event")
    return {"competing_covariates": "competing events are censored"} if analysis.censor_competing else {}


def _used_by(analysis: Analysis, method: str) -> set[str]:
    about, used = METHODS[method], set(analysis.options_of(method))
    if "baseline" in used and analysis.baseline != "piecewise":
        used.remove("cuts")
    if analysis.samples(method) and analysis.second_stage != "cox":
        used.discard("ties")
    if about.updates:
        used.add("updated")
    if about.ages:
        used.add("age")
    return used


def unused_in_comparison(spec: ImportSpec | None, analysis: Analysis) -> dict[str, str]:
    used = {"methods", "adjust", "same_subjects"}.union(*(_used_by(analysis, key) for key in analysis.methods))
    reasons = {name: "none of the chosen methods uses it" for name in _given(analysis) if name not in used}
    return reasons | {
        name: why for name, why in _idle_in_joint_model(spec, analysis).items() if name in _given(analysis)
    }


def unused_in_joint_study(spec: ImportSpec, analysis: Analysis, examination: Examination) -> dict[str, str]:
    """The seed and the rule for ties serve its accuracy, and the landmarks give the time of its predictions."""
    used = {"seed", "ties", *["landmarks"] * (examination.predict_at is None)}
    reasons = unused_in_comparison(spec, analysis.changed(methods="joint"))
    if "methods" in _given(analysis) and analysis.methods != ("joint",):
        reasons["methods"] = "this study is of the joint model alone"
    if analysis.same_subjects:
        reasons["same_subjects"] = "this study is of the joint model alone"
    return {name: reason for name, reason in reasons.items() if name not in used}


def unused_in_paper(settings: Variability) -> dict[str, str]:
    idle = {
        "min_visits": "the window is a fixed number of first visits" * bool(settings.first_visits),
        "covariates_from": "there are no covariates" * (not settings.columns),
        "seed": "nothing is imputed" * (not settings.imputations),
    }
    return {name: idle[name] for name in _given(settings) if idle.get(name)}
