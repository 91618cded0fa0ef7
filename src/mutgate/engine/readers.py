"""The functions that are likely to read or overwrite a value that is set at import: those that name it.

Other code that runs at import may pass the value on under another name, so that name is followed too.
"""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from mutgate.errors import Unreadable
from mutgate.execution.slots import Slots
from mutgate.mutants.model import Mutant, Site, Source
from mutgate.results.coverage import CoverageRun
from mutgate.worker.coverage_map import line_slot
from mutgate.workspace.syntax import Parse

_FIRST_NAME = re.compile(r"\W*(?:class )?(\w+)")


@dataclass(frozen=True)
class _Part:
    """A function with its decorators, or a statement outside any function."""

    words: frozenset[bytes]
    slot: int | None  # of a function
    passes_on: tuple[str, ...]  # the names through which other code gets what it computes at import


class Readers:
    def __init__(
        self, coverage: CoverageRun, slots: Slots, read: Callable[[str], bytes], parse: Parse
    ) -> None:
        """`read` takes a path from the top of the repository."""
        self._coverage, self._slots, self._read, self._parse = coverage, slots, read, parse
        self._functions_naming, self._parts = cache(self._search), cache(self._cut)

    def functions_near(self, mutant: Mutant, source: Source) -> frozenset[int]:
        """The slots of those that name what the edited statement sets, or the function that it is in."""
        function = mutant.function.name if mutant.function else ""
        if function and not mutant.reach_line:  # the edit is to a decorator or a default
            return self._functions_naming(function.rpartition(".")[2])
        found = _FIRST_NAME.match(source.text, source.line_starts[(mutant.reach_line or mutant.line) - 1])
        name = found[1] if found else ""
        is_shared = mutant.site is Site.MODULE or re.search(rf"(?m)^{name} *[:=]", source.text)
        names = (name if is_shared else "", "" if "." in function else function)
        return frozenset[int]().union(*map(self._functions_naming, filter(None, names)))

    @cached_property
    def _texts(self) -> dict[int, bytes]:
        return {
            offset: self._read(self._slots.place(offset)[0]) for offset in self._coverage.recording.loaded
        }

    def _search(self, first: str) -> frozenset[int]:
        names, found = [first], set[int | None]()
        for word in map(str.encode, names):  # the list grows
            files = (offset for offset, text in self._texts.items() if word in text)
            for part in (each for offset in files for each in self._parts(offset) if word in each.words):
                found.add(part.slot)
                names += (name for name in part.passes_on if name not in names)
        return frozenset(filter(None, found))

    def _cut(self, offset: int) -> list[_Part]:
        text = self._texts[offset]
        try:
            module = self._parse(self._slots.place(offset)[0], text)
        except Unreadable:
            return []
        return list(self._parts_of(module, offset, text.splitlines()))

    def _parts_of(self, owner: ast.Module | ast.ClassDef, offset: int, lines: list[bytes]) -> Iterator[_Part]:
        """A method's name is not followed, since other classes have methods of the same name."""
        for node in owner.body:
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            words = frozenset(re.findall(rb"[\w\x80-\xff]+", b" ".join(lines[first - 1 : node.end_lineno])))
            if isinstance(node, ast.ClassDef):
                yield from self._parts_of(node, offset, lines)
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                slot = line_slot(offset, node.lineno)
                passes_on = isinstance(owner, ast.Module) and slot in self._coverage.import_slots
                yield _Part(words, slot, (node.name,) * passes_on)
            else:
                inside = list(ast.walk(node))
                names = (each for each in inside if isinstance(each, ast.Name))
                yield _Part(words, None, tuple(each.id for each in names if isinstance(each.ctx, ast.Store)))
                for each in inside:  # as under `if`
                    if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef):
                        yield _Part(words, line_slot(offset, each.lineno), ())
