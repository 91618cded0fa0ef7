"""A checksum of all that a value leads to, taken without running any of the project's code."""

from __future__ import annotations

import contextlib
import gc
import io
import logging
import marshal
import operator
import os
import re
import sys
import threading
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from functools import cache, partial
from itertools import chain, takewhile
from types import CodeType, FrameType, FunctionType, GetSetDescriptorType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from . import current
from .loader import is_in_worktree
from .protocol import UNKNOWN_CHECKSUM

_MOST_OBJECTS = 200_000
# By id, since a class with a metaclass may be unhashable.
_ATOMS = frozenset(map(id, (type(None), bool, int, float, complex, str, bytes)))
_TYPE_ATTRIBUTES = vars(type)
_HEAP_TYPE, _HAS_REFERENCES = 1 << 9, 1 << 14  # flags of a type
BOOKKEEPING = frozenset(
    {
        *("__builtins__", "__loader__", "__spec__", "__warningregistry__", "__slotnames__", "_abc_impl"),
        *(
            "__doc__",
            "__annotations__",
            "__annotations_cache__",
            "__firstlineno__",
            "__dict__",
            "__weakref__",
        ),
        *("_class_cleanups", "_classSetupFailed", "tearDown_exceptions"),  # unittest's
    }
)
# Values that keep their state where the garbage collector cannot see it.
_SHOWN_BY_REPR = frozenset({"datetime", "decimal", "itertools", "uuid"})
_LOCKS = (type(threading.Lock()), type(threading.RLock()))

_FENCE = (object(),)  # between holders, so that a move from one to the next shows
_FENCE_OF_KEYS = dict.fromkeys(_FENCE)
_MEMO = type(cache(len))
_NEVER_WALKED = (ModuleType, CodeType, FrameType)
_FRAMEWORKS = ("_pytest", "pluggy", "typing", "hypothesis")
# What a test's decorators hold: its marks and parameters, and a fixture's.
_DECORATIONS = re.compile(r"Mark|MarkDecorator|ParameterSet|FixtureFunction\w+|Approx\w+|Raises\w+")


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """A collection runs finalizers and weak references' callbacks, which change what is being read."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def checksum(value: object) -> int:
    return _Walk(value, _MOST_OBJECTS, with_decorations=False).checksum


class Watched:
    """A value's checksum. A walk is slow, so it is repeated only after an object that it met has changed."""

    def __init__(self, value: object, *, limit: int = _MOST_OBJECTS, with_decorations: bool = False) -> None:
        self.value, self._limit, self._with_decorations = value, limit, with_decorations
        self.objects_walked = 0
        self._walk()

    def _walk(self) -> None:
        walk = _Walk(self.value, self._limit, with_decorations=self._with_decorations)
        self.checksum, self.holders = walk.checksum, walk.holders
        self.objects_walked += walk.size
        self._references = References([walk.holders])

    def refresh(self) -> list[object]:
        """Returns the objects that had changed."""
        changed = [] if self._references.are_unchanged() else self._references.changed()
        if changed:
            self._walk()
        return changed

    def give_up(self) -> None:
        self.checksum, self.holders = UNKNOWN_CHECKSUM, Holders()
        self._references = References([])


class Holders:
    """The objects of a walk that can change."""

    def __init__(self, *visible: object) -> None:
        self.visible = list(visible)  # the garbage collector sees all of their state
        self.hiding: list[Any] = []
        self.variables: list[ContextVar[Any]] = []

    def ids(self) -> set[int]:
        return set(map(id, chain(self.visible, self.hiding, self.variables)))


class References:
    """Asks the garbage collector, in one call, what some objects hold now."""

    def __init__(self, holders: Sequence[Holders]) -> None:
        visible = {id(holder): holder for each in holders for holder in each.visible}.values()  # each once
        self._fenced = [each for holder in visible for each in (holder, _FENCE)]
        dicts = (holder for holder in visible if issubclass(type(holder), dict))
        self._dicts: list[Any] = [each for holder in dicts for each in (holder, _FENCE_OF_KEYS)]
        hiding = {id(thing): thing for each in holders for thing in each.hiding}.values()
        self._hiding = [(thing, _hidden_state(thing)) for thing in hiding]
        self._variables = [variable for each in holders for variable in each.variables]
        self._held = self._held_now()

    def are_unchanged(self) -> bool:
        is_same = _are_same(self._held_now(), self._held)
        return is_same and all(_hidden_state(thing) == state for thing, state in self._hiding)

    def changed(self) -> list[object]:
        before, now = iter(self._held), iter(self._held_now())
        is_inside = partial(operator.is_not, _FENCE[0])
        found = [
            holder
            for holder in (*self._fenced[::2], *self._dicts[::2])
            if not _are_same([*takewhile(is_inside, before)], [*takewhile(is_inside, now)])
        ]
        found += (each for each, old, new in zip(self._variables, before, now, strict=True) if old is not new)
        return [*found, *(thing for thing, state in self._hiding if _hidden_state(thing) != state)]

    def _held_now(self) -> list[Any]:
        keys = chain.from_iterable(map(dict.keys, self._dicts))
        return [*gc.get_referents(*self._fenced), *keys, *map(_present_value, self._variables)]


def _are_same(one: list[Any], other: list[Any]) -> bool:
    return len(one) == len(other) and all(map(operator.is_, one, other))


