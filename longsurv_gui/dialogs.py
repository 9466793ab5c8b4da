"""Every dialog that blocks, and the preferences that outlast a session. Preferences hold no data."""

from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QWidget

from longsurv.data.source import SUFFIXES
from longsurv.project.types import SUFFIX
from longsurv.support.errors import InputError
from longsurv.support.folders import user_folder
from longsurv_gui.engine.faults import Fault

Answer = QMessageBox.StandardButton


def preferences() -> QSettings:
    return QSettings(str(user_folder() / "preferences.ini"), QSettings.Format.IniFormat)


def _folder() -> Path:
    return Path(str(preferences().value("folder", str(Path.home()))))


def _remember(name: str) -> Path | None:
    if not name:
        return None
    preferences().setValue("folder", str(Path(name).parent))
    return Path(name)


def choose_file(parent: QWidget, title: str, projects: bool = False) -> Path | None:
    suffixes = [SUFFIX] * projects + [suffix for family in SUFFIXES.values() for suffix in family]
    kinds = f"Data{' and projects' * projects} ({' '.join(f'*{suffix}' for suffix in suffixes)});;All files (*)"
    return _remember(QFileDialog.getOpenFileName(parent, title, str(_folder()), kinds)[0])


def choose_folder(parent: QWidget, title: str) -> Path | None:
    return Path(name) if (name := QFileDialog.getExistingDirectory(parent, title)) else None


def choose_target(parent: QWidget, title: str, stem: str, suffix: str, kind: str) -> Path | None:
    path = _remember(
        QFileDialog.getSaveFileName(parent, title, str(_folder() / f"{stem}{suffix}"), f"{kind} (*{suffix})")[0]
    )
    if path is None or path.suffix.lower() == suffix:
        return path
    # The dialog asked about the name as typed, and not about this one.
    path = path.with_name(path.name + suffix)
    if path.exists() and ask(parent, f"{path.name} exists. Replace it?", Answer.Yes | Answer.No) != Answer.Yes:
        return None
    return path


def _box(parent: QWidget, icon: QMessageBox.Icon, text: str, answers: Answer) -> Answer:
    box = QMessageBox(icon, "LongSurv", "", answers, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    answer = Answer(box.exec())
    box.deleteLater()
    return answer


def ask(parent: QWidget, text: str, answers: Answer) -> Answer:
    return _box(parent, QMessageBox.Icon.Question, text, answers)


def complain(parent: QWidget, text: str) -> None:
    _box(parent, QMessageBox.Icon.Warning, text, Answer.Ok)


def complain_of(parent: QWidget, problem: InputError | None) -> None:
    """At the end of a job. A fault has a dialog of its own."""
    if problem and not isinstance(problem, Fault):
        complain(parent, problem.text)


def ask_text(parent: QWidget, question: str, text: str) -> str | None:
    answer, is_accepted = QInputDialog.getText(parent, "LongSurv", question, text=text)
    return answer if is_accepted else None
