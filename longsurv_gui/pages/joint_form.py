"""The forms that shape the joint model, which the comparison and the joint model's own study both have."""

from longsurv.methods.analysis import Analysis
from longsurv.methods.catalogue import SUMMARY_TERMS
from longsurv_gui.pages.study import StudyPage
from longsurv_gui.widgets.fields import Several, Text

_MARKER = ("spline_df", "by_time", "variance_covariates", "intercept_only", "constant_variance")
_HAZARD = ("association", "leave_out", "baseline", "cuts", "competing_covariates", "censor_competing")


class JointForms:
    def __init__(self, page: StudyPage) -> None:
        self._document = page.document
        pickers = {name: Several() for name in ("by_time", "variance_covariates")}
        self.marker = page.form("analysis", Analysis, _MARKER, **pickers, spline_df=Text("a straight line"))
        self.hazard = page.form(
            "analysis", Analysis, _HAZARD, leave_out=Several("Nothing"), competing_covariates=Several("The event’s")
        )
        self.hazard.offer("leave_out", SUMMARY_TERMS)

    def refresh(self, analysis: Analysis) -> None:
        spec, overview, covariates = self._document.project.spec, self._document.overview, self._document.covariates
        for name in ("by_time", "variance_covariates"):
            self.marker.offer(name, covariates)
        self.hazard.offer("competing_covariates", covariates)
        self.hazard.hint(overview.defaults if overview else {})
        hidden = {"cuts"} if analysis.baseline != "piecewise" else set()
        if not (spec and spec.has_competing):
            hidden |= {"competing_covariates", "censor_competing"}
        self.hazard.show_only(set(_HAZARD) - hidden)
