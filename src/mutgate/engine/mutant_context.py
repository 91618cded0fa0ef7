"""What the swap and fresh routes share for one mutant: choosing usable tests, and running them in order."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from mutgate.cache.verdicts import Hints
from mutgate.engine.context import SuiteContext
from mutgate.engine.kill_check import Detection, KillCheck
from mutgate.engine.runs import Run, Steps, TakeSlowerRoute
from mutgate.engine.state_check import differing_places
from mutgate.execution.requests import RunResult, Status
from mutgate.mutants.model import Mutant
from mutgate.results.causes import Cause
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST

_MOST_WAITERS_PASSED_OVER = 8
_LEAST_SECONDS_FOR_WHOLE = 1


@dataclass(frozen=True)
class Survival:
    route: Route
    tests: frozenset[int]  # that can notice the edit; flaky ones among them have not been run yet
    rests_on: tuple[int, ...] | None  # None: a change to any test voids the verdict; (): each stands alone
    further_entries: frozenset[int] = frozenset()  # what the tests used only because of the edit
    places: frozenset[str] | None = None  # where the edit may leave state, if the tests rest on each other


class MutantContext:
    def __init__(self, context: SuiteContext, mutant: Mutant, hints: Hints) -> None:
        self.context, self.mutant, self.hints = context, mutant, hints
        self.covering = context.covering(mutant)
        self.check = KillCheck(context, mutant)
        self.waiters: set[int] = set()  # tests that began a long wait with this edit
        self._places: set[str] = set()  # whose readers have been asked for
        self.line = f"{mutant.path}:{mutant.line}"

    def pass_over_waiter(self, result: RunResult) -> bool:
        """Whether to try the other tests first. Where one waits for ever, another often fails at once."""
        is_new = (
            result.waited and result.status is Status.HUNG and result.test not in {*self.waiters, NO_TEST}
        )
        if not is_new or len(self.waiters) >= _MOST_WAITERS_PASSED_OVER:
            return False
        self.waiters.add(result.test)
        return True

    def likely_killers(self) -> list[int]:
        return self.context.prioritiser.likely_killers(self.mutant, self.hints.last_killer)

    def usable(self, tests: Iterable[int], route: Route) -> tuple[int, ...]:
        reliability = self.context.reliability
        unusable = reliability.flaky_or_broken.union(reliability.unusable[route], self.check.unclear)
        return tuple(test for test in tests if test not in unusable) if unusable else tuple(tests)

    def in_order(self, route: Route, tests: Collection[int], *, compare_state: bool = False) -> Run:
        """The tests in pytest's order, with the earlier ones whose state they may read."""
        start = min(tests, default=0) if route is Route.SWAP else 0
        earlier = self.usable(self.context.earlier.in_child(tests, start), route)
        compare_state &= not self.context.only_kills
        return Run(route, tuple(sorted({*tests, *earlier})), start, compare_state=compare_state)

    def with_true_state(self, route: Route, test: int) -> Run:
        """One test, with the state that it has in a plain run."""
        return self.in_order(route, (test,))

    def differing_places(self, run: Run, result: RunResult) -> Steps[set[str]]:
        if not run.compare_state:
            return set()
        return (yield from differing_places(self.context, self.check, self.mutant, run, result))

    def readers_of(self, places: Iterable[str], cause: Cause, *, first: int = 0) -> set[int]:
        """Those from the test `first` onwards."""
        coverage, tests = self.context.coverage, set[int]()
        for place in sorted(places):
            self._places.add(place)
            if not (readers := self.context.readers.of(place)):
                raise TakeSlowerRoute(cause, place, needs_whole_suite=True)
            tests.update(test for test in readers.tests if test >= first)
            if coverage.seconds(tests.difference(self.covering.tests)) > max(
                _LEAST_SECONDS_FOR_WHOLE, coverage.total_seconds / 2
            ):
                raise TakeSlowerRoute(cause, place, needs_whole_suite=True)  # which needs no control
        return tests

    def follow_state(self, route: Route, tests: set[int]) -> Steps[Detection | Survival]:
        """Runs the tests in one process, adding those that can read whatever the edit has changed."""
        first = 0 if self.covering.runs_outside_tests else self.covering.tests[0]
        while True:
            usable = set(self.usable(tests, route))
            if route is Route.SWAP:  # a dependent test gets all that lies between
                usable.update(
                    self.usable(
                        range(first, max(usable & self.context.reliability.needs_own_fork, default=0)), route
                    )
                )
            run = self.in_order(route, usable, compare_state=True)
            result = yield from self.check.attempt(run)
            if isinstance(result, Detection):
                return result
            places = yield from self.differing_places(run, result)
            cause = Cause.UNKNOWN_READERS if self.covering.runs_outside_tests else Cause.SHARED_STATE
            readers = self.readers_of(places, cause, first=first)
            if readers <= tests:
                self.require_enough(route, tests)
                return self.joint_survival(route, tests)
            tests = tests | readers

    def joint_survival(self, route: Route, tests: Collection[int]) -> Survival:
        """For tests that may pass state to each other, and so cannot be run again one by one."""
        return Survival(route, frozenset(tests), tuple(sorted(tests)), places=frozenset(self._places))

    def require_enough(self, route: Route, tests: Collection[int]) -> None:
        """Raises unless it is enough for a survivor that these tests pass by this route."""
        context = self.context
        for test in (
            context.reliability.unusable[route].intersection(tests) - context.coverage.fail_with_probes
        ):
            raise TakeSlowerRoute(Cause.FAILS_UNEDITED, context.test_id(test))
        for test in tests:
            if plugin := context.coverage.tests[test].judged_at_end:
                raise TakeSlowerRoute(Cause.SESSION_END, plugin, needs_whole_suite=True)
