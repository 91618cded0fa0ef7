"""Compiles the project's files so that each check, and each function's start, marks a slot as it runs."""

from __future__ import annotations

import ast
import builtins
import dis
import mmap
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import decode_source
from types import CodeType, CoroutineType, FunctionType, MethodType, ModuleType
from typing import Any
from unittest.mock import NonCallableMock

from .. import checks
from ..checks import last_name
from ..probing.assertions import hold_operands

_MARKS = "__mutgate_marks__"
# Slots for what the running test has done.
CHECKED, CHECKED_IN_VAIN, RAN_PRODUCT, CALLED_MOCK, CALLED_STAND_IN, _NOTHING = range(6)
_SLOTS = 1 << 24
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_MISTAKEN_FOR_ASSERTION = re.compile(r"called_\w+|has_calls|not_called|any_call")  # on a mock
_PLATFORM = re.compile(
    r"\b(platform|version_info|__version__|os\.name|sys\.version|implementation|PY_?\d+\w*)\b"
    r"|\b(version|find_spec|which)\(|\bhasattr\((?:\w+\.)*[A-Z]"
)


@dataclass
class MarkedFunction:
    name: str
    first_line: int
    line: int
    last_line: int
    slot: int  # marked when the function starts
    # The line, text and slot of each. The slot is marked when it runs, and the next if it could have failed.
    assertions: list[tuple[int, str, int]]


