"""Which earlier tests run before a mutant's own, so that those meet the state of a plain run.

The swap server runs every earlier test that it can afford, and each one that is known to leave state
which matters. A test that it does not run can still be run in the child.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from mutgate import log
from mutgate.engine.readers import ReaderIndex
from mutgate.results.coverage import CoverageRun
from mutgate.worker.protocol import RESOURCE_PLACES

# The server's budget: a fixed part, a share of the suite's time, and a part for each mutant.
_SERVER_SECONDS, _SERVER_SHARE, _SERVER_SECONDS_PER_MUTANT = 0.25, 0.05, 0.002
# A child pays for earlier tests once for each mutant.
_CHILD_SECONDS, _CHILD_SECONDS_FOR_RARE_STATE = 0.03, 0.5
_COMMON = 20  # a place that this many tests change is a cache or a counter
_MOST_RESTARTS = 3


class EarlierTests:
    def __init__(self, coverage: CoverageRun, readers: ReaderIndex) -> None:
        self._coverage, self._readers = coverage, readers
        self.writers_by_place = self._find_writers()
        self.writers = frozenset[int]().union(*self.writers_by_place.values())  # tests that leave state
        self._barred = {number for number, test in enumerate(coverage.tests) if test.blocks_fork}
        self._barred |= coverage.flaky | coverage.fail_with_probes
        self._restarts = 0
        self._set_server_tests(())

    def _find_writers(self) -> dict[str, list[int]]:
        writers = defaultdict(list)
        for number, test in enumerate(self._coverage.tests):
            for place in set(test.changes) - RESOURCE_PLACES:
                writers[place].append(number)
        for (
            place
        ) in self._coverage.recording.untracked_places:  # whoever can read it may also have changed it
            if readers := self._readers.of(place):
                writers[place] = sorted(readers.tests.union(writers[place]))
        return writers

    def _set_server_tests(self, tests: Collection[int]) -> None:
        self._server_tests = tuple(sorted(set(tests) - self._barred))
        self._in_server = frozenset(self._server_tests)
        self._server_writers = sorted(self._in_server & self.writers)
        self._left_to_children = {
            place: left
            for place, writers in self.writers_by_place.items()
            if (left := [n for n in writers if n not in self._in_server])
        }
        self._prefix: tuple[int, ...] = ()

    def plan(self, covering: Collection[int], mutants: int) -> None:
        """Chooses the server's tests. `covering` are those of all the mutants that will be tried."""
        coverage, tests = self._coverage, self._coverage.tests
        files = {tests[number].key.partition("::")[0] for number in covering}

        def priority(number: int) -> tuple[bool, bool, float]:
            return (
                number not in self.writers,
                tests[number].key.partition("::")[0] not in files,
                tests[number].seconds,
            )

        outgoing = coverage.outgoing - self.writers
        candidates = [
            n for n in range(max(covering, default=0)) if n not in self._barred and n not in outgoing
        ]
        budget = (
            _SERVER_SECONDS + _SERVER_SHARE * coverage.total_seconds + _SERVER_SECONDS_PER_MUTANT * mutants
        )
        chosen = set(
            coverage.affordable(
                sorted(
                    (n for n in candidates if tests[n].seconds < budget / 10 or n not in self.writers),
                    key=priority,
                ),
                budget,
            )
        )
        for place, writers in self.writers_by_place.items():
            if (
                self._is_rare(place)
                and not chosen.issuperset(writers)
                and self._readers.can_read(covering, place)
            ):
                chosen.update(writers)
        self._set_server_tests(chosen)
        writers_by_place = {place: len(writers) for place, writers in self.writers_by_place.items()}
        message = (
            f"{len(self.writers)} of {len(tests)} tests leave state. The swap server will run {len(chosen)}."
        )
        log.event("state", message, tests_by_place=writers_by_place)

    def _is_rare(self, place: str) -> bool:
        return ":" not in place or len(self.writers_by_place[place]) < _COMMON

    def run_all_before(self, test: int) -> bool:
        """For a test that needs something which was not seen. False if the server runs them all already."""
        missing = set(range(test)) - self._barred - self._in_server
        if missing:  # all the way, since each change of plan costs every server a restart
            self._set_server_tests(range(len(self._coverage.tests)))
        return bool(missing)

    def bar(self, tests: Collection[int]) -> None:
        """The server must not run these."""
        self._barred.update(tests)
        self._set_server_tests(self._server_tests)

    def bar_after_failure(self, test: int) -> None:
        """The server could not fork after this test. If that keeps happening, it runs no tests at all."""
        if test not in self._barred:
            self._restarts += 1
            self.bar([test] if self._restarts < _MOST_RESTARTS else range(len(self._coverage.tests)))

    def in_server(self, start: int) -> tuple[int, ...]:
        """The tests that the server runs before `start`."""
        count = bisect_left(self._server_tests, start)
        prefix = self._prefix
        if len(prefix) != count:  # otherwise the same object, which a worker need not be sent again
            prefix = self._prefix = self._server_tests[:count]
        return prefix

    def earliest_equal(self, start: int) -> int:
        """The first test before which the server is in the same state as before `start`."""
        count = bisect_left(self._server_tests, start)
        return self._server_tests[count - 1] + 1 if count else 0

    def server_tests_between(self, first: int, last: int) -> tuple[int, ...]:
        return self._server_tests[
            bisect_left(self._server_tests, first) : bisect_left(self._server_tests, last)
        ]

    def groups(self, tests: Sequence[int], needs_own_fork: Collection[int]) -> list[tuple[int, ...]]:
        """Sorted tests, split wherever another test leaves state between two of them."""
        groups = [[test] for test in tests[:1]]
        for before, test in pairwise(tests):
            following = bisect_left(self._server_writers, before + 1)
            is_interrupted = following < len(self._server_writers) and self._server_writers[following] < test
            if is_interrupted or test in needs_own_fork:
                groups.append([])
            groups[-1].append(test)
        return list(map(tuple, groups))

    def in_child(self, tests: Collection[int], start: int) -> list[int]:
        """Other tests that leave state which these can read, and that the server has not run by `start`."""
        last, rare, common = max(tests, default=0), set[int](), set[int]()
        for place, writers in self.writers_by_place.items():
            skipped = self._left_to_children.get(place, [])
            earlier = {
                *skipped[: bisect_left(skipped, start)],
                *writers[bisect_left(writers, start) : bisect_left(writers, last)],
            }
            if (earlier := earlier.difference(tests) if earlier else earlier) and self._readers.can_read(
                tests, place
            ):
                (rare if self._is_rare(place) else common).update(earlier)
        nearest = self._coverage.affordable(sorted(rare, reverse=True), _CHILD_SECONDS_FOR_RARE_STATE)
        return [*nearest, *self._coverage.affordable(sorted(common - rare, reverse=True), _CHILD_SECONDS)]

    def last_to_enter(self, functions: Iterable[int], test: int) -> list[int]:
        """The last earlier test to enter each function. It may undo an edit, yet change nothing unedited."""
        earlier = ((n for n in self._coverage.tests_marking([slot]) if n < test) for slot in functions)
        last = {max(tests, default=-1) for tests in earlier} - {-1}
        return self._coverage.affordable(sorted(last, reverse=True), _CHILD_SECONDS, at_least=1)
