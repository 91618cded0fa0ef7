"""Sees which sources are read by code other than Python's, such as a linter or a compiled parser.

Such code raises no audit event, but reading a file moves its access time.
"""

from __future__ import annotations

import contextlib
from os import stat, utime  # bound now: a test may replace them in `os`

from .. import current
from ..coverage_map import ENTRY, RAN_OTHER_PROGRAM, READ
from . import events, loader

_LONG_AGO = 10**18  # nanoseconds
_TEST_SECONDS_PER_FILE = 0.000_05  # so that looking takes about a twentieth of the time


class SourceReads:
    def __init__(self) -> None:
        self._files = loader.source_files()
        self._unchecked_seconds = 0.0
        for path in self._files:
            _forget_read(path)

    def after_test(self, seconds: float) -> None:
        """Marks the sources that were read since the last look."""
        self._unchecked_seconds += seconds
        is_due = self._unchecked_seconds > _TEST_SECONDS_PER_FILE * len(self._files)
        ran_other_program = current.coverage_map.slots[RAN_OTHER_PROGRAM]
        if not (is_due or ran_other_program):
            return
        self._unchecked_seconds, seen_by_events = 0, events.take_opened()
        for path, file in self._files.items():
            if _forget_read(path) and (ran_other_program or file.offset not in seen_by_events):
                current.coverage_map.slots[file.offset + READ] = ENTRY


def _forget_read(path: str) -> bool:
    """Returns whether the file had been read."""
    with contextlib.suppress(OSError):
        status = stat(path)
        if status.st_atime_ns != _LONG_AGO:
            utime(path, ns=(_LONG_AGO, status.st_mtime_ns))
            return True
    return False
