"""Runs of unedited tests around the mutants: on several workers at once before, and again after."""

import time
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from mutgate.engine.flaky_tests import Tests
from mutgate.engine.judge import SuiteContext
from mutgate.errors import CannotCheck
from mutgate.execution.pool import Worker
from mutgate.execution.requests import RunResult, Status
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST, SPAWNED, WENT_OUTSIDE

_MOST_ROUNDS = 4
_SECONDS_FOR_MORE_ROUNDS = 0.3


def _outgoing(context: SuiteContext) -> list[int]:
    """Tests that reach beyond their worktree may share a port, a file or a database."""
    tests = enumerate(context.coverage_run.tests)
    return [number for number, test in tests if {WENT_OUTSIDE, SPAWNED}.intersection(test.entries)]


def check_for_collisions(context: SuiteContext) -> None:
    if (outgoing := _outgoing(context)) and not context.pool.is_solo:
        _check(context, outgoing)


def can_use_spares(context: SuiteContext) -> bool:
    """A spare has no device and no MUTGATE_WORKER of its own."""
    return not (
        context.pool.config.devices
        or "variable:MUTGATE_WORKER" in context.coverage_run.asked
        or _outgoing(context)
    )


def check_killers(context: SuiteContext, killers: Collection[int]) -> None:
    """A kill is void if its test has since begun to fail with no edit, or turns out to be flaky."""
    if NO_TEST in killers:  # a kill outside any test: starting and collecting must still work
        _check_start(context)
    started, killers = time.monotonic(), set(killers) - {NO_TEST}
    for _ in range(_MOST_ROUNDS if killers else 0):
        _check(context, killers)
        if time.monotonic() - started > _SECONDS_FOR_MORE_ROUNDS:
            break


def _check_start(context: SuiteContext) -> None:
    worker, steady = context.pool.workers[0], context.flaky_tests.trial(Route.PLAIN, None)
    one_a_file = {test.file: number for number, test in reversed(list(enumerate(context.coverage_run.tests)))}
    if not worker.run(replace(steady, tests=tuple(sorted(one_a_file.values())))).passed:
        _explain(context, Route.PLAIN, None, worker.run(steady))


def _check(context: SuiteContext, numbers: Collection[int]) -> None:
    flaky_tests, pool = context.flaky_tests, context.pool
    ways: list[tuple[Route, Tests]] = [(Route.PLAIN, None)]
    if not (context.only_plain or context.hazard):
        ways.insert(0, (Route.SWAP, context.coverage.with_their_blocks(set(numbers) - flaky_tests.doubted)))
    for route, tests in ways:

        def run(worker: Worker, route: Route = route, tests: Tests = tests) -> RunResult:
            return worker.run(replace(flaky_tests.trial(route, tests), keep_going=True))

        pair = 1 if pool.is_solo else 2
        if route is not Route.PLAIN:  # so that both begin together
            pool.together(*[partial(Worker.hazard, route=route)] * pair)
        failures = [outcome for outcome in pool.together(*[run] * pair) if not outcome.passed]
        if not failures or _explain(context, route, tests, failures[0]):
            return


def _explain(context: SuiteContext, route: Route, tests: Tests, failure: RunResult) -> bool:
    """False if only a slower route can tell."""
    worker = context.pool.workers[0]
    while not failure.passed:
        if failure.status is not Status.REFUSED and context.flaky_tests.examine(
            worker, route, tests, failure
        ):
            return True
        if route is not Route.PLAIN:
            return False
        if failure.test == NO_TEST:
            cause = f"The tests passed at the start and now fail with no edit: {failure.detail}."
            raise CannotCheck(cause, "A mutant may have changed something outside the worktree. Undo that.")
        if failure.test in context.flaky_tests.broken:  # it hangs or crashes, so the rest cannot be seen
            return True
        context.flaky_tests.call_broken(failure.test)
        failure = worker.run(context.flaky_tests.trial(route, tests))
    return True
