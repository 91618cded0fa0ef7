"""Finds the old code inside the differences: what was wrapped, unwrapped, reordered or taken elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from mutgate.edits.matching import link, link_equal
from mutgate.edits.model import Difference
from mutgate.edits.tree import Node

# The further it goes, the larger a piece must be for an equal one to be no coincidence.
_LEAST_IN_FUNCTION, _LEAST_STATEMENT_ANYWHERE, _LEAST_ANYWHERE = 3, 4, 8


def follow_moves(differences: Sequence[Difference]) -> None:
    """An old node is the partner of one new node at most, so a copy is new code."""
    differences = [each for each in differences if not each.is_label]
    home = {node: each for each in differences for node in (*each.old_nodes, *each.new_nodes)}
    by_key = defaultdict(list)
    for old in (node for each in differences for node in each.old_nodes):
        by_key[old.key].append(old)
    news = sorted((node for each in differences for node in each.new_nodes), key=lambda node: -node.size)

    def nearness(old: Node, new: Node) -> int:
        """0 if they cannot be the same code."""
        if home[old] is home[new]:
            is_in_expression = not home[new].new[0].is_statement
            return 3 * (new.size > 1 or new.is_statement or new.kind == "Name" or is_in_expression)
        if old.function and old.function.partner is new.function:
            is_sibling = old.parent and old.parent.partner is new.parent
            if new.is_statement or new.size >= _LEAST_IN_FUNCTION or is_sibling:
                return 2
        is_large = new.size >= (_LEAST_STATEMENT_ANYWHERE if new.is_statement else _LEAST_ANYWHERE)
        is_at_import = not (old.is_in_function or new.is_in_function)
        is_whole = old in home[old].old and new in home[new].new and is_at_import
        return int(is_large or is_whole or _was_given_a_name(old, new, home[old]))

    for new in news:
        if new.kind != "operator" and not new.partner and (olds := by_key.get(new.key)) and _is_free(new):
            old = max(olds, key=lambda each: not each.partner and nearness(each, new))
            if nearness(old, new) and _is_free(old):
                link_equal(old, new)
    for new in reversed(news):
        if not new.partner:
            _follow_children(new, home)


def _is_free(node: Node) -> bool:
    return not any(each.partner for each in node.walk())


def _was_given_a_name(old: Node, new: Node, replaced: Difference) -> bool:
    """As when a number becomes a constant."""
    targets = new.parent.fields.get("targets", []) if new.parent and new.place == "value" else []
    return replaced.old == [old] and [each.name for each in targets] == [each.name for each in replaced.new]


def _follow_children(new: Node, home: dict[Node, Difference]) -> None:
    """A node that has kept most of what was in it is the same node, though a part of it was edited."""
    weights: Counter[Node] = Counter()
    for child in new.children:
        if (old := child.partner) and old.place == child.place and old.parent:
            weights[old.parent] += child.size
    for old, weight in weights.most_common(1):
        if old in home and not old.partner and old.label == new.label and 2 * weight >= new.size - 1:
            link(old, new)
            for child in (each for each in new.children if _is_free(each)):
                twins = (each for each in old.fields.get(child.place, ()) if each.key == child.key)
                if twin := next(filter(_is_free, twins), None):
                    link_equal(twin, child)
