"""Values as text, read without running any of the project's code: no `repr`, property or iterator."""

from __future__ import annotations

import contextlib
import datetime
import enum
import io
import os
import types
import zlib
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from os import fsdecode
from typing import Any

from ..masking import Secrets
from . import arrays
from .messages import Sighting

_MOST_PARTS, _MOST_ITEMS, _DEEPEST, _LONGEST = 150, 40, 6, 2000
_TOO_LARGE = "more than is read of one value"
_POINTER, _SHORTEST_SECRET = tuple.__itemsize__, 6
_ENVIRONMENT: dict[bytes, bytes] = os.environ._data  # type: ignore[attr-defined]
_FIRST_ENVIRONMENT = dict(_ENVIRONMENT)
_BRIEF_ITEMS, _BRIEF_LENGTH = 4, 40
_SCALARS: tuple[Any, ...] = (bool, int, float, complex, str, bytes, bytearray, type(None), range)
_CONTAINERS: tuple[Any, ...] = (list, tuple, set, frozenset, deque)
_NAMED = (type, types.FunctionType, types.BuiltinFunctionType)
# The `repr` of these modules' types shows a value and has no effect.
_VALUE_MODULES = ("datetime", "decimal", "fractions", "pathlib", "re", "uuid")
_DESCRIPTORS = (types.GetSetDescriptorType, types.MemberDescriptorType)
_class_dict = type.__dict__["__dict__"].__get__
_class_name = type.__dict__["__name__"].__get__
_ancestors = type.__dict__["__mro__"].__get__


def sighting(named: Iterable[tuple[str, object]], operands: Sequence[str] = ()) -> Sighting:
    """The text of each value and of what it holds, by path. A large value takes no room from the others."""
    seen = Sighting({}, operands, {}, [])
    for name, value in named:
        _add_parts(seen, name, value)
    return seen


def _add_parts(seen: Any, name: str, whole: object) -> None:
    """The nearest first."""
    waiting, followed, room = deque([(name, whole, 0)]), set[int](), _MOST_PARTS
    while waiting and room:
        path, value, depth = waiting.popleft()
        text, room = _scalar(value), room - 1
        seen.parts[path] = text or brief(value)
        if arrays.is_array(value):
            _add_array(seen, path, value)
        elif _hides_state(value, is_scalar=text is not None):
            seen.unseen.append(f"a {_class_name(type(value))}")
        if text is None and id(value) not in followed and not arrays.is_array(value):
            followed.add(id(value))
            inside = _contents(value)
            if len(inside) > (_MOST_ITEMS if depth < _DEEPEST else 0):
                seen.unseen.append(_TOO_LARGE)
            waiting += ((path + step, inner, depth + 1) for step, inner in inside if depth < _DEEPEST)
    seen.unseen.extend([_TOO_LARGE] if waiting else [])


def _add_array(seen: Any, path: str, value: object) -> None:
    try:
        for step, part in arrays.contents(value):
            if isinstance(part, str):
                seen.parts[path + step] = _masked(part)
                continue
            texts = [repr(each) if type(each) in (int, float) else _scalar(each) for each in part.elements]
            seen.unseen.extend([f"objects in a {_class_name(type(value))}"] if None in texts else [])
            seen.arrays[path + step] = replace(part, elements=[each or "" for each in texts])
    except Exception:  # the library's own code runs here
        seen.unseen.append(f"a {_class_name(type(value))} whose contents cannot be read")


def _hides_state(value: Any, *, is_scalar: bool) -> bool:
    """Whether it holds more than its attributes and items, as an iterator or a compiled object does."""
    kind = type(value)
    if is_scalar:
        return kind is types.FunctionType and "<" in value.__qualname__  # only its name is seen
    base = next(each for each in (dict, *_CONTAINERS, BaseException, object) if issubclass(kind, each))
    slots = sum(len(_slots(each)) for each in _ancestors(kind))
    slots += sum(type.__dict__[name].__get__(kind) > 0 for name in ("__dictoffset__", "__weakrefoffset__"))
    return bool(type.__dict__["__basicsize__"].__get__(kind) > base.__basicsize__ + _POINTER * slots)


def _slots(kind: type) -> dict[str, Any]:
    members = _class_dict(kind)
    listed = members.items() if "__slots__" in members else ()
    return {name: each for name, each in listed if type(each) is types.MemberDescriptorType}


@lru_cache(1)
def _secrets(environment: tuple[tuple[bytes, bytes], ...]) -> Secrets:
    return Secrets({fsdecode(name): fsdecode(value) for name, value in environment})


