"""Which part of the code a mutation changes. mutmut names the whole call where one argument changes."""

from dataclasses import dataclass
from enum import Enum, auto

import libcst as cst

from mutgate.mutants.outline import Outline
from mutgate.mutants.places import Place

ORDERINGS = (cst.LessThan, cst.LessThanEqual, cst.GreaterThan, cst.GreaterThanEqual)


class Change(Enum):
    ALTERED = auto()  # a literal or an operator is another one
    REPLACED = auto()  # a whole value is now None or empty, and is no longer computed
    DROPPED = auto()  # an argument is gone


@dataclass(frozen=True, slots=True)
class Edit:
    operator: str
    place: Place  # of the node that mutmut replaces
    new: cst.CSTNode  # in that place
    part: Place  # the smallest expression or statement that now means something else
    change: Change

    @classmethod
    def of(cls, outline: Outline, place: Place, operator: str, new: cst.CSTNode) -> "Edit":
        part, change = _changed(place, operator, new)
        return cls(operator, place, new, outline.place_of(part), change)

    @property
    def argument(self) -> cst.Arg | None:
        """The argument that is replaced or dropped."""
        argument = self.part.parent_node
        return argument if self.change is not Change.ALTERED and isinstance(argument, cst.Arg) else None

    @property
    def shifts_arguments(self) -> bool:
        if self.change is not Change.DROPPED or not self.argument or self.argument.keyword:
            return False
        arguments = cst.ensure_type(self.place.node, cst.Call).args
        return any(map(is_positional, arguments[arguments.index(self.argument) + 1 :]))


def is_positional(argument: cst.Arg) -> bool:
    return not argument.keyword and argument.star != "**"


def parameter_of(argument: cst.Arg, call: cst.Call) -> str | int:
    """Its keyword, or else its position from 0."""
    return argument.keyword.value if argument.keyword else call.args.index(argument)


def _changed(place: Place, operator: str, new: cst.CSTNode) -> tuple[cst.CSTNode, Change]:
    match place.node, new:
        case cst.Call(args=before), cst.Call(args=after) if operator == "argument.removal":
            changed = next(
                (old for old, now in zip(before, after, strict=False) if old is not now), before[-1]
            )
            return changed.value, Change.REPLACED if len(before) == len(after) else Change.DROPPED
        case ((cst.Assign(value=value) | cst.AnnAssign(value=value) | cst.Lambda(body=value)), _) if value:
            return value, Change.REPLACED
        case cst.IfExp(test=test), _:
            return test, Change.ALTERED
        case ((cst.ComparisonTarget() | cst.BaseCompOp()), _) if comparison := place.nearest(cst.Comparison):
            return comparison.node, Change.ALTERED
    return place.node, Change.ALTERED
