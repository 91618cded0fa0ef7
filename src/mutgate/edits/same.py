"""Whether two pieces of code are provably the same program, spelt in two ways."""

import ast
import copy
import re
import string
from collections.abc import Sequence
from itertools import groupby
from typing import Any

_JUMPS = (ast.Return, ast.Raise, ast.Continue, ast.Break)
_OPPOSITES = {ast.In: ast.NotIn, ast.NotIn: ast.In, ast.Is: ast.IsNot, ast.IsNot: ast.Is}
_EMPTY = {"list": "[]", "dict": "{}", "tuple": "()"}
_PERCENT = re.compile(r"%([sr%])")


def is_same_program(one: Sequence[ast.stmt], other: Sequence[ast.stmt]) -> bool:
    """The builtins are taken to be what their names say."""
    first, second = (_Normal().visit(ast.Module(copy.deepcopy(list(each)), [])) for each in (one, other))
    return ast.dump(first) == ast.dump(second)


class _Normal(ast.NodeTransformer):
    _is_in_function = False

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        """Only outside a function can anything read its annotation."""
        if not self._is_in_function:
            return self.generic_visit(node)
        return self.visit(ast.Assign([node.target], node.value)) if node.value else None

    def generic_visit(self, node: ast.AST) -> Any:
        outer = self._is_in_function
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            self._is_in_function = not isinstance(node, ast.ClassDef)
        super().generic_visit(node)
        self._is_in_function = outer
        for place in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, place, None), list):
                setattr(node, place, _block(block))
        return _plain(node)


def _block(statements: list[ast.stmt]) -> list[ast.stmt]:
    flat: list[ast.stmt] = []
    for statement in statements:
        match statement:
            case ast.Pass() | ast.Expr(value=ast.Constant()):
                pass
            case ast.If(body=[*_, last], orelse=rest) if isinstance(last, _JUMPS):
                flat += [ast.If(statement.test, statement.body, []), *rest]
            case ast.Try(handlers=[ast.ExceptHandler(body=[ast.Raise(exc=None)])], orelse=[], finalbody=[]):
                flat += statement.body
            case ast.Return(value=ast.IfExp(test=test, body=body, orelse=orelse)):
                flat += _block([ast.If(test, _block([ast.Return(body)]), _block([ast.Return(orelse)]))])
            case ast.Assign(
                targets=[ast.Name() as name], value=ast.IfExp(test=test, body=body, orelse=orelse)
            ):
                flat.append(ast.If(test, *(_block([ast.Assign([name], each)]) for each in (body, orelse))))
            case _:
                flat.append(statement)
    match flat:
        case [*_, ast.Assign(targets=[ast.Name(id=kept)], value=value), ast.Return(value=ast.Name(id=read))]:
            flat[-2:] = _block([ast.Return(value)]) if kept == read else flat[-2:]
    runs = (list(run) for _, run in groupby(flat, _is_plain_store))
    return [each for run in runs for each in (sorted(run, key=ast.dump) if _are_independent(run) else run)]


def _is_plain_store(statement: ast.stmt) -> bool:
    acting = (ast.Call, ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr, ast.Subscript)
    return isinstance(statement, ast.Assign) and not any(
        isinstance(each, acting) for each in ast.walk(statement)
    )


def _are_independent(run: list[ast.stmt]) -> bool:
    if not _is_plain_store(run[0]):
        return False
    nodes = (each for statement in run for each in ast.walk(statement))
    named = [
        (getattr(each, "id", None) or getattr(each, "attr", ""), getattr(each, "ctx", None)) for each in nodes
    ]
    names = [name for name, _ in named]
    return all(names.count(name) == 1 for name, context in named if name and isinstance(context, ast.Store))


