"""What tests leave behind for later ones, as a checksum for each place that holds state.

A mutant may pass every test that runs it and still fail a later one through a cache, a registry
or a wide fixture. So a survivor is trusted only if it leaves what the unedited code leaves.
"""

from __future__ import annotations

import contextlib
import gc
import itertools
import logging
import marshal
import os
import sys
import threading
import zlib
from bisect import bisect_right
from functools import cache
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from . import boot, loader
from .board import ENTRY

_MOST_OBJECTS = 200_000
_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})
_BOOKKEEPING = frozenset(
    {
        *("__builtins__", "__loader__", "__spec__", "__warningregistry__", "__slotnames__", "_abc_impl"),
        *("__doc__", "__annotations__", "__dict__", "__weakref__"),
        *("_class_cleanups", "_classSetupFailed", "tearDown_exceptions"),  # unittest's
    }
)
# Values that keep their state where the garbage collector cannot see it.
_SHOWN_BY_REPR = frozenset({"datetime", "decimal", "itertools", "uuid"})


class SharedState:
    def __init__(self) -> None:
        self.fixtures: dict[str, int] = {}
        self._unraisable = 0
        self._modules = _project_modules()
        self._before = {name: _module_checksum(module) for name, module in self._modules.items()}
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
        name, before = f"fixture {fixturedef.argname}", checksum([value], None)

        def compare() -> None:
            if (after := checksum([value], None)) != before:
                self.fixtures[name] = checksum([self.fixtures.get(name), after], None)

        fixturedef.addfinalizer(compare)

    def changes(self) -> dict[str, int]:
        """Of the modules that ran, and of those that they refer to."""
        for name in ("last_type", "last_value", "last_traceback", "last_exc"):
            vars(sys).pop(name, None)  # pytest keeps a failure's frames here, and so its open files
        gc.collect()  # pytest does so at the session's end, where an unclosed file can still fail it
        places = {bisect_right(self._offsets, slot) - 1 for slot in boot.board.marked(ENTRY)} - {-1}
        ran = {name for place in places for name in self._names_at[self._offsets[place]]}
        modules = {name: self._modules[name] for name in ran.union(*(self._neighbours[name] for name in ran))}
        if sum(map(len, loader.loaded.values())) > self._imports:
            modules.update(
                {name: new for name, new in _project_modules().items() if name not in self._modules}
            )
        after = {name: _module_checksum(module) for name, module in modules.items()}
        after["process"] = self._process_checksum()
        return {name: value for name, value in after.items() if value != self._before.get(name)}

    def _process_checksum(self) -> int:
        held = [threading.active_count(), len(os.listdir("/dev/fd"))]
        variables = dict(os.environ._data)  # type: ignore[attr-defined]
        return checksum(
            [variables, os.getcwd(), sys.path, sys.getrecursionlimit(), held, self._unraisable], None
        )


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


def _module_checksum(module: ModuleType) -> int:
    return checksum(_namespace(module), vars(module).get("__name__"))


def _namespace(owner: Any) -> list[Any]:
    return [part for entry in vars(owner).items() if entry[0] not in _BOOKKEEPING for part in entry]


@cache
def _is_opaque(kind: type) -> bool:
    home = str(kind.__module__).partition(".")[0]
    return home in ("_pytest", "pluggy", "typing") or issubclass(kind, ModuleType | CodeType | FrameType)


def checksum(root: list[Any], home: str | None) -> int:
    """Of all that `root` leads to. A class is looked into only in its `home` module."""
    atoms: list[Any] = []
    pending = [root]
    seen: dict[int, object] = {}  # holding each keeps its id from being reused
    while pending and len(seen) < _MOST_OBJECTS:
        for thing in pending.pop():
            if type(thing) in _ATOMS:
                atoms.append(thing)
            elif (identity := id(thing)) not in seen:
                seen[identity] = thing
                parts = _parts(thing, home)
                atoms.append(len(parts))
                pending.append(parts)
    # Checksums are compared across workers and runs, each of which has the project at its own path.
    return zlib.crc32(marshal.dumps(atoms, 2).replace(os.fsencode(boot.home), b""))


def _parts(thing: Any, home: str | None) -> list[Any]:
    """Without running any of the project's code."""
    kind: Any = type(thing)
    if kind is FunctionType:
        held = [part for part in gc.get_referents(thing) if part is not thing.__globals__]
        inside = [part for each in held if type(each) is tuple for part in each if type(part) not in _ATOMS]
        if "<locals>" in thing.__qualname__:  # made by a call, so it may carry the edit to a later test
            code = next(each for each in held if type(each) is CodeType)
            inside += (code.co_code, code.co_consts, code.co_names)
        return [thing.__name__, *inside, *itertools.chain.from_iterable(thing.__dict__.items())]
    if kind is dict:
        return [*thing, *thing.values()]
    if issubclass(kind, type):
        return _namespace(thing) if vars(thing).get("__module__") == home else [vars(thing).get("__module__")]
    if _is_opaque(kind):
        return []
    if issubclass(kind, logging.Logger):
        return [thing.level, thing.disabled, thing.propagate]
    if kind.__module__ in _SHOWN_BY_REPR:
        return [repr(thing).partition(" at 0x")[0]]
    parts = gc.get_referents(thing)
    if issubclass(kind, dict):
        parts += dict.keys(thing)
    elif kind.__module__ in ("builtins", "array", "numpy"):
        with contextlib.suppress(TypeError, ValueError, BufferError):
            parts.append(zlib.crc32(thing))
    return parts
