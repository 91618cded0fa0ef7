"""Whether a test's own checks can fail: the code that it runs is edited until a check catches that."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto

from mutgate.engine.context import SuiteContext
from mutgate.engine.runs import Executor, Run
from mutgate.execution.requests import RunResult, Status
from mutgate.mutants.model import Mutant, Site
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST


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
    suite: SuiteContext, executor: Executor, cases: tuple[int, ...], edits: Iterable[Mutant], seconds: float
) -> Search:
    """`cases` are those of one test function."""
    deadline, tried = None, 0
    for edit in edits:
        if deadline and time.monotonic() > deadline:
            return Search(Checks.OUT_OF_TIME, tried)
        run, result = _try(suite, executor, edit, cases)
        deadline, tried = deadline or time.monotonic() + seconds, tried + 1
        failures = result.report.failed if result.status is Status.FAILED else ()
        if any(failure.test != NO_TEST and not failure.is_crash for failure in failures):
            control = executor.run(
                replace(run.up_to(result.test), mutants=(), quick=False), suite.order.left_out
            )
            return Search(Checks.CAN_FAIL if control.passed else Checks.NEEDS_OTHER_TESTS, tried)
    return Search(Checks.CAUGHT_NOTHING, tried)


def _try(
    suite: SuiteContext, executor: Executor, edit: Mutant, cases: tuple[int, ...]
) -> tuple[Run, RunResult]:
    """By the fastest route that takes it."""
    for route in list(Route)[edit.site is Site.MODULE :]:
        first = suite.order.in_place(edit, route, cases[0])
        run = replace(
            first, tests=(*(first.tests or ()), *cases[1:]), mutants=(edit,), quick=True, repeat=NO_TEST
        )
        if not (result := executor.run(run, suite.order.left_out)).is_refused:
            break
    return run, result
