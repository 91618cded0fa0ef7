"""Mutants of the code that an edit replaced, which show whether a gap was there before the change."""

import contextlib
from collections.abc import Collection
from dataclasses import replace

from mutgate.errors import Unreadable
from mutgate.mutants.generate import generate
from mutgate.mutants.model import Mutant, Source, mutant_id
from mutgate.project.config import Filters, MutantSet

_BLOCK = "if 1:\n"


def family(mutant: Mutant) -> str:
    """Mutants of one family ask for the same check, whichever way the code is written."""
    return "string" if mutant.operator == "fstring.text" else mutant.operator.partition(".")[0]


def old_mutants(source: Source, undo: Mutant, families: Collection[str]) -> list[Mutant]:
    """Each is the undo with one more edit, inside what it puts back."""
    if not undo.function:
        return []
    starts, function = [*source.line_starts, len(source.text)], undo.function
    first, last = starts[function.first_line - 1], starts[function.last_line]
    before = _BLOCK * source.text[first].isspace() + source.text[first : undo.start]
    fragment = Source(source.path, before + undo.replacement + source.text[undo.end : max(last, undo.end)])
    kept_lines = {line.strip() for line in source.text[first:last].splitlines()}
    found = []
    with contextlib.suppress(Unreadable):  # then no gap is known to be old
        for each in generate(fragment, Filters(), MutantSet.EXTENDED):
            start, end = each.start - len(before), each.end - len(before)
            is_inside = end > 0 and start < len(undo.replacement)
            if (
                is_inside
                and family(each) in families
                and fragment.text.splitlines()[each.line - 1].strip() not in kept_lines
            ):
                head, tail = (
                    fragment.text[each.start : len(before)],
                    fragment.text[len(before) + len(undo.replacement) : each.end],
                )
                text = undo.replacement[: max(start, 0)] + each.replacement + undo.replacement[end:]
                identifier = mutant_id(source.path, undo.id, each.id)
                wider = replace(undo, start=undo.start - len(head), end=undo.end + len(tail))
                found.append(replace(wider, id=identifier, replacement=text, operator=each.operator))
    return found
