"""Finding out whether tests depend on what earlier ones leave behind.

The suite is run backwards. If any test then ends otherwise, runs other lines or leaves state, each is run by
itself, which shows what it reaches when no earlier test has filled a cache for it, and whether it
can pass without earlier tests at all.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from mutgate.cache.verdicts import VerdictCache
from mutgate.engine.flaky_tests import FlakyTests
from mutgate.execution.pool import Worker, WorkerPool
from mutgate.execution.requests import RunResult
from mutgate.results.coverage import CoverageRun
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import FIRST_FILE

_SETUP_BUDGET_SECONDS = 20
_COSTLY_SETUP_SECONDS = 0.05
_SHARERS, _SHARE = 5, 0.9  # fewer tests than this may leave the same state by chance


@dataclass
class Isolation:
    hazard: str | None = None  # why no test can be run from a warm process
    hidden: dict[int, frozenset[int]] = field(default_factory=dict)  # slots that a test marks only when alone
    lost: set[int] = field(default_factory=set)  # slots that some test marks only after others
    writes: dict[int, Mapping[str, int]] = field(default_factory=dict)  # state that a test leaves, by place
    dependent: set[int] = field(default_factory=set)  # fail when alone
    # Tests that must run together: a file with dependent tests, if the file passes by itself.
    blocks: dict[int, tuple[int, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class _Sighting:
    """One test, run out of its usual order."""

    slots: frozenset[int]
    ends_as_usual: bool
    writes: Mapping[str, int] = field(default_factory=dict)


def isolate(
    pool: WorkerPool, coverage_run: CoverageRun, flaky_tests: FlakyTests, memory: VerdictCache
) -> Isolation:
    if hazard := pool.workers[min(len(pool.workers) - 1, 1)].hazard(Route.SWAP):
        return Isolation(hazard)
    return _Isolating(pool, coverage_run, flaky_tests, memory).run()


class _Isolating:
    def __init__(
        self, pool: WorkerPool, coverage_run: CoverageRun, flaky_tests: FlakyTests, memory: VerdictCache
    ) -> None:
        self._pool, self._coverage_run, self._flaky_tests, self._memory = (
            pool,
            coverage_run,
            flaky_tests,
            memory,
        )
        self._found = Isolation()
        self._backwards: dict[int, _Sighting] = {}
        self._leaves_state = False
        self._unsteady: set[int] = set()  # slots that a test marks in one order and not in the other
        self._untouched: set[Worker] = set()  # their waiting process is as good as a new one

    def run(self) -> Isolation:
        unknown = []
        for number in self._steady(range(len(self._coverage_run.tests))):
            if known := self._memory.isolation(number):
                self._note(number, *known)
            else:
                unknown.append(number)
        costly = self._costly(unknown)
        if costly or len(unknown) * 2 > len(self._coverage_run.tests):
            unknown = self._try_backwards(unknown, costly)
        self._pool.share(self._run_alone, unknown)
        self._flaky_tests.settled = settled = dict(self._settled())
        unsettled = ((n, dict(left.items() - settled.items())) for n, left in self._found.writes.items())
        self._found.writes = {number: left for number, left in sorted(unsettled) if left}
        files: dict[str, list[int]] = defaultdict(list)
        for number in self._steady(range(len(self._coverage_run.tests))):
            files[self._coverage_run.tests[number].file].append(number)
        doubtful = [tuple(tests) for tests in files.values() if self._found.dependent.intersection(tests)]
        self._pool.share(self._run_file, doubtful)
        return self._found

    def _settled(self) -> Iterator[tuple[str, int]]:
        checksums: dict[str, list[int]] = defaultdict(list)
        for writes in self._found.writes.values():
            for place, checksum in writes.items():
                checksums[place].append(checksum)
        for place, left in checksums.items():
            checksum, tests = Counter(left).most_common(1)[0]
            if not place.startswith("fixture ") and tests >= max(_SHARERS, _SHARE * len(left)):
                yield place, checksum

    def _steady(self, numbers: Iterable[int]) -> list[int]:
        return [
            n for n in numbers if n not in self._flaky_tests.flaky and n not in self._coverage_run.unwatchable
        ]

    def _costly(self, numbers: list[int]) -> set[int]:
        """Tests whose wide fixtures are too slow to set up once for each."""
        tests = self._coverage_run.tests
        budget = max(_SETUP_BUDGET_SECONDS, sum(test.seconds for test in tests))
        if sum(tests[number].wide_seconds for number in numbers) <= budget:
            return set()
        return {number for number in numbers if tests[number].wide_seconds > _COSTLY_SETUP_SECONDS}

    def _try_backwards(self, unknown: list[int], costly: set[int]) -> list[int]:
        """Returns the tests that must still be run alone."""
        everything = self._steady(reversed(range(len(self._coverage_run.tests))))
        middle = len(everything) // 2
        self._pool.share(self._run_together, [tuple(everything[:middle]), tuple(everything[middle:])])
        self._unsteady.update(*(self._differing(*pair) for pair in self._backwards.items()))
        is_stateless = not self._leaves_state and all(self._is_as_usual(number) for number in everything)
        settled = [n for n in unknown if n in self._backwards and (is_stateless or n in costly)]
        for number in settled:
            self._keep(number, self._backwards[number], self._coverage_run.tests[number].entries)
        return sorted(set(unknown) - set(settled))

    def _differing(self, number: int, seen: _Sighting) -> frozenset[int]:
        slots = seen.slots.symmetric_difference(self._coverage_run.tests[number].slots)
        return frozenset(slot for slot in slots if slot >= FIRST_FILE)

    def _is_as_usual(self, number: int) -> bool:
        seen = self._backwards.get(number)
        return seen is not None and seen.ends_as_usual and not self._differing(number, seen)

    def _run_together(self, worker: Worker, tests: tuple[int, ...]) -> None:
        trial = self._flaky_tests.trial(Route.SWAP, tests)
        outcome = worker.run(replace(trial, keep_going=True, record=True, compare_state=True))
        self._leaves_state |= bool(outcome.state)
        recording = outcome.report.recording
        for number, test in zip(tests, recording.tests if recording else (), strict=False):
            usual = self._coverage_run.tests[number]
            if test.key == usual.key:
                ends_as_usual = not test.failed and test.skipped == usual.skipped
                self._backwards[number] = _Sighting(frozenset(test.slots), ends_as_usual)

    def _run(self, worker: Worker, tests: tuple[int, ...], *, reuse: bool = False) -> tuple[RunResult, bool]:
        """The outcome, and whether the tests ended as they did in the survey."""
        trial = replace(self._flaky_tests.trial(Route.SWAP, tests), want_statements=True, compare_state=True)
        outcome = worker.run(replace(trial, control=True, reuse=reuse))
        if outcome.reused and not outcome.passed:
            outcome = worker.run(trial)
        if not outcome.passed and self._flaky_tests.examine(worker, Route.SWAP, tests, outcome):
            outcome = worker.run(trial)
        if not outcome.passed:
            return outcome, False
        if not outcome.reused:
            self._flaky_tests.note_control(Route.SWAP, tests)
        return outcome, set(outcome.report.skipped) == {
            n for n in tests if self._coverage_run.tests[n].skipped
        }

    def _run_alone(self, worker: Worker, number: int) -> None:
        reuse = worker in self._untouched and self._is_as_usual(number)
        outcome, ends_as_usual = self._run(worker, (number,), reuse=reuse)
        slots = frozenset((*outcome.entries, *outcome.statements))
        # A line that depends on the order may have filled a cache that no checksum sees.
        if outcome.stayed and self._unsteady.isdisjoint(slots):
            self._untouched.add(worker)
        else:
            self._untouched.discard(worker)
        if number not in self._flaky_tests.flaky:
            self._keep(number, _Sighting(slots, ends_as_usual, outcome.state), outcome.entries)

    def _run_file(self, worker: Worker, tests: tuple[int, ...]) -> None:
        if self._run(worker, tests)[1]:
            self._found.blocks.update(dict.fromkeys(tests, tests))

    def _keep(self, number: int, seen: _Sighting, entries: Iterable[int]) -> None:
        differing = self._differing(number, seen) - self._coverage_run.outside_tests
        self._memory.keep_isolation(number, entries, not seen.ends_as_usual, differing, seen.writes)
        self._note(number, not seen.ends_as_usual, differing, seen.writes)

    def _note(
        self, number: int, is_dependent: bool, differing: frozenset[int], writes: Mapping[str, int]
    ) -> None:
        self._found.writes[number] = writes
        lost = differing.intersection(self._coverage_run.tests[number].slots)
        if is_dependent:
            self._found.dependent.add(number)
        else:
            self._found.lost |= lost
        if differing - lost:
            self._found.hidden[number] = differing - lost
