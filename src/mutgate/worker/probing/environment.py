"""The variables and programs that the project's own code asks for, which verdicts rest on too."""

from __future__ import annotations

import os
import sys
from _io import FileIO  # `open` may be a mock
from types import FrameType
from typing import Any

from .. import current
from . import loader

_LOOKUPS = ("get", "getenv", "__contains__", "which", "expandvars", "repl")  # `repl` is inside expandvars


def note_environment_reads() -> None:
    original, noted = type(os.environ).__getitem__, set()

    def get_variable(self: Any, name: Any) -> Any:
        if (
            type(name) is str
            and (lookups := _asked_by_project(name, sys._getframe(1)))
            and lookups not in noted
        ):
            noted.add(lookups)
            with FileIO(os.path.join(current.home, "asked"), "a") as file:
                file.write(os.fsencode(lookups) + b"\0")
        return original(self, name)

    type(os.environ).__getitem__ = get_variable  # type: ignore[method-assign]


def _asked_by_project(name: str, frame: FrameType | None) -> str | None:
    lookups = f"variable:{name}"
    if name == "MUTGATE_WORKER":  # a library has it only from the project's settings
        return lookups
    while frame and not loader.is_in_worktree(frame.f_code.co_filename):
        if frame.f_code.co_name not in _LOOKUPS:
            return None
        if frame.f_code.co_name == "which" and frame.f_globals.get("__name__") == "shutil":
            lookups = f"program:{frame.f_locals['cmd']}"
        frame = frame.f_back
    return lookups if frame else None
