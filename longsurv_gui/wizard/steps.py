"""The wizard's questions: the file, the columns, and the meaning of each status."""

from PySide6.QtWidgets import QGridLayout, QWidget

from longsurv.model.analysis import Analysis
from longsurv.model.errors import InputError
from longsurv.model.options import with_entry
from longsurv.model.preview import Preview, ValueCount
from longsurv.model.project import covariate_choices
from longsurv.model.report import Data
from longsurv.model.source import SUFFIXES
from longsurv.model.spec import BLANK, FIRST_VISIT, FileSpec, ImportSpec
from longsurv_gui import dialogs
from longsurv_gui.widgets.basics import Fold, Item, button, clear, column, frame, label, row, scrolling
from longsurv_gui.widgets.fields import Choice, Field, Several, Text
from longsurv_gui.widgets.form import Form
from longsurv_gui.widgets.tables import DataView
from longsurv_gui.wizard.draft import Draft

_UNITS = {unit: unit.capitalize() for unit in ("days", "weeks", "months", "years")}
_SHAPES = {
    "long": ("A row per visit", ("time", "marker")),
    "wide": ("A row per person, a column per visit", ("wide", "wide_times")),
    "laboratory": ("A row per test result", ("time", "test_column", "test", "marker")),
    "start-stop": ("Rows from a start to a stop", ("time", "marker")),
}
_SHAPED = ("time", "test_column", "test", "marker", "wide", "wide_times")


class Step(QWidget):
    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self.draft = draft

    def refresh(self) -> None:
        raise NotImplementedError

    def check(self) -> None:
        """Raises InputError if the user cannot go on yet."""


class _WithPreview(Step):
    def lay_out(self, *questions: Item) -> None:
        self._previews = [(label(role="title"), DataView(name)) for name in ("Preview", "Preview of the subjects")]
        self._shown: object = None
        tables = column(*(widget for pair in self._previews for widget in pair), margin=16, spacing=6)
        sidebar = frame(column(scrolling(column(*questions, None, margin=16, spacing=10))), "sidebar", width=430)
        self.setLayout(row(sidebar, frame(tables, "surface"), spacing=0))

    def show_previews(self) -> None:
        glance = self.draft.glance
        if glance is self._shown and glance:
            return
        self._shown = glance
        previews: list[Preview | None] = [glance.visits, glance.subjects] if glance else [None, None]
        for (title, view), preview, place in zip(self._previews, previews, (0, -1), strict=True):
            title.setVisible(preview is not None)
            view.setVisible(preview is not None)
            if preview:
                title.setText(f"{self.draft.files[place].name}{f', sheet {preview.sheet}' if preview.sheet else ''}")
                cells = {f"{c.name}\n{c.label[:24] or c.unit or c.kind}": c.cells for c in preview.columns}
                view.show_data(Data("", dict(cells)), preview.rows)


class FileStep(_WithPreview):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.form = Form(
            FileSpec, ("sheet", "header_row", "separator", "encoding"), sheet=Choice(), encoding=Text("Automatic")
        )
        self.subjects = Form(FileSpec, ("subjects_sheet", "subjects_header_row"), subjects_sheet=Choice())
        self.add_subjects = button("", self._toggle_subjects)
        for form in (self.form, self.subjects):
            form.edited.connect(draft.answer)
        self.lay_out(
            label("Is this your table?", "heading"),
            label("Titles, notes and empty rows around it are skipped. Change these only if it looks wrong.", "muted"),
            self.form,
            label("Outcomes in a separate table", "title"),
            label("If the outcome and covariates are elsewhere, with one row per person, add that table.", "muted"),
            row(self.add_subjects, None),
            self.subjects,
        )

    def _toggle_subjects(self) -> None:
        files = self.draft.files
        self.draft.answers |= {"subjects_sheet": None, "subjects_header_row": None}
        if len(files) > 1:
            self.draft.set_files(files[:1])
        elif path := dialogs.choose_file(self, "Subjects table"):
            self.draft.set_files((*files, path))

    def refresh(self) -> None:
        draft, glance = self.draft, self.draft.glance
        two_files = len(draft.files) > 1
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
        self.show_previews()


