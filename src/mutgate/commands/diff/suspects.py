"""Which of the merge base's tests a change may have weakened, and which lines depend on them most."""

from collections import Counter
from collections.abc import Collection, Iterable
from enum import IntEnum
from itertools import islice

from mutgate.commands.diff.reach import Line, Reach
from mutgate.execution.config import PoolConfig
from mutgate.gates.accepted import Reasons
from mutgate.gates.weakened import acceptance_key
from mutgate.results.coverage import CoverageRun
from mutgate.selection.exposed_tests import Exposure
from mutgate.worker.coverage_map import READ
from mutgate.worker.node_id import NodeId

_MOST_TESTS = 30  # for one mutant
_VERSION_DIGITS = 10


class Suspicion(IntEnum):
    GONE = 0  # or skipped
    EDITED = 1  # or a helper, a fixture or a file that it uses
    SURROUNDED = 2
    NONE = 3


class Suspects:
    def __init__(
        self,
        coverage: CoverageRun,
        config: PoolConfig,
        exposure: Exposure,
        running: Collection[str] | None,
        reasons: Reasons,
    ) -> None:
        """`running` has the keys of the change's tests, if they are known."""
        self._coverage, self._snapshot = coverage, config.scratch.snapshot
        self.reach = Reach(coverage, config)
        snapshot, tests = self._snapshot, self._snapshot.project.layout.tests
        edited = {
            slot
            for slot, (path, line) in self.reach.lines(coverage.recording.entries)
            if path in tests and any(line in each for each in exposure.functions.get(path, ()))
        }
        data = snapshot.files.keys() & {snapshot.prefix + path for path in exposure.data}
        reads = {config.slots.file_offset(path) + READ for path in data}
        is_of_all = exposure.is_of_all or not reads.isdisjoint(coverage.import_slots)
        using = coverage.tests_marking(edited | reads)
        # What runs at import, such as a helper that makes cases, is credited to no test.
        is_of_all |= not edited.isdisjoint(coverage.import_slots)
        self.tests: dict[int, Suspicion] = {}
        for number, test in enumerate(coverage.tests):
            is_edited = number in using or (not test.is_function and any(map(test.is_in, exposure.functions)))
            is_gone = running is not None and test.key not in running
            is_surrounded = is_of_all or any(map(test.is_in, exposure.surrounded))
            is_accepted = acceptance_key(NodeId.of(test.id).function, self.version(number)) in reasons
            if (is_edited or is_surrounded) and not (test.failed or test.skipped or is_accepted):
                self.tests[number] = (
                    Suspicion.GONE if is_gone else Suspicion.EDITED if is_edited else Suspicion.SURROUNDED
                )
        self.is_one_gone = Suspicion.GONE in self.tests.values()

    def version(self, test: int) -> str:
        """A digest of its file."""
        file, files = self._coverage.tests[test].file, self._snapshot.files
        return (files.get(self._snapshot.prefix + file) or files.get(file, ""))[:_VERSION_DIGITS]

    def among(self, tests: Iterable[int]) -> tuple[int, ...]:
        """The most suspect of them, in the order of the suite."""
        ranked = sorted((self.tests[each], each) for each in tests if each in self.tests)
        is_worth_it = ranked and ranked[0][0] is not Suspicion.SURROUNDED
        kept = (test for how, test in ranked if how is not Suspicion.SURROUNDED or not is_worth_it)
        return tuple(sorted(islice(kept, _MOST_TESTS)))

    def lines(self, modules: Collection[str]) -> dict[Line, tuple[int, ...]]:
        """Each with the suspects to try on it. Those that fewest other tests reach come first."""
        slots = self.reach.named_by(self.tests, modules)
        slots |= {line: {slot} for line, slot in self.reach.run_by(self.tests, modules).items()}
        ranked = []
        for line, marks in slots.items():
            tests = self._coverage.tests_marking(marks)
            counts = Counter(self.tests.get(each, Suspicion.NONE) for each in tests)
            worst = min(counts)
            rank = (worst is Suspicion.SURROUNDED, len(tests) - counts[worst], counts[worst])
            ranked.append((rank, line, self.among(tests)))
        return {line: tests for _, line, tests in sorted(ranked)}