class _Walk:
    def __init__(self, root: object, limit: int, *, with_decorations: bool) -> None:
        self._with_decorations = with_decorations
        self.holders = Holders()
        atoms: list[Any] = []
        pending = [[root]]
        seen: dict[int, object] = {}  # holding each object keeps its id from being reused
        while pending and len(seen) <= limit:
            for thing in pending.pop():
                if id(type(thing)) in _ATOMS:
                    atoms.append(thing)
                elif (identity := id(thing)) in seen:
                    atoms.append(...)
                else:
                    seen[identity] = thing
                    parts = self._parts(thing)
                    atoms.append(len(parts))
                    pending.append(parts)
        self.size = len(atoms)
        self.checksum = of_bytes(marshal.dumps(atoms, 2))
        if len(seen) > limit:
            self.checksum, self.holders = UNKNOWN_CHECKSUM, Holders()

    def _parts(self, thing: Any) -> list[Any]:
        kind: Any = type(thing)
        if kind is tuple:
            return list(thing)
        if kind is FunctionType:
            self.holders.visible.append(thing.__dict__)
            return _function_parts(thing)
        if kind is dict:
            self.holders.visible.append(thing)
            return [*thing, *thing.values()]
        if kind is WeakKeyDictionary:  # only a test that holds the very same key can read an entry
            self.holders.visible.append(thing.data)
            entries = ((key(), value) for key, value in list(thing.data.items()))
            return [each for each in entries if issubclass(type(each[0]), (type, FunctionType, ModuleType))]
        if kind is ContextVar:
            self.holders.variables.append(thing)
            return [_present_value(thing)]
        if issubclass(kind, type):
            return self._class_parts(thing)
        if self._is_opaque(kind) or (kind is _MEMO and not _is_projects(thing.__wrapped__)):
            return []
        parts = [kind]
        if (state := _hidden_state(thing)) is not None:
            self.holders.hiding.append(thing)
            parts.append(state)
        if not issubclass(kind, logging.Logger) and _module_of(kind) not in _SHOWN_BY_REPR:
            _make_instance_dict(thing)
            self.holders.visible.append(thing)
            parts += gc.get_referents(thing)
            parts += dict.keys(thing) if issubclass(kind, dict) else ()
        return parts

    def _class_parts(self, cls: type) -> list[Any]:
        """A class that its module names is a place of its own there."""
        module, name = _module_of(cls), qualified_name(cls)
        is_named = name.partition(".")[0] in getattr(sys.modules.get(module), "__dict__", ())
        if (is_named and "<locals>" not in name) or not _type_attribute(cls, "__flags__") & _HEAP_TYPE:
            return [module, name]
        namespace = class_namespace(cls)
        self.holders.visible.append(namespace)
        entries = list(namespace.items())  # in one step, since a thread may be changing it
        return [part for entry in entries if entry[0] not in BOOKKEEPING for part in entry]

    def _is_opaque(self, kind: type) -> bool:
        package = _module_of(kind).partition(".")[0]
        if package not in _FRAMEWORKS:
            return issubclass(kind, _NEVER_WALKED) or kind is os._Environ  # which is a place of its own
        is_decoration = package in ("typing", "hypothesis") or _DECORATIONS.fullmatch(qualified_name(kind))
        return not (self._with_decorations and is_decoration)


def _make_instance_dict(thing: object) -> None:
    """Python makes it on first use, which would otherwise look like a change of state."""
    if not _type_attribute(type(thing), "__flags__") & _HEAP_TYPE:
        return
    descriptors = (class_namespace(base).get("__dict__") for base in _type_attribute(type(thing), "__mro__"))
    if descriptor := next((each for each in descriptors if type(each) is GetSetDescriptorType), None):
        descriptor.__get__(thing)


def _is_projects(function: object) -> bool:
    """The memo of a library's function is left out, since no edit can change its values."""
    return type(function) is not FunctionType or is_in_worktree(function.__code__.co_filename)


def of_bytes(content: bytes) -> int:
    """Checksums are compared across workers, each of which has the project at its own path."""
    return zlib.crc32(content.replace(os.fsencode(current.home), b""))


def _type_attribute(cls: type, name: str) -> Any:
    """Without running a metaclass's code."""
    return _TYPE_ATTRIBUTES[name].__get__(cls)


def _module_of(cls: type) -> str:
    try:
        module = _type_attribute(cls, "__module__")
    except AttributeError:
        return ""
    return module if type(module) is str else ""


def qualified_name(cls: type) -> str:
    return str(_type_attribute(cls, "__qualname__"))


def class_namespace(cls: type) -> dict[str, Any]:
    namespace: dict[str, Any] = gc.get_referents(_type_attribute(cls, "__dict__"))[0]
    return namespace


def _function_parts(function: FunctionType) -> list[Any]:
    parts: list[Any] = [
        function.__name__,
        function.__defaults__,
        function.__kwdefaults__,
        function.__closure__,
    ]
    parts += chain.from_iterable(function.__dict__.items())
    if "<locals>" in function.__qualname__:  # made by a call, so it may carry the edit to a later test
        parts += (function.__code__.co_code, function.__code__.co_consts, function.__code__.co_names)
    return parts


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
    if kind is re.Pattern:
        return thing.flags
    if _module_of(kind) in _SHOWN_BY_REPR:
        return repr(thing).partition(" at 0x")[0]
    if _module_of(kind) in ("builtins", "array", "numpy"):
        with contextlib.suppress(TypeError, ValueError, BufferError):
            return zlib.crc32(thing)
    if kind is deque:
        return thing.maxlen
    base: Any = next((each for each in (str, int, float, bytes) if issubclass(kind, each)), None)
    if base or not _type_attribute(kind, "__flags__") & (_HEAP_TYPE | _HAS_REFERENCES):  # such as a range
        return (base.__repr__ if base else repr)(thing).partition(" at 0x")[0]
    return None