class Marks:
    """The marked code calls the methods whose names begin with `note`, and enters it to swallow failures."""

    def __init__(self, more_checks: Sequence[str]) -> None:
        self.slots = mmap.mmap(-1, _SLOTS)  # shared with a test's forks
        self.functions: dict[str, list[MarkedFunction]] = {}
        self.more_checks = frozenset(more_checks)
        self.stand_ins: dict[
            int, object
        ] = {}  # what tests have put in place of the sources' functions, by id
        self._used, self._swallowing = _NOTHING, 0
        self._compiled: dict[tuple[str, bytes], CodeType] = {}
        self._test_code: set[str] = set()
        setattr(builtins, _MARKS, self)

    def __enter__(self) -> None:
        self._swallowing += 1

    def __exit__(self, *_: object) -> None:
        self._swallowing -= 1

    def note(self, *slots: int) -> None:
        for slot in slots:
            self.slots[slot] = 1

    def note_check(self, slot: int = _NOTHING, can_fail: bool = True) -> None:
        self.note(slot, *((CHECKED, slot + 1) if can_fail and not self._swallowing else (CHECKED_IN_VAIN,)))

    def note_asserted(self, slot: int, name: str, value: Any) -> Any:
        """For `assert name`, which holds for a function that is not called or a call that is not awaited."""
        kind = type(value)
        if issubclass(kind, NonCallableMock):
            is_idle = bool(_MISTAKEN_FOR_ASSERTION.fullmatch(name))
        else:
            is_definition = kind in (FunctionType, MethodType, ModuleType, type)
            is_idle = kind is CoroutineType or (is_definition and getattr(value, "__name__", "") == name)
        self.note_check(slot, not is_idle)
        return value

    def note_reflexive(self, slot: int, value: object) -> None:
        self.note_check(slot, type(value).__module__ != "builtins")

    def note_call(self, callee: Any) -> Any:
        """Sees through an alias, such as `equal = self.assertEqual`."""
        function = callee.__func__ if type(callee) is MethodType else callee
        if id(function) in self.stand_ins:
            self.note(CALLED_STAND_IN)
        elif issubclass(type(function), NonCallableMock):
            self.note(CALLED_MOCK)
        elif type(function) is FunctionType and (
            checks.is_assertion_name(function.__name__, self.more_checks)
            or (function.__code__.co_filename not in self._test_code and _is_checker(function.__code__))
        ):
            self.note_check()
        return callee

    def new_slot(self) -> int:
        """The one after it is free too."""
        self._used += 2
        return self._used

    def compile(self, source: bytes, path: str, is_test_code: bool) -> CodeType:
        if (path, source) not in self._compiled:
            tree = compile(source, path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
            marker = _Marker(self, decode_source(source), is_test_code)
            tree = ast.fix_missing_locations(marker.visit(tree))
            self.functions[path] = marker.functions
            self._test_code.update([path] * is_test_code)
            self._compiled[path, source] = compile(tree, path, "exec", dont_inherit=True)
        return self._compiled[path, source]


@cache
def _is_checker(code: CodeType) -> bool:
    return bool(checks.CHECKER.match(code.co_name)) and any(
        each.opname == "LOAD_ASSERTION_ERROR" or each.argrepr == "AssertionError"
        for each in dis.get_instructions(code)
    )


class _Marker(ast.NodeTransformer):
    def __init__(self, marks: Marks, text: str, is_test_code: bool) -> None:
        self.functions: list[MarkedFunction] = []
        self._marks, self._lines, self._is_test_code = marks, text.split("\n"), is_test_code
        self._names: list[str] = []
        self._function: MarkedFunction | None = None  # the outermost
        self._counts = False  # whether a check here is the running test's
        self._is_excused = False  # whether an assertion here may rightly never run
        self._locals: set[str] = set()  # of the outermost function, less those that hold a platform's facts

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, _FUNCTIONS) and self._function is None:
            return self._outermost(node)
        if isinstance(node, ast.ClassDef) and self._function is None:
            self._names.append(node.name)
            self.generic_visit(node)
            self._names.pop()
            return node
        if isinstance(node, ast.expr):
            self.generic_visit(node)
            if isinstance(node, ast.Call) and self._counts and not self._is_assertion(last_name(node.func)):
                node.func = _noting("note_call", node.func, node.func)
            return node
        if isinstance(node, ast.ExceptHandler) and self._counts and last_name(node.type) == "AssertionError":
            return self._second_chance(node)
        if isinstance(node, ast.stmt) and self._counts:
            return self._statement(node)
        return self.generic_visit(node) if self._counts or self._function is None else node

    def _outermost(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        slot = self._marks.new_slot()
        self._function = MarkedFunction(
            name=".".join([*self._names, node.name]),
            first_line=min(each.lineno for each in (node, *node.decorator_list)),
            line=node.lineno,
            last_line=node.end_lineno or node.lineno,
            slot=slot,
            assertions=[],
        )
        self.functions.append(self._function)
        # The product's own asserts check no test's outcome, and an autouse fixture's would excuse them all.
        is_autouse = any("autouse=True" in ast.unparse(each) for each in node.decorator_list)
        is_for_all = is_autouse or checks.SET_UP.fullmatch(node.name)
        self._counts = (self._is_test_code or self._is_assertion(node.name)) and not is_for_all
        self._is_excused, self._locals = False, _local_names(node) if self._counts else set()
        block = ast.Module(node.body, [])
        self.generic_visit(block)
        start = _noting("note", node, slot, _NOTHING if self._is_test_code else RAN_PRODUCT)
        block.body.insert(ast.get_docstring(node) is not None, ast.copy_location(ast.Expr(start), node))
        node.body, self._function, self._counts = block.body, None, False
        return node

    def _is_assertion(self, name: str) -> bool:
        return checks.is_assertion_name(name, self._marks.more_checks)

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        assert self._function
        more, slot, swallows = self._marks.more_checks, _NOTHING, checks.swallows(node)
        is_for_platform = isinstance(node, ast.If) and self._tests_platform(node.test)
        is_check = checks.is_check(node, more) or (is_for_platform and _holds_assert(node))
        can_fail = not checks.always_holds(node)
        # `assert True` only marks a place, and nobody takes it for more.
        is_a_mark = checks.is_failure(node) or isinstance(getattr(node, "test", None), ast.Constant)
        if checks.is_assertion(node, more) and not is_a_mark and not self._is_excused:
            self._function.assertions.append((node.lineno, self._text(node), slot := self._marks.new_slot()))
        self._is_excused |= is_for_platform  # it stays set, since such a branch often returns early
        asserted = node.test if isinstance(node, ast.Assert) and can_fail else None
        name = last_name(asserted.func if isinstance(asserted, ast.Call) else asserted)
        # A call may rightly return a function of its own name.
        name = "" if isinstance(asserted, ast.Call) and not _MISTAKEN_FOR_ASSERTION.fullmatch(name) else name
        self.generic_visit(node)
        if swallows:
            assert isinstance(node, ast.Try | ast.With)
            swallowing = ast.With([ast.withitem(ast.Name(_MARKS, ast.Load()))], node.body)
            node.body = [ast.copy_location(swallowing, node)]
        if isinstance(node, ast.Assert) and isinstance(asserted, ast.Name | ast.Attribute | ast.Call):
            node.test = _noting("note_asserted", node, slot, name, node.test)
            return [node, *hold_operands(node)]
        release = hold_operands(node) if isinstance(node, ast.Assert) else []
        noting = _noting("note_check", node, slot, can_fail)
        if can_fail and (variable := checks.compared_with_itself(node)):
            noting = _noting("note_reflexive", node, slot, ast.Name(variable, ast.Load()))
        return [ast.copy_location(ast.Expr(noting), node), node, *release] if is_check else [node]

    def _second_chance(self, handler: ast.ExceptHandler) -> ast.AST:
        """It runs only if an assertion before it fails."""
        was_excused, self._is_excused = self._is_excused, True
        self.generic_visit(handler)
        self._is_excused = was_excused
        return handler

    def _tests_platform(self, condition: ast.expr) -> bool:
        """Plainly, or through flags that the test does not compute from the code under test."""
        nodes = list(ast.walk(condition))
        names = {each.id for each in nodes if isinstance(each, ast.Name)}
        is_of_flags = not any(isinstance(each, ast.Call | ast.Attribute | ast.Subscript) for each in nodes)
        return bool(
            _PLATFORM.search(ast.unparse(condition)) or (is_of_flags and names and not names & self._locals)
        )

    def _text(self, node: ast.stmt) -> str:
        last = node.lineno if hasattr(node, "body") else node.end_lineno
        return " ".join(" ".join(self._lines[node.lineno - 1 : last]).split())


def _local_names(function: ast.AST) -> set[str]:
    nodes = list(ast.walk(function))
    names = {each.arg for each in nodes if isinstance(each, ast.arg)}
    names |= {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    facts = (
        each for each in nodes if isinstance(each, ast.Assign) and _PLATFORM.search(ast.unparse(each.value))
    )
    return names - {last_name(target) for each in facts for target in each.targets}


def _holds_assert(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Assert) for each in ast.walk(node))


def _noting(method: str, at: ast.AST, *arguments: ast.expr | int | str) -> ast.Call:
    values = [each if isinstance(each, ast.expr) else ast.Constant(each) for each in arguments]
    call = ast.Call(ast.Attribute(ast.Name(_MARKS, ast.Load()), method, ast.Load()), values, [])
    return ast.copy_location(call, at)
