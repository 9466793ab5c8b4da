"""Writing a file so that, whatever happens, the old one or the whole new one is there."""

import errno
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from longsurv.model.errors import InputError

_REMEDIES = {
    errno.EACCES: "If it is open in Excel or another program, close it there; or choose another name or folder.",
    errno.ENOSPC: "Free some space, or choose another disk.",
    errno.ENOENT: "Choose a folder that exists.",
}


def _rename(draft: Path, target: Path) -> None:
    """On Windows, a virus scanner or a syncing program holds a new file for a moment."""
    for _ in range(10):
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(0.05)
    draft.replace(target)


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[BinaryIO]:
    """Writes beside the target and renames. The draft's name is fixed, so a later save clears one left by a crash."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.saving")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        draft.unlink(missing_ok=True)
        mode = 0o600 if private or target.exists() else 0o666
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists() and not private:
            shutil.copymode(target, draft)
        _rename(draft, target)
    except OSError as failure:
        remedy = _REMEDIES.get(failure.errno or 0, "Choose another name or folder.")
        raise InputError(f"{path} was not saved: {failure.strerror}. Nothing was overwritten. {remedy}") from None
    finally:
        with suppress(OSError):
            draft.unlink(missing_ok=True)
