"""Copies each of the user's files before a test first changes it, so that mutgate can put it back.

All workers of a command share one folder, with an entry for each file. The first entry stands.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import stat
from itertools import accumulate, chain
from pathlib import Path

from .allowance import CREATE, REMOVE, Access

PATH, COPY, WAS_GONE = "path", "copy", "was-gone"
_LARGEST = 16 * 2**20
# To put an old one beside its database would damage that.
_OF_SQLITE = ("-journal", "-wal", "-shm")


def keep_original(folder: str, access: Access) -> None:
    """It must be called before the change is made."""

    def entry_of(path: Path) -> Path:
        return Path(folder, hashlib.sha256(bytes(path)).hexdigest())

    entry = entry_of(file := Path(access.target))
    with contextlib.suppress(OSError):  # the file cannot be read, or another worker was first
        if entry.exists():
            if access.kind == CREATE:
                (entry / WAS_GONE).touch()
        # What lies in a folder that the tests have made or moved is theirs.
        elif not any(entry_of(each).exists() for each in file.parents):
            Path(folder).mkdir(0o700, exist_ok=True)
            (new := entry.with_name(f".{entry.name}.{os.getpid()}")).mkdir()
            (new / PATH).symlink_to(file)
            if access.kind != CREATE and not file.name.endswith(_OF_SQLITE):
                _copy_if_small(file, new / COPY, with_content=access.kind == REMOVE)
            new.rename(entry)


def _copy_if_small(source: Path, copy: Path, *, with_content: bool) -> None:
    """A folder's content is at risk only if the folder is moved."""
    mode = source.lstat().st_mode
    if stat.S_ISDIR(mode) and with_content:
        sizes = accumulate(each.lstat().st_size for each in chain([source], source.rglob("*")))
        if all(size <= _LARGEST for size in sizes):
            shutil.copytree(source, copy, symlinks=True)
    elif stat.S_ISLNK(mode) or (stat.S_ISREG(mode) and source.stat().st_size <= _LARGEST):
        shutil.copy2(source, copy, follow_symlinks=False)
