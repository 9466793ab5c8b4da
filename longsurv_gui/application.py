"""Starts the application."""

import os
import sys
from pathlib import Path
from types import TracebackType

from PySide6.QtWidgets import QApplication

from longsurv.model.errors import InputError, describe_fault
from longsurv_gui import dialogs
from longsurv_gui.engine.engine import Engine


def launch(path: Path | None = None) -> int:
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"} & set(os.environ):
        raise InputError("There is no display for the window. `longsurv --help` lists the commands that need none.")
    application = QApplication(["longsurv"])
    application.setApplicationName("LongSurv")
    # The worker warms up while the window's own modules load.
    engine = Engine(application)
    try:
        from longsurv_gui.window import MainWindow

        window = MainWindow(engine)

        def report_fault(_: type[BaseException], fault: BaseException, __: TracebackType | None) -> None:
            dialogs.complain(window, f"{describe_fault(fault)} Your work is still open and can be saved.")

        sys.excepthook = report_fault
        window.show()
        if path:
            window.filing.open(path)
        return application.exec()
    finally:
        engine.shut_down()
