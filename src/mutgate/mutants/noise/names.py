"""What the names in one module stand for, as far as its source alone can tell."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import libcst as cst
from libcst.helpers import get_full_name_for_node

from mutgate.mutants.outline import Outline
from mutgate.mutants.places import Place

_UNPACKING = (cst.Tuple, cst.List, cst.Element, cst.StarredElement)
_WITH_TARGET = (cst.AssignTarget, cst.AnnAssign, cst.AugAssign, cst.For, cst.CompFor, cst.NamedExpr, cst.Del)
_SEEING_LOCALS = ("locals", "vars", "eval", "exec")


class Names:
    """Scopes are mostly ignored: a name that is bound twice anywhere in the module is in doubt."""

    def __init__(
        self, outline: Outline, loggers: Sequence[str] = (), read_elsewhere: Sequence[str] = ()
    ) -> None:
        self.outline = outline
        self.loggers = loggers  # the project's own, and its functions that only log
        self.read_elsewhere = read_elsewhere  # this module's aliases whose values another module may read
        self._imports: dict[str, set[str]] = defaultdict(set)
        self._bindings: dict[str, list[Place]] = defaultdict(list)
        self._reads: dict[str, list[Place]] = defaultdict(list)
        self._attributes: dict[str, list[Place]] = defaultdict(list)
        for place in outline.places:
            node = place.node
            if type(node) is cst.Import or type(node) is cst.ImportFrom:
                for name, origin in _imported(node):
                    self._imports[name].add(origin.replace("typing_extensions", "typing"))
            elif type(node) is cst.Attribute and _is_bound(place):
                self._attributes[node.attr.value].append(place)
            elif type(node) is cst.Name and _is_variable(place):
                if not _is_bound(place):
                    self._reads[node.value].append(place)
                elif _is_class_member(place):
                    self._attributes[node.value].append(place)
                else:
                    self._bindings[node.value].append(place)

    def origin(self, node: cst.CSTNode) -> str:
        """Such as `typing.cast` for `t.cast`, and `len` for the builtin. Empty if unknown."""
        if isinstance(node, cst.Attribute):
            return f"{owner}.{node.attr.value}" if (owner := self.origin(node.value)) else ""
        if not isinstance(node, cst.Name) or self._bindings.get(node.value):
            return ""
        origins = self._imports.get(node.value, {node.value})
        return next(iter(origins)) if len(origins) == 1 else ""

    def imports(self, package: str) -> bool:
        return any(
            each.partition(".")[0] == package for origins in self._imports.values() for each in origins
        )

    def bindings(self, node: cst.CSTNode) -> list[Place]:
        """Of a variable, or of any attribute or method with that name. Empty if it is also imported."""
        if isinstance(node, cst.Attribute):
            return self._attributes.get(node.attr.value, [])
        is_own = isinstance(node, cst.Name) and node.value not in self._imports
        return self._bindings.get(node.value, []) if is_own and isinstance(node, cst.Name) else []

    def reads(self, name: str) -> list[Place]:
        return self._reads.get(name, [])

    def local(self, name: Place) -> tuple[list[Place], list[Place]] | None:
        """The bindings and reads of a function's own variable. None for any other name."""
        function = name.nearest(cst.FunctionDef, cst.ClassDef, cst.Lambda)
        if not (isinstance(name.node, cst.Name) and function and isinstance(function.node, cst.FunctionDef)):
            return None

        def within(places: list[Place]) -> list[Place]:
            return [each for each in places if function.index < each.index < function.end]

        bindings = within(self._bindings.get(name.node.value, []))
        is_shared = any(isinstance(each.parent_node, cst.NameItem) for each in bindings)
        if not bindings or is_shared or any(within(self.reads(each)) for each in _SEEING_LOCALS):
            return None
        return bindings, within(self.reads(name.node.value))

    def receiver(self, value: Place) -> Place | None:
        """The one name or attribute that this expression is assigned to, or is the default of."""
        match value.parent_node:
            case (
                cst.Assign(targets=[cst.AssignTarget(target=target)], value=given)
                | cst.AnnAssign(target=target, value=given)
                | cst.AugAssign(target=target, value=given)
                | cst.Param(name=target, default=given)
            ) if given is value.node and isinstance(target, cst.Name | cst.Attribute):
                return self.outline.place_of(target)
        return None


def assigned_value(binding: Place) -> cst.BaseExpression | None:
    """None for a binding that is no assignment of one whole value, such as a loop's or a parameter."""
    holder = binding.parent if isinstance(binding.parent_node, cst.AssignTarget) else binding
    statement = holder.parent_node if holder else None
    return statement.value if isinstance(statement, cst.Assign | cst.AnnAssign | cst.AugAssign) else None


def last_name(node: cst.CSTNode) -> str:
    """`b` for both `b` and `a.b`."""
    name = node.attr if isinstance(node, cst.Attribute) else node
    return name.value if isinstance(name, cst.Name) else ""


def _imported(node: cst.Import | cst.ImportFrom) -> Iterator[tuple[str, str]]:
    for alias in () if isinstance(node.names, cst.ImportStar) else node.names:
        name, given = alias.evaluated_name, alias.evaluated_alias
        if isinstance(node, cst.ImportFrom):
            module = "." * len(node.relative) + ((node.module and get_full_name_for_node(node.module)) or "")
            yield given or name, f"{module}.{name}"
        else:
            top = name.partition(".")[0]
            yield (given, name) if given else (top, top)


def _is_variable(place: Place) -> bool:
    holder = place.parent_node
    is_label = any(getattr(holder, field, None) is place.node for field in ("attr", "keyword"))
    return not is_label and not place.nearest(cst.Import, cst.ImportFrom)


def _is_bound(place: Place) -> bool:
    while place.parent and type(place.parent.node) in _UNPACKING:
        place = place.parent
    field = "target" if type(place.parent_node) in _WITH_TARGET else "name"
    return getattr(place.parent_node, field, None) is place.node


def _is_class_member(binding: Place) -> bool:
    is_definition = isinstance(binding.parent_node, cst.FunctionDef | cst.ClassDef)
    start = binding.parent if is_definition and binding.parent else binding
    scope = start.nearest(cst.FunctionDef, cst.ClassDef, cst.Lambda, cst.CompFor)
    return scope is not None and type(scope.node) is cst.ClassDef
