"""An open project: a strip with its pages and its counts, over the current page."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QStackedWidget, QTabBar

from longsurv.model.project import Project
from longsurv_gui.document import Document
from longsurv_gui.exporting import Exporting
from longsurv_gui.filing import Filing
from longsurv_gui.pages.compare import ComparePage
from longsurv_gui.pages.joint import JointPage
from longsurv_gui.pages.lab import LabPage
from longsurv_gui.pages.paper import PaperPage
from longsurv_gui.pages.predict import PredictPage
from longsurv_gui.pages.review import Review
from longsurv_gui.pages.study import StudyPage
from longsurv_gui.widgets.basics import button, column, frame, label, row

_COUNTS = {"people": "people", "events": "events", "person_years": "person-years"}
Page = Review | PredictPage | StudyPage


class Workspace(QFrame):
    told = Signal(str)
    help_wanted = Signal()

    def __init__(self, document: Document, filing: Filing, exporting: Exporting) -> None:
        super().__init__()
        self._document = document
        self.data = Review(
            document,
            button(
                "Change the import…", filing.change_import, "link", "Go through the wizard again, from your answers."
            ),
            button("Replace data…", filing.replace_data, "link", "Rerun everything on a corrected file."),
        )
        self.compare, self.paper = ComparePage(document, exporting), PaperPage(document, exporting)
        self.joint, self.predict, self.lab = (
            JointPage(document, exporting),
            PredictPage(document, exporting),
            LabPage(document, exporting),
        )
        self.lab.cohort_wanted.connect(filing.open_generated)
        self._studies: list[StudyPage] = [self.compare, self.joint, self.paper, self.lab]
        self.page: Page = self.compare
        self.study: StudyPage = self.compare
        """The analysis that Run and Export act on."""
        self.pages: dict[str, Page] = {"Data": self.data}
        self.pages |= {page.title: page for page in (self.compare, self.joint, self.predict, self.paper, self.lab)}
        self._stack = QStackedWidget()
        self._tabs = {title: button(title, partial(self.show_page, title), "nav") for title in self.pages}
        for title, page in self.pages.items():
            self._stack.addWidget(page)
            self._tabs[title].setCheckable(True)
        self.counts = {name: label(role="figure", wrap=False) for name in _COUNTS}
        counts = [
            row(self.counts[name], label(words, "muted", wrap=False), spacing=5) for name, words in _COUNTS.items()
        ]
        self._counted = frame(row(*counts, spacing=20))
        strip = row(*self._tabs.values(), None, self._counted, margin=(14, 7), spacing=2)
        self.setLayout(column(frame(strip, "strip"), self._stack, spacing=0))
        for study in self._studies:
            study.told.connect(self.told)
            study.help_wanted.connect(self.help_wanted)
        document.surveyed.connect(self._refresh_counts)
        document.loaded.connect(self._begin)
        filing.data_replaced.connect(self._rerun)

    def _begin(self) -> None:
        """Without data, only the lab has anything to work on."""
        has_data = self._document.project.spec is not None
        self._counted.setVisible(has_data)
        for title, tab in self._tabs.items():
            tab.setEnabled(has_data or title == self.lab.title)
        self.show_page(self.compare.title if has_data else self.lab.title)

    @property
    def is_drawn(self) -> bool:
        return self.data.is_drawn and self.predict.is_drawn and all(page.results.is_drawn for page in self._studies)

    def show_page(self, title: str) -> None:
        if not self._tabs[title].isEnabled():
            return
        self.page = page = self.pages[title]
        focused = self._tabs[title] if self._tabs[title].hasFocus() else page
        self._stack.setCurrentWidget(page)
        focused.setFocus()
        self.study = page if isinstance(page, StudyPage) else self.study
        for other, tab in self._tabs.items():
            tab.setChecked(other == title)

    def run(self) -> None:
        self.show_page(self.study.title)
        self.study.run()

    def export(self) -> None:
        """Opens the menu of formats."""
        if self.page is self.predict and self.predict.export.isVisible():
            self.predict.export.click()
        elif self.study.has_results:
            self.show_page(self.study.title)
            self.study.export_button.click()
        else:
            self.told.emit("There is nothing to export yet. Press Run first.")

    def turn_tab(self, steps: int) -> None:
        if (tabs := self.page.findChild(QTabBar)) and tabs.count():
            tabs.setCurrentIndex((tabs.currentIndex() + steps) % tabs.count())

    def _rerun(self, before: Project) -> None:
        for study in self._studies:
            if getattr(before, study.result) is not None and not study.has_results:
                study.start(type(study).run_job)

    def _refresh_counts(self) -> None:
        overview = self._document.overview
        for name, count in self.counts.items():
            count.setText(f"{getattr(overview, name):,.0f}" if overview else "–")
        warnings = sum(finding.level == "warning" for finding in overview.findings) if overview else 0
        self._tabs["Data"].setText(f"Data ({warnings} to check)" if warnings else "Data")
