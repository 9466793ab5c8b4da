"""What became of the file: the flow, the data check, the variables and the rules. The wizard shows it too."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QStackedWidget, QWidget

from longsurv.data.spec import DataSpec
from longsurv.project.overview import Overview
from longsurv.support.errors import InputError
from longsurv_gui.document import Document
from longsurv_gui.pages import variables
from longsurv_gui.pages.cards import Card
from longsurv_gui.widgets.basics import Notice, clear, column, frame, label, row, scrolling, tab_bar
from longsurv_gui.widgets.fields import Text
from longsurv_gui.widgets.form import Form
from longsurv_gui.widgets.gradual import Gradual
from longsurv_gui.widgets.report import ReportView

_RULES = {
    "People and visits": (
        "filter",
        "log_marker",
        "duplicates",
        "after_exit",
        "disagreeing",
        "blank_ids",
        "blank_status",
        "carried",
        "undated",
    ),
    "Reading cells": (
        "missing",
        "not_missing",
        "below_limit",
        "decimal",
        "date_order",
        "swapped_dates",
        "keep_rows",
        "accept",
    ),
}
_EXAMPLES = {"filter": "such as age>=50, sex=f", "missing": "such as -99, 999", "keep_rows": "such as ANL01FL=Y"}


class Review(QFrame):
    manual = "data.md#from-file-to-cohort"

    def __init__(self, document: Document, *actions: QWidget) -> None:
        super().__init__()
        self.setObjectName("surface")
        self._document = document
        self._shown: Overview | None = None
        self._problem: InputError | None = None
        self.cards: list[Card] = []
        self.notice, self._flow, self.variables = Notice(), ReportView(), variables.Variables(document)
        self._cards, self._dealing = column(spacing=8), Gradual(self)
        cards = scrolling(column(self._cards, None, margin=(16, 14)))
        cards.setFixedWidth(470)
        self.rules = {title: self._rules(names) for title, names in _RULES.items()}
        rules = (frame(column(label(title, "title"), form, None), width=560) for title, form in self.rules.items())
        self.tabs, pages = tab_bar("Data views"), QStackedWidget()
        for title, page in (
            ("Check", frame(row(self._flow, cards, spacing=0))),
            ("Variables", self.variables),
            ("Rules", scrolling(row(*rules, None, margin=(20, 14), spacing=40))),
        ):
            self.tabs.addTab(title)
            pages.addWidget(page)
        self.tabs.currentChanged.connect(pages.setCurrentIndex)
        bar = frame(row(self.tabs, None, *actions, margin=(12, 0)), "strip")
        self._noticed = column(self.notice)
        self.setLayout(column(bar, self._noticed, pages, spacing=0))
        self.notice.answered.connect(document.answer)
        self.variables.edited.connect(self._edit)
        document.loaded.connect(lambda: self.tabs.setCurrentIndex(0))
        document.surveyed.connect(self._refresh)
        document.changed.connect(self._refresh)

    @property
    def is_drawn(self) -> bool:
        return self._flow.is_drawn and not self._dealing.isActive()

    def _rules(self, names: tuple[str, ...]) -> Form:
        form = Form(DataSpec, names, **{name: Text(_EXAMPLES[name]) for name in names if name in _EXAMPLES})
        for name in names:
            form.caption(name)
        form.edited.connect(partial(self._edit, "spec"))
        return form

    def _tell(self, problem: InputError | None) -> None:
        self.notice.tell(problem)
        self._noticed.setContentsMargins(*(20, 10, 20, 10) if problem else (0, 0, 0, 0))

    def _edit(self, part: str, values: dict[str, Any]) -> None:
        try:
            self._document.edit_options(part, values)
        except InputError as problem:
            self._tell(problem)

    def _drop_covariate(self, name: str) -> None:
        project = self._document.project
        self._document.edit(project.with_settings(project.study.settings.without_covariate(name)))

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._refresh()

    def _refresh(self) -> None:
        document, problem = self._document, self._document.problem
        if not self.isVisible():
            return
        self._tell(problem)
        self.variables.refresh()
        for form in self.rules.values():
            form.put(dict(document.project.spec or {}))
        if problem and problem is not self._problem and not problem.answers:
            tabs = dict.fromkeys(variables.OPTIONS, 1) | {name: 2 for names in _RULES.values() for name in names}
            self.tabs.setCurrentIndex(tabs.get(problem.option or "", self.tabs.currentIndex()))
        self._problem = problem
        if (overview := document.overview) is not self._shown or overview is None:
            self._shown = overview
            self._flow.show_blocks([overview.flow, overview.visits] if overview else [])
            self._dealing.run(self._deal(overview))
        if overview is None and document.surveying:
            self._flow.show_waiting("Reading the file…")

    def _deal(self, overview: Overview | None) -> Iterator[None]:
        clear(self._cards)
        self.cards = []
        if overview:
            self._cards.addWidget(label("Data check", "title"))
            clean = "No problems found. Every row of the file is in the analysis."
            found = "What was found, and what was done about it. You can go on as it is."
            self._cards.addWidget(label(found if overview.issues else clean, "muted"))
            for issue in overview.issues:
                self.cards.append(card := Card(issue, self._document.project))
                card.edited.connect(partial(self._edit, "spec"))
                card.covariate_dropped.connect(self._drop_covariate)
                self._cards.addWidget(card)
                yield
