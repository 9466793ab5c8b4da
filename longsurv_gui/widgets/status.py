"""The status bar: what was last done, or else what the control under the pointer or the focus is for."""

from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QStatusBar, QWidget

from longsurv_gui.widgets.basics import button, frame, label, row

_WIDEST = 780


class StatusBar(QStatusBar):
    def __init__(self) -> None:
        super().__init__(sizeGripEnabled=False)
        self._file = Path()
        self.message = label(role="strong", wrap=False)
        self.opener = button("Open it", self._open, "link")
        self.news = frame(row(self.message, self.opener, margin=(10, 0)))
        self.addPermanentWidget(self.news)
        self.setFixedHeight(30)
        self.tell("")

    def tell(self, text: str) -> None:
        self.message.setText(self.message.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, _WIDEST))
        self.opener.hide()

    def tell_of_file(self, path: Path) -> None:
        self._file = path
        self.tell(f"Exported {path.name} to {path.parent}")
        self.opener.show()

    def follow_focus(self, _: QWidget | None, widget: QWidget | None) -> None:
        self.showMessage(widget.statusTip() if widget else "")

    def _open(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._file))
