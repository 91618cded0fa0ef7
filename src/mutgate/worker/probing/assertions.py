"""Makes the `assert` statements of a test module behave as pytest's rewritten ones do, at less cost.

Rewriting is slow, and gives a failure its wording. That can matter only where the failure is caught.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

# pytest looks inside these, and nowhere else.
_OPERATIONS = (ast.BoolOp, ast.UnaryOp, ast.BinOp, ast.Compare, ast.Call, ast.Attribute, ast.keyword)


def rewrite_catchable(module: ast.Module, source: bytes, path: str) -> None:
    """Has pytest rewrite each `assert` but those whose failure goes straight to pytest."""
    uncaught = [(block, index) for block, index in _plain_places(module) if type(block[index]) is ast.Assert]
    if len(re.findall(rb"\bassert\b", source)) > len(uncaught):
        from ..pytest_internals import rewrite_assertions  # every child process loads this file

        hidden = {}
        for block, index in uncaught:
            stand_in = ast.copy_location(ast.Pass(), block[index])
            hidden[stand_in], block[index] = block[index], stand_in
        rewrite_assertions(module, source, path)
        for block, index in _plain_places(module):  # pytest has made new lists
            block[index] = hidden.get(block[index], block[index])


def _plain_places(module: ast.Module) -> Iterator[tuple[list[Any], int]]:
    """Of the statements of test functions that are in no `try`, `with` or inner function."""
    blocks = [each.body for each in _test_functions(module.body)]
    for block in blocks:  # it grows
        for index, statement in enumerate(block):
            if isinstance(statement, (ast.If, ast.For, ast.While)):
                blocks += (statement.body, statement.orelse)
            yield block, index


def _test_functions(block: list[ast.stmt]) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef]:
    for each in block:
        if isinstance(each, ast.ClassDef):
            yield from _test_functions(each.body)
        elif isinstance(each, (ast.FunctionDef, ast.AsyncFunctionDef)) and each.name.startswith("test"):
            yield each


def hold_operands(statement: ast.Assert) -> list[ast.stmt]:
    """Keeps its values alive until it ends: `hash(C()) != hash(C())` would meet one address twice.

    It changes the statement, and returns what must follow it.
    """
    names: list[ast.expr] = []

    def held(node: ast.AST) -> ast.AST:
        if not isinstance(node, _OPERATIONS):
            return node
        for field, value in ast.iter_fields(node):
            setattr(node, field, [*map(held, value)] if isinstance(value, list) else held(value))
        if not isinstance(node, (ast.Call, ast.BinOp)):
            return node
        names.append(name := ast.copy_location(ast.Name(f"@operand{len(names)}", ast.Store()), node))
        return ast.copy_location(ast.NamedExpr(name, node), node)

    statement.test = held(statement.test)  # type: ignore[assignment]
    release = ast.Assign(names, ast.copy_location(ast.Constant(None), statement))
    return [ast.copy_location(release, statement)] if names else []
