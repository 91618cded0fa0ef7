"""How a mutant's survival is ranked, and which survivors are shown as one finding."""

import libcst as cst

from mutgate.mutants.edits import ORDERINGS, Change, Edit
from mutgate.mutants.model import Role
from mutgate.mutants.outline import statement_of
from mutgate.mutants.places import Place

_LOST_GUARDS = ("handler.drop", "handler.class", "decorator.drop", "pattern.limit", "sql.condition")
_BRANCHING = (cst.BooleanOperation, cst.Comparison, cst.Match, cst.Break, cst.Continue)


def role_of(edit: Edit) -> Role:
    part, operator = edit.part, edit.operator
    if operator in ("number", "operator") and any(
        _is_ordering(each) for each in (part.node, *_compared(part))
    ):
        return Role.BOUNDARY
    if operator in _LOST_GUARDS:
        return Role.CONDITION
    if operator == "fstring.text":
        return Role.STRING
    if edit.change is Change.REPLACED and _is_false(part.node):
        return Role.FALSE_VALUE
    if operator == "string.wrap" and _is_set_of_characters(part):
        return Role.CHARACTERS
    if isinstance(part.node, cst.SimpleString):
        return Role.CONDITION if _compared(part) else Role.STRING
    is_branch = isinstance(part.node, _BRANCHING) and edit.change is Change.ALTERED
    if is_branch or operator == "operator.unary" or _is_in_test(part):
        return Role.CONDITION
    if operator in ("number", "name"):
        return (
            Role.RESULT if isinstance(part.parent_node, cst.Return | cst.BinaryOperation) else Role.CONSTANT
        )
    return Role.ARGUMENT if operator.startswith("argument") else Role.RESULT


def gap_of(edit: Edit) -> int:
    """One assertion sees all edits to a statement's value. A boundary or a default needs its own input."""
    statement = statement_of(edit.part)
    if link := _later_link(edit):
        return link.index
    for up in edit.part.upwards():
        is_own = type(up.node) is cst.Param or (type(up.node) is cst.Comparison and _is_ordering(up.node))
        if up is statement or (is_own and not (up is edit.part and edit.change is not Change.ALTERED)):
            return up.index
    return statement.index


def _later_link(edit: Edit) -> Place | None:
    """In `a <= b < c`, the `< c` is a boundary of its own."""
    link = next((up for up in edit.place.upwards() if type(up.node) is cst.ComparisonTarget), None)
    chain = link.parent_node if link else None
    if link and isinstance(chain, cst.Comparison) and _is_ordering(chain):
        return None if link.node is chain.comparisons[0] else link
    return None


def _is_set_of_characters(string: Place) -> bool:
    match string.parent_node, string.parent and string.parent.parent_node:
        case cst.ComparisonTarget(operator=cst.In() | cst.NotIn()), _:
            return True
        case cst.Arg(), cst.Call(func=cst.Attribute(attr=cst.Name("strip" | "lstrip" | "rstrip"))):
            return True
    return False


def _is_false(node: cst.CSTNode) -> bool:
    if isinstance(node, cst.List | cst.Tuple | cst.Dict):
        return not node.elements
    return isinstance(node, cst.Name) and node.value in ("False", "None")


def _is_ordering(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.Comparison) and any(
        isinstance(target.operator, ORDERINGS) for target in node.comparisons
    )


def _compared(part: Place) -> list[cst.CSTNode]:
    """The comparison that has the part as an operand, if any."""
    holder = part.parent if isinstance(part.parent_node, cst.ComparisonTarget) else part
    return [holder.parent_node] if holder and isinstance(holder.parent_node, cst.Comparison) else []


def _is_in_test(part: Place) -> bool:
    return any(getattr(up.parent_node, "test", None) is up.node for up in part.upwards())
