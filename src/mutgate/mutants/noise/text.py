"""Expressions that only put text together."""

import re

import libcst as cst

from mutgate.mutants.noise.names import Names, last_name
from mutgate.mutants.places import Place

_TRANSLATING = frozenset({"_", "gettext", "gettext_lazy", "ngettext", "pgettext"})
_FORMATTING = frozenset({"str", "repr", "ascii", "format", "textwrap.dedent", "inspect.cleandoc"})
_INSPECTING = frozenset({"len", "type", "id", "round", "sorted"})
_TEXT_METHODS = frozenset({"format", "join", "strip", "lstrip", "rstrip"})
_STRINGS = (cst.SimpleString, cst.ConcatenatedString, cst.FormattedString)
_EFFECTS = (cst.Await, cst.Yield, cst.NamedExpr)
_WORDS = re.compile(r"[^\W\d_]{2}\S* +\S| [^\W\d_]{2}|[^\W\d_]{2}\S* $")


def builds_text(names: Names, call: cst.Call) -> bool:
    """A call that returns its receiver's or its arguments' text, and does nothing else."""
    match call.func:
        case cst.Attribute(value=receiver, attr=method) if method.value in _TEXT_METHODS:
            if isinstance(receiver, _STRINGS) or (
                isinstance(receiver, cst.Call) and builds_text(names, receiver)
            ):
                return True
    return names.origin(call.func) in _FORMATTING or last_name(call.func) in _TRANSLATING


def has_effects(names: Names, place: Place) -> bool:
    """Whether leaving the expression out could change more than a value."""
    return any(
        isinstance(node, _EFFECTS)
        or (
            isinstance(node, cst.Call)
            and not (builds_text(names, node) or names.origin(node.func) in _INSPECTING)
        )
        for node in (each.node for each in names.outline.inside(place))
    )


def surrounding_text(names: Names, place: Place) -> Place | None:
    """The next expression outwards whose text includes this one's."""
    parent, node = place.parent, place.node
    assert parent
    match parent.node:
        case cst.ConcatenatedString() | cst.FormattedString() | cst.FormattedStringExpression():
            return parent
        case cst.BinaryOperation(operator=cst.Add() | cst.Modulo()) if is_text(names, parent.node):
            return parent
        case cst.IfExp(test=test) if node is not test:
            return parent
        case cst.BooleanOperation(operator=cst.Or(), right=right) if node is right:
            return parent
        case cst.Arg() | cst.Attribute() if parent.parent and isinstance(
            call := parent.parent.node, cst.Call
        ):
            return parent.parent if builds_text(names, call) else None
        case cst.Element() if (values := parent.parent) and isinstance(values.node, cst.Tuple):
            return (
                surrounding_text(names, values)
                if isinstance(values.parent_node, cst.BinaryOperation)
                else None
            )
    return None


def is_text(names: Names, node: cst.CSTNode) -> bool:
    while isinstance(node, cst.BinaryOperation) and isinstance(node.operator, cst.Add | cst.Modulo):
        if isinstance(node.right, _STRINGS):
            return True
        node = node.left
    if isinstance(node, cst.IfExp):
        return is_text(names, node.body) and is_text(names, node.orelse)
    return isinstance(node, _STRINGS) or (isinstance(node, cst.Call) and builds_text(names, node))


def has_words(names: Names, place: Place) -> bool:
    """Prose has a space beside a word. A code or a key has none."""
    nodes = (each.node for each in names.outline.inside(place))
    return any(
        _WORDS.search(node.raw_value if isinstance(node, cst.SimpleString) else node.value)
        for node in nodes
        if isinstance(node, cst.SimpleString | cst.FormattedStringText)
    )
