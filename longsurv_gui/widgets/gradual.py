"""Long work on widgets, done a little in each turn of the event loop so that the window never stalls."""

import time
from collections.abc import Iterator

from PySide6.QtCore import QObject, QTimer

_SECONDS_A_TURN = 0.008


class Gradual(QTimer):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent, interval=0)
        self._steps: Iterator[object] = iter(())
        self.timeout.connect(self._turn)

    def run(self, steps: Iterator[object]) -> None:
        """In place of any steps that are left."""
        self._steps = steps
        self.start()

    def _turn(self) -> None:
        end = time.perf_counter() + _SECONDS_A_TURN
        for _ in self._steps:
            if time.perf_counter() > end:
                return
        self.stop()
