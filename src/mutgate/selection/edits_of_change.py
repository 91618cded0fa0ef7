"""The edits that a change makes, each with the mutants of its new nodes and with its undo."""

import ast
import contextlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from mutgate.cache.mutants import MutantRequest
from mutgate.edits.cannot_run import Region, regions
from mutgate.edits.finding import find_differences
from mutgate.edits.kinds import Relations, is_newly_guarded, removes_guard
from mutgate.edits.model import Difference, Edit
from mutgate.edits.mutants import Undoer, is_old_piece_of_text, only_returns_old_code, owner_of, reach_mutant
from mutgate.edits.tree import DEFINITIONS, IMPORTS, Node, Tree
from mutgate.errors import Unreadable
from mutgate.mutants.generate import made_near
from mutgate.mutants.model import REACH, Mutant, Source
from mutgate.mutants.noise.kinds import Noise
from mutgate.mutants.outline import Outline
from mutgate.project.config import Filters, NoiseKind
from mutgate.project.coverage_settings import excluded_lines
from mutgate.project.layout import is_test_code
from mutgate.selection.change import Change
from mutgate.workspace.syntax import Parse

_PRAGMA = "no mutate"
_NARROWING = re.compile(r"assert (isinstance\([^()]+(\([^()]+\))?\)|[\w.]+ is not None)")


@dataclass(frozen=True)
class ChangeEdits:
    edits: Sequence[Edit]
    mutants: Mapping[str, list[Mutant]]  # of each changed module, with the skipped ones and the undos
    unreadable: Mapping[str, str]  # why, by path
    suppressed: Sequence[Mutant]  # by a pragma, which they were not before


def find_edits(change: Change, requests: Mapping[str, MutantRequest], parse: Parse) -> ChangeEdits:
    """`requests` has each changed module that is to be checked, by path."""
    files, unreadable = dict[str, _File](), dict[str, str]()
    for path, request in requests.items():
        try:
            if request.undecodable:
                raise request.undecodable
            new = _tree(request.source, parse)
            files[path] = _File(_earlier_tree(change, path, parse), new, request)
        except Unreadable as error:
            unreadable[path] = str(error)
    deleted = (path for path in change.own_files if _is_deleted_code(change, path))
    gone = [(_earlier_tree(change, path, parse), _tree(Source(path, ""), parse)) for path in deleted]
    differences, renames = find_differences([*((each.old, each.new) for each in files.values()), *gone])
    relations, edits = Relations(differences), list[Edit]()
    excluded = excluded_lines(change.snapshot.project.root) if differences else ()
    suppressed = list[Mutant]()
    for path, file in files.items():
        own = [each for each in differences if each.new_parent.tree is file.new]
        try:
            found = file.edits(own, relations, Undoer(file.new, own, relations, renames, parse), excluded)
            suppressed += file.newly_suppressed(found)
            edits += found
        except (Unreadable, RecursionError) as error:
            unreadable[path] = str(error if isinstance(error, Unreadable) else Unreadable.too_deep(path))
    for old, _ in gone:
        if any(each.old_parent.tree is old for each in differences):
            edits.append(Edit.of_deleted(old.source.path))
    mutants: dict[str, list[Mutant]] = {path: [] for path in requests}
    for mutant in dict.fromkeys(each for edit in edits for each in (*edit.mutants, *edit.undos)):
        mutants[mutant.path].append(mutant)
    return ChangeEdits(edits, mutants, unreadable, suppressed)


def _is_deleted_code(change: Change, path: str) -> bool:
    return path.endswith(".py") and not is_test_code(path) and change.after(path) is None


def _tree(source: Source, parse: Parse) -> Tree:
    try:
        return Tree(source, parse(source.path, source.text.encode(source.encoding)))
    except RecursionError as error:
        raise Unreadable.too_deep(source.path) from error


