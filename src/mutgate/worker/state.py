"""What tests leave behind for later ones, as a checksum for each place that holds state.

A mutant may pass every test that runs it and still fail a later one through a cache, a registry
or a wide fixture. So a survivor is trusted only if it leaves what the unedited code leaves.
"""

from __future__ import annotations

import gc
import os
import sys
import threading
from bisect import bisect_right
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from . import loader
from .checksums import ModuleChecksum, checksum


class SharedState:
    def __init__(self) -> None:
        self.fixtures: dict[str, int] = {}
        self._unraisable = 0
        self._modules = _project_modules()
        self._checksums = {name: ModuleChecksum(module) for name, module in self._modules.items()}
        self._before = {name: each.value() for name, each in self._checksums.items()}
        self._before["process"] = self._process_checksum()
        self._neighbours = {
            name: _neighbours(module) & self._modules.keys() for name, module in self._modules.items()
        }
        self._names_at: dict[int, list[str]] = {}
        for name, module in self._modules.items():
            if file := loader.find(loader.module_file(module) or ""):
                self._names_at.setdefault(file.offset, []).append(name)
        self._offsets = sorted(self._names_at)
        self._imports = sum(map(len, loader.loaded.values()))
        report = sys.unraisablehook

        def count_unraisable(problem: Any) -> None:
            self._unraisable += 1
            report(problem)

        sys.unraisablehook = count_unraisable

    def watch_fixture(self, fixturedef: Any) -> None:
        """Notes its value just before its teardown, if tests have changed it."""
        value = fixturedef.cached_result and fixturedef.cached_result[0]
        name, before = f"fixture {fixturedef.argname}", checksum([value])

        def compare() -> None:
            if (after := checksum([value])) != before:
                self.fixtures[name] = checksum([self.fixtures.get(name), after])

        fixturedef.addfinalizer(compare)

    def changes(self, entries: Iterable[int]) -> dict[str, int]:
        """Of the modules that ran, and of those that they refer to."""
        for name in ("last_type", "last_value", "last_traceback", "last_exc"):
            vars(sys).pop(name, None)  # pytest keeps a failure's frames here, and so its open files
        gc.collect()  # pytest does so at the session's end, where an unclosed file can still fail it
        places = {bisect_right(self._offsets, slot) - 1 for slot in entries} - {-1}
        ran = {name for place in places for name in self._names_at[self._offsets[place]]}
        near = ran.union(*(self._neighbours[name] for name in ran))
        after = {name: self._checksums[name].value() for name in near}
        if sum(map(len, loader.loaded.values())) > self._imports:
            for name, module in _project_modules().items():
                if name not in self._modules:
                    after[name] = ModuleChecksum(module).value()
        after["process"] = self._process_checksum()
        return {name: value for name, value in after.items() if value != self._before.get(name)}

    def _process_checksum(self) -> int:
        lasting = sum(not thread.daemon for thread in threading.enumerate())  # the exit waits for them
        held = [threading.active_count(), lasting, len(os.listdir("/dev/fd"))]
        variables = dict(os.environ._data)  # type: ignore[attr-defined]
        return checksum([variables, os.getcwd(), sys.path, sys.getrecursionlimit(), held, self._unraisable])


def _project_modules() -> dict[str, ModuleType]:
    modules = list(sys.modules.items())
    return {name: module for name, module in modules if loader.is_in_worktree(loader.module_file(module))}


def _neighbours(module: ModuleType) -> set[str]:
    """With a package come its submodules, which `package.submodule.NAME` reaches."""
    names, pending = set(), list(vars(module).values())
    for value in pending:
        if type(value) is ModuleType and value.__name__ not in names:
            names.add(value.__name__)
            if loader.is_in_worktree(loader.module_file(value)) or not loader.module_file(value):
                pending += (inner for inner in vars(value).values() if type(inner) is ModuleType)
        elif issubclass(type(value), type):
            names.update(base.__module__ for base in value.__mro__)
    return names
