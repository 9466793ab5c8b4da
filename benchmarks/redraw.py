"""How long a prediction takes to redraw when the slider moves."""

import itertools

from PySide6.QtWidgets import QApplication
from timing import seconds, show

from longsurv import api
from longsurv_gui.engine import jobs
from longsurv_gui.widgets.report import ReportView

if __name__ == "__main__":
    application, view = QApplication([]), ReportView()
    view.resize(1016, 640)
    view.show()
    frames = itertools.cycle(api.forecast(jobs.example("pbcseq"), "")[1])

    def redraw() -> None:
        view.show_blocks(next(frames), keep_place=True)
        while not view.is_drawn:
            application.processEvents()
        application.processEvents()

    show("A prediction's redraw", f"{1000 * seconds(redraw, 31):.0f} ms", "50 ms")
