"""A difference between two trees, and the edit that it is to the gate."""

from dataclasses import dataclass, field
from enum import StrEnum

from mutgate.edits.tree import Node
from mutgate.mutants.model import Mutant


class Kind(StrEnum):
    ADDED = "added"  # all of the old code is still there
    SWAPPED = "swapped"  # a small piece is another
    REORDERED = "reordered"
    REMOVED = "removed"
    REWRITTEN = "rewritten"


@dataclass(eq=False)
class Difference:
    """Neighbouring nodes that stand where others stood. Either side may be empty."""

    old: list[Node]
    new: list[Node]
    old_parent: Node
    new_parent: Node
    place: str  # their field
    index: int = 0  # of the first new node in that field, or of the one that follows the old ones
    is_label: bool = False  # the two are partners, and only their own names or operators differ

    def __post_init__(self) -> None:
        self.old_nodes, self.new_nodes = (
            side if self.is_label else [each for root in side for each in root.walk()]
            for side in (self.old, self.new)
        )


@dataclass(eq=False)
class Edit:
    path: str
    line: int
    where: str  # its function or class, if any
    kind: Kind
    removes_guard: bool = False  # a `raise` or a decorator
    replaces_code: bool = False
    mutants: list[Mutant] = field(default_factory=list)  # of its new nodes
    undos: list[Mutant] = field(default_factory=list)
    joint_undo: Mutant | None = None  # the last of `undos`, if that one undoes its whole function
    skipped: str = ""  # why it needs no test
    left_out: dict[str, str] = field(default_factory=dict)  # why each of these mutants cannot run here, by id
    if_unreached: dict[str, str] = field(default_factory=dict)  # why each of these may not, by id

    @classmethod
    def of_deleted(cls, path: str) -> "Edit":
        return cls(path, 1, "", Kind.REMOVED, skipped="it only removes a file")
