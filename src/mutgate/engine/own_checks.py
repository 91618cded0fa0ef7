"""Whether a test's own checks can fail: the code that it runs is edited until a check catches that."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto

from mutgate.engine.runs import Executor, Run
from mutgate.execution.requests import RunResult, Status
from mutgate.mutants.model import Mutant, Site
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST

_REFUSALS = (Status.CANNOT_FORK, Status.CANNOT_SWAP, Status.OWN_ERROR)


class Checks(Enum):
    CAN_FAIL = auto()
    CAUGHT_NOTHING = auto()
    OUT_OF_TIME = auto()
    NEEDS_OTHER_TESTS = auto()  # it fails unedited when it is run by itself


@dataclass(frozen=True)
class Search:
    checks: Checks
    tried: int


def search_for_a_catch(
    executor: Executor,
    cases: tuple[int, ...],
    earlier: tuple[int, ...],
    edits: Iterable[Mutant],
    seconds: float,
) -> Search:
    """`cases` are those of one test function, and `earlier` the tests to run before them."""
    deadline, tried = None, 0
    for edit in edits:
        if deadline and time.monotonic() > deadline:
            return Search(Checks.OUT_OF_TIME, tried)
        run, result = _try(executor, edit, cases, earlier)
        deadline, tried = deadline or time.monotonic() + seconds, tried + 1
        failures = result.report.failed if result.status is Status.FAILED else ()
        if any(failure.test != NO_TEST and not failure.is_crash for failure in failures):
            control = executor.run(replace(run.up_to(result.test), mutant=None, quick=False), earlier)
            return Search(Checks.CAN_FAIL if control.passed else Checks.NEEDS_OTHER_TESTS, tried)
    return Search(Checks.CAUGHT_NOTHING, tried)


def _try(
    executor: Executor, edit: Mutant, cases: tuple[int, ...], earlier: tuple[int, ...]
) -> tuple[Run, RunResult]:
    """By the fastest route that takes it."""
    for route in list(Route)[edit.site is Site.MODULE :]:
        tests = cases if route is Route.SWAP else (*earlier, *cases)
        run = Run(route, tests, cases[0], edit, quick=True)
        result = executor.run(run, earlier)
        if result.status not in _REFUSALS:
            break
    return run, result
