"""A copy of unsaved work, readable by the user alone, that outlives a crash and nothing else."""

import uuid
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer

from longsurv.model.folders import user_folder
from longsurv.model.project import SUFFIX
from longsurv_gui.document import Document
from longsurv_gui.engine import jobs

_QUIET_MILLISECONDS = 1500


def _lock(path: Path) -> QLockFile:
    lock = QLockFile(str(path.with_suffix(".lock")))
    # Stale only when its process has gone, however old it is.
    lock.setStaleLockTime(0)
    return lock


def _remove(path: Path) -> None:
    for file in (path, path.with_name(f".{path.name}.saving")):
        # On Windows a file cannot go while the worker writes it; it goes when that job ends.
        with suppress(OSError):
            file.unlink()


@dataclass(frozen=True)
class Leftover:
    path: Path
    time: datetime

    def discard(self) -> None:
        _remove(self.path)


def leftovers() -> list[Leftover]:
    """The copies whose windows are gone."""
    found = []
    for name in {file.name.lstrip(".").split(".")[0] for file in user_folder("recovery").iterdir()}:
        path = user_folder("recovery") / f"{name}{SUFFIX}"
        if (lock := _lock(path)).tryLock(0):
            if path.exists():
                found.append(Leftover(path, datetime.fromtimestamp(path.stat().st_mtime)))
            else:
                _remove(path)
            lock.unlock()
    return sorted(found, key=lambda leftover: leftover.time, reverse=True)


class Recovery(QObject):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self.path = user_folder("recovery") / f"{uuid.uuid4().hex}{SUFFIX}"
        self._lock = _lock(self.path)
        self._lock.tryLock(0)
        self._timer = QTimer(self, singleShot=True, interval=_QUIET_MILLISECONDS)
        self._timer.timeout.connect(self._save)
        document.changed.connect(self._changed)

    def adopt(self, leftover: Leftover) -> None:
        """Recovered work stays protected until it is saved."""
        with suppress(OSError):
            leftover.path.replace(self.path)

    def _changed(self) -> None:
        if not self._document.unsaved:
            _remove(self.path)
        elif not self._timer.isActive():
            self._timer.start()

    def _save(self) -> None:
        if self._document.unsaved:
            arguments = self._document.project, self.path, True
            self._document.engine.submit("recovery", jobs.save_project, *arguments, on_end=self._saved, lane="file")

    def _saved(self, _: object) -> None:
        if not self._document.unsaved:
            _remove(self.path)

    def close(self) -> None:
        """After the engine has stopped."""
        self._timer.stop()
        _remove(self.path)
        self._lock.unlock()
