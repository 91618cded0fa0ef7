"""From mutmut's changed syntax nodes to text edits with lasting ids."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import libcst as cst

from mutgate.errors import Unreadable
from mutgate.files import digest
from mutgate.mutants.edits import Change, Edit
from mutgate.mutants.fingerprints import Fingerprints
from mutgate.mutants.model import Mutant, Site, Source, mutant_id
from mutgate.mutants.noise.kinds import Noise
from mutgate.mutants.operators import Mutation, find_mutations
from mutgate.mutants.outline import Outline, qualified_name, statement_of
from mutgate.mutants.places import Place
from mutgate.mutants.roles import gap_of, role_of
from mutgate.project.config import Filters, MutantSet

_FINGERPRINT_DIGITS = 10
_LITERALS = (cst.SimpleString, cst.Integer, cst.Float, cst.Imaginary)


@dataclass(frozen=True, slots=True)
class Part:
    """The piece of the source that means something else with a mutant."""

    start: int
    end: int
    is_altered: bool  # only a literal or an operator differs


def generate(source: Source, filters: Filters, mutant_set: MutantSet) -> list[Mutant]:
    return [mutant for mutant, _ in made_near(Outline(source), filters, mutant_set, None)]


def made_near(
    outline: Outline, filters: Filters, mutant_set: MutantSet, spans: Sequence[tuple[int, int]] | None
) -> Iterator[tuple[Mutant, Part]]:
    """Those of the nodes that touch these spans of the source, with the ids that they have among all."""

    def is_near(place: Place) -> bool:
        if spans is None:
            return True
        start, end = (
            _source_span(outline, [*getattr(place.node, "decorators", ()), place.node][0])[0],
            _source_span(outline, place.node)[1],
        )
        return any(start <= last and first <= end for first, last in spans)

    places = outline.places if spans is None else _outside_other_functions(outline, is_near)
    noise = Noise(outline, filters.skipped_in(mutant_set), filters)
    fingerprints, seen = Fingerprints(outline), Counter[tuple[object, ...]]()
    for _, group in groupby(
        find_mutations(outline, filters, mutant_set, places), lambda each: each.place.index
    ):
        mutations = list(group)
        if not is_near(mutations[0].place):
            mutations = [replace(each, wanted=False) for each in mutations]
        yield from _mutants_of_node(outline, mutations, seen, noise, fingerprints)


def _outside_other_functions(outline: Outline, is_near: Callable[[Place], bool]) -> Iterator[Place]:
    """Functions of one name are numbered together, so they are kept together."""
    functions = [each for each in outline.places if type(each.node) is cst.FunctionDef]
    wanted, index = {qualified_name(each) for each in functions if is_near(each)}, 0
    while index < len(outline.places):
        place = outline.places[index]
        is_other = type(place.node) is cst.FunctionDef and qualified_name(place) not in wanted
        end = place.end if type(place.node) is cst.FunctionDef else index + 1
        yield from () if is_other else outline.places[index:end]
        index = end


def _source_span(outline: Outline, node: cst.CSTNode) -> tuple[int, int]:
    start, end = outline.span(node)
    return outline.source_offset(start), outline.source_offset(end)


def _mutants_of_node(
    outline: Outline,
    mutations: list[Mutation],
    seen: Counter[tuple[object, ...]],
    noise: Noise,
    fingerprints: Fingerprints,
) -> Iterator[tuple[Mutant, Part]]:
    place = mutations[0].place
    statement = statement_of(place)
    outer = next((up for up in reversed(list(place.upwards())) if type(up.node) is cst.FunctionDef), None)
    around = (qualified_name(place), outline.digest(statement, header_only=True))
    for mutation in mutations:
        # Unwanted ones are counted too, so that a pragma or another set renumbers nothing.
        identity = (*around, mutation.operator)
        in_whole = (outer or statement, mutation.operator)
        seen.update([identity, in_whole])
        if not mutation.wanted:
            continue
        origin, original, mutated, edit = _texts(outline, mutation)
        head, tail = _shared_ends(original, mutated)
        start, end = (outline.source_offset(origin + inside) for inside in (head, len(original) - tail))
        site, reach_line = _site(outline, place, statement, outer)
        if _matters_unrun(place, original, mutated):
            site, reach_line = Site.MODULE, 0
        fingerprint = digest(fingerprints.of_whole(in_whole[0]), mutation.operator, seen[in_whole])
        mutant = Mutant(
            id=mutant_id(outline.source.path, *identity, seen[identity]),
            path=outline.source.path,
            start=start,
            end=end,
            replacement=with_line_endings(mutated[head : len(mutated) - tail], outline.source),
            line=outline.source.position(start)[0],
            operator=mutation.operator,
            site=site,
            reach_line=reach_line,
            function=outline.function(outer) if outer else None,
            code=outline.digest(outer or statement),
            mutmut_name=mutation.mutmut_name,
            suppressed=mutation.suppressed,
            skipped=noise.kind_of_part(edit) if mutation.own else noise.kind_of(edit),
            role=role_of(edit),
            gap=gap_of(edit),
            fingerprint=fingerprint[:_FINGERPRINT_DIGITS],
            is_beside_pragma=outline.has_pragma(statement),
        )
        is_altered = edit.change is Change.ALTERED and mutation.operator != "if_expression"
        yield mutant, Part(*_source_span(outline, edit.part.node), is_altered)


def _texts(outline: Outline, mutation: Mutation) -> tuple[int, str, str, Edit]:
    """Where in `outline.text` the edit begins, the text there without it and with it, and its parts."""
    place = mutation.place
    if own := mutation.own:
        start, end = own.span or outline.span(place.node)
        edit = Edit(own.operator, place, place.node, outline.place_of(own.part), Change.REPLACED)
        return start, outline.text[start:end], own.text, edit
    original, mutated = (outline.code(place, node) for node in (place.node, mutation.node))
    return (
        _find(outline, place, original),
        original,
        mutated,
        Edit.of(outline, place, mutation.operator, mutation.node),
    )


def with_line_endings(text: str, source: Source) -> str:
    return text.replace("\n", "\r\n") if "\n" in text and "\r\n" in source.text else text


def _find(outline: Outline, place: Place, code: str) -> int:
    """A node's position leaves out the parentheses and spaces that its text begins with."""
    start = outline.positions[place.node].start
    latest = outline.offset(start.line, start.column)
    code = code.rstrip("\n")  # the file may end without one
    found = outline.text.rfind(code, max(latest - len(code), 0), latest + len(code))
    if found < 0:
        raise Unreadable(
            f"{outline.source.path}:{start.line}: libcst does not reproduce this code as it is written.",
            "Reformat the statement, or exclude its scope.",
        )
    return found


