import sys
import threading

from PySide6.QtCore import QTimer

from longsurv import api
from longsurv_gui.application import catch_faults


def test_a_fault_anywhere_shows_a_dialog_keeps_the_work_and_logs_no_data(user, tmp_path, monkeypatch, capfd, take_log):
    for module, hook in ((sys, "excepthook"), (sys, "unraisablehook"), (threading, "excepthook")):
        monkeypatch.setattr(module, hook, getattr(module, hook))
    engine, dialog, patient = user.window.engine, user.window.fault_dialog, "Mrs Example 1947"
    catch_faults(engine)
    page = user.open_example()
    user.set(page.options.fields["horizon"], "4")
    for cause in (
        lambda: QTimer.singleShot(0, lambda: int(patient)),
        lambda: threading.Thread(target=int, args=(patient,)).start(),
        lambda: engine.submit("in the worker", int, patient),
    ):
        dialog.reject()
        cause()
        user.qtbot.waitUntil(dialog.isVisible)
        assert "ValueError" in dialog.words.text() and patient not in dialog.words.text()
    user.paths.append(path := tmp_path / "kept.longsurv")
    user.click(dialog.save)
    assert api.open_project(path).study.settings.analysis.horizon == 4
    log = take_log()
    assert log.count("ValueError") == len(user.faults) == 3 and "worker.py" in log
    assert patient not in log + "".join(capfd.readouterr())

    # A job that cannot even be sent ends too, and the next one gets a new worker.
    engine.submit("unsendable", lambda: None, on_end=(ends := []).append)
    user.wait()
    user.click(page.run_button)
    assert len(ends) == 1 and len(user.document.project.study.result.fits) == 11
    assert "ipc.py" in take_log()
    user.faults.clear()
