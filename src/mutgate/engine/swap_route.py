"""The swap route, for code that only tests run.

The server is forked just before a test, so the child has the state of a plain run. The covering
tests are split into segments wherever another test leaves state between them. If each segment
passes and leaves what it leaves unedited, then the next one starts from the true state too.
"""

from dataclasses import replace
from typing import NoReturn

from mutgate.engine.kill_check import Detection
from mutgate.engine.mutant_run import MutantRun, Survival
from mutgate.engine.runs import Run, StartAgain, Steps, TakeSlowerRoute
from mutgate.execution.requests import RunResult, Status
from mutgate.results.causes import Cause
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST, WENT_OUTSIDE

_SEARCH_SECONDS, _SEARCH_SHARE = 0.01, 0.05  # of the covering tests' time
_BEST_KILLERS = 3


class SwapRoute:
    def __init__(self, run: MutantRun) -> None:
        self._run, self._context, self._check = run, run.context, run.check
        self._passed = set(run.hints.passed)
        self._further_entries: set[int] = set()
        self._has_searched = False
        self._is_slow = False  # some test outlasts the short limit, yet passes
        # Set once the edit is seen to act through state: the tests that must then run in one process.
        self._together: set[int] | None = set(run.covering.tests) if run.covering.through_fixtures else None

    def judge(self) -> Steps[Detection | Survival]:
        covering = self._run.covering
        tests = self._run.usable((test for test in covering.tests if test not in self._passed), Route.SWAP)
        segments = self._context.earlier.segments(tests, self._context.flaky_tests.own_start)
        if not self._has_searched:
            if detection := (
                yield from self._search(tests, is_needed=len(segments) > 1 or self._needs_order(tests))
            ):
                return detection
            self._has_searched = True
        if self._together is not None:
            return (yield from self._run.follow_state(Route.SWAP, self._together))
        for segment in segments:
            if detection := (yield from self._try_segment(segment)):
                return detection
        self._run.require_enough(Route.SWAP, covering.tests)
        is_separable = self._context.flaky_tests.doubted.isdisjoint(covering.tests)
        return Survival(
            Route.SWAP,
            frozenset(covering.tests),
            () if is_separable else None,
            frozenset(self._further_entries),
        )

    def _needs_order(self, tests: tuple[int, ...]) -> bool:
        return not (
            self._context.earlier.writers.isdisjoint(tests[:-1])
            and self._context.flaky_tests.ordered.isdisjoint(tests)
        )

    def _ranked(self, tests: tuple[int, ...]) -> tuple[int, ...]:
        likely = self._run.likely_killers()
        # A failure of the first test is in place, which spares a second run.
        if (
            tests[0] in likely[:_BEST_KILLERS]
            or self._context.coverage.seconds(tests[:1]) < _SEARCH_SECONDS / 4
        ):
            likely.insert(0, tests[0])
        return tuple(self._context.prioritiser.ranked(tests, likely))

    def _search(self, tests: tuple[int, ...], *, is_needed: bool) -> Steps[Detection | None]:
        """Tries the likeliest killers out of order, in a child that stays. It can only prove a kill.

        It `is_needed` if the tests would otherwise run in pytest's order.
        """
        if not (chosen := self._choose_for_search(tests, is_needed=is_needed or self._together is not None)):
            return None
        run = Run(Route.SWAP, chosen, tests[0])
        reuse = self._context.can_reuse_children
        is_in_place = self._is_in_place(run.up_to(chosen[0]), chosen[0])
        result = yield from self._check.edited(replace(run, quick=True, repeat=is_in_place, reuse=reuse))
        if result.passed or result.test == NO_TEST:
            return None
        if not _is_controlled(result):
            self._context.flaky_tests.failed_repeats[result.test] += reuse and result.status is Status.FAILED
            return (yield from self._after_failure(run, result, is_new_fork=not reuse))
        if is_in_place and result.test == chosen[0] and result.report.failed_again:
            return self._check.detection(run.up_to(result.test), result)
        self._context.prioritiser.note_kill(self._run.mutant, self._context.test_id(result.test))
        return (yield from self._fail_in_place(run, result))

    def _choose_for_search(self, tests: tuple[int, ...], *, is_needed: bool) -> tuple[int, ...]:
        coverage, flaky_tests = self._context.coverage, self._context.flaky_tests
        left_out = self._run.covering.through_fixtures | flaky_tests.ordered
        left_out |= self._context.prioritiser.waiters if self._run.waiters else flaky_tests.not_repeatable
        candidates = tuple(test for test in tests if test not in left_out) if left_out else tests
        if self._run.waiters or not candidates:  # any other test is cheaper than the long wait
            return self._ranked(candidates) if candidates else ()
        budget = max(_SEARCH_SECONDS, _SEARCH_SHARE * coverage.seconds(candidates) if is_needed else 0)
        return tuple(coverage.affordable(self._ranked(candidates), budget, at_least=is_needed))

    def _try_segment(self, tests: tuple[int, ...]) -> Steps[Detection | None]:
        run = self._run.in_order(Route.SWAP, tests, compare_state=True)
        if run.tests == tests and not self._needs_order(tests):
            is_last_apart = tests[-1] in self._context.earlier.writers and len(tests) > 1
            run = replace(
                run, tests=(*self._ranked(tests[:-1]), tests[-1]) if is_last_apart else self._ranked(tests)
            )
        result = yield from self._check.edited(replace(run, quick=not self._is_slow, repeat=True))
        if not result.passed:
            if detection := (yield from self._after_failure(run, result)):
                return detection
            result = yield from self._check.edited(run)  # it was only slow
            if not result.passed:
                self._run_together_up_to(result.test)
        if places := (yield from self._run.differing_places(run, result)):
            readers = self._run.readers_of(places, Cause.SHARED_STATE)
            if later := {test for test in readers if test > tests[0] and test not in tests}:
                self._together = later.union(self._run.covering.tests)
                raise StartAgain
            self._require_own_order(run, tests)
        self._passed.update(tests)
        self._note_entries(result)
        return None

    def _require_own_order(self, run: Run, tests: tuple[int, ...]) -> None:
        """The edit changes state, so these tests must have run in pytest's order, and last of all."""
        covering = self._run.covering.tests
        if run.tests != tuple(sorted(run.tests or ())) or tests[-1] != covering[-1]:
            self._together = set(covering)
            raise StartAgain

    def _after_failure(
        self, run: Run, failure: RunResult, *, is_new_fork: bool = True
    ) -> Steps[Detection | None]:
        """A failure out of place counts only if it comes again in place. None if the test was only slow."""
        test, flaky_tests = failure.test, self._context.flaky_tests
        if test == NO_TEST:
            raise TakeSlowerRoute(Cause.FAILS_OUTSIDE_TESTS, failure.detail)
        if self._run.pass_over_waiter(failure):
            self._has_searched = False
            raise StartAgain
        seen = run.up_to(test)
        if not self._is_in_place(seen, test):
            self._context.prioritiser.note_kill(self._run.mutant, self._context.test_id(test))
            if test not in flaky_tests.passes_out_of_order:
                yield from self._require_pass_out_of_order(
                    seen if test in flaky_tests.ordered else replace(seen, tests=(test,))
                )
        elif is_new_fork and failure.status is not Status.HUNG:
            return (yield from self._check.confirm(seen, failure))
        return (yield from self._fail_in_place(run, failure))

    def _is_in_place(self, run: Run, test: int) -> bool:
        """Whether the run gives its last test the state that it has in a plain run."""
        earliest_equal = self._context.earlier.earliest_equal
        return (
            earliest_equal(run.start) == earliest_equal(test)
            and run.tests == self._run.in_place(Route.SWAP, test).tests
        )

    def _fail_in_place(self, run: Run, failure: RunResult) -> Steps[Detection | None]:
        """Runs a test that has failed once, now with its true state. Any doubt takes a new fork."""
        test, in_place = failure.test, self._run.in_place(Route.SWAP, failure.test)
        is_repeatable = (
            self._context.can_reuse_children and test not in self._context.flaky_tests.not_repeatable
        )
        if is_repeatable and failure.status is Status.FAILED and WENT_OUTSIDE not in failure.entries:
            again = yield from self._check.edited(replace(in_place, quick=True, repeat=True, reuse=True))
            if _is_controlled(again) and again.report.failed_again and again.test == test:
                return self._check.detection(in_place, again)
        again = yield from self._check.edited(in_place)
        if not again.passed:
            return (yield from self._check.confirm(in_place, again, came_twice=again.test == test))
        if failure.status is Status.HUNG:
            self._is_slow = True
            return None
        if self._is_in_place(run.up_to(test), test) and failure.report.failed_again is False:
            return (yield from self._check.examine(in_place, failure))
        yield from self._check.require_steady(in_place, test)
        self._run_together_up_to(test)

    def _require_pass_out_of_order(self, run: Run) -> Steps[None]:
        """Finds a dependent test at its first failure, before every other mutant has failed on it too."""
        flaky_tests = self._context.flaky_tests
        control = yield from self._check.unedited(run)
        if control.passed:
            flaky_tests.passes_out_of_order.update((run.tests or ())[-1:])
        elif control.test not in flaky_tests.own_start | {NO_TEST}:
            (flaky_tests.own_start if control.test in flaky_tests.ordered else flaky_tests.ordered).add(
                control.test
            )
            raise StartAgain

    def _run_together_up_to(self, test: int) -> NoReturn:
        """The test's result depends on what ran before it, so none of the server's tests is left out."""
        covering = self._run.covering.tests
        self._together = {*covering, *self._context.earlier.server_tests_between(covering[0], test)}
        self._has_searched = True
        raise StartAgain

    def _note_entries(self, result: RunResult) -> None:
        """With the edit, any test may use what a writer has left in a cache, and so not run its code."""
        coverage, writers = self._context.coverage, self._context.earlier.writers
        by_test = result.report.entries_by_test
        credited = set().union(*(entries for _, entries in by_test))
        is_explained = not result.state or any(test in writers for test, _ in by_test)
        self._further_entries.update(set(result.entries) - credited if is_explained else result.entries)
        for test, entries in by_test:
            is_shared = test == NO_TEST or test in writers
            self._further_entries.update(entries if is_shared else set(entries) - coverage.entries_of(test))


def _is_controlled(result: RunResult) -> bool:
    """Whether a test failed, then passed unedited in the same process."""
    return (
        result.status is Status.FAILED
        and result.report.passed_unedited
        and WENT_OUTSIDE not in result.entries
    )
