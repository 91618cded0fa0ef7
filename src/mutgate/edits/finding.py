"""From two versions of some files to their differences."""

from collections.abc import Sequence

from mutgate.edits.matching import Matcher
from mutgate.edits.model import Difference
from mutgate.edits.moves import follow_moves
from mutgate.edits.renames import Renames, apply_renames, find_renames
from mutgate.edits.tree import IMPORTS, Node, Tree


def find_differences(files: Sequence[tuple[Tree, Tree]]) -> tuple[list[Difference], Renames]:
    """Each file is its old tree and its new one, either of which may be empty."""
    differences = Matcher(files).differences
    if renames := find_renames(files, differences):
        apply_renames([new for _, new in files], renames)
        for tree in (tree for pair in files for tree in pair):
            tree.reset()
        differences = Matcher(files).differences
    follow_moves(differences)
    return [each for each in differences if not _is_only_moved(each)], renames


def _is_only_moved(difference: Difference) -> bool:
    """At import, it seldom matters when a name gets its value, or in which file a call is made."""
    if any(each.is_edited for each in (*difference.old_nodes, *difference.new_nodes)):
        return False
    return all(
        each.partner and _is_as_before(each, each.partner) for each in (*difference.old, *difference.new)
    )


def _is_as_before(one: Node, other: Node) -> bool:
    if not one.is_statement or one.is_in_function or other.is_in_function:
        return False
    assert one.parent
    assert other.parent
    if one.parent.partner is not other.parent:
        return one.parent.kind == other.parent.kind == "Module"
    is_field = "annotation" in one.fields and one.parent.kind == "ClassDef"
    return one.kind in IMPORTS or (one.kind == "Assign" and not is_field)
