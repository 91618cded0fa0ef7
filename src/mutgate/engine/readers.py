"""The functions that are likely to read or overwrite a value that is set at import: those that name it."""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cache, cached_property

from mutgate.execution.slots import Slots
from mutgate.mutants.model import Mutant, Site, Source
from mutgate.results.coverage import CoverageRun
from mutgate.worker.coverage_map import line_slot

_FIRST_NAME = re.compile(r"\W*(?:class )?(\w+)")


class Readers:
    def __init__(self, coverage: CoverageRun, slots: Slots, read: Callable[[str], bytes]) -> None:
        """`read` takes a path from the top of the repository."""
        self._coverage, self._slots, self._read = coverage, slots, read
        self._entries = sorted(coverage.recording.entries)
        self._functions_naming = cache(self._search)

    def functions_near(self, mutant: Mutant, source: Source) -> frozenset[int]:
        """The slots of those that name what the edited statement sets."""
        if mutant.function and not mutant.reach_line:  # the edit is to a decorator or a default
            return self._functions_naming(mutant.function.name.rpartition(".")[2])
        found = _FIRST_NAME.match(source.text, source.line_starts[(mutant.reach_line or mutant.line) - 1])
        name = found[1] if found else ""
        is_shared = mutant.site is Site.MODULE or re.search(rf"(?m)^{name} *[:=]", source.text)
        return self._functions_naming(name) if name and is_shared else frozenset()

    @cached_property
    def _texts(self) -> dict[int, bytes]:
        return {
            offset: self._read(self._slots.place(offset)[0]) for offset in self._coverage.recording.loaded
        }

    def _search(self, name: str) -> frozenset[int]:
        """An indented line is taken to be in the last function above it that has run."""
        word, found = re.compile(rb"[ \t].*\b%b\b" % name.encode()), set[int]()
        for offset, text in self._texts.items():
            for number, line in enumerate(text.splitlines() if name.encode() in text else (), 1):
                if word.match(line):
                    slot = self._entries[bisect_right(self._entries, line_slot(offset, number)) - 1]
                    found.update([slot] if slot >= line_slot(offset, 1) else ())
        return frozenset(found)