class ColumnsStep(_WithPreview):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.shape = Choice({key: words for key, (words, _) in _SHAPES.items()})
        self.shape.setAccessibleName("Shape of the table")
        self.shape.edited.connect(self._reshape)
        self._picked_for: object = None
        special: dict[str, Field] = {
            name: Choice() for name in (*_SHAPED[:4], "event", "followup", "origin", "entry", "age_scale")
        }
        special |= {"id": Several("Choose…"), "subjects_id": Several("The same"), "wide": Several("Choose…")}
        special |= {
            "time_unit": Choice({None: "Choose…", **_UNITS}),
            "followup_unit": Choice({None: "The same", **_UNITS}),
        }
        special["wide_times"] = Text("From their names; or 0, 6, 12; or date*")
        names = (
            "id",
            "subjects_id",
            *_SHAPED,
            "log_marker",
            "event",
            "followup",
            "time_unit",
            "followup_unit",
            "origin",
            "entry",
            "age_scale",
        )
        self.form = Form(ImportSpec, names, **special)
        self.form.edited.connect(draft.answer)
        self.covariates = Form(Analysis, ["adjust"], adjust=Several("Nothing yet"))
        self.covariates.edited.connect(lambda values: setattr(draft, "adjust", values["adjust"]))
        advice = label("These are suggestions from the names and values. Please check each one.", "muted")
        self.lay_out(label("Which column is which?", "heading"), advice, self.shape, self.form, self.covariates)

    def _reshape(self) -> None:
        shape = self.shape.get()
        self._picked_for = self.draft.glance
        unused = {name: None for name in _SHAPED if name not in _SHAPES[shape][1]}
        self.draft.answer({**unused, "start_stop": shape == "start-stop"})

    def _is_dated(self, role: str) -> bool:
        glance = self.draft.glance
        return bool(glance and any(c.kind == "date" and c.name == self.draft.answers.get(role) for c in glance.columns))

    def refresh(self) -> None:
        draft, answers, glance = self.draft, self.draft.answers, self.draft.glance
        if glance is None:
            return
        if self._picked_for is not glance:
            telling = {"wide": "wide", "test_column": "laboratory", "start_stop": "start-stop"}
            self.shape.put(next((shape for option, shape in telling.items() if answers.get(option)), "long"))
            self._picked_for = glance
        everywhere = dict.fromkeys(column.name for column in glance.columns)
        for name in ("id", "wide", "time", "marker", "test_column"):
            self.form.offer(name, glance.visits.names, "Choose…")
        for name in ("event", "followup"):
            self.form.offer(name, everywhere, "Choose…")
        self.form.offer("subjects_id", glance.subjects.names if glance.subjects else ())
        self.form.offer("origin", [FIRST_VISIT, *everywhere], "Times already count from it")
        self.form.offer("entry", everywhere, "Everyone at time zero")
        self.form.offer("age_scale", everywhere, "No")
        tests = [count.value for count in draft.values.get("test_column", ()) if count.value != BLANK]
        self.form.offer("test", tests, "Choose…")
        hidden = set(_SHAPED) - set(_SHAPES[self.shape.get()][1]) | (set() if glance.subjects else {"subjects_id"})
        if self._is_dated("time") and self._is_dated("followup"):
            hidden |= {"time_unit", "followup_unit"}
        self.form.show_only(set(self.form.fields) - hidden)
        self.form.put(answers)
        self.covariates.offer("adjust", covariate_choices(glance.columns, answers))
        self.covariates.put({"adjust": draft.adjust})
        self.show_previews()

    def check(self) -> None:
        spec = self.draft.spec(event_value="chosen next", competing_event=None, competing_followup=None)
        if spec.time_unit is None and not (self._is_dated("followup") and (spec.wide or self._is_dated("time"))):
            raise InputError("Choose the time unit.")


