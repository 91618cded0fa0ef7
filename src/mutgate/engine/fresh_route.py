"""The fresh route, for code that runs at import or collection.

Each run imports the edited project anew. A survivor must pass the tests that run its statement, and
those that can read any value which the import left different.
"""

from collections.abc import Iterable
from dataclasses import replace

from mutgate.engine.context import SuiteContext
from mutgate.engine.kill_check import Detection
from mutgate.engine.mutant_context import MutantContext, Survival
from mutgate.engine.runs import Run, Steps, TakeSlowerRoute
from mutgate.execution.requests import RunResult, Status
from mutgate.mutants.model import Mutant
from mutgate.results.causes import Cause
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST

_KILLERS_OF_NEIGHBOURS = 6
_SEARCH_SECONDS = 0.03  # about a third of a small project's import


def tests_that_may_undo(context: SuiteContext, mutant: Mutant, test: int) -> list[int]:
    """Earlier tests that may overwrite what the edit sets at import, and so hide it from this test."""
    if not context.covering(mutant).runs_outside_tests:
        return []
    readers = map(
        context.readers.of, {*context.readers.assigned_by(mutant), *context.readers.used_by(mutant)}
    )
    return context.earlier.last_to_enter({slot for each in readers if each for slot in each.functions}, test)


class FreshRoute:
    def __init__(self, target: MutantContext) -> None:
        self._target, self._context = target, target.context
        self._has_searched = False
        self._last_killer = target.context.prioritiser.number_of.get(target.hints.last_killer)

    def judge(self) -> Steps[Detection | Survival]:
        target, covering = self._target, self._target.covering
        assigned = self._context.readers.assigned_by(target.mutant)
        if not self._has_searched and (detection := (yield from self._search(assigned))):
            return detection
        self._has_searched = True
        if covering.in_hook:
            raise TakeSlowerRoute(Cause.IN_HOOK, target.line, needs_whole_suite=True)
        if not (
            assigned or target.mutant.function
        ):  # it is there for an effect, which may be inside a library
            raise TakeSlowerRoute(Cause.UNKNOWN_READERS, target.line, needs_whole_suite=True)
        return (
            yield from target.follow_state(
                Route.FRESH, {*covering.tests, *target.readers_of(assigned, Cause.UNKNOWN_READERS)}
            )
        )

    def _search(self, assigned: list[str]) -> Steps[Detection | None]:
        """Tries the likeliest killers, without the cost of comparing state."""
        target, context = self._target, self._context
        if detection := (yield from self._renew_kill()):
            return detection
        readers = (each.tests for each in map(context.readers.of, assigned) if each)
        related = tuple(sorted(set(target.covering.tests).union(*readers)))
        likely = target.likely_killers()
        # Any test may be the killer of an edit that runs at import.
        ranked = dict.fromkeys(
            [*likely[:_KILLERS_OF_NEIGHBOURS], *context.prioritiser.ranked(related, likely)]
        )
        while True:
            candidates = target.usable(
                (test for test in ranked if test not in context.prioritiser.waiters), Route.FRESH
            )
            # Any other test is cheaper than a long wait.
            tests = (
                candidates
                if target.waiters
                else context.coverage.affordable(candidates, _SEARCH_SECONDS, at_least=1)
            )
            attempt = self._after_undoing_tests(tests, tests[:_KILLERS_OF_NEIGHBOURS])
            result = yield from target.check.edited(replace(attempt, quick=True, repeat=True))
            if not target.pass_over_waiter(result):
                return None if result.passed else (yield from self._confirm(attempt, result))

    def _renew_kill(self) -> Steps[Detection | None]:
        """Last time's killer goes first and alone, since tests run in pytest's order."""
        test, self._last_killer = self._last_killer, None  # once, however often the route starts again
        if test is None or not self._target.usable([test], Route.FRESH):
            return None
        attempt = self._after_undoing_tests([test], [test])
        result = yield from self._target.check.edited(replace(attempt, quick=True, repeat=True))
        return (yield from self._confirm(attempt, result)) if result.status is Status.FAILED else None

    def _after_undoing_tests(self, tests: Iterable[int], killers: Iterable[int]) -> Run:
        target = self._target
        undoing = {
            test for killer in killers for test in tests_that_may_undo(self._context, target.mutant, killer)
        }
        return target.in_order(Route.FRESH, {*tests, *target.usable(undoing - target.waiters, Route.FRESH)})

    def _confirm(self, attempt: Run, failure: RunResult) -> Steps[Detection | None]:
        """A failure counts only after the earlier tests that its own test needs."""
        needed = (
            attempt if failure.test == NO_TEST else self._after_undoing_tests([failure.test], [failure.test])
        )
        seen = attempt.up_to(failure.test).tests or ()
        if failure.status is not Status.HUNG and set(needed.tests or ()) <= set(seen):
            return (yield from self._target.check.confirm(attempt, failure))
        found = yield from self._target.check.attempt(needed)
        return found if isinstance(found, Detection) else None