def _shared_ends(before: str, after: str) -> tuple[int, int]:
    """How much of the start and of the end an edit leaves alone, in whole words and operators."""

    def splits_a_token(text: str, index: int) -> bool:
        pair = text[index - 1 : index + 1] if index else ""
        return len(pair) == 2 and (pair.replace("_", "a").isalnum() or set(pair) <= set("<>=!+-*/%&|^"))

    head = len(os.path.commonprefix([before, after]))
    while head and (head == len(before) or splits_a_token(before, head) or splits_a_token(after, head)):
        head -= 1
    tail = len(os.path.commonprefix([before[head + 1 :][::-1], after[head:][::-1]]))
    while tail and (splits_a_token(before, len(before) - tail) or splits_a_token(after, len(after) - tail)):
        tail -= 1
    return head, tail


def _site(outline: Outline, place: Place, statement: Place, outer: Place | None) -> tuple[Site, int]:
    if type(statement.node) is not cst.FunctionDef:
        return Site.BODY if outer else Site.MODULE, outline.line(statement)
    # A `def` line stands for a call, so a default of a nested function goes by what holds the `def`.
    if outer is not statement:
        assert outer
        return Site.BODY, outline.line(outer)
    assert place.parent
    node = place.node
    is_literal = isinstance(node, _LITERALS) or (type(node) is cst.Name and node.value in ("True", "False"))
    if is_literal and type(place.parent.node) is cst.Param:
        return Site.DEFAULT, outline.line(statement)
    return Site.MODULE, 0


def _matters_unrun(place: Place, before: str, after: str) -> bool:
    """Edits that change how code compiles, and so can fail a test that never runs their line."""
    if type(place.node) is cst.Break:  # becomes a `return`, which may stand only in a function's own code
        scopes = (cst.FunctionDef, cst.ClassDef, cst.ExceptStarHandler, cst.Module)
        return next(type(up.node) for up in place.upwards() if type(up.node) in scopes) is not cst.FunctionDef
    if type(place.node) is not cst.SimpleString and any(
        before.count(word) != after.count(word) for word in ("yield", ":=")
    ):
        return True
    return any(type(up.node) is cst.MatchMapping for up in place.upwards())  # a key may now repeat
