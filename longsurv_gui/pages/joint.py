"""The joint model in depth."""

from collections.abc import Sequence
from types import MappingProxyType

from longsurv.model.analysis import Analysis
from longsurv.model.joint_study import Examination
from longsurv.model.methods import SUMMARY_TERMS
from longsurv.model.run import same_data
from longsurv_gui.document import Document
from longsurv_gui.engine import jobs
from longsurv_gui.pages.study import StudyPage
from longsurv_gui.widgets.basics import Fold, label
from longsurv_gui.widgets.fields import Choice, Several, Text


class JointPage(StudyPage):
    title = "Joint model"
    invitation = "Shape the model and press Run.\nIt is compared with others, checked, and judged as a predictor."
    result = "joint"
    formats = MappingProxyType({".xlsx": "Excel workbook", ".docx": "Word document", ".csv": "Estimates as CSV"})
    run_job = jobs.examine_joint
    section_job = jobs.joint_section
    export_job = jobs.export_joint

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        names = "adjust", "spline_df", "by_time", "variance_covariates", "intercept_only", "constant_variance"
        pickers = {name: Several() for name in ("adjust", "by_time", "variance_covariates")}
        self.marker = self.form("analysis", Analysis, names, **pickers, spline_df=Text("a straight line"))
        self.hazard = self.form(
            *(
                "analysis",
                Analysis,
                ("association", "leave_out", "baseline", "cuts", "competing_covariates", "censor_competing"),
            ),
            association=Choice({"effects": "Random effects", "current": "Current value and slope"}),
            leave_out=Several("Nothing"),
            competing_covariates=Several("The event’s"),
        )
        self.hazard.offer("leave_out", SUMMARY_TERMS)
        self.examination = self.form("examination", Examination, tuple(Examination.model_fields))
        self.examination.hint(dict.fromkeys(("predict_at", "predict_for"), "from the data"))
        shared = label("These settings also shape the joint model under Compare methods and Predict.", "small")
        self.add(label("The marker", "title"), self.marker, label("The hazard", "title"), self.hazard)
        self.add(Fold("Tests and accuracy", self.examination), shared)

    def refresh(self) -> None:
        project, overview = self.document.project, self.document.overview
        for name in ("adjust", "by_time", "variance_covariates"):
            self.marker.offer(name, self.document.covariates)
        self.hazard.offer("competing_covariates", self.document.covariates)
        self.hazard.hint(overview.defaults if overview else {})
        competing = (
            ["competing_covariates", "censor_competing"] if project.spec and project.spec.competing_value else []
        )
        self.hazard.show_only(
            ["association", "leave_out", "baseline", *["cuts"] * (project.analysis.baseline == "piecewise"), *competing]
        )
        super().refresh()

    def sections(self) -> Sequence[str]:
        return ["Model", "Models compared", "Diagnostics", "Accuracy"] * self.has_results

    def staleness(self) -> str:
        project = self.document.project
        assert project.joint is not None
        if not (
            same_data(project.spec, project.joint.spec) and project.joint.matches(project.analysis, project.examination)
        ):
            return "The results are from earlier settings. Press Run to bring them up to date."
        return "" if project.joint.complete else "The run was cut short. Press Run to complete it."
