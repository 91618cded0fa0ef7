"""What a new process accepts before it runs any of the project's code."""

from __future__ import annotations

import contextlib
import os
import resource
import signal
import sys

_PR_SET_PDEATHSIG, _PR_SET_NO_NEW_PRIVS, _LANDLOCK_RESTRICT_SELF = 1, 38, 446
if sys.platform == "linux":
    import ctypes

    _libc = ctypes.CDLL(None, use_errno=True)
    _prctl, _syscall = _libc.prctl, _libc.syscall


def restrain(largest_file: int | None, ruleset: int) -> None:
    """`ruleset` is a descriptor from Landlock, or 0. A flood of output ends in an error, not a full disk."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if largest_file:
        with contextlib.suppress(ValueError):  # the limit is lower already
            resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    if sys.platform == "linux":
        _prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
        if ruleset:
            _prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
            if _syscall(_LANDLOCK_RESTRICT_SELF, ruleset, 0):
                raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
