"""What sort of edit each difference is, and which others it depends on."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

from mutgate.edits.model import Difference, Kind
from mutgate.edits.tree import DEFINITIONS, FUNCTIONS, IMPORTS, TEXTS, Node

_SMALL = 8  # nodes, as in `Parser(text, types=types)`
_MEMO = re.compile(r"(lru_)?cache(d\w*)?|memoi[sz]e\w*|wraps|override|final")
_COMMUTING = (["Add"], ["Mult"], ["BitAnd"], ["BitXor"], ["Eq"], ["NotEq"])
_BRANCHING = ("If", "While", "For", "AsyncFor", "ExceptHandler", "match_case")


class Relations:
    def __init__(self, differences: Sequence[Difference]) -> None:
        self._all = differences
        self.home = {node: each for each in differences for node in (*each.old_nodes, *each.new_nodes)}
        self._bound, self.moved_with = cache(self._bound_in), cache(self._moved_with)
        self._own, self._used = cache(self._own_names), cache(self._used_names)

    def _moved_with(self, difference: Difference) -> list[Difference]:
        """Those that took some of its code, or gave it some."""
        partners = (each.partner for each in (*difference.old_nodes, *difference.new_nodes) if each.partner)
        others = dict.fromkeys(self.home[each] for each in partners if each in self.home)
        return [each for each in others if each is not difference and not each.is_label]

    @staticmethod
    def _bound_in(scope: Node) -> set[str]:
        nodes = scope.walk()
        if scope.kind == "Module":
            nodes = [
                each for each in nodes if each.binds and (each.kind == "Attribute" or not each.is_in_function)
            ]
        return {each.name.partition(".")[0] for each in nodes if each.binds}

    def _own_names(self, difference: Difference, is_new: bool) -> set[tuple[str, Node]]:
        """The names that this side binds and the other version does not, each with its new scope."""
        found = set()
        for node in difference.new_nodes if is_new else difference.old_nodes:
            is_local = node.kind != "Attribute" and node.function not in (None, node)
            scope = node.function if is_local and node.function else node.tree.root
            name = node.name.partition(".")[0]
            if node.binds and scope.partner and name not in self._bound(scope.partner):
                found.add((name, scope if is_new else scope.partner))
        return found

    @staticmethod
    def _used_names(difference: Difference, is_new: bool) -> set[tuple[str, Node | None]]:
        scopes = (difference.new_parent.function, difference.new_parent.tree.root)
        if is_new and difference.new and not difference.new[0].is_in_function:
            scopes = (difference.new[0].function, scopes[1])
        nodes = difference.new_nodes if is_new else difference.old_nodes
        return {(each.name, scope) for each in nodes if each.name for scope in scopes}

    def users(self, difference: Difference) -> list[Difference]:
        """Those whose new code needs a name that this one brings."""
        names = self._own(difference, True)
        return [
            each for each in self._all if names and each is not difference and names & self._used(each, True)
        ]

    def providers(self, difference: Difference) -> list[Difference]:
        """Those that took away a name which this one's old code needs."""
        used = self._used(difference, False)
        return [
            each for each in self._all if used and each is not difference and self._own(each, False) & used
        ]

    def brings_only_names(self, difference: Difference) -> bool:
        """Then taking it out again could only give a NameError, or nothing."""
        is_named = all(each.kind in (*DEFINITIONS, *IMPORTS) for each in difference.new)
        is_fresh = self._own(difference, True) and not all(each.is_in_function for each in difference.new)
        is_override = difference.new_parent.kind == "ClassDef" and any(map(_overrides, difference.new))
        return not (difference.old or is_override) and bool(is_named or is_fresh or self.users(difference))

    def replaces_code(self, difference: Difference) -> bool:
        """Whether some of its old code is gone, or is now in a definition that the change adds."""
        is_extracted = any(not each.old and _has_definition(each) for each in self.moved_with(difference))
        return is_extracted or any(each.is_edited for each in difference.old_nodes)

    def kind(self, difference: Difference) -> Kind:
        first = (*difference.new, *difference.old)[0]
        if _is_hint(first) or _is_commuted(difference):
            return Kind.REWRITTEN
        group = [difference]
        for each in group:  # it grows
            group += [other for other in self.moved_with(each) if other not in group]
        is_in_expression = len({each.new_parent.statement for each in group}) == 1 and not any(
            node.is_statement or "body" in node.fields for each in group for node in (*each.old, *each.new)
        )
        lost, gained = _lost_and_gained(group)
        if (group[1:] and not is_in_expression and (lost or not _adds_decision(group))) or not (
            lost or gained
        ):
            is_table = first.kind in ("item", "keyword") or difference.new_parent.kind == "Set"
            is_reordered = not is_table and (is_in_expression or _is_reordered(group))
            return Kind.REORDERED if is_reordered else Kind.REWRITTEN
        if not lost:
            return Kind.ADDED
        is_about_names = any(self._own(each, False) or self.providers(each) for each in group)
        is_small = max(lost, gained) <= _SMALL and not is_about_names and first.statement.kind not in IMPORTS
        loses_block = any(node.is_edited and "body" in node.fields for node in difference.old_nodes)
        if is_small and not loses_block and (gained or is_in_expression):
            return Kind.SWAPPED
        return Kind.REWRITTEN if gained else Kind.REMOVED


