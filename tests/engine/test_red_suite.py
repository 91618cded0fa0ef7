"""A failure in the coverage run means a red suite, a flaky test, or a test that probes disturb."""

from contextlib import nullcontext
from dataclasses import replace

import pytest
from scripted import Scripted, coverage_of, slot

from mutgate.engine.red_suite import require_a_pass, require_green
from mutgate.errors import CannotCheck
from mutgate.execution.requests import RunResult, Status
from mutgate.worker.coverage_map import NO_TEST
from mutgate.worker.protocol import Failure, Report

NUMBERS = {"a": 0, "b": 1, "?": NO_TEST}


def recording(failing):
    """A test that fails stops before the function's body."""
    tests = {
        name: Scripted(runs=("work",), facts={"failed": True}) if name in failing else Scripted()
        for name in "ab"
    }
    return coverage_of(tests).recording


def plain(failing):
    failed = [Failure(NUMBERS[name], name) for name in failing]
    return RunResult(
        Status.FAILED if failed else Status.PASSED, exit_code=int(bool(failed)), report=Report(failed)
    )


def decide(first, plain_runs, *ways):
    """Each string lists the tests that fail in one run. Every run that is given must be asked for."""
    queues = [[*map(recording, strategy)] for strategy in ways]
    results = [each if isinstance(each, RunResult) else plain(each) for each in plain_runs]
    try:
        recorders = [lambda queue=queue: queue.pop(0) for queue in queues]
        return require_green(recording(first), recorders, lambda _: results.pop(0))
    finally:
        assert not results
        assert not any(queues)


@pytest.mark.parametrize(
    ("first", "plain_runs", "ways", "flaky", "fail_with_probes"),
    [
        ("", [], [[]], set(), set()),
        ("a", [""], [[""], []], {0}, set()),
        ("a", [""], [["b"]], {0, 1}, set()),
        ("a", ["a", "a", "", "a", ""], [[""]], {0}, set()),
        ("a", [""], [["a"]], set(), {0}),
        ("a", [""], [["a"], [""]], set(), set()),
        ("a", [""], [["a"], ["a"]], set(), {0}),
    ],
    ids=["green", "flaky", "two flaky", "often fails", "probes", "only in a fork", "probes by both ways"],
)
def test_a_suite_whose_tests_can_all_pass_is_green(first, plain_runs, ways, flaky, fail_with_probes):
    green = decide(first, plain_runs, *ways)
    assert (green.flaky, green.fail_with_probes) == (flaky, fail_with_probes)


def test_a_flaky_test_reaches_what_it_reached_in_either_run():
    merged = decide("a", [""], ["b"]).recording
    assert all(slot("body") in merged.slot_sets[test.slots] for test in merged.tests)


@pytest.mark.parametrize(
    "plain_runs",
    [
        ["a"] * 5,
        ["a", "", "a", "a", "a", "a"],
        ["?"],
        [replace(plain("b"), exit_code=2)],
        [RunResult(Status.FAILED, exit_code=1)],
    ],
    ids=["never passes", "passes only by itself", "outside any test", "interrupted", "a hook fails it"],
)
def test_any_other_is_red(plain_runs):
    with pytest.raises(CannotCheck, match="no edit at all"):
        decide("a", plain_runs, [])


@pytest.mark.parametrize(
    ("in_suite", "alone", "is_red"),
    [("a", "aaaa", True), ("a", "aaa ", False), ("b", "", False), (" ", "", False)],
)
def test_the_first_failure_ends_the_run_if_plain_pytest_never_passes_that_test(in_suite, alone, is_red):
    outcomes = {None: list(in_suite), (0,): list(alone)}

    def run_plain(tests):
        name = outcomes[tests].pop(0).strip()
        return replace(plain(name), test=NUMBERS.get(name, NO_TEST))

    with pytest.raises(CannotCheck, match="no edit at all: a") if is_red else nullcontext():
        require_a_pass(0, run_plain)
    assert not any(outcomes.values())
