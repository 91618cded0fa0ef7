"""Checksums of the files that tests and fixtures write in the worktree and the temporary folder."""

from __future__ import annotations

import contextlib
import stat
from collections.abc import Iterable
from os import listdir, lstat  # bound now: a test may replace them in `os`
from os.path import join

from .checksums import checksum, of_bytes
from .loader import read_bytes
from .protocol import UNKNOWN_CHECKSUM

_MOST_PATHS = 300
_LARGEST_READ = 4 * 2**20


def files_checksum(paths: Iterable[str]) -> int | None:
    """Of their contents, folders included. None if none of them exists.

    The given paths' own names are left out, since temporary names are random.
    """
    found: list[tuple[str, int]] = []
    pending = [(path, "") for path in paths]
    for path, name in pending:
        if len(pending) > _MOST_PATHS:
            return UNKNOWN_CHECKSUM
        with contextlib.suppress(OSError):
            status = lstat(path)
            if stat.S_ISDIR(status.st_mode):
                found.append((name, 0))
                inside = (entry for entry in listdir(path) if entry != "__pycache__")
                pending += ((join(path, entry), join(name, entry)) for entry in inside)
            elif stat.S_ISREG(status.st_mode):
                is_small = status.st_size <= _LARGEST_READ
                found.append((name, of_bytes(read_bytes(path)) if is_small else status.st_size))
    return checksum(sorted(found)) if found else None
