"""The `typing` kind: code that only a type checker reads."""

import libcst as cst

from mutgate.mutants.edits import Change, Edit
from mutgate.mutants.noise.names import Names, last_name
from mutgate.mutants.outline import statement_of
from mutgate.mutants.places import Place

_VARIABLES = frozenset({"typing.TypeVar", "typing.ParamSpec", "typing.TypeVarTuple"})
_NAMED_BY_FIRST_ARGUMENT = frozenset({"typing.cast", "typing.NewType", "typing.TypedDict"})
_GENERICS = ("typing.", "collections.abc.", "list", "dict", "set", "frozenset", "tuple", "type")


def is_typing(names: Names, edit: Edit) -> bool:
    part = edit.part
    for up in part.upwards():
        match up.parent_node:
            case cst.If(test=test, body=body) if body is up.node and last_name(test) == "TYPE_CHECKING":
                return True
            case cst.Call(func=function, args=[first, *_]) if first is up.node:
                if names.origin(function) in _NAMED_BY_FIRST_ARGUMENT:
                    return True
        if isinstance(up.node, cst.Call) and names.origin(up.node.func) in _VARIABLES:
            return True
    if isinstance(part.node, cst.SimpleString) and edit.change is Change.ALTERED and _is_in_base(part):
        return True
    value = getattr(statement_of(part).node, "value", None)
    return isinstance(value, cst.BaseExpression) and _is_plain_alias(names, names.outline.place_of(value))


def _is_in_base(name: Place) -> bool:
    """As in `class Tree(Base["Tree"])`."""
    argument = name.nearest(cst.Arg)
    match argument and (argument.node, argument.parent_node):
        case cst.Arg(value=cst.Subscript(value=generic), keyword=None), cst.ClassDef():
            subscript = name.nearest(cst.Subscript)
            is_direct = subscript is not None and subscript.parent is argument
            return is_direct and last_name(generic)[:1].isupper() and not last_name(generic).isupper()
    return False


def _is_plain_alias(names: Names, value: Place) -> bool:
    """An alias that this module uses only in hints which nothing enforces."""
    alias = names.receiver(value)
    if not alias or not isinstance(alias.node, cst.Name) or alias.nearest(cst.FunctionDef, cst.ClassDef):
        return False
    if alias.node.value == "TYPE_CHECKING":
        return True
    annotation = getattr(value.parent_node, "annotation", None)
    is_declared = annotation is not None and last_name(annotation.annotation) == "TypeAlias"
    is_union = isinstance(getattr(value.node, "operator", None), cst.BitOr) and any(
        read.nearest(cst.Annotation) and not read.nearest(cst.Call) for read in names.reads(alias.node.value)
    )
    if not (is_declared or is_union or _is_generic(names, value.node)):
        return False
    nodes, reads = [each.node for each in names.outline.inside(value)], names.reads(alias.node.value)
    # Libraries validate data by these. A Literal that this module never uses is there for another.
    kept = (
        ("Annotated",) if reads and alias.node.value not in names.read_elsewhere else ("Annotated", "Literal")
    )
    if any(isinstance(node, cst.Call) or last_name(node) in kept for node in nodes):
        return False
    return all(_is_unenforced_hint(names, read) for read in reads)


def _is_generic(names: Names, node: cst.CSTNode) -> bool:
    if isinstance(node, cst.BinaryOperation) and isinstance(node.operator, cst.BitOr):
        return _is_generic(names, node.right) or _is_generic(names, node.left)
    if not isinstance(node, cst.Subscript):
        return False
    origin = names.origin(node.value)
    return origin in _GENERICS or origin.startswith(_GENERICS[:2])


def _is_unenforced_hint(names: Names, read: Place) -> bool:
    """Libraries read the hints of a class's fields, and of decorated functions."""
    if read.nearest(cst.Annotation) and not read.nearest(cst.Call):
        owner = read.nearest(cst.FunctionDef, cst.ClassDef)
        if not owner or not isinstance(owner.node, cst.FunctionDef):
            return owner is None
        origins = (names.origin(each.decorator) for each in owner.node.decorators)
        return all(
            each in ("property", "classmethod", "staticmethod") or "typing." in each for each in origins
        )
    call = read.nearest(cst.Call)
    if call and isinstance(call.node, cst.Call):
        return names.origin(call.node.func) in (*_VARIABLES, "typing.cast")
    return any(_is_generic(names, up.node) for up in read.upwards())