def _earlier_tree(change: Change, path: str, parse: Parse) -> Tree:
    with contextlib.suppress(Unreadable):  # the change mends the file, so all of it is new
        return _tree(Source.decode(path, change.before(path) or b""), parse)
    return Tree(Source(path, ""), ast.Module([], []))


class _File:
    def __init__(self, old: Tree, new: Tree, request: MutantRequest) -> None:
        assert request.mutants
        self.old, self.new, self._request, self._set = old, new, request, request.mutants
        self._filters: Filters = request.filters

    @cached_property
    def _outline(self) -> Outline:
        return Outline(self.new.source)

    def edits(
        self, differences: list[Difference], relations: Relations, undoer: Undoer, excluded: Sequence[str]
    ) -> list[Edit]:
        edits = {each: self._edit(each, relations) for each in sorted(differences, key=_position)}
        cannot_run = regions(self.new, excluded) if edits else []
        for difference, edit in edits.items():
            edit.skipped = self._needless(difference) or undoer.why_same(difference)
        live = {each: edit for each, edit in edits.items() if not edit.skipped}
        spans = [(each.new[0].start, each.new[-1].end) for each in live if each.new]
        made = list(made_near(self._outline, self._filters, self._set, spans)) if spans else []
        named = self._request.with_own_ids([mutant for mutant, _ in made])
        for mutant, (_, part) in zip(named, made, strict=True):
            node = owner_of(self.new, mutant, part)
            home = relations.home.get(node) if node else None
            if home in live and not is_old_piece_of_text(home, part):
                live[home].mutants.append(mutant)
        for difference, edit in live.items():
            noise = self._noise(difference)
            edit.mutants += self._reach_mutants(difference, edit, noise)
            if noise or self._is_suppressed(edit):
                edit.skipped = noise or "a pragma suppresses it"
            elif not (
                relations.brings_only_names(difference) and (edit.mutants or _is_definition(difference))
            ):
                edit.undos = undoer.undos(difference)
            _leave_out(edit, cannot_run)
        _add_joint_undos(live, undoer)
        return list(edits.values())

    def _edit(self, difference: Difference, relations: Relations) -> Edit:
        first, parent = (*difference.new, difference.new_parent)[0], difference.new_parent
        following = parent.fields.get(difference.place, [])[
            max(difference.index - 1, 0) : difference.index + 1
        ]
        start = first.start if difference.new or not following else following[-1].start
        return Edit(
            self.new.source.path,
            self.new.line_of(start),
            first.written_name,
            relations.kind(difference),
            removes_guard(difference),
            relations.replaces_code(difference),
        )

    def _needless(self, difference: Difference) -> str:
        nodes = (*difference.old, *difference.new)
        if all(each.statement.kind in IMPORTS for each in nodes) and not _changes_origin(difference):
            return "it only changes what is imported"
        if all(each.kind == "Assert" and _NARROWING.fullmatch(each.text) for each in nodes):
            return "it only asserts a type"
        is_dead = not difference.new and difference.new_parent.kind == "Module" and all(map(_is_inert, nodes))
        return "it only removes a definition" if is_dead else ""

    def _noise(self, difference: Difference) -> NoiseKind | None:
        """Both the old code and the new must be noise."""
        kinds = []
        for nodes in (difference.new, difference.old):
            for node in nodes:
                kinds.append(self._noise_in(node.tree).kind_of_text(node.start, node.end))
                if not kinds[-1]:
                    return None
        return kinds[0]

    @cached_property
    def _noises(self) -> dict[Tree, Noise]:
        return {self.new: Noise(self._outline, self._filters.skip, self._filters)}

    def _noise_in(self, tree: Tree) -> Noise:
        if tree not in self._noises:
            self._noises[tree] = Noise(Outline(tree.source), self._filters.skip, self._filters)
        return self._noises[tree]

    def _is_suppressed(self, edit: Edit) -> bool:
        if _PRAGMA not in self.new.source.text:
            return False
        is_marked = _PRAGMA in self.new.source.text.splitlines()[edit.line - 1]
        return all(each.suppressed for each in edit.mutants) if edit.mutants else is_marked

    def _reach_mutants(self, difference: Difference, edit: Edit, noise: NoiseKind | None) -> Iterator[Mutant]:
        """For each new or newly guarded statement of which no other mutant would show that it runs."""
        if noise in (NoiseKind.GENERATED, NoiseKind.TYPING):
            return
        shown = {each.reach_line for each in edit.mutants if each.suppressed or not each.skipped}
        for node in difference.new_nodes:
            is_new = not (
                node.partner or "body" in node.fields or node.kind in (*DEFINITIONS, "Global", "Nonlocal")
            )
            is_guarded = is_newly_guarded(node) and not node.text.startswith("elif")
            needs_proof = is_guarded or (is_new and not only_returns_old_code(node))
            if node.is_statement and node.is_in_function and node.line not in shown and needs_proof:
                is_marked = _PRAGMA in self.new.source.text[node.start :].partition("\n")[0]
                yield replace(reach_mutant(node), suppressed=is_marked)

    def newly_suppressed(self, edits: Sequence[Edit]) -> list[Mutant]:
        """A comment is no edit, but a new pragma hides mutants of old code too."""
        if self.new.source.text.count(_PRAGMA) <= self.old.source.text.count(_PRAGMA):
            return [
                each for edit in edits for each in edit.mutants if each.suppressed and each.operator != REACH
            ]
        hidden = []
        for source in (self.old.source, self.new.source):
            made = replace(self._request, source=source).make()
            hidden.append([each for each in made if each.suppressed] if isinstance(made, list) else [])
        before, found = Counter(each.fingerprint for each in hidden[0]), []
        for mutant in hidden[1]:
            before[mutant.fingerprint] -= 1
            found += [mutant] if before[mutant.fingerprint] < 0 else []
        return found


