"""Rewrites a module so that the expressions around an edit report their values to the observer."""

from __future__ import annotations

import ast
import copy
from typing import Any

from .messages import Watched

# Each step from the module to a node: a field, and an index if the field is a list.
_Path = tuple[tuple[str, "int | None"], ...]
_OBSERVER = f"__import__({__package__ + '.observer'!r}, fromlist=['value'])"
_MOST_USES = 6
# These are no values, are values only once they are called, or must stay where they are.
_UNWATCHABLE = (ast.Starred, ast.Slice, ast.FormattedValue, ast.Lambda, ast.GeneratorExp, ast.Constant)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def instrument(original: str, edited: str, *, with_edit: bool) -> tuple[str, list[Watched]]:
    """Both versions watch the same places, under the same numbers."""
    before, after = ast.parse(original), ast.parse(edited)
    edit = _difference(before, after)
    chains = [_chain(before, edit), *(_chain(before, use) for use in _uses(before, edit))]
    points = {path: number for number, chain in reversed(list(enumerate(chains))) for path in chain}
    order = sorted(points, key=lambda path: (points[path], -len(path)))
    watched = [Watched(_label(before, path), points[path], _operators(_at(before, path))) for path in order]
    tree = after if with_edit else before
    statement = next(_at(tree, up) for up in _upwards(edit) if isinstance(_at(tree, up), ast.stmt))
    holder = _at(tree, next(up for up in _upwards(edit) if _at(tree, up) is statement)[:-1])
    for path in sorted(order, key=len, reverse=True):
        _watch(tree, path, order.index(path))
    watched += _watch_statement(statement, holder, _variable(ast.parse(original), edit), edit, len(watched))
    return ast.unparse(ast.fix_missing_locations(tree)), watched


def _at(tree: ast.AST, path: _Path) -> Any:
    node: Any = tree
    for field, index in path:
        node = getattr(node, field) if index is None else getattr(node, field)[index]
    return node


def _upwards(path: _Path) -> list[_Path]:
    return [path[:length] for length in range(len(path), 0, -1)]


def _children(node: ast.AST) -> dict[tuple[str, int | None], ast.AST]:
    return {
        (field, index if isinstance(value, list) else None): child
        for field, value in ast.iter_fields(node)
        for index, child in enumerate(value if isinstance(value, list) else [value])
        if isinstance(child, ast.AST)
    }


def _difference(before: ast.AST, after: ast.AST) -> _Path:
    """To the smallest node that holds the whole edit."""
    old, new = _children(before), _children(after)
    if type(before) is not type(after) or old.keys() != new.keys():
        return ()
    differing = [step for step in old if ast.dump(old[step]) != ast.dump(new[step])]
    if len(differing) != 1:
        return ()
    return (differing[0], *_difference(old[differing[0]], new[differing[0]]))


def _chain(tree: ast.AST, path: _Path) -> list[_Path]:
    """The expressions from this one outwards, as far as its statement or lambda."""
    chain = []
    for up in _upwards(path):
        node = _at(tree, up)
        if isinstance(node, ast.stmt) or (isinstance(node, ast.Lambda) and up != path):
            break
        if isinstance(node, (ast.pattern, ast.arguments)):  # `_watch_statement` sees to these
            return []
        holder = _at(tree, up[:-1])
        is_whole_value = isinstance(node, ast.Constant) and isinstance(holder, (ast.stmt, ast.Lambda))
        if is_whole_value and isinstance(holder, ast.Expr):  # a docstring
            return []
        if (_is_watchable(node) and up[-1][0] not in ("func", "format_spec")) or is_whole_value:
            chain.append(up)
    return chain


def _is_watchable(node: ast.AST) -> bool:
    is_read = isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    has_slice = isinstance(node, ast.Tuple) and any(isinstance(each, ast.Slice) for each in node.elts)
    return is_read and not has_slice and not isinstance(node, _UNWATCHABLE)


def _variable(tree: ast.AST, edit: _Path) -> ast.expr | None:
    """That the edited statement or default sets."""
    for up in _upwards(edit):
        node, (field, index) = _at(tree, up), up[-1]
        if field in ("defaults", "kw_defaults") and index is not None:
            given = _at(tree, up[:-1])
            positional = [*given.posonlyargs, *given.args][
                len(given.posonlyargs + given.args) - len(given.defaults) :
            ]
            return ast.Name((positional if field == "defaults" else given.kwonlyargs)[index].arg, ast.Load())
        if isinstance(node, ast.stmt):
            target: ast.expr | None = (
                node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
            )
            return target if isinstance(target, (ast.Name, ast.Attribute)) else None
    return None


