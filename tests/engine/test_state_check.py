"""When a survivor's state needs a control, and which places then count as different."""

from dataclasses import replace

import pytest
from scripted import Scripted, context_of, coverage_of, mutant_at, unrelated

from mutgate.engine.kill_check import KillCheck
from mutgate.engine.runs import Run
from mutgate.engine.state_check import differing_places
from mutgate.execution.requests import RunResult, Status
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST
from mutgate.worker.protocol import UNKNOWN_CHECKSUM, Look, Report

SEEN, LIMIT = "app.py:SEEN", "app.py:LIMIT"
SWAP, FRESH = Run(Route.SWAP, (1,), 1), Run(Route.FRESH, (1,))


def left(state, imports=None, looks=None):
    looks = [Look(*each) for each in (looks or {1: state}).items()]
    return RunResult(Status.PASSED, state=state, report=Report(looks=looks, import_state=imports or {}))


def writes(state=None, **more):
    state = {SEEN: 1} if state is None else state
    return Scripted(facts={"changes": list(state), "checksums": list(state.values())}, **more)


def reads(seconds=1):
    return unrelated(runs=("seen",), seconds=seconds)


def comparing(*tests, untracked=()):
    """Returns a function that gives the places that differ, and whether it took a control."""
    named = {f"t{number}": test for number, test in enumerate(tests)}
    context = context_of(coverage_of(named, recorded={"untracked_places": untracked}))
    mutant = mutant_at("body")

    def compare(run, result, control=None):
        steps, took_control = (
            differing_places(context, KillCheck(context, mutant), mutant, run, result),
            False,
        )
        try:
            next(steps)
            took_control = True
            steps.send(control or left({SEEN: 1}))
        except StopIteration as end:
            return end.value, took_control

    return compare


def test_state_like_an_earlier_controls_needs_no_other():
    compare = comparing(unrelated(), writes(), reads())
    assert compare(SWAP, left({SEEN: 5}), left({SEEN: 5})) == (set(), True)
    assert compare(SWAP, left({SEEN: 5})) == (set(), False)
    assert compare(SWAP, left({SEEN: 6})) == ({SEEN}, True)


def test_the_fewest_places_that_may_differ_are_taken():
    compare = comparing(unrelated(), writes({SEEN: 1, "loggers": 1, "files": 1}), unrelated())
    control = left({SEEN: 1, "loggers": 2, "files": 2})
    assert compare(SWAP, control, control) == (set(), True)
    assert compare(SWAP, left({SEEN: 2, "loggers": 2, "files": 2})) == ({SEEN}, False)


@pytest.mark.parametrize(
    ("before", "after", "run", "takes_control"),
    [
        (reads(), unrelated(), SWAP, False),
        (reads(), unrelated(), FRESH, True),
        (reads(), unrelated(), replace(SWAP, start=0), True),
        (unrelated(), reads(0.001), SWAP, True),
        (unrelated(), reads(0.0009), SWAP, False),
        (unrelated(), reads(0.0009), FRESH, True),
        (unrelated(), Scripted(runs=("work", "body", "seen"), seconds=1), SWAP, False),
        (unrelated(), reads(0.0009), Run(Route.SWAP, (2, 1), 1), True),
    ],
)
def test_a_control_is_spent_only_on_readers_that_it_could_spare(before, after, run, takes_control):
    compare = comparing(before, writes(), after)
    if run.route is Route.FRESH:  # the import has had its control
        compare(replace(run, tests=()), left({}))
    else:
        compare(run, left({SEEN: 2}))
    assert compare(run, left({SEEN: 2})) == ({SEEN}, takes_control)


def test_readers_that_have_run_cost_nothing_more():
    compare, run = comparing(unrelated(), writes(), reads(1), reads(0.9)), Run(Route.SWAP, (1, 2), 1)
    assert [compare(run, left({SEEN: 2}))[1] for _ in range(2)] == [True, False]


def test_a_fresh_run_has_one_control_for_its_tests_and_another_only_for_a_library():
    compare, usual = comparing(unrelated(), writes(), reads()), {LIMIT: 1, "sys.path": 1}
    control = left({SEEN: 1}, usual)
    assert compare(FRESH, control, control) == (set(), True)
    assert compare(FRESH, left({SEEN: 2}, usual)) == ({SEEN}, False)
    assert compare(FRESH, left({SEEN: 1}, {**usual, LIMIT: 2})) == ({LIMIT}, False)
    assert compare(FRESH, left({SEEN: 1}, {**usual, "sys.path": 2}), control) == ({"sys.path"}, True)
    assert compare(replace(FRESH, tests=(0, 1)), control) == (set(), False)


@pytest.mark.parametrize("looks", [{NO_TEST: {}, 1: {SEEN: 1}}, {0: {SEEN: 1}}])
def test_the_coverage_run_is_no_control_for_other_cases_than_its_own(looks):
    compare = comparing(unrelated(), writes(), reads())
    assert compare(Run(Route.SWAP, (0, 1)), left({SEEN: 1}, looks=looks)) == (set(), True)


def test_a_place_that_any_test_may_read_and_none_could_follow_does_not_force_a_control():
    compare = comparing(unrelated(), writes(), reads(), untracked=["files"])
    assert compare(SWAP, left({SEEN: 1})) == (set(), False)
    assert compare(SWAP, left({SEEN: 1, "files": UNKNOWN_CHECKSUM})) == ({"files"}, False)


def test_a_change_that_was_recorded_with_no_checksum_needs_a_control():
    compare = comparing(unrelated(), Scripted(facts={"changes": [SEEN], "checksums": ()}), reads())
    assert compare(SWAP, left({})) == ({SEEN}, True)
