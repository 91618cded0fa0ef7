"""Tells a red suite from a flaky one, and from one that only the probes disturb."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from mutgate.engine import preconditions
from mutgate.execution.requests import RunResult
from mutgate.worker.coverage_map import NO_TEST
from mutgate.worker.protocol import Recording

_CHANCES = 4  # for a failing test to pass before the suite counts as red


@dataclass(frozen=True)
class GreenSuite:
    recording: Recording
    flaky: frozenset[int] = frozenset()
    fail_with_probes: frozenset[int] = frozenset()  # pass only without probes


def require_a_pass(test: int, run_plain: Callable[[tuple[int, ...] | None], RunResult]) -> None:
    """Raises if plain pytest also stops at the test, and it never passes by itself."""
    result = run_plain(None)
    if result.test == test and not any(run_plain((test,)).passed for _ in range(_CHANCES)):
        raise preconditions.red_suite(result)


def require_green(
    first: Recording,
    recorders: Sequence[Callable[[], Recording]],
    run_plain: Callable[[tuple[int, ...] | None], RunResult],
) -> GreenSuite:
    """`recorders` are the ways to record again, beginning with the way that gave `first`.

    `run_plain` runs some tests, or all, without probes and without stopping at a failure.
    """
    if not failed_tests(first):
        return GreenSuite(first)
    _require_green_without_probes(failed_tests(first), run_plain)
    flaky = frozenset[int]()
    for record in recorders:
        last = first = first if record is recorders[0] else record()
        lasting = failed = failed_tests(first)
        if lasting and record is recorders[0]:
            last = record()
            lasting, failed = lasting & failed_tests(last), failed | failed_tests(last)
        flaky |= failed - lasting  # a test that fails only by one way is not flaky
        if not lasting:
            break
    return GreenSuite(_merged(first, last), flaky, lasting)


def failed_tests(recording: Recording) -> frozenset[int]:
    return frozenset(number for number, test in enumerate(recording.tests) if test.failed)


def _require_green_without_probes(
    failing: frozenset[int], run_plain: Callable[[tuple[int, ...] | None], RunResult]
) -> None:
    """A suite is red if one of its tests never passes. One that sometimes does is flaky."""
    for attempt in range(_CHANCES + 1):
        result = run_plain(None)
        failed_now = {failure.test for failure in result.report.failed}
        # A failure that belongs to no known test cannot be put down to a flaky one.
        if not result.passed and (result.exit_code != 1 or NO_TEST in failed_now or not failed_now):
            break
        failing &= failed_now
        if not failing:
            return
        # Before more runs of the whole suite, see cheaply whether they could help.
        if attempt == 0 and not any(run_plain((min(failing),)).passed for _ in range(_CHANCES)):
            break
    raise preconditions.red_suite(result)


def _merged(first: Recording, last: Recording) -> Recording:
    """A test that failed stopped early, so what it reaches is known only from both runs."""
    slot_sets: dict[tuple[int, ...], int] = {}
    tests = []
    for one, other in zip(first.tests, last.tests, strict=False):
        slots = tuple(sorted({*first.slot_sets[one.slots], *last.slot_sets[other.slots]}))
        tests.append(replace(one, slots=slot_sets.setdefault(slots, len(slot_sets))))
    return replace(
        last,
        tests=tests,
        slot_sets=list(slot_sets),
        entries=sorted({*first.entries, *last.entries}),
        fixtures={**first.fixtures, **last.fixtures},
    )
