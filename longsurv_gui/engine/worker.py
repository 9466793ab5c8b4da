"""The worker process. Each job gets a thread, so results stay readable while a long fit runs."""

import gc
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import psutil

from longsurv.support import progress
from longsurv.support.errors import NO_MEMORY, InputError
from longsurv_gui.engine.faults import record
from longsurv_gui.engine.ipc import Receiver, Sender


def kill_descendants(pid: int) -> list[psutil.Process]:
    children = []
    with suppress(psutil.Error):
        children = psutil.Process(pid).children(recursive=True)
    for child in children:
        with suppress(psutil.Error):
            child.kill()
    return children


def clear_up(killed: list[psutil.Process], scratch: str) -> None:
    # On Windows a process takes a moment to die, and until then its files cannot be removed.
    psutil.wait_procs(killed, timeout=3)
    shutil.rmtree(scratch, ignore_errors=True)


def _run(number: int, job: Callable[..., Any], arguments: tuple[Any, ...], send: Callable[[object], None]) -> None:
    try:
        with progress.listening(lambda state: send((number, "progress", state))):
            result = job(*arguments)
            if isinstance(result, Iterator):
                for update in result:
                    send((number, "result", update))
            else:
                send((number, "result", result))
        send((number, "end", None))
    except InputError as error:
        send((number, "end", error))
    except MemoryError:
        send((number, "end", InputError(NO_MEMORY)))
    except Exception as fault:
        send((number, "end", record(fault)))


def serve(pipe: "Connection[Any, Any]", scratch: str) -> None:
    """Ends when the window does, even if that is killed. Temporary files go in `scratch`, which then goes too."""
    # Importing the libraries makes many objects and no garbage.
    gc.set_threshold(100_000)
    tempfile.tempdir = scratch
    os.environ.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), scratch))
    sender, receiver, lock = Sender(pipe), Receiver(pipe), threading.Lock()

    def send(message: object) -> None:
        with lock, suppress(OSError):
            sender.send(message)

    with suppress(EOFError, OSError, KeyboardInterrupt):
        while True:
            threading.Thread(target=_run, args=(*receiver.receive(), send), daemon=True).start()
    clear_up(kill_descendants(os.getpid()), scratch)
    os._exit(0)
