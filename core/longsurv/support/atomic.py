"""Writing a file so that, whatever happens, the old one or the whole new one is there."""

import errno
import glob
import os
import platform
import secrets
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from longsurv.support.errors import InputError

_DRAFT = ".saving"
_COMPUTER = f"{zlib.crc32(platform.node().encode()):08x}"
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


def _draft_prefix(target: Path) -> str:
    # A file's name can have 255 bytes, and the draft's must fit too.
    return f".{target.name[:40]}.{_COMPUTER}."


def remove_drafts(target: Path) -> None:
    """Removes the drafts of the target that a crashed program on this computer left, as they may hold data."""
    import psutil

    prefix = _draft_prefix(target)
    with suppress(OSError):
        for draft in target.parent.glob(f"{glob.escape(prefix)}*{_DRAFT}"):
            process = draft.name.removeprefix(prefix).partition(".")[0]
            if process.isdigit() and not psutil.pid_exists(int(process)):
                draft.unlink()


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[BinaryIO]:
    """Writes a draft beside the target, and renames it. Each writer has its own, so two never mix their work."""
    target = path.resolve()
    draft = target.with_name(f"{_draft_prefix(target)}{os.getpid()}.{secrets.token_hex(4)}{_DRAFT}")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        remove_drafts(target)
        mode = 0o600 if private or target.exists() else 0o666
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists() and not private:
            # Some network folders have no permissions to set.
            with suppress(OSError):
                shutil.copymode(target, draft)
        _rename(draft, target)
    except OSError as failure:
        remedy = _REMEDIES.get(failure.errno or 0, "Choose another name or folder.")
        raise InputError(f"{path} was not saved: {failure.strerror}. Nothing was overwritten. {remedy}") from None
    finally:
        with suppress(OSError):
            draft.unlink(missing_ok=True)


def stamp(path: Path) -> tuple[int, ...]:
    """Returns what changes whenever a file is written or replaced. It is empty if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_size, status.st_ino
