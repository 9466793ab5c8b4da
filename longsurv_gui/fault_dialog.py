"""What the user sees of a fault of ours. It does not block, so even a fault that repeats leaves the work in reach."""

from collections.abc import Callable

from PySide6.QtWidgets import QDialog, QWidget

from longsurv.support.folders import log_file
from longsurv_gui.engine.faults import Fault
from longsurv_gui.widgets.basics import button, column, label, row


class FaultDialog(QDialog):
    def __init__(self, parent: QWidget, save: Callable[[], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("LongSurv")
        self.words = label(role="prose")
        self.save = button("Save the project", self.accept, "primary")
        self.accepted.connect(lambda: save())
        log = label(f"The place of the fault, and nothing of your data, is recorded in {log_file()}", "prose")
        actions = row(None, button("Close", self.reject), self.save)
        self.setLayout(
            column(label("Something went wrong", "heading"), self.words, log, actions, margin=20, spacing=12)
        )
        self.setFixedWidth(520)

    def announce(self, fault: Fault, unsaved: bool) -> None:
        self.words.setText(f"{fault.text} Your work is still open{', and can be saved' * unsaved}.")
        self.save.setVisible(unsaved)
        self.show()
