"""Which of an analysis's settings no model would use, and why."""

from longsurv.data.spec import DataSpec
from longsurv.methods.analysis import Analysis
from longsurv.methods.catalogue import METHODS, PROSPECTIVE
from longsurv.support.options import given_names


def _idle_in_joint_model(spec: DataSpec | None, analysis: Analysis) -> dict[str, str]:
    if spec and not spec.has_competing:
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
    if not analysis.updated:
        used.discard("hold_covariates")
    if about.ages:
        used.add("age")
    return used


def unused_in_comparison(spec: DataSpec | None, analysis: Analysis) -> dict[str, str]:
    used = {"methods", "adjust", "same_subjects"}.union(*(_used_by(analysis, key) for key in analysis.methods))
    # Prediction takes this as well. Beside the prospective model alone, Gao's marker would seem to be that one's.
    used |= {"marker_model"} if analysis.marker_model == "published" and PROSPECTIVE not in analysis.methods else set()
    reasons = {name: "none of the chosen methods uses it" for name in given_names(analysis) if name not in used}
    return reasons | {
        name: why for name, why in _idle_in_joint_model(spec, analysis).items() if name in given_names(analysis)
    }
