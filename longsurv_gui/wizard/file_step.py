"""The first step: which table of which files."""

from longsurv.data.source import SUFFIXES, by_role
from longsurv.data.spec import FileSpec
from longsurv_gui import dialogs
from longsurv_gui.widgets.basics import button, label, row
from longsurv_gui.widgets.fields import Choice, Text
from longsurv_gui.widgets.form import Form
from longsurv_gui.wizard.draft import Draft
from longsurv_gui.wizard.step import PreviewStep


class FileStep(PreviewStep):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.form = Form(
            FileSpec, ("sheet", "header_row", "separator", "encoding"), sheet=Choice(), encoding=Text("Automatic")
        )
        self.subjects = Form(FileSpec, ("subjects_sheet", "subjects_header_row"), subjects_sheet=Choice())
        self.add_subjects = button("", self._toggle_subjects)
        self.diagnoses = Form(FileSpec, ("diagnoses_sheet",), diagnoses_sheet=Choice())
        self.add_diagnoses = button("", self._toggle_diagnoses)
        for form in (self.form, self.subjects, self.diagnoses):
            form.edited.connect(draft.answer)
        self.lay_out(
            label("Is this your table?", "heading"),
            label("Titles, notes and empty rows around it are skipped. Change these only if it looks wrong.", "muted"),
            self.form,
            label("Outcomes in a separate table", "title"),
            label("If the outcome and covariates are elsewhere, with one row per person, add that table.", "muted"),
            row(self.add_subjects, None),
            self.subjects,
            label("Dated diagnoses", "title"),
            label("A table with a row for each diagnosis can give the outcome, and earlier diseases.", "muted"),
            row(self.add_diagnoses, None),
            self.diagnoses,
        )

    def _toggle_subjects(self) -> None:
        visits, subjects, diagnoses = by_role(self.draft.files)
        chosen = None if subjects else dialogs.choose_file(self, "Subjects table")
        if subjects or chosen:
            self.draft.answers |= {"subjects_sheet": None, "subjects_header_row": None}
            self.draft.set_files(tuple(filter(None, (visits, chosen, diagnoses))))

    def _toggle_diagnoses(self) -> None:
        if by_role(self.draft.files)[2]:
            self.draft.answers["diagnoses_sheet"] = None
            self.draft.set_files(self.draft.files[:-1])
        elif path := dialogs.choose_file(self, "Table of diagnoses"):
            self.draft.answers["diagnoses_sheet"] = None
            self.draft.add_diagnoses(path)

    def refresh(self) -> None:
        draft, glance = self.draft, self.draft.glance
        _, of_subjects, of_diagnoses = by_role(draft.files) if draft.files else (None,) * 3
        two_files = of_subjects is not None
        self.add_subjects.setText("Remove the subjects file" if two_files else "Add a subjects file…")
        shown, sheets = ["encoding"], glance.visits.sheets if glance else ()
        if not any(file.name.lower().endswith(SUFFIXES["statistical"]) for file in draft.files[:1]):
            shown = ["sheet", "header_row"] if sheets else ["header_row", "separator", "encoding"]
        self.form.show_only(shown)
        self.form.offer("sheet", sheets)
        self.form.put({**draft.answers, "sheet": draft.answers.get("sheet") or (glance and glance.visits.sheet)})
        self.form.hint({"header_row": str(glance.visits.header_row if glance else "Automatic")})
        subjects = glance.subjects if glance else None
        others = subjects.sheets if subjects and two_files else sheets
        self.subjects.offer("subjects_sheet", others, "Automatic" if two_files else "None")
        self.subjects.show_only(["subjects_sheet"] * (len(others) > 1) + ["subjects_header_row"] * bool(subjects))
        self.subjects.put(draft.answers)
        self.subjects.hint({"subjects_header_row": str(subjects and subjects.header_row)})
        self.add_diagnoses.setText("Remove the diagnoses file" if of_diagnoses else "Add a diagnoses file…")
        others = glance.diagnoses.sheets if glance and glance.diagnoses and of_diagnoses else sheets
        self.diagnoses.offer("diagnoses_sheet", others, "Automatic" if of_diagnoses else "None")
        self.diagnoses.show_only(["diagnoses_sheet"] * (len(others) > 1))
        self.diagnoses.put(draft.answers)
        self.show_previews({}, {}, {})
