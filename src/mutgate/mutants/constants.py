"""The empty and constant values that suit an annotation or an expression, as source text."""

import contextlib
from collections.abc import Iterator, Sequence

import libcst as cst

from mutgate.mutants.bodies import last_name

_BY_TYPE = {
    name: values
    for names, values in (
        ("bool typeguard typeis", ("True", "False")),
        ("int", ("0", "1")),
        ("float", ("0.0", "1.0")),
        ("str anystr literalstring", ('""',)),
        ("bytes", ('b""',)),
        ("list sequence mutablesequence collection iterable", ("[]",)),
        ("iterator generator", ("iter(())",)),
        ("dict mapping mutablemapping defaultdict ordereddict", ("{}",)),
        ("set abstractset mutableset", ("set()",)),
        ("frozenset", ("frozenset()",)),
        ("tuple", ("()",)),
    )
    for name in names.split()
}
_CALL_GIVES = {
    name: kind
    for names, kind in (
        ("isinstance issubclass hasattr callable any all startswith endswith", "bool"),
        ("len sum count", "int"),
        ("repr join format strip lower upper", "str"),
        ("sorted split splitlines", "list"),
        ("iter map filter zip", "iterator"),
    )
    for name in names.split()
}
_NODE_GIVES: dict[type, str] = {
    cst.Comparison: "bool",
    cst.Integer: "int",
    cst.Float: "float",
    **dict.fromkeys((cst.FormattedString, cst.ConcatenatedString), "str"),
    **dict.fromkeys((cst.List, cst.ListComp), "list"),
    **dict.fromkeys((cst.Dict, cst.DictComp), "dict"),
    **dict.fromkeys((cst.Set, cst.SetComp), "set"),
    cst.Tuple: "tuple",
    cst.GeneratorExp: "iterator",
}


def for_annotation(node: cst.CSTNode) -> Iterator[str]:
    name = last_name(node).lower()
    if isinstance(node, cst.SimpleString):
        with contextlib.suppress(cst.ParserSyntaxError):
            yield from for_annotation(cst.parse_expression(node.raw_value))
    elif isinstance(node, cst.BinaryOperation):
        yield from for_annotation(node.left)
        yield from for_annotation(node.right)
    elif isinstance(node, cst.Subscript) and name in ("optional", "union", "annotated", "literal"):
        members = [each.slice.value for each in node.slice if isinstance(each.slice, cst.Index)]
        for member in members[:1] if name == "annotated" else members:
            yield from literal(member) if name == "literal" else for_annotation(member)
    else:
        yield from _BY_TYPE.get(name, ())


def literal(node: cst.CSTNode) -> Iterator[str]:
    """The node's own text, if it is a number or a string of one line."""
    if isinstance(node, cst.UnaryOperation) and isinstance(node.operator, cst.Minus):
        yield from (f"-{text}" for text in literal(node.expression))
    elif isinstance(node, cst.Integer | cst.Float | cst.SimpleString) and "\n" not in node.value:
        yield node.value


def for_expression(node: cst.CSTNode, function: Sequence[cst.CSTNode]) -> Iterator[str]:
    """A name stands for whatever the nodes of its `function` assign to it."""
    match node:
        case cst.Name(value="True" | "False") | cst.UnaryOperation(operator=cst.Not()):
            yield from _BY_TYPE["bool"]
        case cst.Name():
            for value in _assigned(node.value, function):
                yield from for_expression(value, ())
        case cst.IfExp(body=left, orelse=right) | cst.BooleanOperation(left=left, right=right):
            for side in (left, right):
                yield from for_expression(side, function)
                yield from literal(side)
        case cst.BinaryOperation():
            yield from [*for_expression(node.left, function)] or for_expression(node.right, function)
        case cst.SimpleString():
            yield from _BY_TYPE["bytes" if "b" in node.prefix else "str"]
        case cst.Call():
            name = last_name(node)
            yield from _BY_TYPE.get(_CALL_GIVES.get(name, name), ())
        case _:
            yield from _BY_TYPE.get(_NODE_GIVES.get(type(node), ""), ())


def _assigned(name: str, nodes: Sequence[cst.CSTNode]) -> Iterator[cst.CSTNode]:
    for node in nodes:
        if isinstance(node, cst.Assign | cst.AnnAssign) and node.value:
            target = node.targets[0].target if isinstance(node, cst.Assign) else node.target
            if isinstance(target, cst.Name) and target.value == name:
                yield node.value
