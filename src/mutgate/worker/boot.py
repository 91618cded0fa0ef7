"""Runs at the start of every interpreter in a worker's environment, a test's children included.

It lends the project's installed packages to the interpreter, and points whatever led into the
user's checkout at the worktree instead.
"""

from __future__ import annotations

import os
import site
import sys

from . import current
from .coverage_map import MODE, NO_PROBES, CoverageMap

TYPE_CHECKING = False  # importing `typing` would slow every child process
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any


def start(worker_home: str, worktree: str, checkout: str, import_roots: list[str], sites: list[str]) -> None:
    if current.home:  # `site` may read a .pth file twice, and one worker's environment may wrap another's
        for folder in set(sites) - set(sys.path):
            site.addsitedir(folder)
        return
    current.home, current.top = worker_home, worktree
    sys.path += import_roots
    for folder in sites:
        site.addsitedir(folder)
    move = _Move(checkout, worktree)
    sys.path[:] = dict.fromkeys(map(move, sys.path))
    sys.meta_path[:] = [
        _Redirected(finder, move) if "editable" in finder.__module__ else finder for finder in sys.meta_path
    ]
    current.coverage_map = CoverageMap(worker_home)
    if current.coverage_map.header[MODE] != NO_PROBES:
        from .probing import events

        events.start()
    if os.path.exists(allowance := os.path.join(worker_home, "allowance")):
        from .confining import audited_access

        audited_access.start(allowance)


class _Move:
    def __init__(self, checkout: str, worktree: str) -> None:
        self.checkout, self.worktree = checkout, worktree

    def __call__(self, path: str) -> str:
        real = os.path.realpath(path)
        moved = self.worktree + real[len(self.checkout) :]
        inside = (real + os.sep).startswith(self.checkout + os.sep)
        return moved if path and inside and os.path.exists(moved) else path


class _Redirected:
    """An editable install's import finder, made to answer from the worktree."""

    def __init__(self, finder: Any, move: _Move) -> None:
        self._finder, self._move = finder, move

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        from importlib.util import spec_from_file_location

        spec: ModuleSpec | None = self._finder.find_spec(name, path, target)
        if spec is None or not spec.origin or self._move(spec.origin) == spec.origin:
            return spec
        folders = spec.submodule_search_locations
        # The old folders stay on the list: a build folder's extensions may be only there.
        folders = folders and list(dict.fromkeys([*map(self._move, folders), *folders]))
        return spec_from_file_location(name, self._move(spec.origin), submodule_search_locations=folders)
