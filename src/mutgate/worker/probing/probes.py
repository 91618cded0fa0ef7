"""Compiles the project's files with a probe before each statement and at each function's start.

A probe sets one byte of the coverage map. Unlike a trace function it costs almost nothing,
works in every thread, and cannot be switched off by a debugger, a coverage tool or a RecursionError.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from types import CodeType
from typing import Any

from ..coverage_map import ENTRY, STATEMENT
from .assertions import hold_operands, rewrite_catchable

# A builtin, so that no module gains a global.
MAP_NAME = "__mutgate__"
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def compile_probed(
    source: bytes, path: str, slot: Callable[[int], int], *, statements: bool, is_test_module: bool
) -> CodeType:
    tree = compile(source, path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    assert isinstance(tree, ast.Module)
    if is_test_module:
        rewrite_catchable(tree, source, path)

    def probe(line: int, value: int) -> ast.stmt:
        at: dict[str, Any] = {"lineno": line, "end_lineno": line, "col_offset": 0, "end_col_offset": 0}
        coverage_map = ast.Name(MAP_NAME, ast.Load(), **at)
        target = ast.Subscript(coverage_map, ast.Constant(slot(line), **at), ast.Store(), **at)
        return ast.Assign([target], ast.Constant(value, **at), **at)

    pending: list[tuple[Any, int]] = [(tree, 0)]  # no recursion, since each `elif` is one level deeper
    for owner, outer_def_line in pending:
        is_function = isinstance(owner, _FUNCTIONS)
        def_line = owner.lineno if is_function else outer_def_line
        pending += [(each, def_line) for field in ("handlers", "cases") for each in getattr(owner, field, ())]
        for field in ("body", "orelse", "finalbody"):
            block = getattr(owner, field, None)
            if not block:
                continue
            kept = _preamble(owner, block)
            probed = block[:kept] + ([probe(def_line, ENTRY)] if is_function else [])
            for statement in block[kept:]:
                if statements and statement.lineno != def_line and not isinstance(statement, _FUNCTIONS):
                    probed.append(probe(statement.lineno, STATEMENT))
                pending.append((statement, def_line))
                probed.append(statement)
                if is_test_module and isinstance(statement, ast.Assert):
                    probed += hold_operands(statement)
            setattr(owner, field, probed)
    return compile(tree, path, "exec", dont_inherit=True)


def _preamble(owner: ast.AST, block: list[ast.stmt]) -> int:
    """How many statements must stay first: a docstring and `__future__` imports."""
    count = 0
    if isinstance(owner, (ast.Module, ast.ClassDef, *_FUNCTIONS)):
        count = int(ast.get_docstring(owner, clean=False) is not None)
    while count < len(block) and getattr(block[count], "module", None) == "__future__":
        count += 1
    return count


def statement_starts(source: bytes) -> dict[int, int]:
    """For each line, the line of the probe that stands for it; 0 where there is none."""
    starts: dict[int, int] = {}
    for node in ast.walk(ast.parse(source)):  # outer statements come first
        if isinstance(node, ast.stmt):
            first = 0 if isinstance(node, _FUNCTIONS) else node.lineno
            starts.update(dict.fromkeys(range(node.lineno, (node.end_lineno or 0) + 1), first))
    return starts
