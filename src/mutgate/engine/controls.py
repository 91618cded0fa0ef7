"""Runs of unedited tests around the mutants: on several workers at once before, and again after."""

import time
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from mutgate.errors import CannotCheck
from mutgate.results.verdict import Route
from mutgate.runners.crew import Worker
from mutgate.runners.judge import Court
from mutgate.runners.trials import Outcome, Status
from mutgate.runners.trust import Tests
from mutgate.worker.board import NO_TEST, SPAWNED, WENT_OUTSIDE

_MOST_ROUNDS = 4
_SECONDS_FOR_MORE_ROUNDS = 0.3


def _outgoing(court: Court) -> list[int]:
    """Tests that reach beyond their worktree may share a port, a file or a database."""
    tests = enumerate(court.survey.tests)
    return [number for number, test in tests if {WENT_OUTSIDE, SPAWNED}.intersection(test.entries)]


def check_for_collisions(court: Court) -> None:
    if (outgoing := _outgoing(court)) and not court.crew.is_solo:
        _check(court, outgoing)


def can_use_spares(court: Court) -> bool:
    """A spare has no device and no MUTGATE_WORKER of its own."""
    return not (
        court.crew.post.devices or "variable:MUTGATE_WORKER" in court.survey.asked or _outgoing(court)
    )


def check_killers(court: Court, killers: Collection[int]) -> None:
    """A kill is void if its test has since begun to fail with no edit, or turns out to be flaky."""
    if NO_TEST in killers:  # a kill outside any test: starting and collecting must still work
        _check_start(court)
    started, killers = time.monotonic(), set(killers) - {NO_TEST}
    for _ in range(_MOST_ROUNDS if killers else 0):
        _check(court, killers)
        if time.monotonic() - started > _SECONDS_FOR_MORE_ROUNDS:
            break


def _check_start(court: Court) -> None:
    worker, steady = court.crew.workers[0], court.trust.trial(Route.PLAIN, None)
    one_a_file = {test.file: number for number, test in reversed(list(enumerate(court.survey.tests)))}
    if not worker.run(replace(steady, tests=tuple(sorted(one_a_file.values())))).passed:
        _explain(court, Route.PLAIN, None, worker.run(steady))


def _check(court: Court, numbers: Collection[int]) -> None:
    trust, crew = court.trust, court.crew
    ways: list[tuple[Route, Tests]] = [(Route.PLAIN, None)]
    if not (court.only_plain or court.hazard):
        ways.insert(0, (Route.SWAP, court.coverage.with_their_blocks(set(numbers) - trust.doubted)))
    for route, tests in ways:

        def run(worker: Worker, route: Route = route, tests: Tests = tests) -> Outcome:
            return worker.run(replace(trust.trial(route, tests), keep_going=True))

        pair = 1 if crew.is_solo else 2
        if route is not Route.PLAIN:  # so that both begin together
            crew.together(*[partial(Worker.hazard, route=route)] * pair)
        failures = [outcome for outcome in crew.together(*[run] * pair) if not outcome.passed]
        if not failures or _explain(court, route, tests, failures[0]):
            return


def _explain(court: Court, route: Route, tests: Tests, failure: Outcome) -> bool:
    """False if only a slower route can tell."""
    worker = court.crew.workers[0]
    while not failure.passed:
        if failure.status is not Status.REFUSED and court.trust.examine(worker, route, tests, failure):
            return True
        if route is not Route.PLAIN:
            return False
        if failure.test == NO_TEST:
            cause = f"The tests passed at the start and now fail with no edit: {failure.detail}."
            raise CannotCheck(cause, "A mutant may have changed something outside the worktree. Undo that.")
        if failure.test in court.trust.broken:  # it hangs or crashes, so the rest cannot be seen
            return True
        court.trust.call_broken(failure.test)
        failure = worker.run(court.trust.trial(route, tests))
    return True
