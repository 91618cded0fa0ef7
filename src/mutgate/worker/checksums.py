"""A checksum of all that some objects lead to, taken without running any of the project's code."""

from __future__ import annotations

import contextlib
import gc
import io
import logging
import marshal
import operator
import os
import threading
import zlib
from collections.abc import Mapping
from contextvars import ContextVar
from functools import cache
from itertools import chain
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from . import current

_MOST_OBJECTS = 200_000
_MOST_KEPT = 2_000_000  # references, which is some 50 MB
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
_LOCKS = (type(threading.Lock()), type(threading.RLock()))

_FENCE = (object(),)  # between holders, so that a move from one to the next shows


def checksum(root: list[Any]) -> int:
    return _Walk(root, None).value


class ModuleChecksum:
    """A walk takes longer than most tests, so it is repeated only when something that it met has changed."""

    _room = _MOST_KEPT  # shared: many modules may lead to one large object

    def __init__(self, module: ModuleType) -> None:
        self._namespace = vars(module)
        self._references: _References | None = None

    def value(self) -> int:
        if not (self._references and self._references.is_unchanged()):
            walk = _Walk(_entries(self._namespace), self._namespace.get("__name__"))
            self._value = walk.value
            if self._references is None:
                ModuleChecksum._room -= walk.size
            self._references = (
                _References(self._namespace, walk) if self._references or self._room >= 0 else None
            )
        return self._value


class _References:
    """Asks the garbage collector, in one call, what each object of a walk holds now."""

    def __init__(self, namespace: dict[str, Any], walk: _Walk) -> None:
        holders = [namespace, *walk.holders]
        self._fenced = [each for holder in holders for each in (holder, _FENCE)]
        self._dicts = [holder for holder in holders if issubclass(type(holder), dict)]
        self._hiding, self._variables = walk.hiding, walk.variables
        self._held = self._held_now()

    def is_unchanged(self) -> bool:
        held = self._held_now()
        is_same = len(held) == len(self._held) and all(map(operator.is_, held, self._held))
        return is_same and all(_hidden_state(thing) == state for thing, state in self._hiding)

    def _held_now(self) -> list[Any]:
        keys = chain.from_iterable(map(dict.keys, self._dicts))
        return [*gc.get_referents(*self._fenced), *keys, *map(_present_value, self._variables)]


class _Walk:
    """Over all that `root` leads to. A class is looked into only in its `home` module."""

    def __init__(self, root: list[Any], home: str | None) -> None:
        self._home = home
        self.holders: list[Any] = []  # the garbage collector sees all of their state
        self.hiding: list[tuple[Any, Any]] = []  # with the state that it does not see
        self.variables: list[ContextVar[Any]] = []
        atoms: list[Any] = []
        pending = [root]
        seen: dict[int, object] = {}  # holding each keeps its id from being reused
        while pending and len(seen) < _MOST_OBJECTS:
            for thing in pending.pop():
                if type(thing) in _ATOMS:
                    atoms.append(thing)
                elif (identity := id(thing)) not in seen:
                    seen[identity] = thing
                    parts = self._parts(thing)
                    atoms.append(len(parts))
                    pending.append(parts)
        self.size = len(atoms)
        # Checksums are compared across workers and runs, each of which has the project at its own path.
        self.value = zlib.crc32(marshal.dumps(atoms, 2).replace(os.fsencode(current.home), b""))

    def _parts(self, thing: Any) -> list[Any]:
        kind: Any = type(thing)
        if kind is FunctionType:
            self.holders += thing, thing.__dict__
            return _function_parts(thing)
        if kind is dict:
            self.holders.append(thing)
            return [*thing, *thing.values()]
        if kind is ContextVar:
            self.variables.append(thing)
            return [_present_value(thing)]
        if issubclass(kind, type):
            if (module := vars(thing).get("__module__")) != self._home:
                return [module]
            self.holders += gc.get_referents(vars(thing))
            return _entries(vars(thing))
        if _is_opaque(kind):
            return []
        parts = []
        if (state := _hidden_state(thing)) is not None:
            self.hiding.append((thing, state))
            parts.append(state)
        if not issubclass(kind, logging.Logger) and kind.__module__ not in _SHOWN_BY_REPR:
            self.holders.append(thing)
            parts += gc.get_referents(thing)
            parts += dict.keys(thing) if issubclass(kind, dict) else ()
        return parts


def _function_parts(function: FunctionType) -> list[Any]:
    held = [part for part in gc.get_referents(function) if part is not function.__globals__]
    inside = [part for each in held if type(each) is tuple for part in each if type(part) not in _ATOMS]
    if "<locals>" in function.__qualname__:  # made by a call, so it may carry the edit to a later test
        code = next(each for each in held if type(each) is CodeType)
        inside += (code.co_code, code.co_consts, code.co_names)
    return [function.__name__, *inside, *chain.from_iterable(function.__dict__.items())]


def _present_value(variable: ContextVar[Any]) -> Any:
    try:
        return variable.get()
    except LookupError:
        return _FENCE


def _hidden_state(thing: Any) -> Any:
    kind = type(thing)
    if issubclass(kind, _LOCKS):
        return repr(thing).startswith("<locked")
    if kind is io.StringIO or kind is io.BytesIO:
        return thing.closed or (thing.getvalue(), thing.tell())
    if issubclass(kind, logging.Logger):
        return thing.level, thing.disabled, thing.propagate
    if kind.__module__ in _SHOWN_BY_REPR:
        return repr(thing).partition(" at 0x")[0]
    if kind.__module__ in ("builtins", "array", "numpy"):
        with contextlib.suppress(TypeError, ValueError, BufferError):
            return zlib.crc32(thing)
    return None


def _entries(namespace: Mapping[str, Any]) -> list[Any]:
    return [part for entry in namespace.items() if entry[0] not in _BOOKKEEPING for part in entry]


@cache
def _is_opaque(kind: type) -> bool:
    home = str(kind.__module__).partition(".")[0]
    return home in ("_pytest", "pluggy", "typing") or issubclass(kind, ModuleType | CodeType | FrameType)
