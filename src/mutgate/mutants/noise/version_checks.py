"""The `version-checks` kind: tests of the interpreter and the platform, of which one run sees one side."""

import libcst as cst

from mutgate.mutants.edits import Change, Edit
from mutgate.mutants.noise.names import Names, assigned_value
from mutgate.mutants.outline import statement_of

_FACTS = (
    *("sys.version_info", "sys.hexversion", "sys.platform", "sys.implementation", "os.name"),
    *("platform.system", "platform.python_implementation"),
)
_MOST_ALIASES = 3


def is_version_check(names: Names, edit: Edit) -> bool:
    statement = statement_of(edit.part)
    if edit.argument and _is_check(names, edit.part.node):  # the callee is given something else
        return False
    for up in edit.part.upwards():
        if up is statement:
            break
        is_flag = isinstance(up.node, cst.Name) and edit.change is not Change.ALTERED
        if not is_flag and _is_check(names, up.node):
            return True
    return False


def _is_check(names: Names, node: cst.CSTNode | None, depth: int = _MOST_ALIASES) -> bool:
    match node:
        case cst.Comparison(left=left, comparisons=targets):
            operands = [each for each in (left, *(t.comparator for t in targets)) if not _is_literal(each)]
            return bool(operands) and all(_is_fact(names, each) for each in operands)
        case cst.Call(
            func=cst.Attribute(value=fact, attr=cst.Name("startswith" | "endswith")), args=arguments
        ):
            return _is_fact(names, fact) and all(_is_literal(each.value) for each in arguments)
        case cst.UnaryOperation(operator=cst.Not(), expression=operand):
            return _is_check(names, operand, depth)
        case cst.BooleanOperation(left=left, right=right):
            return _is_check(names, right, depth) and _is_check(names, left, depth)
        case cst.Name() if depth and (bindings := names.bindings(node)):
            return all(_is_check(names, assigned_value(each), depth - 1) for each in bindings)
    return False


def _is_fact(names: Names, node: cst.CSTNode) -> bool:
    match node:
        case cst.Subscript(value=whole) | cst.Call(func=whole, args=[]):
            return _is_fact(names, whole)
        case cst.Attribute(value=whole) if _is_fact(names, whole):
            return True
    return names.origin(node) in _FACTS


def _is_literal(node: cst.CSTNode) -> bool:
    if isinstance(node, cst.Tuple | cst.List | cst.Set):
        return all(_is_literal(each.value) for each in node.elements)
    return isinstance(node, cst.SimpleString | cst.Integer)
