"""The joint model in depth."""

from collections.abc import Sequence

from longsurv.model.analysis import Analysis
from longsurv.model.joint_study import Examination
from longsurv.model.methods import SUMMARY_TERMS
from longsurv.model.run import same_data
from longsurv_gui.document import Document
from longsurv_gui.engine import jobs
from longsurv_gui.exporting import REPORTS, Exporting
from longsurv_gui.pages.study import STALE, StudyPage
from longsurv_gui.widgets.basics import Fold, label
from longsurv_gui.widgets.fields import Several, Text

_HAZARD = ("association", "leave_out", "baseline", "cuts", "competing_covariates", "censor_competing")


class JointPage(StudyPage):
    title = "Joint model"
    manual = "joint.md"
    invitation = (
        "Does the joint model fit, and does it predict?",
        "The joint model describes the marker’s course and the risk of the event together. It is easily misled about "
        "variability if people do not follow straight lines with a steady scatter, so its ratio is checked here "
        "against the prospective model’s.",
        "Press Run to compare it with models that differ from it in one thing, to check its residuals, and to see "
        "whether variability improves its predictions. The settings can stay as they are for a first run.",
    )
    result = "joint"
    formats = REPORTS
    run_job = jobs.examine_joint
    section_job = jobs.joint_section
    export_job = jobs.export_joint

    def __init__(self, document: Document, exporting: Exporting) -> None:
        super().__init__(document, exporting)
        names = "adjust", "spline_df", "by_time", "variance_covariates", "intercept_only", "constant_variance"
        pickers = {name: Several() for name in ("adjust", "by_time", "variance_covariates")}
        self.marker = self.form("analysis", Analysis, names, **pickers, spline_df=Text("a straight line"))
        self.hazard = self.form(
            "analysis", Analysis, _HAZARD, leave_out=Several("Nothing"), competing_covariates=Several("The event’s")
        )
        self.hazard.offer("leave_out", SUMMARY_TERMS)
        self.examination = self.form("examination", Examination, tuple(Examination.model_fields))
        self.examination.hint(dict.fromkeys(("predict_at", "predict_for"), "from the data"))
        shared = label("These settings also shape the models under Compare methods and Predict.", "small")
        self.add(
            label("The marker’s course", "title"), self.marker, label("The risk of the event", "title"), self.hazard
        )
        self.add(Fold("Tests and accuracy", self.examination), shared)

    def refresh(self) -> None:
        project, overview = self.document.project, self.document.overview
        for name in ("adjust", "by_time", "variance_covariates"):
            self.marker.offer(name, self.document.covariates)
        self.hazard.offer("competing_covariates", self.document.covariates)
        self.hazard.hint(overview.defaults if overview else {})
        hidden = {"cuts"} if project.analysis.baseline != "piecewise" else set()
        if not (project.spec and project.spec.competing_value):
            hidden |= {"competing_covariates", "censor_competing"}
        self.hazard.show_only(set(_HAZARD) - hidden)
        super().refresh()

    def sections(self) -> Sequence[str]:
        return ["Model", "Models compared", "Diagnostics", "Accuracy"] * self.has_results

    def staleness(self) -> str:
        project = self.document.project
        assert project.joint is not None
        if not (
            same_data(project.spec, project.joint.spec) and project.joint.matches(project.analysis, project.examination)
        ):
            return STALE
        if project.joint.prospective is None:
            return "These results have not been checked against the prospective model. Press Run to check them."
        return "" if project.joint.complete else "The run was cut short. Press Run to complete it."