def _masked(text: str) -> str:
    """The tests may have added to the environment, as from a .env file."""
    return _secrets(tuple({**_FIRST_ENVIRONMENT, **_ENVIRONMENT}.items())).masked(text)


def brief(value: object, *, is_nested: bool = False) -> str:
    kind = type(value)
    if arrays.is_array(value):
        return arrays.description(value)
    if (text := _scalar(value)) is not None:
        return text if len(text) <= _BRIEF_LENGTH else f"{text[:_BRIEF_LENGTH]}..."
    base: Any = next((each for each in (dict, *_CONTAINERS) if issubclass(kind, each)), None)
    if base is None:
        return f"<{_class_name(kind)}>"
    size = base.__len__(value)
    if is_nested and size:
        return f"<{_class_name(kind)} of {size}>"
    if base is dict:
        pairs = islice(dict.items(value), _BRIEF_ITEMS)  # type: ignore[arg-type, var-annotated]
        items = [f"{brief(key, is_nested=True)}: {brief(each, is_nested=True)}" for key, each in pairs]
    else:
        items = [brief(each, is_nested=True) for _, each in islice(_items(value, base), _BRIEF_ITEMS)]
    listed = ", ".join([*items, *([f"... {size} in all"] if size > len(items) else [])])
    listed += "," if base is tuple and size == 1 else ""
    return {list: f"[{listed}]", tuple: f"({listed})", deque: f"[{listed}]"}.get(base, f"{{{listed}}}")


def _scalar(value: Any) -> str | None:
    kind = type(value)
    if issubclass(kind, enum.Enum):
        return f"{_class_name(kind)}.{_attributes(value).get('_name_')}"
    if issubclass(kind, int) and int.bit_length(value) > _LONGEST:
        return f"<int of {int.bit_length(value)} bits>"
    for base in _SCALARS:
        if issubclass(kind, base):
            return _cut(base.__repr__(value))
    if issubclass(kind, _NAMED):
        return _class_name(value) if issubclass(kind, type) else value.__name__  # type: ignore[no-any-return]
    if kind in (io.StringIO, io.BytesIO) and not value.closed:
        return f"<{kind.__name__} {_cut(repr(value.getvalue()))}>"
    module = _class_dict(kind).get("__module__") or type.__dict__["__module__"].__get__(kind)
    is_time = str(module).startswith("pandas") and issubclass(kind, (datetime.date, datetime.timedelta))
    if is_time or (type(module) is str and module.partition(".")[0] in _VALUE_MODULES):
        return _cut(repr(value))
    return "<module>" if issubclass(kind, types.ModuleType) else None


def _cut(text: str) -> str:
    shown = _masked(text[:_LONGEST]) if len(text) > _SHORTEST_SECRET else text
    if len(text) <= _LONGEST:
        return shown
    return f"{shown}... ({len(text)} characters, checksum {zlib.crc32(ascii(text).encode()):x})"


def _contents(value: Any) -> list[tuple[str, object]]:
    kind, found = type(value), list[tuple[str, object]]()
    if issubclass(kind, dict):
        found += ((f"[{brief(key)}]", each) for key, each in islice(dict.items(value), _MOST_ITEMS + 1))
    elif issubclass(kind, BaseException):
        found.append((".args", BaseException.__dict__["args"].__get__(value)))
    elif base := next((each for each in _CONTAINERS if issubclass(kind, each)), None):
        found += ((f"[{index}]", each) for index, each in islice(_items(value, base), _MOST_ITEMS + 1))
    return [
        *found,
        *((f".{name}", each) for name, each in islice(_attributes(value).items(), _MOST_ITEMS + 1)),
    ]


def _items(value: object, base: Any) -> Iterable[tuple[int, object]]:
    items = list(islice(base.__iter__(value), _MOST_PARTS))
    if base in (set, frozenset):
        items.sort(key=lambda each: _scalar(each) or "")
    return enumerate(items)


def _attributes(value: object) -> dict[str, object]:
    """Through the interpreter's own descriptors, since a class may make `__dict__` a property."""
    found: dict[str, object] = {}
    for ancestor in _ancestors(type(value)):
        members = _class_dict(ancestor)
        if type(members.get("__dict__")) in _DESCRIPTORS:
            found.update(dict.items(members["__dict__"].__get__(value)))
        for name, member in _slots(ancestor).items():
            with contextlib.suppress(AttributeError):  # an empty slot
                found[name] = member.__get__(value)
    return found
