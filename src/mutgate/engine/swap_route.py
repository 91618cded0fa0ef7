"""The swap route, for code that only tests run.

The server is forked just before a test, so the child has the test's *true state*: that of a plain
run. The covering tests are split into groups wherever another test leaves state between them.
If each group passes and leaves what it leaves unedited, the next starts from the true state too.
"""

import contextlib
from dataclasses import replace
from typing import NoReturn

from mutgate.engine.kill_check import Detection, FailsUnedited
from mutgate.engine.mutant_context import MutantContext, Survival
from mutgate.engine.runs import Run, StartAgain, Steps, TakeSlowerRoute
from mutgate.execution.requests import RunResult, Status
from mutgate.results.causes import Cause
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST, WENT_OUTSIDE

_SEARCH_SECONDS, _SEARCH_SHARE = 0.01, 0.05  # of the covering tests' time
_BEST_KILLERS = 3


def _killer_to_renew(target: MutantContext) -> int | None:
    """Last time's killer, if it still runs the edit. Tried in its own place, it needs no second run."""
    test, covering = target.context.prioritiser.number_of.get(target.hints.last_killer), target.covering
    return test if test in covering.tests and not covering.through_fixtures else None


class SwapRoute:
    def __init__(self, target: MutantContext) -> None:
        self._target, self._context, self._check = target, target.context, target.check
        self._passed = set(target.hints.passed)
        self._further_entries: set[int] = set()
        self._has_searched = self._may_change_state = False
        self._searched: set[int] = set()
        self._last_killer = _killer_to_renew(target)
        self._is_slow = False  # some test outlasts the short limit, yet passes
        # Set once the edit is seen to act through state: the tests that must then run in one process.
        self._together: set[int] | None = (
            set(target.covering.tests) if target.covering.through_fixtures else None
        )

    def judge(self) -> Steps[Detection | Survival]:
        covering = self._target.covering
        if covering.is_source_read and self._context.moves_lines(self._target.mutant):
            raise TakeSlowerRoute(Cause.CANNOT_SWAP, f"{self._target.line}: it moves lines that a test reads")
        if detection := (yield from self._renew_kill()):
            return detection
        tests = self._target.usable((test for test in covering.tests if test not in self._passed), Route.SWAP)
        groups = self._context.earlier.groups(tests, self._context.reliability.needs_own_fork)
        if not self._has_searched:
            is_costly = len(groups) > 1 or self._needs_order(tests) or self._together is not None
            if detection := (yield from self._search(tests, must_try_one=is_costly)):
                return detection
            self._has_searched = True
        if self._together is not None:
            return (yield from self._target.follow_state(Route.SWAP, self._together))
        for group in groups:
            if detection := (yield from self._try_group(group)):
                return detection
        self._target.require_enough(Route.SWAP, covering.tests)
        if self._may_change_state or not self._context.reliability.flaky_or_broken.isdisjoint(covering.tests):
            return self._target.joint_survival(Route.SWAP, covering.tests)
        return Survival(Route.SWAP, frozenset(covering.tests), (), frozenset(self._further_entries))

    def _renew_kill(self) -> Steps[Detection | None]:
        test, self._last_killer = self._last_killer, None  # once, however often the route starts again
        if test is None or not self._target.usable([test], Route.SWAP):
            return None
        run = self._with_true_state(test)
        reuse = self._can_reuse_child(run, test)
        result = yield from self._check.edited(replace(run, quick=True, repeat=True, reuse=reuse))
        if result.passed:
            return None
        if _is_controlled(result) and result.report.failed_again:
            return self._check.detection(run, result)
        return (yield from self._after_failure(run, result, is_new_fork=not reuse))

    def _can_reuse_child(self, run: Run, test: int) -> bool:
        is_repeatable = test not in self._context.reliability.not_repeatable
        return self._context.can_reuse_children and is_repeatable and run.tests == (test,)

    def _needs_order(self, tests: tuple[int, ...]) -> bool:
        return not (
            self._context.earlier.writers.isdisjoint(tests[:-1])
            and self._context.reliability.ordered.isdisjoint(tests)
        )

    def _ranked(self, tests: tuple[int, ...]) -> tuple[int, ...]:
        likely = self._target.likely_killers()
        # The first test has its true state, so its failure needs no second run.
        if (
            tests[0] in likely[:_BEST_KILLERS]
            or self._context.coverage.seconds(tests[:1]) < _SEARCH_SECONDS / 4
        ):
            likely.insert(0, tests[0])
        return tuple(self._context.prioritiser.ranked(tests, likely))

    def _search(self, tests: tuple[int, ...], *, must_try_one: bool) -> Steps[Detection | None]:
        """Tries the likeliest killers out of order, in a child that is used again. It can only prove a kill.

        With `must_try_one` it runs a test even if that is over its budget.
        """
        if not (chosen := self._choose_for_search(tests, must_try_one=must_try_one)):
            return None
        reliability, reuse = self._context.reliability, self._context.can_reuse_children
        run = Run(Route.SWAP, chosen, tests[0])
        with_true_state = chosen[:1] if self._has_true_state(run.up_to(chosen[0]), chosen[0]) else ()
        result = yield from self._check.edited(
            replace(run, quick=True, repeat=bool(with_true_state), reuse=reuse)
        )
        if result.passed or result.test == NO_TEST:
            self._searched.update(chosen)
            return None
        if not _is_controlled(result):
            reliability.failed_repeats[result.test] += reuse and result.status is Status.FAILED
            if reuse and result.status is Status.FAILED and WENT_OUTSIDE not in result.entries:
                return None  # it fails unedited too, so the child was spoiled or the test needs others
            return (yield from self._after_failure(run, result, is_new_fork=not reuse))
        if result.test not in with_true_state:
            reliability.passes_out_of_order.add(result.test)
        elif result.report.failed_again:
            return self._check.detection(run.up_to(result.test), result)
        self._context.prioritiser.note_kill(self._target.mutant, self._context.test_id(result.test))
        return (yield from self._fail_with_true_state(run, result))

    def _choose_for_search(self, tests: tuple[int, ...], *, must_try_one: bool) -> tuple[int, ...]:
        coverage, reliability = self._context.coverage, self._context.reliability
        left_out = self._target.covering.through_fixtures | reliability.ordered
        left_out |= self._context.prioritiser.waiters if self._target.waiters else reliability.not_repeatable
        candidates = tuple(test for test in tests if test not in left_out) if left_out else tests
        if self._target.waiters or not candidates:  # any other test is cheaper than the long wait
            return self._ranked(candidates) if candidates else ()
        budget = max(_SEARCH_SECONDS, _SEARCH_SHARE * coverage.seconds(candidates) if must_try_one else 0)
        return tuple(coverage.affordable(self._ranked(candidates), budget, at_least=must_try_one))

    def _try_group(self, tests: tuple[int, ...]) -> Steps[Detection | None]:
        run = self._target.in_order(Route.SWAP, tests, compare_state=True)
        if run.tests == tests and len(tests) > 2 and not self._needs_order(tests):
            unsearched_first = sorted(self._ranked(tests[:-1]), key=self._searched.__contains__)
            run = replace(run, tests=(*unsearched_first, tests[-1]))  # the last leaves the final state
        result = yield from self._check.edited(replace(run, quick=not self._is_slow, repeat=True))
        if not result.passed:
            if detection := (yield from self._after_failure(run, result)):
                return detection
            result = yield from self._check.edited(run)  # it was only slow
            if not result.passed:
                self._run_together_up_to(result.test)
        if places := (yield from self._target.differing_places(run, result)):
            self._may_change_state = True
            readers = self._target.readers_of(places, Cause.SHARED_STATE, first=tests[0])
            if not readers.issubset(run.tests or ()) or run.tests != tuple(sorted(run.tests or ())):
                self._together = readers.union(self._target.covering.tests)
                raise StartAgain
        self._passed.update(tests)
        self._note_entries(result)
        return None

    def _after_failure(
        self, run: Run, failure: RunResult, *, is_new_fork: bool = True
    ) -> Steps[Detection | None]:
        """A failure counts only with the test's true state. Returns None if the test was only slow."""
        test, reliability = failure.test, self._context.reliability
        if test == NO_TEST:
            raise TakeSlowerRoute(Cause.FAILS_OUTSIDE_TESTS, failure.detail)
        if self._target.pass_over_waiter(failure):
            self._has_searched = False
            raise StartAgain
        seen = run.up_to(test)
        if not self._has_true_state(seen, test):
            self._context.prioritiser.note_kill(self._target.mutant, self._context.test_id(test))
            if test not in reliability.passes_out_of_order:
                yield from self._require_pass_out_of_order(
                    seen if test in reliability.ordered else replace(seen, tests=(test,))
                )
        elif is_new_fork and failure.status is not Status.HUNG:
            return (yield from self._check.confirm(seen, failure))
        return (yield from self._fail_with_true_state(run, failure))

    def _with_true_state(self, test: int) -> Run:
        """Covering tests that leave state for this one must also run with the edit, as in a plain run."""
        covering = [
            each
            for each in self._target.covering.tests
            if each < test and each in self._context.earlier.writers
        ]
        if unproven := set(self._target.usable(covering, Route.SWAP)) - self._passed:
            unproven.intersection_update(self._context.earlier.in_child([test], min(unproven)))
        return self._target.in_order(Route.SWAP, {*unproven, test})

    def _has_true_state(self, run: Run, test: int) -> bool:
        """Whether the run gives its last test the state that it has in a plain run."""
        needed, earliest_equal = self._with_true_state(test), self._context.earlier.earliest_equal
        return earliest_equal(run.start) == earliest_equal(needed.start) and run.tests == needed.tests

    def _fail_with_true_state(self, run: Run, failure: RunResult) -> Steps[Detection | None]:
        """Runs a test that has failed once, now with its true state. Any doubt takes a new fork."""
        test, with_true_state = failure.test, self._with_true_state(failure.test)
        if (
            self._can_reuse_child(with_true_state, test)
            and failure.status is Status.FAILED
            and WENT_OUTSIDE not in failure.entries
        ):
            again = yield from self._check.edited(
                replace(with_true_state, quick=True, repeat=True, reuse=True)
            )
            if _is_controlled(again) and again.report.failed_again and again.test == test:
                return self._check.detection(with_true_state, again)
        again = yield from self._check.edited(with_true_state)
        if not again.passed:
            return (yield from self._check.confirm(with_true_state, again, came_twice=again.test == test))
        if failure.status is Status.HUNG:
            self._is_slow = True
            return None
        if self._has_true_state(run.up_to(test), test) and failure.report.failed_again is False:
            return (yield from self._check.examine(with_true_state, failure))
        yield from self._check.require_steady(with_true_state, test)
        self._run_together_up_to(test)

    def _require_pass_out_of_order(self, run: Run) -> Steps[None]:
        """Finds a dependent test at its first failure, before every other mutant has failed on it too."""
        reliability = self._context.reliability
        control = yield from self._check.unedited(run)
        if control.passed:
            reliability.passes_out_of_order.update((run.tests or ())[-1:])
        elif control.test not in reliability.needs_own_fork | {NO_TEST}:
            with contextlib.suppress(FailsUnedited):  # otherwise it is flaky, and `examine` starts again
                yield from self._check.examine(run, control, repeats=0)
            (reliability.needs_own_fork if control.test in reliability.ordered else reliability.ordered).add(
                control.test
            )
            raise StartAgain

    def _run_together_up_to(self, test: int) -> NoReturn:
        """The test's result depends on what ran before it, so none of the server's tests is left out."""
        covering = self._target.covering.tests
        self._together = {*covering, *self._context.earlier.server_tests_between(covering[0], test)}
        self._has_searched = True
        raise StartAgain

    def _note_entries(self, result: RunResult) -> None:
        """Notes the code that the verdict rests on. A writer's counts for all, which may use its cache."""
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
