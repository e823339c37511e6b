"""A place for compilers' caches, for a user who has no home folder or cannot write to it."""

import atexit
import os
import shutil
import stat
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path


def cache_variables() -> dict[str, str]:
    """What to add to the environment. Without a cache, PoCL has no device and numba raises."""
    usual = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if os.path.isabs(usual) and _can_write(Path(usual)):
        return {}
    folder = private_folder()
    # On macOS numba ignores XDG_CACHE_HOME.
    numba = os.environ.get("NUMBA_CACHE_DIR") or str(folder / "numba")
    return {"XDG_CACHE_HOME": str(folder), "NUMBA_CACHE_DIR": numba}


@cache
def private_folder() -> Path:
    """The same on every run, unless another user could write to it: caches hold code."""
    folder = Path(tempfile.gettempdir(), f"valfw-cache-{os.getuid()}")
    with suppress(OSError):
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
        if found.st_uid == os.getuid() and found.st_mode == stat.S_IFDIR | 0o700:
            return folder
    folder = Path(tempfile.mkdtemp(prefix="valfw-cache-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _can_write(folder: Path) -> bool:
    """Whether it is writable, or can be made."""
    nearest = next(each for each in (folder, *folder.parents) if os.path.exists(each))
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)
