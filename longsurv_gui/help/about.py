"""Two small dialogs: what LongSurv is, and whether this installation gives the right answers."""

from collections.abc import Callable

from PySide6.QtWidgets import QDialog, QWidget

from longsurv import __version__
from longsurv.methods.fit import Message
from longsurv.support.errors import InputError
from longsurv.support.progress import Progress
from longsurv_gui.engine import jobs
from longsurv_gui.engine.engine import Engine
from longsurv_gui.widgets.basics import button, column, frame, label, row
from longsurv_gui.widgets.report import ReportView

_ABOUT = (
    "Does a repeated measurement’s level, trend or variability predict an outcome?",
    "The methods are those of Gao et al., BMC Med Res Methodol 2022;22:201, and Ngwa et al., BMC Med Res Methodol "
    "2016;16:148.",
    "LongSurv is built on Qt, Stan, NumPy and other free software, each under its own licence.",
)
_JOB = "doctor"


class _Dialog(QDialog):
    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.finished.connect(self.deleteLater)
        self.close_button = button("Close", self.accept, "primary")
        self.close_button.setDefault(True)


class About(_Dialog):
    def __init__(self, parent: QWidget, show_notices: Callable[[], object]) -> None:
        super().__init__(parent, "About LongSurv")
        self.notices = button("Third-party notices", self.accept)
        self.notices.clicked.connect(lambda: show_notices())
        words = label(f"LongSurv {__version__}", "heading"), *(label(text, "prose") for text in _ABOUT)
        self.setLayout(column(*words, row(self.notices, None, self.close_button), margin=20, spacing=12))
        self.setFixedWidth(480)


class Checkup(_Dialog):
    def __init__(self, parent: QWidget, engine: Engine) -> None:
        super().__init__(parent, "Check this installation")
        self.view = ReportView()
        self.view.show_blocks([Message("Fitting known examples, and comparing the answers with stored ones…")])
        self._status = label(role="small", wrap=False)
        footer = frame(row(self._status, None, self.close_button, margin=12), "footer")
        self.setLayout(column(frame(column(self.view), "surface"), footer, spacing=0))
        self.resize(820, 600)
        engine.progressed.connect(self._show_progress)
        engine.submit(_JOB, jobs.doctor, on_result=self.view.show_blocks, on_end=self._ended, lane="fit")
        self._status.setText("Waiting for the engine…")
        self.finished.connect(lambda: engine.drop(_JOB))

    def _show_progress(self, job: str, progress: Progress) -> None:
        if job == _JOB:
            self._status.setText(progress.text)

    def _ended(self, problem: InputError | None) -> None:
        self._status.clear()
        if problem:
            self.view.show_blocks([Message(problem.text, "error")])
