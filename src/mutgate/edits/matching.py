"""Gives each node its partner in the other version, and lists the places where the two differ."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache

from mutgate.edits.model import Difference
from mutgate.edits.tree import DEFINITIONS, FUNCTIONS, Node, Tree

# Shares of two subtrees that must be equal, for one to be an edited version of the other.
_ALIKE_IN_PLACE, _ALIKE_ANYWHERE = 0.3, 0.6
_MOST_COMPARISONS = 10_000


def link(old: Node, new: Node) -> None:
    old.partner, new.partner = new, old


def link_equal(old: Node, new: Node) -> None:
    for pair in zip(old.walk(), new.walk(), strict=True):
        link(*pair)


def _definitions(node: Node) -> Iterator[Node]:
    """Those that are not inside a function, each class before its members."""
    for child in node.children:
        if child.kind in DEFINITIONS:
            yield child
        if child.kind not in FUNCTIONS and not child.has_own_text:
            yield from _definitions(child)


class Matcher:
    """Definitions are paired first, wherever they are. Everything else is aligned in order."""

    def __init__(self, files: Sequence[tuple[Tree, Tree]]) -> None:
        self.differences: list[Difference] = []
        self._parts = cache(self._parts_of)
        self._paired: set[Node] = set()
        olds, news = ([each for pair in files for each in _definitions(pair[side].root)] for side in (0, 1))
        for old, new in files:
            link(old.root, new.root)
        self._pair_definitions(olds, news)
        for node in (*(new.root for _, new in files), *filter(self._paired.__contains__, news)):
            assert node.partner
            self._align(node.partner, node)

    @staticmethod
    def _parts_of(node: Node) -> Counter[object]:
        return Counter(each.label for each in node.walk()) + Counter(each.key for each in node.walk()[1:])

    def _likeness(self, old: Node, new: Node) -> float:
        one, other = self._parts(old), self._parts(new)
        return 2 * (one & other).total() / (one.total() + other.total())

    def _pair_definitions(self, olds: list[Node], news: list[Node]) -> None:
        def owner(node: Node) -> Node:
            return next(up for up in node.upwards() if up is not node and up.kind in ("ClassDef", "Module"))

        def pair_by_name() -> None:
            namesakes = defaultdict(list)
            for old in (each for each in olds if not each.partner):
                namesakes[owner(old), old.name].append(old)
            for is_exact in (True, False):
                for new in (each for each in news if not each.partner):
                    free = [
                        each for each in namesakes[owner(new).partner or new, new.name] if not each.partner
                    ]
                    if (free and not (is_exact and len(namesakes[owner(free[0]), new.name]) > 1)) or (
                        free := [each for each in free if each.key == new.key]
                    ):
                        self._pair(free[0], new)

        pair_by_name()
        for kinds in (("ClassDef",), FUNCTIONS):
            gone, come = (
                [each for each in side if not each.partner and each.kind in kinds] for side in (olds, news)
            )
            is_affordable = len(gone) * len(come) <= _MOST_COMPARISONS
            scored = [
                (self._likeness(old, new) + (old.name == new.name) * _ALIKE_IN_PLACE, old, new)
                for old in gone
                for new in come
                if is_affordable or old.name == new.name
            ]
            for score, old, new in sorted(scored, key=lambda each: -each[0]):
                if score >= _ALIKE_ANYWHERE and not (old.partner or new.partner):
                    self._pair(old, new)
            pair_by_name()

    def _pair(self, old: Node, new: Node) -> None:
        link(old, new)
        self._paired.update((old, new))

    def _align(self, old: Node, new: Node) -> None:
        link(old, new)
        if old.key == new.key and (new.kind in FUNCTIONS or new.has_own_text or new.is_in_function):
            link_equal(old, new)
            return
        if old.label != new.label and old.parent and new.parent:
            self.differences.append(
                Difference([old], [new], old.parent, new.parent, new.place, is_label=True)
            )
        for place in {**old.fields, **new.fields}:
            self._align_field(old, new, place)

    def _align_field(self, old_parent: Node, new_parent: Node, place: str) -> None:
        olds, news = old_parent.fields.get(place, []), new_parent.fields.get(place, [])
        old_keys = [id(each) if each in self._paired else each.key for each in olds]
        new_keys = [id(each.partner) if each in self._paired else each.key for each in news]
        pairs: list[tuple[int, int]] = []
        for tag, i, end_i, j, end_j in SequenceMatcher(
            None, old_keys, new_keys, autojunk=False
        ).get_opcodes():
            if tag == "equal":
                pairs += zip(range(i, end_i), range(j, end_j), strict=True)
            else:
                pairs += ((i + a, j + b) for a, b in self._alike(olds[i:end_i], news[j:end_j]))
        i = j = 0
        for end_i, end_j in (*pairs, (len(olds), len(news))):
            self._note(olds[i:end_i], news[j:end_j], old_parent, new_parent, place, j)
            if end_i < len(olds) and olds[end_i] not in self._paired:
                self._align(olds[end_i], news[end_j])
            i, j = end_i + 1, end_j + 1

    def _note(
        self, olds: list[Node], news: list[Node], old_parent: Node, new_parent: Node, place: str, index: int
    ) -> None:
        """Outside functions each statement is an edit by itself, since each has a purpose of its own."""
        parents = (old_parent, new_parent, place)
        if any(each.is_statement and not each.is_in_function for each in (*olds, *news)):
            self.differences += (Difference([each], [], *parents, index) for each in olds if not each.partner)
            self.differences += (
                Difference([], [each], *parents, index + n) for n, each in enumerate(news) if not each.partner
            )
        elif olds or news:
            self.differences.append(Difference(olds, news, *parents, index))

    def _alike(self, olds: list[Node], news: list[Node]) -> list[tuple[int, int]]:
        """The pairs, in order, that are most alike in all."""
        if len(olds) * len(news) > _MOST_COMPARISONS:
            olds, news = olds[: len(news)], news[: len(olds)]
            return [(n, n) for n, pair in enumerate(zip(olds, news, strict=True)) if self._score(*pair, True)]
        best: list[tuple[float, list[tuple[int, int]]]] = [(0, [])] * (len(news) + 1)
        for i, old in enumerate(olds):
            above = list(best)
            for j, new in enumerate(news):
                options = [above[j + 1], best[j]]
                if score := self._score(old, new, len(olds) == len(news) and i == j):
                    options.append((above[j][0] + score, [*above[j][1], (i, j)]))
                best[j + 1] = max(options, key=lambda option: option[0])
        return best[-1][1]

    def _score(self, old: Node, new: Node, is_opposite: bool) -> float:
        """0 if one is no version of the other. What only wraps a node is no version of it."""
        if old.kind != new.kind or old.partner or new.partner or old.kind in ("Constant", "operator"):
            return 0
        if old.key in self._parts(new) or new.key in self._parts(old):
            return 0
        if new.kind in DEFINITIONS and not new.is_in_function:
            return 0
        likeness = self._likeness(old, new)
        if new.is_statement and not new.is_in_function and new.kind == "Assign":
            is_same = [each.key for each in old.fields["targets"]] == [
                each.key for each in new.fields["targets"]
            ]
            return likeness + 1 if is_same else likeness * (likeness >= _ALIKE_IN_PLACE)
        is_simple = not ("body" in new.fields or new.has_own_text) or _has_same_shape(old, new)
        return likeness + 0.01 if likeness >= _ALIKE_IN_PLACE or (is_opposite and is_simple) else 0


def _has_same_shape(old: Node, new: Node) -> bool:
    """They may differ only in names, as after a renaming."""
    return old.size == new.size and all(
        (one.kind, one.value) == (other.kind, other.value)
        for one, other in zip(old.walk(), new.walk(), strict=True)
    )