def _uses(tree: ast.AST, edit: _Path) -> list[_Path]:
    """Where the variable is read, since a value that differs may make no difference there."""
    variable = _variable(tree, edit)
    name = getattr(variable, "id", None) or getattr(variable, "attr", None)
    functions = [up for up in _upwards(edit) if isinstance(_at(tree, up), _FUNCTIONS)]
    scope = functions[0] if functions and isinstance(variable, ast.Name) else ()
    statement = next(up for up in _upwards(edit) if isinstance(_at(tree, up), ast.stmt))
    found, waiting = list[_Path](), [scope]
    while name and waiting and len(found) < _MOST_USES:
        path = waiting.pop()
        node = _at(tree, path)
        is_read = isinstance(getattr(node, "ctx", None), ast.Load)
        if is_read and name in (getattr(node, "id", None), None if scope else getattr(node, "attr", None)):
            found.append(path)
        elif path != statement or isinstance(node, _FUNCTIONS):
            steps = (step for step in _children(node) if step[0] not in ("annotation", "returns"))
            waiting += reversed([(*path, step) for step in steps])
    return found


def _label(tree: ast.AST, path: _Path) -> str:
    holder = _at(tree, path[:-1])
    is_set_constant = isinstance(holder, (ast.Assign, ast.AnnAssign)) and isinstance(
        _at(tree, path), ast.Constant
    )
    variable = _variable(tree, path) if is_set_constant else None
    return ast.unparse(variable or _at(tree, path))


def _operators(node: ast.AST) -> list[str]:
    blank = ast.Name("", ast.Load())
    if isinstance(node, ast.Compare):
        return [ast.unparse(ast.Compare(blank, [each], [blank])).strip() for each in node.ops]
    if isinstance(node, ast.BinOp):
        return [ast.unparse(ast.BinOp(blank, node.op, blank)).strip()]
    if isinstance(node, ast.BoolOp):
        return [type(node.op).__name__.lower()] * (len(node.values) - 1)
    return []


def _call(function: str, *arguments: int | ast.expr) -> ast.Call:
    callee = ast.parse(f"{_OBSERVER}.{function}", mode="eval").body
    return ast.Call(callee, [ast.Constant(each) if isinstance(each, int) else each for each in arguments], [])


def _watch(tree: ast.AST, path: _Path, number: int) -> None:
    node = _at(tree, path)
    if _operators(node):
        operands = (step for step, child in _children(node).items() if isinstance(child, ast.expr))
        for index, step in enumerate(operands):
            _put(node, step, _call("operand", number, index, _at(node, (step,))))
    if path[-1][0] in ("test", "ifs"):  # only its truth matters, and that is still asked once
        node = ast.IfExp(node, ast.Constant(True), ast.Constant(False))
    _put(_at(tree, path[:-1]), path[-1], _call("value", number, node))


def _put(holder: ast.AST, step: tuple[str, int | None], node: ast.expr) -> None:
    field, index = step
    if index is None:
        setattr(holder, field, node)
    else:
        getattr(holder, field)[index] = node


def _watch_statement(
    statement: ast.stmt, holder: ast.AST, variable: ast.expr | None, edit: _Path, number: int
) -> list[Watched]:
    """For an edit in no expression of a body: a default, an augmented assignment, a jump, a case."""
    field, index = next(step for step in reversed(edit) if _lists(holder, step, statement))
    assert index is not None
    is_whole = edit[-1] == (field, index) or (edit[-1][0] == "op" and edit[-2] == (field, index))
    read = copy.deepcopy(variable) if isinstance(variable, ast.Name) else ast.Constant(None)
    seen = ast.Expr(_call("value", number, read))
    if isinstance(statement, _FUNCTIONS) and variable:
        statement.body.insert(ast.get_docstring(statement) is not None, seen)
    elif isinstance(statement, ast.Match):
        code = ast.unparse(statement.subject)
        statement.subject = _call("value", number, statement.subject)
        return [Watched(code, 0)]
    elif is_whole:
        getattr(holder, field).insert(index + bool(variable), seen)
    else:
        return []
    return [Watched(ast.unparse(read) if isinstance(read, ast.Name) else "", 0)]


def _lists(holder: ast.AST, step: tuple[str, int | None], statement: ast.stmt) -> bool:
    return _children(holder).get(step) is statement
