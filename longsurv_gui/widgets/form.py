"""A form made from the declarations of options."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QWidget

from longsurv.model.options import Declaration, Options, as_text, declarations
from longsurv_gui.widgets.basics import label, tip
from longsurv_gui.widgets.fields import Choice, Field, Several, Switch, Text


def field_for(declared: Declaration) -> Field:
    if declared.kind == "switch":
        return Switch(declared.title)
    if declared.kind == "choice":
        unset = {None: "Automatic"} if declared.default is None else {}
        return Choice({**unset, **{choice: choice.replace("-", " ").capitalize() for choice in declared.choices}})
    return Text(as_text(declared.default) if not declared.required and declared.default else "")


class Form(QWidget):
    """Emits each edit as a dict of one option. A blank field stands for the option's default."""

    edited = Signal(object)

    def __init__(self, options: type[Options], names: Iterable[str], **special: Field) -> None:
        super().__init__()
        self._declared = declarations(options)
        self.fields: dict[str, Field] = {}
        self._layout = QFormLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setVerticalSpacing(6)
        self._layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name in names:
            declared = self._declared[name]
            field = self.fields[name] = special[name] if name in special else field_for(declared)
            field.setAccessibleName(declared.title)
            field.setToolTip(tip(declared.description))
            field.edited.connect(partial(self._edit, name))
            if isinstance(field, Switch):
                self._layout.addRow(field)
            else:
                title = label(declared.title, wrap=False)
                title.setToolTip(field.toolTip())
                self._layout.addRow(title, field)

    def insert(self, place: int, title: str, field: Field) -> None:
        """A field that its owner looks after."""
        field.setAccessibleName(title)
        self._layout.insertRow(place, label(title, wrap=False), field)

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

    def offer(self, name: str, names: Iterable[str], blank: str | None = None) -> None:
        """The columns or levels that a field chooses from; `blank` is the words for choosing none."""
        field = self.fields[name]
        if isinstance(field, Several):
            field.offer(names)
        elif isinstance(field, Choice):
            field.offer({**({None: blank} if blank else {}), **{text: text for text in names}})

    def hint(self, hints: Mapping[str, str]) -> None:
        """What blank fields come to."""
        for name, field in self.fields.items():
            if name in hints and isinstance(field, Text):
                field.setPlaceholderText(hints[name])
                field.setToolTip(tip(f"{self._declared[name].description} Here: {hints[name]}."))

    def show_only(self, names: Iterable[str]) -> None:
        names = set(names)
        for name, field in self.fields.items():
            self._layout.setRowVisible(field, name in names)
