"""Copies each of the user's files before a test first changes it, so that mutgate can put it back.

All workers of a command share one folder, with an entry for each file. The first entry stands.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import stat
from _io import FileIO  # this may run in a test's process, where `open` may be a mock
from itertools import accumulate
from pathlib import Path

from .allowance import CREATE, WRITE, Access

PATH, COPY = "path", "copy"
_LARGEST = 16 * 2**20
# To put an old one beside its database would damage that.
_OF_SQLITE = ("-journal", "-wal", "-shm")


def _entry(folder: str | Path, file: Path) -> Path:
    return Path(folder, hashlib.sha256(bytes(file)).hexdigest())


def mark_of_remaking(folder: str | Path, file: Path) -> Path:
    """It exists if the tests have made the file anew, after it was copied."""
    return _entry(folder, file).with_suffix(".remade")


def keep_original(folder: str, access: Access) -> None:
    """It must be called before the change is made."""
    file = Path(access.target)
    if access.kind == WRITE and os.path.isdir(file):  # only its mode or its times can change
        return
    with contextlib.suppress(OSError):  # another worker was first
        # A folder that the tests have moved was copied whole, and all in one that they have made is theirs.
        if known := next((up for up in (file, *file.parents) if _entry(folder, up).exists()), None):
            if access.kind == CREATE and os.path.lexists(
                _entry(folder, known) / COPY / file.relative_to(known)
            ):
                mark_of_remaking(folder, file).touch()
            return
        Path(folder).mkdir(0o700, exist_ok=True)
        (new := _entry(folder, file).with_suffix(f".{os.getpid()}")).mkdir()
        (new / PATH).symlink_to(file)
        with contextlib.suppress(OSError):  # the file cannot be read
            if access.kind != CREATE:
                _copy_if_small(file, new / COPY)
        new.rename(_entry(folder, file))


def _copy_if_small(source: Path, copy: Path) -> None:
    inside = () if source.is_symlink() else source.rglob("*")
    sizes = accumulate((each.lstat().st_size for each in inside), initial=source.lstat().st_size)
    if all(size <= _LARGEST for size in sizes):
        _copy(source, copy)


def _copy(source: Path, copy: Path) -> None:
    """Without sockets, pipes, and whatever cannot be read."""
    mode = source.lstat().st_mode
    if stat.S_ISLNK(mode):
        copy.symlink_to(source.readlink())
    elif stat.S_ISDIR(mode):
        copy.mkdir(stat.S_IMODE(mode) | stat.S_IRWXU)
        for each in source.iterdir():
            with contextlib.suppress(OSError):
                _copy(each, copy / each.name)
    elif stat.S_ISREG(mode) and not source.name.endswith(_OF_SQLITE):
        with FileIO(source) as original, FileIO(partial := copy.with_name(f".{os.getpid()}"), "w") as kept:
            if kept.write(content := original.readall()) == len(content):
                partial.chmod(stat.S_IMODE(mode))
                partial.rename(copy)
