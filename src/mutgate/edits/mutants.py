"""The mutants that only a change has: the undo of an edit, and the proof that a statement runs."""

import ast
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from mutgate.edits.kinds import Relations
from mutgate.edits.model import Difference
from mutgate.edits.renames import Renames
from mutgate.edits.same import is_same_program
from mutgate.edits.tree import DEFINITIONS, FUNCTIONS, TEXTS, Node, Tree
from mutgate.edits.undoing import splice_for, spliced
from mutgate.errors import Unreadable
from mutgate.files import digest
from mutgate.mutants.generate import Part, with_line_endings
from mutgate.mutants.model import REACH, UNDO, Function, Mutant, Role, Site, mutant_id
from mutgate.workspace.syntax import Parse

_SAME = "it is the same program"
# These change how a whole function is compiled, so they matter to a test that never runs their line.
_SCOPE_WORDS = ("yield", "global", "nonlocal", "import")
# An old piece that is now one of several has the same gaps as before.
_OF_THE_PART_ALONE = ("operand.drop", "handler.class", "link.drop", "call.twin", "slice.bound")


def owner_of(tree: Tree, mutant: Mutant, part: Part) -> Node | None:
    """The edited node that the mutant is of. None for old code, even with an edit inside it."""
    node = tree.at(mutant.start, mutant.end) if part.is_altered else tree.at(part.start, part.end)
    candidates = node.walk() if node.kind in TEXTS else [node]
    if node.parent and not part.is_altered and mutant.operator not in _OF_THE_PART_ALONE:
        holder = node.parent.parent if node.parent.kind == "keyword" else node.parent
        candidates += [each for each in (node.parent, holder) if each and not each.partner]
    return next((each for each in candidates if each.is_edited and not only_returns_old_code(each)), None)


def is_old_piece_of_text(difference: Difference, part: Part) -> bool:
    """Strings that stand side by side are one node, of which an edit may change only one."""
    tree = difference.new_parent.tree
    node, piece = tree.at(part.start, part.end), tree.source.text[part.start : part.end]
    is_piece = node.kind in (*TEXTS, "Constant") and piece != node.text and piece.endswith(("'", '"'))
    return is_piece and piece in difference.old_parent.statement.text


def only_returns_old_code(node: Node) -> bool:
    """As when an expression is given a function of its own."""
    if node.kind != "Return" or not (node.fields and node.function) or node.function.partner:
        return False
    return not any(each.is_edited for each in node.walk()[1:])


def _function(node: Node) -> Function | None:
    if not (function := node.function):
        return None
    lines = (function.tree.line_of(offset) for offset in (function.start, function.end - 1))
    return Function(function.written_name, function.line, *lines)


def _mutant(node: Node, operator: str, identity: object, start: int, end: int, text: str) -> Mutant:
    """`node` is what runs whenever the edit matters."""
    source, statement, function = node.tree.source, node.statement, _function(node)
    site, line = Site.MODULE, 0 if statement.kind in (*FUNCTIONS, "Module") else statement.line
    if function and statement.is_in_function:
        changes_scope = any(text.count(word) != source.text[start:end].count(word) for word in _SCOPE_WORDS)
        site, line = Site.BODY, function.line if changes_scope or not line else line
    return Mutant(
        id=mutant_id(source.path, operator, node.written_name, identity),
        path=source.path,
        start=start,
        end=end,
        replacement=text,
        line=node.tree.line_of(start),
        operator=operator,
        site=site,
        reach_line=line,
        function=function,
        code=digest((node.function or statement).outline()),
        role=Role.CONDITION,
    )


def reach_mutant(statement: Node) -> Mutant:
    twins = [each for each in (statement.function or statement).walk() if each.key == statement.key]
    before = statement.tree.source.text[: statement.start].rpartition("\n")[2]
    joint = with_line_endings(f"\n{before}", statement.tree.source) if "body" in statement.fields else "; "
    identity, first = (statement.outline(), twins.index(statement)), statement.text[0]
    return _mutant(
        statement,
        REACH,
        identity,
        statement.start,
        statement.start + 1,
        f"raise AssertionError{joint}{first}",
    )