def _plain(node: Any) -> Any:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            node.returns = None
        case ast.Return(value=ast.Constant(value=None)):
            return ast.Return(None)
        case ast.If(body=[ast.If(test=inner, body=body, orelse=[])], orelse=[]):
            return ast.If(_plain(ast.BoolOp(ast.And(), [node.test, inner])), body, [])
        case ast.If(test=ast.UnaryOp(op=ast.Not(), operand=test), body=[_, *_], orelse=[_, *_]):
            return ast.If(test, node.orelse, node.body)
        case ast.With(body=[ast.With() as inner]):
            return ast.With([*node.items, *inner.items], inner.body)
        case ast.BoolOp(op=joint, values=values):
            return ast.BoolOp(joint, [each for value in values for each in _operands(value, joint)])
        case ast.UnaryOp(op=ast.Not(), operand=ast.Compare(ops=[operator]) as test) if (
            type(operator) in _OPPOSITES
        ):
            return ast.Compare(test.left, [_OPPOSITES[type(operator)]()], test.comparators)
        case ast.Constant():
            return ast.Constant(node.value)
        case ast.JoinedStr(values=parts):
            return _text(parts)
        case ast.BinOp(op=ast.Add(), left=left, right=right) if _parts(left) and _parts(right):
            return _text([*_parts(left), *_parts(right)])
        case ast.BinOp(op=ast.Mod(), left=ast.Constant(value=str(text)), right=ast.Tuple(elts=values)):
            template = _PERCENT.sub(
                lambda m: "%" if m[1] == "%" else f"{{!{m[1]}}}", re.sub(r"([{}])", r"\1\1", text)
            )
            return node if "%" in _PERCENT.sub("", text) else _formatted(template, values, {}) or node
        case ast.ClassDef():
            node.bases = [each for each in node.bases if ast.unparse(each) != "object"]
        case ast.Set():
            node.elts.sort(key=ast.dump)
        case ast.Call():
            return _call(node)
    return node


def _operands(node: ast.expr, joint: ast.boolop) -> list[ast.expr]:
    return node.values if isinstance(node, ast.BoolOp) and type(node.op) is type(joint) else [node]


def _call(node: ast.Call) -> ast.expr:
    name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
    named = {each.arg: each.value for each in node.keywords if each.arg}
    match name, node.args:
        case "format", _ if isinstance(
            text := getattr(getattr(node.func, "value", None), "value", None), str
        ):
            return (len(named) == len(node.keywords) and _formatted(text, node.args, named)) or node
        case "cast", [_, value] if ast.unparse(node.func) in ("cast", "typing.cast", "t.cast"):
            return value
        case "getattr", [owner, ast.Constant(value=str(attribute))]:
            return ast.Attribute(owner, attribute, ast.Load())
        case "super", [ast.Name(), ast.Name(id="self" | "cls")]:
            return ast.Call(node.func, [], [])
        case "list", [ast.Call(func=ast.Name(id="sorted" | "list")) | ast.ListComp() | ast.List() as inner]:
            return inner
        case "list", [ast.GeneratorExp(elt=item, generators=loops)]:
            return ast.ListComp(item, loops)
        case "set", [ast.List(elts=[_, *_] as items) | ast.Tuple(elts=[_, *_] as items)]:
            return ast.Set(sorted(items, key=ast.dump))
        case "set", [ast.GeneratorExp() | ast.ListComp() as inner]:
            return ast.SetComp(inner.elt, inner.generators)
        case _, [] if isinstance(node.func, ast.Name) and name in _EMPTY and not node.keywords:
            return ast.parse(_EMPTY[name], mode="eval").body
        case "dict", [] if len(named) == len(node.keywords):
            return ast.Dict([ast.Constant(key) for key in named], list(named.values()))
    if len(named) == len(node.keywords):
        node.keywords.sort(key=lambda each: str(each.arg))
    return node


def _parts(node: ast.expr) -> list[ast.expr]:
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return node.values if isinstance(node, ast.JoinedStr) else [node] * is_text


def _text(parts: Sequence[ast.expr]) -> ast.expr:
    merged: list[ast.expr] = []
    for is_literal, run in groupby(parts, lambda each: isinstance(each, ast.Constant)):
        if not is_literal:
            merged += run
        elif text := "".join(map(ast.literal_eval, run)):
            merged.append(ast.Constant(text))
    for each in merged:
        if isinstance(each, ast.FormattedValue) and each.conversion == ord("s") and not each.format_spec:
            each.conversion = -1
    is_literal = all(isinstance(each, ast.Constant) for each in merged)
    return (merged or [ast.Constant("")])[0] if is_literal else ast.JoinedStr(merged)


def _formatted(template: str, values: list[ast.expr], named: dict[str, ast.expr]) -> ast.expr | None:
    """As an f-string. None if `str.format` would do more than put values in."""
    parts: list[ast.expr] = []
    given, unnumbered = {**named, **{str(n): each for n, each in enumerate(values)}}, iter(range(len(values)))
    try:
        for text, name, specification, conversion in string.Formatter().parse(template):
            parts.append(ast.Constant(text))
            if name is not None:
                value = given[name or str(next(unnumbered, ""))]
                how = ast.Constant(specification) if specification else None
                parts.append(ast.FormattedValue(value, ord(conversion) if conversion else -1, how))
    except (KeyError, ValueError):
        return None
    return _text(parts)
