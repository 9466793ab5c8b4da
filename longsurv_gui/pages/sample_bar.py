"""The strip that says, and changes, which marker, outcome, people and clock the selected analysis has."""

from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QFrame, QLayout

from longsurv.data.preview import ColumnPreview
from longsurv.data.spec import OutcomeSpec, SampleSpec
from longsurv.support.errors import InputError
from longsurv.support.options import declarations
from longsurv_gui.document import Document
from longsurv_gui.pages.outcome_dialog import OutcomeDialog
from longsurv_gui.widgets.basics import Notice, button, column, explain, frame, label, row
from longsurv_gui.widgets.fields import Choice, Field, Several, Switch, Text

_NEW_OUTCOME = object()
_OTHERS = ("markers", "log")
_RARE = ("entry", "strata", "cluster")


def _captioned(title: str, field: Field, description: str) -> QLayout:
    field.setAccessibleName(title)
    explain(field, description)
    layout = row(label(title, "muted", wrap=False), field, spacing=6)
    layout.setStretch(1, 1)
    return layout


def _may_be_an_age(own: ColumnPreview) -> bool:
    """Among the covariates, a column of dates is one of birth. A number with few values is a code."""
    return own.kind == "date" or (
        own.kind == "number" and (len(set(own.cells)) > 4 or "age" in own.name.casefold().split("_"))
    )


class SampleBar(QFrame):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.setObjectName("strip")
        self._document, self.notice, about = document, Notice(), declarations(SampleSpec)
        self.marker, self.outcome = Choice(), Choice()
        self.fields: dict[str, Field] = {"log_marker": Switch("Log"), "filter": Text("Everyone; or such as age>=50")}
        self.fields |= {"age_scale": Choice(), "entry": Choice(), "strata": Several(), "cluster": Choice()}
        self.fields |= {"markers": Several(), "log": Several()}
        explain(self.fields["log_marker"], about["log_marker"].description)
        titles = {
            "filter": "People",
            "age_scale": "Clock",
            "entry": "Entry time",
            "strata": "Strata",
            "cluster": "Cluster",
            "markers": "Other markers",
            "log": "Their logs",
        }
        shown = {name: _captioned(title, self.fields[name], about[name].description) for name, title in titles.items()}
        marker = _captioned("Marker", self.marker, about["marker"].description)
        marker.addWidget(self.fields["log_marker"])
        self._question = frame(
            row(marker, _captioned("Outcome", self.outcome, "The event that is studied."), spacing=18)
        )
        self._others = frame(row(*(shown[name] for name in _OTHERS), spacing=18))
        rare = row(self._others, *(shown[name] for name in _RARE), spacing=18)
        for place, stretch in enumerate((5, 3, 2, 2)):
            rare.setStretch(place, stretch)
        self._rare = frame(rare)
        self.more = button(
            "More",
            self._toggle,
            "link",
            "Other markers, a late entry, strata such as centres, or clusters such as two eyes.",
        )
        main = row(self._question, shown["filter"], shown["age_scale"], self.more, spacing=18)
        for place, stretch in enumerate((2, 1, 1)):
            main.setStretch(place, stretch)
        self.setLayout(column(main, self._rare, self.notice, margin=(16, 5), spacing=5))
        self.marker.edited.connect(self._choose_marker)
        self.outcome.edited.connect(self._choose_outcome)
        for name, field in self.fields.items():
            field.edited.connect(lambda name=name: self._edit({name: self.fields[name].get() or about[name].default}))
        document.switched.connect(self._reset)
        document.changed.connect(self._refresh)
        document.surveyed.connect(self._refresh)

    def _toggle(self) -> None:
        self._rare.setVisible(self._rare.isHidden())
        self._refresh()

    def _reset(self) -> None:
        self._rare.hide()
        self.notice.tell(None)

    def _edit(self, values: dict[str, Any]) -> None:
        if "markers" in values and (sample := self._document.project.study.sample):
            values = values | {"log": [name for name in values.get("log", sample.log) if name in values["markers"]]}
        try:
            self._document.edit_options("spec", values)
            self.notice.tell(None)
        except InputError as problem:
            self.notice.tell(problem.text)
        self._refresh()

    def _choose_marker(self) -> None:
        """The log goes with the marker: it is taken if another analysis of that marker takes it."""
        project, choice = self._document.project, self.marker.get()
        assert project.study.sample is not None
        samples = (study.sample for study in project.studies if study.sample and study.question)
        is_logged = any(sample.log_marker for sample in samples if sample.marker_choice == choice)
        if choice != project.study.sample.marker_choice:
            self._edit(
                dict(project.study.sample.with_marker(choice))
                | {"log_marker": is_logged or choice in project.study.sample.log}
            )

    def _choose_outcome(self) -> None:
        def take(outcome: OutcomeSpec) -> None:
            self._edit(dict(outcome))

        if self.outcome.get() is _NEW_OUTCOME:
            self._refresh()
            OutcomeDialog.for_document(self._document, self, take).open()
        else:
            take(self._outcomes[self.outcome.get()])

    @property
    def _outcomes(self) -> dict[str, OutcomeSpec]:
        project = self._document.project
        assert project.study.sample is not None
        own = project.study.sample.outcome
        # The project lists this study last, so that its own competing event stands.
        return replace(project, studies=(*project.studies, project.study)).all_outcomes or {own.outcome_title: own}

    def _refresh(self) -> None:
        document = self._document
        study = document.project.find(document.project.selected)
        self.setVisible(study is not None and study.uses_data)
        if study is None or study.sample is None:
            return
        sample, columns = study.sample, {name: name for name in document.covariates}
        self._question.setVisible(not study.settings.chooses_marker_and_outcome)
        self.marker.offer({name: name for name in document.markers})
        self.marker.put(sample.marker_choice)
        self.outcome.offer({**{title: title for title in self._outcomes}, _NEW_OUTCOME: "Add an outcome…"})
        self.outcome.put(next((title for title, own in self._outcomes.items() if own == sample.outcome), None))
        numeric = [own.name for own in document.columns if own.name in columns and _may_be_an_age(own)]
        ages = sorted(
            {*numeric, *filter(None, [sample.age_scale])}, key=lambda name: ("age" not in name.casefold(), name)
        )
        entries = [*columns, *(own.name for own in document.columns if own.kind == "date"), sample.entry]
        choices: dict[str, dict[Any, str]] = {
            "age_scale": {None: "Time since time zero", **{name: f"Age, from {name}" for name in ages}},
            "entry": {None: "Everyone at time zero", **{name: name for name in entries if name}},
            "markers": {name: name for name in document.markers if name != sample.marker_choice},
            "log": {name: name for name in sample.markers},
            "strata": dict(columns),
            "cluster": {
                None: "None",
                **{name: name for name in (*columns, *document.id_columns, sample.cluster) if name},
            },
        }
        for name, field in self.fields.items():
            if isinstance(field, Choice | Several):
                field.offer(choices[name])
            field.put(getattr(sample, name))
        # The header must always say all that the analysis is of.
        is_needed = any(getattr(sample, name) for name in (*_OTHERS, *_RARE))
        self._others.setVisible(study.settings.takes_several_markers)
        self.fields["log"].setEnabled(bool(sample.markers))
        self._rare.setVisible(is_needed or not self._rare.isHidden())
        self.more.setVisible(not is_needed)
        self.more.setText("More" if self._rare.isHidden() else "Less")