class Undoer:
    """Makes the undos of one file. An edit is undone with those that it cannot do without."""

    def __init__(
        self,
        tree: Tree,
        differences: Sequence[Difference],
        relations: Relations,
        renames: Renames,
        parse: Parse,
    ) -> None:
        self._tree, self._relations, self._renames, self._parse = tree, relations, renames, parse
        self._differences, self._own = differences, set(differences)
        self._undo, self._namesakes = cache(self._make), Counter[str]()

    def _needed(self, first: Difference) -> frozenset[Difference] | None:
        """None if one of them is in another file."""
        needed, relations = [first], self._relations
        for each in needed:  # it grows
            moved = (other for other in relations.moved_with(each) if not _adds_definitions(other))
            users = relations.users(each) if each.old or each is first else ()
            needed += dict.fromkeys(
                other for other in (*moved, *relations.providers(each), *users) if other not in needed
            )
        return frozenset(needed) if self._own.issuperset(needed) else None

    def _of_function(self, difference: Difference) -> frozenset[Difference] | None:
        function = difference.new_parent.function
        inside = [each for each in self._differences if function and each.new_parent.function is function]
        groups = list(map(self._needed, inside))
        return frozenset().union(*filter(None, groups)) if groups and all(groups) else None

    def why_same(self, difference: Difference) -> str:
        if not difference.old_parent.tree.source.text or _adds_definitions(difference):
            return ""
        groups = filter(None, (self._needed(difference), self._of_function(difference)))
        return _SAME if any(self._undo(group) == _SAME for group in groups) else ""

    def undos(self, difference: Difference) -> list[Mutant]:
        group = self._needed(difference) if difference.old_parent.tree.source.text else None
        undo = self._undo(group) if group else None
        return [undo] if isinstance(undo, Mutant) else []

    def joint_undo(self, differences: Sequence[Difference]) -> Mutant | None:
        """Edits may depend on each other in ways that no name shows, so that each alone breaks the tests."""
        groups = {self._needed(each) or frozenset() for each in differences}
        whole = frozenset[Difference]().union(*groups)
        undo = None if whole in groups else self._undo(whole)
        return undo if isinstance(undo, Mutant) else None

    def _make(self, group: frozenset[Difference]) -> Mutant | str | None:
        """None if the result is no Python."""
        ordered, source = [each for each in self._differences if each in group], self._tree.source
        splices = [splice_for(each, self._renames) for each in ordered]
        start, end, text = spliced(source.text, splices)
        text = with_line_endings(text.replace("\r\n", "\n"), source)
        edited = source.text[:start] + text + source.text[end:]
        try:
            undone = self._parse(source.path, edited.encode(source.encoding, errors="backslashreplace"))
        except Unreadable:
            return None
        first, last = self._tree.line_of(start), self._tree.line_of(max(end - 1, start))
        more = text.count("\n") - source.text.count("\n", start, end)
        if is_same_program(
            *(
                list(_near(module.body, first - 1, last + 1 + extra))
                for module, extra in ((self._tree.module, 0), (undone, more))
            )
        ):
            return _SAME
        start, end, text = _trimmed(source.text, start, end, text)
        sides = digest(
            [[node.outline() for node in side] for each in ordered for side in (each.old, each.new)]
        )
        node = _around([each.node for each in splices])
        self._namesakes[key := f"{node.written_name} {sides}"] += 1
        mutant = _mutant(node, UNDO, (sides, self._namesakes[key]), start, end, text)
        if node.kind in FUNCTIONS and all(each.node.is_in_function for each in splices):
            return replace(mutant, site=Site.BODY, reach_line=mutant.function.line if mutant.function else 0)
        is_one_statement = all(each.place not in ("body", "orelse") or each.is_label for each in ordered)
        if not node.function and not (
            is_one_statement and len({each.node.statement for each in splices}) == 1
        ):
            return replace(mutant, reach_line=0)
        return mutant


def _adds_definitions(difference: Difference) -> bool:
    """Old code does not mind if they stay."""
    return not difference.old and all(
        each.kind in DEFINITIONS and not each.is_in_function for each in difference.new
    )


def _around(nodes: Sequence[Node]) -> Node:
    """The nearest node that holds them all."""
    common = set.intersection(*(set(each.upwards()) for each in nodes))
    return next(up for up in nodes[0].upwards() if up in common)


def _near(block: list[ast.stmt], first: int, last: int) -> Iterator[ast.stmt]:
    """The statements that touch these lines. Of a class that is only partly touched, such members."""
    for statement in block:
        start = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
        if isinstance(statement, ast.ClassDef) and statement.body[0].lineno <= first:
            members = list(_near(statement.body, first, last))
            yield from [ast.ClassDef(**{**vars(statement), "body": members})] if members else ()
        elif start <= last and first <= (statement.end_lineno or 0):
            yield statement


def _trimmed(source: str, start: int, end: int, text: str) -> tuple[int, int, str]:
    """Without the whole lines that it leaves as they are. Some text is always replaced, to have a place."""
    head = os.path.commonprefix([source[start:end], text]).rfind("\n") + 1
    start, text = start + head, text[head:]
    tail = os.path.commonprefix([source[start:end][::-1], text[::-1]])[::-1]
    tail = tail[tail.find("\n") :] if "\n" in tail else ""
    end, text = end - len(tail), text[: len(text) - len(tail)]
    if start < end:
        return start, end, text
    return (
        (start, end + 1, text + source[end])
        if end < len(source)
        else (start - 1, end, source[start - 1] + text)
    )
