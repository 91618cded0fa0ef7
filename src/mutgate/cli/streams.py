"""Standard streams whose failure cannot pass for a failing gate."""

import io
import os
import sys
from typing import Any, TextIO

from mutgate.errors import CannotCheck


class _Stream(io.FileIO):
    """After its first failure it takes everything and writes nothing."""

    is_needed = False
    _has_failed = False

    def write(self, content: Any) -> int:
        try:
            return len(content) if self._has_failed else super().write(content)
        except OSError as error:
            self._has_failed = True
            if self.is_needed:
                is_closed = isinstance(error, BrokenPipeError)
                remedy = "Its reader has stopped." if is_closed else "Give it room, or use --output."
                raise CannotCheck(f"Cannot write to standard output: {error.strerror}.", remedy) from error
            return len(content)


def guard_streams() -> None:
    """An answer that cannot be delivered is exit 2. Progress that cannot be shown changes nothing."""
    for descriptor in range(3):
        if (sys.stdin, sys.stdout, sys.stderr)[descriptor] is None:
            # Otherwise the next file to be opened would take its place. Opened so, it fails each write.
            os.dup2(os.open(os.devnull, os.O_WRONLY if descriptor == 2 else os.O_RDONLY), descriptor)
            os.set_inheritable(descriptor, True)
    if sys.stdout is sys.__stdout__:  # otherwise the caller is capturing it
        sys.stdout, sys.stderr = _guarded(sys.stdout, 1), _guarded(sys.stderr, 2)


def _guarded(stream: TextIO | None, descriptor: int) -> TextIO:
    raw = _Stream(descriptor, "w", closefd=False)
    raw.is_needed = descriptor == 1
    encoding = stream.encoding if stream else None
    return io.TextIOWrapper(io.BufferedWriter(raw), encoding, "backslashreplace", line_buffering=True)
