"""What the instrumented code calls. In a test's child process it does nothing."""

from __future__ import annotations

import dis
import os
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from types import FrameType
from typing import Any, TypeVar

from .messages import Sighting, Sightings
from .values import brief, sighting

Value = TypeVar("Value")
AT_IMPORT, RETURNED, RAISED = "", "return", "raise"
_LEAVING_NORMALLY = ("RETURN", "YIELD", "RESUME")
_ELEMENTS_PER_PART = 50
_VARIADIC_FLAGS = (0x04, 0x08)
_IMMUTABLE = (int, float, str, bytes, type(None))


class Observer:
    def __init__(self, top: str, parts_per_test: int) -> None:
        self.by_test: dict[str, dict[str, Sightings]] = {}
        self._top, self._budget, self._test = top + os.sep, parts_per_test, AT_IMPORT
        self._spent: Counter[str] = Counter()
        self._operands: dict[tuple[int, int], dict[int, str]] = {}

    def begin(self, test: str) -> None:
        sys.settrace(None)
        self._test = test
        self._spent.clear()

    def operand(self, point: int, index: int, value: object, frame: FrameType) -> None:
        if self._spent[str(point)] < self._budget:
            self._operands.setdefault((point, id(frame)), {})[index] = brief(value)

    def value(self, point: int, value: object, frame: FrameType) -> None:
        operands = tuple(self._operands.pop((point, id(frame)), {}).values())
        if self._record(str(point), lambda: sighting([("", value)], operands)):
            self._follow_callers(frame)

    def _record(self, key: str, read: Callable[[], Sighting], depth: int | None = None) -> bool:
        of_test = self.by_test.setdefault(self._test, {})
        sightings = of_test.setdefault(key, Sightings(depth=depth))
        if self._spent[key] < self._budget:
            try:
                sightings.seen.append(seen := read())
                elements = sum(len(each.elements) for each in seen.arrays.values())
                self._spent[key] += len(seen.parts) + elements // _ELEMENTS_PER_PART
                return True
            except (RuntimeError, TypeError):  # the stack is nearly full, or another thread changed the value
                self._spent[key] = self._budget
        of_test[key] = replace(sightings, is_cut=True)
        return False

    def _follow_callers(self, frame: FrameType | None) -> None:
        """Each of the project's functions that is running now will say what it returns."""
        own = []
        while frame:
            code = frame.f_code
            if code.co_filename.startswith(self._top) and not code.co_name.startswith("<"):
                own.append(frame)
            frame = frame.f_back
        for depth, each in enumerate(reversed(own)):
            if each.f_trace is None:
                each.f_trace, each.f_trace_lines = self._tracer(depth), False
        if own and sys.gettrace() is None:
            sys.settrace(lambda *_: None)

    def _tracer(self, depth: int) -> Callable[[FrameType, str, Any], Any]:
        raised: dict[str, str] = {}

        def trace(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal raised
            code = frame.f_code
            if event == "exception":
                raised = {**sighting([(RAISED, argument[1])]).parts, RAISED: brief(argument[0])}
            elif event == "return":
                is_normal = not raised or dis.opname[code.co_code[frame.f_lasti]].startswith(
                    _LEAVING_NORMALLY
                )

                def read() -> Sighting:
                    named = _within_reach(frame)
                    if is_normal:
                        return sighting([(RETURNED, argument), *named])
                    left = sighting(named)
                    return replace(left, parts={**raised, **left.parts})

                self._record(getattr(code, "co_qualname", code.co_name), read, depth)
            return trace

        return trace


def _within_reach(frame: FrameType) -> list[tuple[str, object]]:
    """What an assertion could look at: a test's variables, or the arguments that a function can change."""
    code, variables = frame.f_code, frame.f_locals
    named = [
        (name, variables[name]) for name in code.co_varnames if name.isidentifier() and name in variables
    ]
    if code.co_name.startswith("test"):
        return named
    variadic = sum(bool(code.co_flags & flag) for flag in _VARIADIC_FLAGS)
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + variadic]
    return [
        (name, value)
        for name, value in named
        if name in parameters and not issubclass(type(value), _IMMUTABLE)
    ]


active: Observer | None = None


def operand(point: int, index: int, seen: Value) -> Value:
    if active:
        active.operand(point, index, seen, sys._getframe(1))
    return seen


def value(point: int, seen: Value) -> Value:
    if active:
        active.value(point, seen, sys._getframe(1))
    return seen
