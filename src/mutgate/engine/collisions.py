"""Finds out, before any mutant is tried, whether tests get in each other's way on different workers."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

from mutgate.engine.context import SuiteContext
from mutgate.engine.runs import Executor, Run
from mutgate.execution.requests import RunResult, Status
from mutgate.results.verdict import Route

# A shared database or port makes most tests collide, so a sample is enough.
_SECONDS_OF_OUTGOING_TESTS, _SECONDS_OF_WAITING_TESTS = 1.0, 0.2
_REPEATS = 2

InParallel = Callable[[Sequence[Callable[[], RunResult]]], list[RunResult]]


def check_for_collisions(
    context: SuiteContext, covering: Collection[int], executors: Sequence[Executor], in_parallel: InParallel
) -> None:
    """Runs the same unedited tests on two workers at once."""
    coverage = context.coverage
    tests = sorted(
        set(covering) - context.reliability.unusable,
        key=lambda n: coverage.tests[n].seconds,
    )
    outgoing = coverage.affordable(
        (n for n in tests if n in coverage.outgoing), _SECONDS_OF_OUTGOING_TESTS, at_least=1
    )
    waiting = coverage.affordable((n for n in tests if coverage.tests[n].waits), _SECONDS_OF_WAITING_TESTS)
    if len(executors) < 2 or not (outgoing or waiting):
        return
    for route in (Route.PLAIN,) if context.only_plain else Route:
        ready = in_parallel(
            [
                partial(each.run, Run(route, ()), frozenset())
                for each in executors[:2]
                if route is not Route.PLAIN
            ]
        )
        if all(result.status is not Status.CANNOT_FORK for result in ready):
            break
    run = Run(route, tuple(sorted({*outgoing, *waiting})))
    for failure in in_parallel([partial(each.run, run, frozenset()) for each in executors[:2]]):
        if not failure.passed and all(
            executors[0].run(run.up_to(failure.test), frozenset()).passed for _ in range(_REPEATS)
        ):
            context.reliability.note_passes_alone(failure)
            context.order.left_out |= context.reliability.colliding
            return
