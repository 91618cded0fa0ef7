"""Sees which sources a program other than Python has read, such as a linter that a test starts.

Such a program raises no audit event, but reading a file moves its access time.
"""

from __future__ import annotations

import contextlib
import os

from . import current, loader
from .coverage_map import ENTRY, READ

_LONG_AGO = 10**18  # nanoseconds


def forget_reads() -> None:
    for path in loader.source_files():
        with contextlib.suppress(OSError):
            os.utime(path, ns=(_LONG_AGO, os.stat(path).st_mtime_ns))


def mark_reads() -> None:
    """Marks the sources that were read since `forget_reads`."""
    for path, file in loader.source_files().items():
        with contextlib.suppress(OSError):
            if os.stat(path).st_atime_ns != _LONG_AGO:
                current.coverage_map.slots[file.offset + READ] = ENTRY
