import threading
from pathlib import Path

import psutil
import pytest
from PySide6.QtWidgets import QMenu

from longsurv_gui import dialogs
from longsurv_gui.engine import jobs
from longsurv_gui.engine.engine import Engine
from longsurv_gui.window import MainWindow


class User:
    """Works the window as a person would, and answers its dialogs from prepared lists."""

    def __init__(self, qtbot, monkeypatch):
        self.qtbot, self.paths, self.answers, self.complaints = qtbot, [], [], []
        for name in ("choose_file", "choose_target"):
            monkeypatch.setattr(dialogs, name, self._choose)
        monkeypatch.setattr(dialogs, "ask_text", lambda *_: self.answers.pop(0))
        monkeypatch.setattr(dialogs, "ask", lambda *_: self.answers.pop(0))
        monkeypatch.setattr(dialogs, "complain", lambda _, text: self.complaints.append(text))
        self.windows, self.faults = [], []
        self.launch()

    def _choose(self, _, __, suggestion=None, *___, **____):
        self.suggestion = suggestion
        return Path(self.paths.pop(0))

    def launch(self):
        self.window = MainWindow(Engine())
        self.window.engine.faulted.connect(self.faults.append)
        self.window.show()
        self.window.activateWindow()
        self.windows.append(self.window)
        self.wizard, self.workspace, self.document = self.window.wizard, self.window.workspace, self.window.document

    def wait(self):
        def is_idle():
            return not self.window.engine.has() and self.workspace.is_drawn and self.wizard.review.is_drawn

        self.qtbot.waitUntil(is_idle, timeout=180_000)

    def click(self, button):
        assert button.isEnabled() and button.isVisible(), (button.text(), self.wizard.notice.text())
        button.click()
        self.wait()

    def set(self, field, value):
        field.put(value)
        assert field.get() == value
        field.edited.emit()
        self.wait()

    def open(self, path):
        self.paths.append(path)
        self.window.welcome.browse.emit()
        self.wait()

    def open_example(self, key="pbcseq"):
        self.click(self.window.welcome.examples[key])
        return self.workspace.pages["compare"]

    def add(self, kind):
        self.workspace.studies.add(kind)
        self.wait()
        return self.workspace.study

    def export(self, button, path):
        self.paths.append(path)
        self.click(button)
        menu = button.findChild(QMenu)
        next(action for action in menu.actions() if path.suffix in action.text()).trigger()
        menu.close()
        self.wait()

    def shown(self, title):
        """The blocks of one tab of the current analysis."""
        self.workspace.study.results.show_tab(title)
        self.wait()
        return self.workspace.study.results.view.blocks


@pytest.fixture
def warm_up():
    """Asks for the worker's whole warm-up."""


@pytest.fixture
def user(qtbot, monkeypatch, request):
    if "warm_up" not in request.fixturenames:
        # The worker then loads only what the test uses, which saves seconds.
        for name in ("load_kernels", "load_writers"):
            monkeypatch.setattr(jobs, name, tuple)
    user = User(qtbot, monkeypatch)
    yield user
    for window in user.windows:
        window.shut_down()
        window.deleteLater()
    assert not user.complaints and not user.faults
    assert not [
        thread for thread in threading.enumerate() if thread.name.startswith(("longsurv-listen", "longsurv-send"))
    ]
    assert not [child for child in psutil.Process().children() if "spawn_main" in " ".join(child.cmdline())]