def _overrides(node: Node) -> bool:
    """Without such a method, its callers get an inherited one."""
    return node.kind in FUNCTIONS and (
        node.name.endswith("__") or any(each.name == "super" for each in node.walk())
    )


def _has_definition(difference: Difference) -> bool:
    return any(each.kind in DEFINITIONS for each in difference.new)


def _lost_and_gained(group: Sequence[Difference]) -> tuple[int, int]:
    """Counts of nodes. An operator has no partner, so one that is on both sides is taken to have stayed."""
    old = [node for each in group for node in each.old_nodes if node.is_edited]
    new = [node for each in group for node in each.new_nodes if node.is_edited]
    before, after = (Counter(each.value for each in side if each.kind == "operator") for side in (old, new))
    stayed = (before & after).total()
    return len(old) - stayed, len(new) - stayed


def _adds_decision(group: Sequence[Difference]) -> bool:
    """Old code that is only moved about, into a variable or a function, gains none."""
    kinds = {node.kind for each in group for node in each.new_nodes if node.is_edited}
    return kinds.isdisjoint(DEFINITIONS) and not kinds.isdisjoint(("If", "IfExp", "Try", "While", "With"))


def _is_reordered(group: Sequence[Difference]) -> bool:
    """Whole simple statements or decorators changed places in one function, or in one list outside any."""
    return len({each.new_parent.function or each.new_parent for each in group}) == 1 and all(
        not node.is_edited and "body" not in node.fields for each in group for node in (*each.old, *each.new)
    )


def _is_commuted(difference: Difference) -> bool:
    """Two operands changed sides, where that usually makes no difference."""
    before, after = difference.old_parent.children, difference.new_parent.children
    is_sequence = any(
        each.kind in ("List", "Tuple", *TEXTS) or each.value.endswith(("'", '"')) for each in after
    )
    return (
        not is_sequence
        and [each.value for each in after if each.kind == "operator"] in _COMMUTING
        and sorted(each.key for each in before) == sorted(each.key for each in after)
    )


def _is_hint(node: Node) -> bool:
    """Whether a library reads it can only be guessed."""
    is_declared = node.kind == "Assign" and "value" not in node.fields
    is_limit = any(up.kind == "Call" for up in node.upwards())
    return is_declared or (any(up.place == "annotation" for up in node.upwards()) and not is_limit)


def removes_guard(difference: Difference) -> bool:
    """A `raise` or a decorator, from code that is otherwise still there. Losing a cache is a refactoring."""
    lost = [each for each in difference.old_nodes if not each.partner]
    if difference.place == "decorator_list":
        names = (each.name for root in difference.old if not root.partner for each in root.walk())
        return not difference.new and bool(lost) and not any(map(_MEMO.fullmatch, names))
    function = difference.old_parent.function
    if any(each.kind in DEFINITIONS for each in difference.old) or not any(
        each.kind == "Raise" and each.fields for each in lost
    ):
        return False
    after = function.partner if function and function.partner else difference.new_parent
    return not any(each.kind == "Raise" and not each.partner for each in after.walk())


def is_newly_guarded(statement: Node) -> bool:
    """An old statement that a new branch now decides on. A new `elif` leaves the `else` what it was."""
    parent, old = statement.parent, statement.partner
    if not (old and parent) or statement.place == old.place == "orelse":
        return False
    return not parent.partner and parent.kind in _BRANCHING
