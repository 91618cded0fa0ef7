"""Compiles the project's files so that each check, and each function's start, marks a slot as it runs."""

from __future__ import annotations

import ast
import builtins
import mmap
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import decode_source
from types import CodeType, FunctionType, MethodType
from typing import Any

from ..probing.assertions import hold_operands

_MARK, _CALLEE = "__mutgate_mark__", "__mutgate_callee__"
CHECKED, _NOTHING = 0, 1  # slots
_SLOTS = 1 << 24
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_ASSERTION = re.compile(
    r"_*assert(?!ion).*|failIf.*|failUnless.*|raises|warns|deprecated_call|RaisesGroup|RaisesExc"
)
_OTHER_CHECK = re.compile(
    r"(no_)?(fn|re_)match_lines?(_random)?|check_(call|output|returncode)|raise_for_status|expect|verify"
)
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
    assertions: list[tuple[int, str, int]]  # the line, text and slot of each


class Marks:
    def __init__(self, more_checks: Sequence[str]) -> None:
        self.slots = mmap.mmap(-1, _SLOTS)  # shared with a test's forks
        self.functions: dict[str, list[MarkedFunction]] = {}
        self._more_checks = frozenset(more_checks)
        self._used = _NOTHING
        self._compiled: dict[tuple[str, bytes], CodeType] = {}
        vars(builtins).update({_MARK: self._mark, _CALLEE: self._callee})

    def _mark(self, *slots: int) -> None:
        for slot in slots:
            self.slots[slot] = 1

    def _callee(self, callee: Any) -> Any:
        """Sees through an alias, such as `equal = self.assertEqual`."""
        function = callee.__func__ if type(callee) is MethodType else callee
        if type(function) is FunctionType and self.is_assertion(function.__name__):
            self.slots[CHECKED] = 1
        return callee

    def is_assertion(self, name: str) -> bool:
        return name in self._more_checks or bool(_ASSERTION.fullmatch(name))

    def new_slot(self) -> int:
        self._used += 1
        return self._used

    def compile(self, source: bytes, path: str, is_test_code: bool) -> CodeType:
        if (path, source) not in self._compiled:
            tree = compile(source, path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
            marker = _Marker(self, decode_source(source), is_test_code)
            tree = ast.fix_missing_locations(marker.visit(tree))
            self.functions[path] = marker.functions
            self._compiled[path, source] = compile(tree, path, "exec", dont_inherit=True)
        return self._compiled[path, source]


class _Marker(ast.NodeTransformer):
    def __init__(self, marks: Marks, text: str, is_test_code: bool) -> None:
        self.functions: list[MarkedFunction] = []
        self._marks, self._lines, self._is_test_code = marks, text.split("\n"), is_test_code
        self._names: list[str] = []
        self._function: MarkedFunction | None = None  # the outermost
        self._counts = False  # whether a check here is the running test's
        self._is_excused = False  # whether an assertion here may rightly never run
        self._locals: set[str] = (
            set()
        )  # of the outermost function, but for those that hold a fact of the platform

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
            if isinstance(node, ast.Call) and self._counts:
                node.func = ast.copy_location(
                    ast.Call(ast.Name(_CALLEE, ast.Load()), [node.func], []), node.func
                )
            return node
        if (
            isinstance(node, ast.ExceptHandler)
            and self._counts
            and _name(node.type or node) == "AssertionError"
        ):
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
        self._counts = (self._is_test_code or self._marks.is_assertion(node.name)) and not is_autouse
        self._is_excused, self._locals = False, _local_names(node) if self._counts else set()
        block = ast.Module(node.body, [])
        self.generic_visit(block)
        block.body.insert(ast.get_docstring(node) is not None, _marking([slot], node))
        node.body, self._function, self._counts = block.body, None, False
        return node

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        assert self._function
        calls = [each for each in _header(node) if isinstance(each, ast.Call)]
        is_assertion = isinstance(node, ast.Assert) or any(
            self._marks.is_assertion(_name(c.func)) for c in calls
        )
        is_for_platform = isinstance(node, ast.If) and self._tests_platform(node.test)
        is_check = is_assertion or any(map(_is_other_check, calls)) or _may_fail(node)
        slots = [CHECKED] if is_check or (is_for_platform and _holds_assert(node)) else []
        if is_assertion and not _is_failure(node) and not self._is_excused:
            slots.append(self._marks.new_slot())
            self._function.assertions.append((node.lineno, self._text(node), slots[-1]))
        self._is_excused |= is_for_platform  # it stays set, since such a branch often returns early
        self.generic_visit(node)
        release = hold_operands(node) if isinstance(node, ast.Assert) else []
        return [_marking(slots, node), node, *release] if slots else [node]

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
    return names - {_name(target) for each in facts for target in each.targets}


def _holds_assert(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Assert) for each in ast.walk(node))


def _marking(slots: list[int], at: ast.stmt) -> ast.stmt:
    call = ast.Call(ast.Name(_MARK, ast.Load()), [ast.Constant(slot) for slot in slots], [])
    return ast.copy_location(ast.Expr(call), at)


def _header(node: ast.AST) -> Iterator[ast.AST]:
    """A statement's expressions, without those of the statements inside it."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.stmt):
            yield child
            yield from _header(child)


def _name(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _is_other_check(call: ast.Call) -> bool:
    """Calls that are there to raise, though a test that skips one has lost no assertion."""
    name, first = _name(call.func), getattr(call.args[0], "value", None) if call.args else None
    is_checked = any(
        each.arg == "check" and getattr(each.value, "value", None) is True for each in call.keywords
    )
    bans_warnings = name in ("simplefilter", "filterwarnings") and first == "error"
    return is_checked or bans_warnings or bool(_OTHER_CHECK.fullmatch(name))


def _is_failure(node: ast.AST) -> bool:
    """What a passing test is meant never to run."""
    if isinstance(node, ast.Assert):
        return isinstance(node.test, ast.Constant) and not node.test.value
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        name, arguments = _name(node.value.func), node.value.args
        is_false = bool(arguments) and getattr(arguments[0], "value", None) is False
        return name in ("assert_never", "assert_unreachable") or (name == "assertTrue" and is_false)
    return _name(node) in ("fail", "AssertionError", "failureException")


def _may_fail(node: ast.stmt) -> bool:
    """Whether it holds a failure, so that to get past it is to have checked something."""
    is_branch = isinstance(node, ast.If | ast.Try | ast.Match)
    return any(_is_failure(each) or (is_branch and isinstance(each, ast.Raise)) for each in ast.walk(node))
