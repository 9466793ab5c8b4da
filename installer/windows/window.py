"""Opens the window from a shortcut, under pythonw.

A process with no console gets a visible one for each console program that it starts, such as Stan's compiler. So
LongSurv runs with a console that has no window, which all of its descendants inherit.
"""

import ctypes
import subprocess
import sys
from pathlib import Path

if sys.platform == "win32":
    ended = subprocess.run(
        [Path(sys.prefix, "python.exe"), "-I", "-m", "longsurv", *sys.argv[1:]],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        creationflags=subprocess.CREATE_NO_WINDOW,
    )
    # Ending it from the Task Manager gives an exit code and no words.
    if ended.returncode and (words := ended.stderr.decode("utf-8", "replace").strip()):
        ctypes.windll.user32.MessageBoxW(None, f"LongSurv has stopped.\n\n{words[-800:]}", "LongSurv", 0x10)
