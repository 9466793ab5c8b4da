"""The forms that shape the joint model, which the comparison and the joint model's own study both have."""

from longsurv.methods.analysis import Analysis
from longsurv.methods.catalogue import SUMMARY_TERMS
from longsurv.methods.marker.form import NONE
from longsurv_gui.pages.study import StudyPage
from longsurv_gui.widgets.fields import Several, Text

_MARKER = ("spline_df", "by_time", "variance_covariates", "intercept_only", "constant_variance")
_BY_HAND = ("marker_model", "power", "errors", "floor", "ceiling", "rounding", "variance_follows", "visit_covariates")
_HAZARD = (
    *("association", "level_df", "leave_out", "baseline", "cuts"),
    *("competing_covariates", "censor_competing", "hold_covariates"),
)
_FOLLOWED = {
    "time": "Time",
    "first-visits": "The visit’s number",
    "level": "The person’s level",
    "readings": "The readings averaged",
    NONE: "Nothing",
}


class JointForms:
    def __init__(self, page: StudyPage, with_drift: bool) -> None:
        self._document = page.document
        pickers = {name: Several() for name in ("by_time", "variance_covariates")}
        self.marker = page.form("analysis", Analysis, _MARKER, **pickers, spline_df=Text("automatic"))
        self.by_hand = page.form(
            "analysis",
            Analysis,
            (*_BY_HAND, "drift") if with_drift else _BY_HAND,
            **{name: Text("automatic") for name in ("power", "floor", "ceiling")},
            variance_follows=Several("Automatic"),
            visit_covariates=Several(),
        )
        self.by_hand.offer("variance_follows", _FOLLOWED)
        self.hazard = page.form(
            "analysis",
            Analysis,
            _HAZARD,
            level_df=Text("a straight line"),
            leave_out=Several("Nothing"),
            competing_covariates=Several("The event’s"),
        )
        self.hazard.offer("leave_out", SUMMARY_TERMS)

    def refresh(self, analysis: Analysis) -> None:
        spec, overview, covariates = self._document.project.spec, self._document.overview, self._document.covariates
        for name in ("by_time", "variance_covariates"):
            self.marker.offer(name, covariates)
        self.by_hand.offer("visit_covariates", covariates)
        self.hazard.offer("competing_covariates", covariates)
        self.hazard.hint(overview.defaults if overview else {})
        hidden = {"cuts"} if analysis.baseline != "piecewise" else set()
        if not (spec and spec.has_competing):
            hidden |= {"competing_covariates", "censor_competing"}
        if not (analysis.updated or analysis.hold_covariates):
            hidden.add("hold_covariates")
        self.hazard.show_only(set(_HAZARD) - hidden)
