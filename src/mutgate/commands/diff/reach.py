"""The lines of the sources that some tests run, or whose values they use."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache

from mutgate.execution.config import PoolConfig
from mutgate.mutants.model import Mutant
from mutgate.results.coverage import CoverageRun
from mutgate.selection.exposed_tests import words_in
from mutgate.worker.coverage_map import READ

Line = tuple[str, int]  # the path is from the project root
_FEW_LINES = 6
_SETS = re.compile(rb"\s*(?:class (\w+)|(\w+) *[:=])")
_DEFINITION = re.compile(rb"\s*(?:async )?def ")


def line_of(mutant: Mutant) -> Line:
    """That which must run for the edit to matter. An edit to a decorator goes by its function."""
    return mutant.path, mutant.reach_line or (mutant.function.line if mutant.function else mutant.line)


class Reach:
    def __init__(self, coverage: CoverageRun, config: PoolConfig) -> None:
        self._coverage, self._slots, self._snapshot = coverage, config.slots, config.scratch.snapshot
        self._text = cache(lambda path: self._snapshot.read(self._snapshot.prefix + path).splitlines())

    def lines(self, slots: Iterable[int]) -> Iterator[tuple[int, Line]]:
        for slot in filter(self._slots.is_in_file, slots):
            path, distance = self._slots.place(slot)
            if distance > READ and path.startswith(self._snapshot.prefix):
                yield slot, (path.removeprefix(self._snapshot.prefix), distance - READ)

    def run_by(self, tests: Iterable[int], modules: Collection[str]) -> dict[Line, int]:
        """Each with its slot."""
        coverage = self._coverage
        slots = set[int]().union(
            *(coverage.recording.slot_sets[each] for each in {coverage.tests[n].slots for n in tests})
        )
        return {line: slot for slot, line in self.lines(slots) if line[0] in modules}

    def named_by(self, tests: Iterable[int], modules: Collection[str]) -> dict[Line, set[int]]:
        """Statements that run at import, each with the slots of the functions that name what it sets."""
        naming = defaultdict(set)
        for slot, (path, line) in self.lines(set[int]().union(*map(self._coverage.entries_of, tests))):
            for word in words_in(b" ".join(self._function_at(path, line))):
                naming[word].add(slot)
        at_import = (line for _, line in self.lines(self._coverage.import_slots) if line[0] in modules)
        return {line: naming[name] for line in at_import if (name := self.name_set_by(line)) in naming}

    def rarely_saying(self, words: set[str], modules: Iterable[str]) -> list[Line]:
        """The lines that hold one of the words, if few others do. The rarest come first."""
        found = defaultdict(list)
        for path in sorted(modules):
            for number, text in enumerate(self._text(path), 1):
                for word in sorted(words.intersection(words_in(text))):
                    found[word].append((path, number))
        rare = sorted((each for each in found.values() if len(each) <= _FEW_LINES), key=len)
        return list(dict.fromkeys(line for each in rare for line in each))

    def test_code_named(self, file: str) -> str | None:
        """From its path in any worktree."""
        found = (each for each in self._snapshot.project.layout.tests if file.endswith(f"/{each}"))
        return max(found, key=len, default=None)

    def text_of(self, line: Line) -> bytes:
        return b"".join(self._text(line[0])[line[1] - 1 : line[1]])

    def name_set_by(self, line: Line) -> str:
        found = _SETS.match(self.text_of(line))
        return (found[1] or found[2]).decode() if found else ""

    def _function_at(self, path: str, line: int) -> Iterator[bytes]:
        """Its lines up to the next `def`, which is near enough for its words."""
        first, *following = self._text(path)[line - 1 :] or [b""]
        yield first
        for each in following:
            if _DEFINITION.match(each):
                return
            yield each
