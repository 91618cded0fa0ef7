"""Keeps the values inside an `assert` alive until it ends, as pytest's own rewriting does.

Tests rely on that unawares: without it, `hash(C()) != hash(C())` meets the same address twice.
pytest's rewriting also words the failure, which is slow and which no verdict needs.
"""

from __future__ import annotations

import ast

# pytest looks inside these, and nowhere else.
_OPERATIONS = (ast.BoolOp, ast.UnaryOp, ast.BinOp, ast.Compare, ast.Call, ast.Attribute, ast.keyword)


def hold_operands(statement: ast.Assert) -> list[ast.stmt]:
    """Changes the statement, and returns what must follow it."""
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