class OutcomeStep(Step):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.meanings: dict[str, Choice] = {}
        self._shown: tuple[ValueCount, ...] | None = None
        self._heading, self._grid = label(role="heading"), QGridLayout()
        self._grid.setHorizontalSpacing(28)
        advice = "Nothing is guessed: in some files 1 is the event, and in others it is censoring."
        self.name = Text("such as death or stroke; it is used in tables and figures")
        self.name.setAccessibleName("Name of the event")
        self.name.edited.connect(self._assign)
        card, naming = (
            frame(column(self._grid, margin=18), role="card"),
            row(label("The event is", wrap=False), self.name),
        )
        names = "competing_event", "competing_followup", "competing_value"
        self.competing = Form(
            ImportSpec, names, competing_event=Choice(), competing_followup=Choice(), competing_value=Several("Choose…")
        )
        self.competing.edited.connect(draft.answer)
        elsewhere = Fold("A competing event in other columns", self.competing)
        content = column(self._heading, label(advice, "muted"), card, naming, elsewhere, spacing=10)
        self.setLayout(column(scrolling(column(row(None, frame(content, width=680), None), None, margin=28))))

    def _lay_out(self, counts: tuple[ValueCount, ...]) -> None:
        clear(self._grid)
        self.meanings.clear()
        lines: list[list[QWidget]] = [[label(title, "small") for title in ("Value", "People", "Rows", "Meaning")]]
        for count in counts:
            meanings = {None: "Censored: no event", "event_value": "The event", "competing_value": "A competing event"}
            field = Choice(
                {"exclude": "Unknown: leave out", "censored": "Censored: no event"}
                if count.value == BLANK
                else meanings
            )
            field.setAccessibleName(f"Meaning of {count.value}")
            field.edited.connect(self._assign)
            self.meanings[count.value] = field
            lines.append([label(count.value, "strong"), label(f"{count.people:,}"), label(f"{count.rows:,}"), field])
        for number, line in enumerate(lines):
            for place, widget in enumerate(line):
                self._grid.addWidget(widget, number, place)
        self._grid.setColumnMinimumWidth(3, 220)

    def _assign(self) -> None:
        chosen = {value: field.get() for value, field in self.meanings.items()}
        values = {role: tuple(v for v in chosen if chosen[v] == role) for role in ("event_value", "competing_value")}
        if self.draft.answers.get("competing_event"):
            del values["competing_value"]
        labels = with_entry(self.draft.answers.get("label", {}), self.draft.answers["event"], self.name.get())
        self.draft.answer({**values, "blank_status": chosen.get(BLANK), "label": labels})

    def refresh(self) -> None:
        answers, counts = self.draft.answers, self.draft.values.get("event", ())
        self._heading.setText(f"What does each value of “{answers.get('event')}” mean?")
        columns = [column.name for column in self.draft.glance.columns] if self.draft.glance else []
        for name in ("competing_event", "competing_followup"):
            self.competing.offer(name, columns, "None")
        own = self.draft.values.get("competing_event", ())
        self.competing.offer("competing_value", [count.value for count in own if count.value != BLANK])
        self.competing.show_only(self.competing.fields if answers.get("competing_event") else ["competing_event"])
        self.competing.put(answers)
        self.name.put(answers.get("label", {}).get(answers.get("event")))
        if counts != self._shown:
            self._shown = counts
            self._lay_out(counts)
        for value, field in self.meanings.items():
            here = ("event_value",) if answers.get("competing_event") else ("event_value", "competing_value")
            field.allow("competing_value", "competing_value" in here)
            roles = (role for role in here if value in (answers.get(role) or ()))
            field.put(answers.get("blank_status") if value == BLANK else next(roles, None))

    def check(self) -> None:
        if not any(field.get() == "event_value" for field in self.meanings.values()):
            raise InputError("Mark at least one value as the event.")
        self._assign()
