"""What became of the file: the flow, the data check and the variables. Both the wizard and the Data page show it."""

from typing import Any

from PySide6.QtWidgets import QFrame, QStackedWidget, QTabBar, QWidget

from longsurv.model.errors import InputError
from longsurv.model.project import Overview
from longsurv_gui.document import Document
from longsurv_gui.pages.cards import Card
from longsurv_gui.pages.variables import Variables
from longsurv_gui.widgets.basics import Notice, clear, column, fill, frame, label, row, scrolling
from longsurv_gui.widgets.report import ReportView


class Review(QFrame):
    def __init__(self, document: Document, *actions: QWidget) -> None:
        super().__init__()
        self.setObjectName("surface")
        self._document = document
        self._shown: Overview | None = None
        self.cards: list[Card] = []
        self.notice, self._flow, self.variables = Notice(), ReportView(), Variables(document)
        self._cards = column(spacing=8)
        cards = scrolling(column(label("Data check", "title"), self._cards, None, margin=(16, 14)))
        cards.setFixedWidth(470)
        self.tabs, pages = QTabBar(), QStackedWidget()
        self.tabs.setAccessibleName("Data views")
        for title, page in (
            ("Check", frame(row(self._flow, cards, spacing=0))),
            ("Variables and rules", self.variables),
        ):
            self.tabs.addTab(title)
            pages.addWidget(page)
        self.tabs.currentChanged.connect(pages.setCurrentIndex)
        bar = frame(row(self.tabs, None, *actions, margin=(12, 0)), "strip")
        self.setLayout(column(bar, column(self.notice, margin=(20, 4)), pages, spacing=0))
        self.notice.answered.connect(lambda option, choice: self._edit({option: choice}))
        self.variables.edited.connect(self._edit)
        document.surveyed.connect(self._refresh)
        document.changed.connect(self._refresh)

    def _edit(self, values: dict[str, Any]) -> None:
        try:
            self._document.edit_options("spec", values)
        except InputError as problem:
            self.notice.tell(problem)

    def _drop_covariate(self, name: str) -> None:
        self._document.edit(analysis=self._document.project.analysis.without_covariate(name))

    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        self._refresh()

    def _refresh(self) -> None:
        document = self._document
        if not self.isVisible():
            return
        self.notice.tell(document.problem)
        self.variables.refresh()
        if document.problem and not document.problem.choices:
            self.tabs.setCurrentIndex(1)
        if (overview := document.overview) is self._shown:
            return
        self._shown = overview
        self._flow.show_blocks([overview.flow, overview.visits] if overview else [])
        clear(self._cards)
        self.cards = [Card(finding, document.project) for finding in overview.findings] if overview else []
        for card in self.cards:
            card.edited.connect(self._edit)
            card.covariate_dropped.connect(self._drop_covariate)
        clean = "No problems found. Every row of the file is in the analysis."
        fill(self._cards, self.cards or [label(clean if overview else "", "muted")])
