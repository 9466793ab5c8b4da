"""Puts the longsurv command on the user's PATH, or takes it off. NSIS would cut a long PATH short."""

import sys
from pathlib import Path


def changed(path: str, folder: str, add: bool) -> str:
    others = [entry for entry in path.split(";") if entry.lower() != folder.lower()] if path else []
    return ";".join(others + [folder] * add)


if sys.platform == "win32" and __name__ == "__main__":
    import winreg

    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
        try:
            old, kind = winreg.QueryValueEx(key, "Path")
        except FileNotFoundError:
            old, kind = "", winreg.REG_EXPAND_SZ
        winreg.SetValueEx(key, "Path", 0, kind, changed(old, str(Path(sys.prefix, "command")), sys.argv[1] == "add"))
