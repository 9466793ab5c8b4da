"""Labels, units, types and recodings of the variables in the analysis, and the rules for reading cells."""

from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from longsurv.model.options import with_entry
from longsurv.model.spec import ImportSpec
from longsurv_gui.document import Document
from longsurv_gui.pages.cards import range_text
from longsurv_gui.widgets.basics import clear, column, frame, label, row, scrolling, tip
from longsurv_gui.widgets.fields import Choice, Field, Switch, Text
from longsurv_gui.widgets.form import Form

_COLUMNS = {
    "label": ("Label", "The name shown in tables and figures."),
    "unit": ("Unit", "The unit shown in tables and figures."),
    "type": ("Type", "Whether its values are quantities or categories."),
    "reference": ("Reference", "The level that the others are compared with."),
    "group": ("Group at", "Cuts that turn a number into categories, such as 50, 60."),
    "merge": ("Merge levels", "Levels to join, such as I|II, III|IV."),
    "range": ("Range", "Low:high, such as 60:300. Values outside count as missing."),
    "standardise": ("Per SD", "Express it in standard deviations."),
}
_RULES = ("filter", "log_marker", "missing", "not_missing", "decimal", "date_order", "below_limit", "duplicates")
_MORE_RULES = ("after_exit", "disagreeing", "blank_ids", "blank_status")


def _with_name(names: tuple[str, ...], name: str, wanted: bool) -> tuple[str, ...]:
    return (*(other for other in names if other != name), *[name] * wanted)


class Variables(QWidget):
    edited = Signal(object)

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.fields: dict[tuple[str, str], Field] = {}
        self._grid = QGridLayout()
        self.rules = Form(
            ImportSpec, (*_RULES, *_MORE_RULES), filter=Text("such as age>=50, sex=f"), missing=Text("such as -99, 999")
        )
        self.rules.edited.connect(self.edited)
        self.setLayout(
            column(
                scrolling(
                    column(
                        label("Variables in the analysis", "title"),
                        self._grid,
                        label("People and cells", "title"),
                        row(frame(column(self.rules), width=560), None),
                        None,
                        margin=(20, 14),
                        spacing=12,
                    )
                )
            )
        )

    def _lay_out(self, wanted: dict[str, tuple[str, ...]]) -> None:
        clear(self._grid)
        self.fields.clear()
        for place, (title, _) in enumerate(_COLUMNS.values(), 1):
            self._grid.addWidget(label(title, "small", wrap=False), 0, place)
            self._grid.setColumnStretch(place, 0 if title == "Per SD" else 2 if title == "Label" else 1)
        for number, (name, options) in enumerate(wanted.items(), 1):
            self._grid.addWidget(label(name[:30], "strong", wrap=False), number, 0)
            for place, (option, (title, hint)) in enumerate(_COLUMNS.items(), 1):
                if option in options:
                    field = (
                        Switch("")
                        if option == "standardise"
                        else Choice()
                        if option in ("type", "reference")
                        else Text()
                    )
                    field.setAccessibleName(f"{title} of {name}")
                    field.setToolTip(tip(hint))
                    field.edited.connect(partial(self._edit, name, option))
                    self.fields[name, option] = field
                    self._grid.addWidget(field, number, place)

    def refresh(self) -> None:
        project, overview = self._document.project, self._document.overview
        if (spec := project.spec) is None:
            return
        self.rules.put(dict(spec))
        wanted: dict[str, tuple[str, ...]] = {spec.marker_name: ("label", "unit", "range"), spec.event: ("label",)}
        wanted |= dict.fromkeys(project.covariates, tuple(_COLUMNS))
        if set(self.fields) != {(name, option) for name, options in wanted.items() for option in options}:
            self._lay_out(wanted)
        for (name, option), field in self.fields.items():
            levels = overview.levels.get(name) if overview else None
            if isinstance(field, Choice) and option == "type":
                field.offer({None: "As found", "numeric": "Number", "categorical": "Category"})
                field.put(next((kind for kind in ("numeric", "categorical") if name in getattr(spec, kind)), None))
            elif isinstance(field, Choice):
                chosen = [spec.reference[name]] if name in spec.reference else []
                field.offer(
                    {None: "First level" if levels else "", **{level: level for level in (*(levels or ()), *chosen)}}
                )
                field.put(spec.reference.get(name))
            elif option == "standardise":
                field.put(name in spec.standardise)
            else:
                field.put(range_text(spec.range.get(name)) if option == "range" else getattr(spec, option).get(name))
            for_levels = option in ("reference", "merge") and not (option == "merge" and name in spec.group)
            for_numbers = option in ("group", "range", "standardise")
            applies = levels is None or (
                bool(levels) if for_levels else not (levels and (for_numbers or option == "merge"))
            )
            field.setEnabled(applies or bool(field.get()))

    def _edit(self, name: str, option: str) -> None:
        spec, value = self._document.project.spec, self.fields[name, option].get()
        assert spec is not None
        changes: dict[str, Any]
        if option == "type":
            changes = {
                kind: _with_name(getattr(spec, kind), name, value == kind) for kind in ("numeric", "categorical")
            }
        elif option == "standardise":
            changes = {option: _with_name(spec.standardise, name, bool(value))}
        else:
            changes = {option: with_entry(getattr(spec, option), name, value)}
        if option in ("type", "group"):
            changes |= {stale: with_entry(getattr(spec, stale), name, None) for stale in ("reference", "merge")}
        self.edited.emit(changes)
