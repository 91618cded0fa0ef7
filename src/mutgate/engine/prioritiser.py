"""In what order to try a mutant's tests, so that a killer comes early."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache

from mutgate.mutants.model import Mutant
from mutgate.results.coverage import CoverageRun

_SLOW_SETUP_SECONDS = 0.005
_MOST_LIKELY_KILLERS = 12


class TestPrioritiser:
    __test__ = False  # pytest would collect it by its name

    def __init__(self, coverage: CoverageRun) -> None:
        self._coverage = coverage
        self._kills: dict[object, Counter[int]] = defaultdict(Counter)
        self.number_of: dict[str | None, int] = {
            test.id: number for number, test in enumerate(coverage.tests)
        }
        self.waiters: set[int] = set()  # tests that have waited long before they failed
        # A statement's mutants come one after another, and have the same tests.
        self._cheapest_first = lru_cache(64)(self._sort_by_cost)

    def note_kill(self, mutant: Mutant, test_id: str | None) -> None:
        if test_id in self.number_of:
            for neighbourhood in _neighbourhoods(mutant):
                self._kills[neighbourhood][self.number_of[test_id]] += 1

    def likely_killers(self, mutant: Mutant, last_killer: str | None) -> list[int]:
        """Its own last killer, then the killers of its statement, its function and its module."""
        likely = [self.number_of[last_killer]] if last_killer in self.number_of else []
        for neighbourhood in _neighbourhoods(mutant):
            likely += (test for test, _ in self._kills[neighbourhood].most_common())
        return list(dict.fromkeys(likely))

    def ranked(self, tests: tuple[int, ...], likely: Iterable[int]) -> list[int]:
        ranked, members = self._cheapest_first(tests)
        first = [test for test in likely if test in members][:_MOST_LIKELY_KILLERS]
        return self.waiters_last(dict.fromkeys([*first, *ranked]))

    def waiters_last(self, tests: Collection[int]) -> list[int]:
        return sorted(tests, key=self.waiters.__contains__) if self.waiters else list(tests)

    def _sort_by_cost(self, numbers: tuple[int, ...]) -> tuple[list[int], frozenset[int]]:
        """One case of each test function before the second of any, since cases tend to fail together."""
        seen: Counter[str] = Counter()
        rank: dict[int, tuple[bool, float, float]] = {}
        setup_seconds = self._coverage.recording.fixture_seconds
        for number in numbers:
            test = self._coverage.tests[number]
            function = test.key.rpartition("::")[2].rpartition("#")[0]
            # Tests with slow wide fixtures keep pytest's order, which sets each fixture up once.
            is_slow = any(setup_seconds[name] > _SLOW_SETUP_SECONDS for name in test.fixtures)
            rank[number] = (is_slow, 0, 0) if is_slow else (is_slow, seen[function], test.seconds)
            seen[function] += 1
        return sorted(rank, key=rank.__getitem__), frozenset(numbers)


def _neighbourhoods(mutant: Mutant) -> tuple[object, ...]:
    return (mutant.path, mutant.reach_line), (mutant.path, mutant.function), mutant.path