def _add_joint_undos(edits: Mapping[Difference, Edit], undoer: Undoer) -> None:
    by_function = defaultdict(list)
    for difference, edit in edits.items():
        if edit.undos and not edit.if_unreached and (function := difference.new_parent.function):
            by_function[function].append(difference)
    for differences in by_function.values():
        if undo := undoer.joint_undo(differences):
            for edit in map(edits.__getitem__, differences):
                edit.undos.append(undo)
                edit.joint_undo = undo


def _position(difference: Difference) -> int:
    return (*difference.new, difference.new_parent)[0].start


def _is_definition(difference: Difference) -> bool:
    return all(each.kind in DEFINITIONS for each in difference.new)


def _is_inert(statement: Node) -> bool:
    """Nothing that is left can depend on it without naming it, as a library may on a setting."""
    if statement.kind in DEFINITIONS:
        return "decorator_list" not in statement.fields and "bases" not in statement.fields
    return statement.kind == "Assign" and all(
        each.kind == "Name" and each.name.startswith("_") for each in statement.fields["targets"]
    )


def _changes_origin(difference: Difference) -> bool:
    """Whether a name that both versions import now comes from elsewhere, though it was not moved there."""

    def origins(tree: Tree) -> dict[str, tuple[str, str]]:
        aliases = (each for each in tree.nodes if each.kind == "alias" and each.parent)
        return {each.name: (each.statement.value, each.value) for each in aliases}

    before, after = origins(difference.old_parent.tree), origins(difference.new_parent.tree)
    names = {each.name for root in difference.old for each in root.walk() if each.kind == "alias"}
    return any(after.get(name, before[name]) != before[name] for name in names) and bool(difference.new)


def _leave_out(edit: Edit, cannot_run: Sequence[Region]) -> None:
    for mutant in (*edit.mutants, *edit.undos):
        for region in (each for each in cannot_run if each.first <= mutant.line <= each.last):
            (edit.if_unreached if region.may_run else edit.left_out)[mutant.id] = region.reason
    edit.mutants, edit.undos = (
        [each for each in mutants if each.id not in edit.left_out] for mutants in (edit.mutants, edit.undos)
    )
