"""Where LongSurv keeps its own files."""

import os
from pathlib import Path


def user_folder(name: str = "") -> Path:
    """Readable by the user alone. LONGSURV_HOME moves all of them."""
    import platformdirs

    home = Path(os.environ.get("LONGSURV_HOME") or platformdirs.user_state_dir("LongSurv", appauthor=False))
    for folder in (home, home / name):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    return home / name


def log_file() -> Path:
    return user_folder() / "longsurv.log"


def stan_cache() -> Path:
    """Of the programs that CmdStan has compiled."""
    import platformdirs

    return Path(platformdirs.user_cache_dir("LongSurv", appauthor=False), "stan")
