"""A form made from the declarations of options."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFormLayout, QLabel, QWidget

from longsurv.report.presentation import FIGURE_FORMATS
from longsurv.support.options import Declaration, Options, as_text, declarations
from longsurv_gui.widgets.basics import explain, label
from longsurv_gui.widgets.fields import Choice, Field, Several, Switch, Text

# For the choices whose own names say too little.
_WORDS = {
    "limit": "The limit itself",
    "half": "Half the limit",
    "root-two": "The limit divided by √2",
    "missing": "Count them as missing",
    "fill-down": "Take the ID above",
    "exclude": "Leave those people out",
    "censored": "Count them as censored",
    "first-event": "Take the first event",
    "drop-visits": "Leave those visits out",
    "drop": "Count a value once",
    "keep": "Take them as they are",
    "swap": "Swap them back",
    "ignore": "Do not use them",
    "average": "Average them",
    "first": "Keep the first",
    "last": "Keep the last",
    "latest": "The latest value",
    "last-visit": "The last visit alone",
    "effects": "Own level and slope",
    "current": "Current value and slope",
    "round": "A round difference",
    "unit": "Per unit",
    "sd": "Per SD",
    "stanli": "stanli (built in)",
    "cmdstan": "CmdStan",
    "default": "Unit-free",
    "chosen": "Chosen from the data",
    "published": "As in Gao et al.",
    "t": "Student’s t",
    "variance": "Add its variance",
    "interval": "As intervals",
    "gao": "As in Gao et al.",
    **{kind: kind.upper() for kind in FIGURE_FORMATS},
}


def _field_for(declared: Declaration) -> Field:
    if declared.kind == "switch":
        return Switch(declared.title)
    if declared.kind == "choice":
        unset = {None: "Automatic"} if declared.default is None else {}
        return Choice(
            {**unset, **{key: _WORDS.get(key, key.replace("-", " ").capitalize()) for key in declared.choices}}
        )
    return Text(as_text(declared.default) if not declared.required and declared.default else "")


class Form(QWidget):
    """Emits each edit as a dict of one option. A blank field stands for the option's default."""

    edited = Signal(object)

    def __init__(self, options: type[Options], names: Iterable[str], **special: Field) -> None:
        super().__init__()
        self._declared = declarations(options)
        self.fields: dict[str, Field] = {}
        self._captions: dict[str, QLabel] = {}
        self._layout = QFormLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(6)
        self._layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name in names:
            declared = self._declared[name]
            field = self.fields[name] = special[name] if name in special else _field_for(declared)
            field.edited.connect(partial(self._edit, name))
            self.insert(-1, declared.title, field, declared.description)

    def insert(self, place: int, title: str, field: Field, description: str) -> None:
        """A field that its owner looks after; -1 is the end."""
        field.setAccessibleName(title)
        explain(field, description)
        if isinstance(field, Switch):
            self._layout.insertRow(place, field)
        else:
            words = label(title, "field", wrap=False)
            explain(words, description)
            self._layout.insertRow(place, words, field)

    def caption(self, name: str, text: str | None = None) -> None:
        """Words under a field; by default, its description."""
        if name not in self._captions:
            self._captions[name] = label(role="caption")
            place: int = self._layout.getWidgetPosition(self.fields[name])[0]  # type: ignore[index]
            self._layout.insertRow(place + 1, self._captions[name])
        self._captions[name].setText(self._declared[name].description if text is None else text)

    def resizeEvent(self, event: QResizeEvent) -> None:
        # A caption spans its row, since in the fields' column Qt would give it the height of several lines.
        for name, caption in self._captions.items():
            caption.setIndent(max(self.fields[name].x(), 26))

    def _edit(self, name: str) -> None:
        self.edited.emit({name: self.value(name)})

    def value(self, name: str) -> Any:
        value, declared = self.fields[name].get(), self._declared[name]
        return declared.default if value is None and not declared.required else value

    def put(self, values: Mapping[str, Any]) -> None:
        for name, field in self.fields.items():
            declared = self._declared[name]
            value = values.get(name, None if declared.required else declared.default)
            means_none = value == () and declared.default is None and isinstance(field, Text)
            field.put("none" if means_none else value)

    def offer(self, name: str, names: Iterable[str] | Mapping[str, str], blank: str | None = None) -> None:
        """The columns or levels that a field chooses from; `blank` is the words for choosing none."""
        field = self.fields[name]
        words = dict(names) if isinstance(names, Mapping) else {text: text for text in names}
        if isinstance(field, Several):
            field.offer(words)
        elif isinstance(field, Choice):
            field.offer({**({None: blank} if blank else {}), **words})

    def hint(self, hints: Mapping[str, str]) -> None:
        """What blank fields come to."""
        for name, field in self.fields.items():
            if name in hints and isinstance(field, Text):
                field.setPlaceholderText(hints[name])
                explain(field, f"{self._declared[name].description} If blank: {hints[name]}.")

    def show_only(self, names: Iterable[str]) -> None:
        names = set(names)
        for name, widget in (*self.fields.items(), *self._captions.items()):
            if self._layout.isRowVisible(widget) != (name in names):
                self._layout.setRowVisible(widget, name in names)
