"""A copy of unsaved work, readable by the user alone, that outlives a crash and nothing else."""

import uuid
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer

from longsurv.project.types import SUFFIX
from longsurv.support.folders import user_folder
from longsurv_gui.document import Document
from longsurv_gui.engine import jobs

_QUIET_MILLISECONDS = 1500


def _lock(path: Path) -> QLockFile:
    lock = QLockFile(str(path.with_suffix(".lock")))
    # Stale only when its process has gone, however old it is.
    lock.setStaleLockTime(0)
    return lock


@dataclass(frozen=True)
class Leftover:
    path: Path
    time: datetime

    def discard(self) -> None:
        jobs.remove_copy(self.path)


def leftovers() -> list[Leftover]:
    """The copies whose windows are gone."""
    found = []
    for name in {file.name.lstrip(".").split(".")[0] for file in user_folder("recovery").iterdir()}:
        path = user_folder("recovery") / f"{name}{SUFFIX}"
        if (lock := _lock(path)).tryLock(0):
            if path.exists():
                found.append(Leftover(path, datetime.fromtimestamp(path.stat().st_mtime)))
            else:
                jobs.remove_copy(path)
            lock.unlock()
    return sorted(found, key=lambda leftover: leftover.time, reverse=True)


class Recovery(QObject):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document, self._copied = document, False
        self.path = user_folder("recovery") / f"{uuid.uuid4().hex}{SUFFIX}"
        self._lock = _lock(self.path)
        self._lock.tryLock(0)
        self._timer = QTimer(self, singleShot=True, interval=_QUIET_MILLISECONDS)
        self._timer.timeout.connect(self._save)
        document.changed.connect(self._changed)

    def adopt(self, leftover: Leftover) -> None:
        """Recovered work stays protected until it is saved."""
        self._copied = True
        with suppress(OSError):
            leftover.path.replace(self.path)

    def _changed(self) -> None:
        if self._document.unsaved:
            if not self._timer.isActive():
                self._timer.start()
        elif self._copied:
            # By the worker, after any copy that it is still writing; removing a large file takes a while.
            self._copied = False
            self._document.engine.submit("recovery", jobs.remove_copy, self.path, lane="file")

    def _save(self) -> None:
        if self._document.unsaved:
            self._copied = True
            arguments = self._document.project, self.path, True
            self._document.engine.submit("recovery", jobs.save_project, *arguments, lane="file")

    def close(self) -> None:
        """After the engine has stopped."""
        self._timer.stop()
        jobs.remove_copy(self.path)
        self._lock.unlock()
