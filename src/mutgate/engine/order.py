"""Which tests a trial runs, in what order, and from what state. Seconds choose only an order."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile

from mutgate import log
from mutgate.engine.readers import Readers
from mutgate.engine.reliability import TestReliability
from mutgate.engine.runs import Run
from mutgate.mutants.model import Mutant, Source
from mutgate.results.coverage import CoverageRun
from mutgate.results.covering_tests import CoveringTests
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST, WENT_OUTSIDE

_LIKELY_KILLERS = 8
_NEIGHBOURS = 8  # earlier tests of its file that a test gets, where the server has not run them
_TESTS_AFTER_IMPORT = 16  # earlier tests of any file that it gets where there is no server
_SLOW_FIXTURE_SECONDS = 0.02  # about the cost of a fork
_MOST_RESTARTS = 3


class TestOrder:
    __test__ = False  # pytest would collect it by its name

    def __init__(
        self,
        coverage: CoverageRun,
        reliability: TestReliability,
        covering: Callable[[Mutant], CoveringTests],
        readers: Readers,
        sources: Mapping[str, Source],
        *,
        has_devices: bool,
    ) -> None:
        self._coverage, self._reliability, self._covering = coverage, reliability, covering
        self._readers, self._sources = readers, sources
        self.number_of: dict[str | None, int] = {test.id: n for n, test in enumerate(coverage.tests)}
        self.favoured: list[int] = []  # tests that were written for the code under trial
        self._kills: dict[object, Counter[int]] = defaultdict(Counter)
        # A statement's mutants come one after another, and have the same tests.
        self._cheapest_first = lru_cache(64)(self._sort_by_cost)
        # The server runs every earlier test but these: a fork would lose or share what they hold.
        self.left_out = coverage.tests_marking([WENT_OUTSIDE]).union(
            coverage.flaky,
            coverage.fail_with_probes,
            (n for n, test in enumerate(coverage.tests) if test.blocks_fork or has_devices),
        )
        self._kept_from_server: set[str] = set(coverage.recording.fixtures if has_devices else ())
        self._restarts, self._has_devices = 0, has_devices

    def keep_from_server(self, test: int, obstacle: str, fixtures: Sequence[str]) -> None:
        """The server could not fork after it, or after its `fixtures`. After a few such, it runs no test."""
        recorded = self._coverage.tests[test]
        log.event("server", f"The swap server will not run {recorded.id}, which leaves {obstacle}.")
        narrow = [name for name in fixtures if not self._coverage.recording.fixtures[name].is_for_session]
        self._kept_from_server.update(narrow or fixtures)
        if test not in self.left_out:
            self._restarts += 1
            self.left_out |= {test} if self._restarts < _MOST_RESTARTS else set(self.number_of.values())

    def allowed_fixtures(self, fixtures: Iterable[str]) -> tuple[str, ...]:
        return tuple(takewhile(lambda name: name not in self._kept_from_server, fixtures))

    def note_likely_killer(self, mutant: Mutant, test_id: str | None) -> None:
        if test_id in self.number_of:
            for neighbourhood in _neighbourhoods(mutant):
                self._kills[neighbourhood][self.number_of[test_id]] += 1

    def first_run(self, mutant: Mutant, route: Route) -> Run:
        """Where its trial begins."""
        tests = self._covering(mutant).tests[:1]
        return self._run(mutant, route, tests) if tests else Run(route)

    def searches(self, mutant: Mutant, route: Route, last_killer: str | None) -> tuple[list[Run], list[int]]:
        """Runs that hold the tests which can notice the edit, and the tests that must run in their places."""
        covering, tests, likely = self._covering(mutant), self._reliability, self._likely(mutant, last_killer)
        wanted = set(covering.tests)
        if covering.runs_outside_tests:  # any test may be the killer, so the likely ones are worth a try
            wanted.update(
                likely[:_LIKELY_KILLERS], self.favoured, self._coverage.tests_marking(self._near(mutant))
            )
        wanted -= tests.unusable
        if covering.fixtures and route is Route.SWAP:  # each fixture must be set up with the edit, and once
            return [self._run(mutant, route, sorted(wanted))] if wanted else [], []
        dependent = wanted & tests.dependent if route is Route.SWAP else set()
        groups = self._by_slow_fixtures(wanted - dependent) if route is Route.SWAP else [sorted(wanted)]
        return [self._search(mutant, route, tuple(group), likely) for group in groups], sorted(dependent)

    def _search(self, mutant: Mutant, route: Route, tests: tuple[int, ...], likely: list[int]) -> Run:
        """If it can, it begins with a likely killer in its place, whose failure needs no second process."""
        cheapest, members = self._cheapest_first(tests)
        ranked = [*[test for test in likely if test in members][:_LIKELY_KILLERS], *cheapest]
        if not ranked:
            return Run(route, ())
        if self._reliability.waiting:
            ranked.sort(key=self._reliability.waiting.__contains__)
        leader = tests[0] if route is Route.SWAP and tests[0] in ranked[:2] else ranked[0]
        if route is Route.SWAP and leader != tests[0]:
            return self._run(mutant, route, list(dict.fromkeys(ranked)))
        return replace(self.in_place(mutant, route, leader), tests=tuple(dict.fromkeys([leader, *ranked])))

    def in_place(self, mutant: Mutant, route: Route, test: int) -> Run:
        """The test, after what it would meet in a plain run, as far as that comes cheaply."""
        covering = self._covering(mutant)
        if route is not Route.SWAP:
            earlier = {*self._just_before(test), *self._overwriting(mutant, test)} - self._reliability.waiting
            return self._run(mutant, route, [test], before=earlier, repeat=test)
        if covering.fixtures or test not in covering.tests:  # the server would run that code unedited
            return self.after_edited_tests(mutant, route, test)
        return self.forked_at(mutant, test)

    def forked_at(self, mutant: Mutant, test: int) -> Run:
        """The test, after the server's unedited run of the earlier ones."""
        earlier = self.left_out.intersection(self._neighbours(test)) - self._reliability.waiting
        return self._run(mutant, Route.SWAP, [test], before=earlier, repeat=test)

    def fresh_proof(self, mutant: Mutant, killer: str | None) -> tuple[int, ...] | None:
        """The tests that would run to prove its kill, if a fresh import and the killer's place are enough."""
        test = self.number_of.get(killer)
        if not self._covering(mutant).runs_outside_tests or test in self._reliability.dependent:
            return None
        return () if test is None else self.in_place(mutant, Route.FRESH, test).all_tests

    def after_edited_tests(self, mutant: Mutant, route: Route, test: int) -> Run:
        """The test, after every earlier one that the edit can have touched."""
        first = min((*self._covering(mutant).tests[:1], test)) if route is Route.SWAP else 0
        earlier = sorted(set(range(first, test)) - self._reliability.unusable)
        before = self.left_out.intersection(self._neighbours(first)) - self._reliability.waiting
        return self._run(mutant, route, [*earlier, test], before=before, repeat=test)

    def with_neighbours(self, tests: Iterable[int]) -> Run:
        return Run(
            Route.FRESH, tuple(sorted({n for test in tests for n in (*self._just_before(test), test)}))
        )

    def _run(
        self,
        mutant: Mutant,
        route: Route,
        tests: Sequence[int],
        before: Iterable[int] = (),
        repeat: int = NO_TEST,
    ) -> Run:
        """The server sets up the first test's wide fixtures, up to one that runs the edit."""
        repeat = NO_TEST if self._has_devices else repeat  # after a device-side assert, every call fails
        run = Run(route, tuple(tests), before=tuple(sorted(before)), repeat=repeat)
        if route is not Route.SWAP:
            return run
        start, known = min(tests), self._coverage.recording.fixtures
        # A narrower fixture may hold a transaction, or be torn down for an earlier test.
        is_any_scope = start not in self.left_out and not run.before

        def is_shareable(name: str) -> bool:
            return name not in self._covering(mutant).fixtures and (
                is_any_scope or known[name].is_for_session
            )

        fixtures = () if self._reliability.must_run_alone([start]) else self._coverage.tests[start].fixtures
        return replace(run, start=start, fixtures=self.allowed_fixtures(takewhile(is_shareable, fixtures)))

    def _neighbours(self, test: int) -> list[int]:
        tests, unusable = self._coverage.tests, self._reliability.unusable
        earlier = range(max(test - _NEIGHBOURS, 0), test)
        return [n for n in earlier if tests[n].file == tests[test].file and n not in unusable]

    def _just_before(self, test: int) -> set[int]:
        return set(range(max(test - _TESTS_AFTER_IMPORT, 0), test)) - self._reliability.unusable

    def _near(self, mutant: Mutant) -> frozenset[int]:
        return self._readers.functions_near(mutant, self._sources[mutant.path])

    def _overwriting(self, mutant: Mutant, test: int) -> list[int]:
        """The last earlier test to run each function that may overwrite what the edit sets at import."""
        functions = self._near(mutant) if self._covering(mutant).runs_outside_tests else ()
        earlier = ((n for n in self._coverage.tests_marking([slot]) if n < test) for slot in functions)
        last = {max(tests, default=NO_TEST) for tests in earlier} - {NO_TEST} - self._reliability.set_aside
        return sorted(last)[-_NEIGHBOURS:]

    def _likely(self, mutant: Mutant, last_killer: str | None) -> list[int]:
        """Its own last killer, those of its statement, its function and its module, then the favoured."""
        likely = [self.number_of[last_killer]] if last_killer in self.number_of else []
        for neighbourhood in _neighbourhoods(mutant):
            likely += (test for test, _ in self._kills[neighbourhood].most_common())
        return list(dict.fromkeys([*likely, *self.favoured]))

    def _by_slow_fixtures(self, tests: Iterable[int]) -> list[list[int]]:
        """Each group is forked where the server has its slow fixtures, so that no child sets one up."""
        known, groups = self._coverage.recording.fixtures, defaultdict(list)
        for number in sorted(tests):
            test = self._coverage.tests[number]
            slow = [name for name in test.fixtures if known[name].seconds > _SLOW_FIXTURE_SECONDS]
            is_narrow = slow and not known[slow[-1]].is_for_session
            groups[test.file if is_narrow else "", *slow].append(number)
        return list(groups.values())

    def _sort_by_cost(self, numbers: tuple[int, ...]) -> tuple[list[int], frozenset[int]]:
        """One case of each test function before the second of any, since cases tend to fail together."""
        seen: Counter[str] = Counter()
        rank: dict[int, tuple[bool, float, float]] = {}
        known = self._coverage.recording.fixtures
        for number in numbers:
            test = self._coverage.tests[number]
            # Tests with narrow wide fixtures keep pytest's order, which sets each fixture up once.
            is_tied = any(
                known[name].seconds > _SLOW_FIXTURE_SECONDS / 4 and not known[name].is_for_session
                for name in test.fixtures
            )
            rank[number] = (is_tied, 0, 0) if is_tied else (is_tied, seen[test.function], test.seconds)
            seen[test.function] += 1
        return sorted(rank, key=rank.__getitem__), frozenset(numbers)


def _neighbourhoods(mutant: Mutant) -> tuple[object, ...]:
    return (mutant.path, mutant.reach_line), (mutant.path, mutant.function), mutant.path
