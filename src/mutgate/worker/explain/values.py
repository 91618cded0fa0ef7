"""Values as text, read without running any of the project's code: no `repr`, property or iterator."""

from __future__ import annotations

import enum
import io
import types
from collections import deque
from collections.abc import Iterable
from itertools import islice
from typing import Any

_MOST_PARTS, _MOST_ITEMS, _DEEPEST, _LONGEST = 150, 40, 6, 2000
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


def flatten(named: Iterable[tuple[str, object]]) -> dict[str, str]:
    """The text of each value and of what it holds, by path. A large value takes no room from the others."""
    return {path: text for name, value in named for path, text in _parts(name, value).items()}


def _parts(name: str, whole: object) -> dict[str, str]:
    """The nearest first."""
    parts: dict[str, str] = {}
    waiting, followed = deque([(name, whole, 0)]), set[int]()
    while waiting and len(parts) < _MOST_PARTS:
        path, value, depth = waiting.popleft()
        text = _scalar(value)
        parts[path] = text or brief(value)
        if text is None and depth < _DEEPEST and id(value) not in followed:
            followed.add(id(value))
            waiting += ((path + step, inner, depth + 1) for step, inner in _contents(value))
    return parts


def brief(value: object, *, is_nested: bool = False) -> str:
    kind = type(value)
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
    if type(module) is str and module.partition(".")[0] in _VALUE_MODULES:
        return _cut(repr(value))
    return "<module>" if issubclass(kind, types.ModuleType) else None


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}... ({len(text)} characters)"


def _contents(value: Any) -> list[tuple[str, object]]:
    kind, found = type(value), list[tuple[str, object]]()
    if issubclass(kind, dict):
        found += ((f"[{brief(key)}]", each) for key, each in islice(dict.items(value), _MOST_ITEMS))
    elif issubclass(kind, BaseException):
        found.append((".args", BaseException.__dict__["args"].__get__(value)))
    elif base := next((each for each in _CONTAINERS if issubclass(kind, each)), None):
        found += ((f"[{index}]", each) for index, each in islice(_items(value, base), _MOST_ITEMS))
    return [*found, *((f".{name}", each) for name, each in islice(_attributes(value).items(), _MOST_ITEMS))]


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
        for name, member in members.items() if "__slots__" in members else ():
            if type(member) is types.MemberDescriptorType:
                try:
                    found[name] = member.__get__(value)
                except AttributeError:  # an empty slot
                    continue
    return found
