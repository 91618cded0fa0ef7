"""The unedited run: proof that the suite is green in the worktree, and what each test reaches."""

import os
import sys
from array import array
from collections.abc import Iterable

from mutgate.engine import preconditions
from mutgate.errors import CannotCheck
from mutgate.execution.config import SuiteFacts
from mutgate.execution.limits import Limits
from mutgate.execution.pool import Worker, WorkerPool
from mutgate.execution.requests import RunRequest, RunResult, UsualTimes
from mutgate.results.coverage import CoverageRun, CoveredTest
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST, SPAWNED, WENT_OUTSIDE
from mutgate.worker.protocol import RecordedTest, Recording

_CHANCES = 4  # for a failing test to pass before the suite counts as red


def run_with_coverage(pool: WorkerPool, *, warm_up: bool) -> CoverageRun:
    snapshot = pool.config.scratch.snapshot
    memory = Limits.before_coverage_run(snapshot.project.config).memory
    trial = RunRequest(Route.PLAIN, memory, keep_going=True, record=True, explain=True)
    tasks = [lambda worker: worker.run(trial), *([Worker.warm_up] if warm_up else [])]
    first = outcome = pool.together(*tasks)[0]
    assert first
    assert outcome
    worker = pool.workers[0]
    if first.report.recording:
        preconditions.require_own_code(first.report.recording.libraries, snapshot)
        preconditions.require_known_markers(first.report.selected.unknown_markers)
    preconditions.require_tests(first, pool.config)
    _brief(pool, first)
    failed = lasting = _failed(first)
    if failed:
        _require_green_in_plain(worker, first, memory)
        for _ in range(_CHANCES):
            outcome = worker.run(trial)
            preconditions.require_tests(outcome, pool.config)
            lasting, failed = lasting & _failed(outcome), failed | _failed(outcome)
            if not lasting:
                break
    limits = Limits.after_coverage_run(snapshot.project.config, outcome.peak_memory, pool.config.jobs)
    if limits.memory < outcome.peak_memory:
        cause = f"The unedited tests use {outcome.peak_memory // 2**20} MB, which is over memory-limit."
        raise CannotCheck(cause, "Raise it in [tool.mutgate].")
    return _coverage_run(worker, first, outcome, failed - lasting, lasting)


def _recording(result: RunResult) -> Recording:
    assert result.report.recording  # require_tests has seen it
    return result.report.recording


def _failed(outcome: RunResult) -> frozenset[int]:
    return frozenset(number for number, test in enumerate(_recording(outcome).tests) if test.failed)


def _require_green_in_plain(worker: Worker, coverage_run: RunResult, memory: int) -> None:
    """A suite is red if one of its tests never passes. One that sometimes does is flaky."""
    failing = _failed(coverage_run)
    for attempt in range(_CHANCES + 1):
        outcome = worker.run(RunRequest(Route.PLAIN, memory, keep_going=True, explain=True))
        failed_now = {failure.test for failure in outcome.report.failed}
        # A failure that belongs to no known test cannot be put down to a flaky one.
        if not outcome.passed and (outcome.exit_code != 1 or NO_TEST in failed_now or not failed_now):
            break
        failing &= failed_now
        if not failing:
            return
        # Before more runs of the whole suite, see cheaply whether they could help.
        one = RunRequest(Route.PLAIN, memory, tests=(min(failing),))
        if attempt == 0 and not any(worker.run(one).passed for _ in range(_CHANCES)):
            break
    raise preconditions.red_suite(outcome)


def _brief(pool: WorkerPool, outcome: RunResult) -> None:
    recording = _recording(outcome)
    tests, libraries = recording.tests, recording.libraries
    # Alone in a process, a test pays for the fixtures that it shared in the survey.
    seconds = tuple(test.seconds + test.wide_seconds for test in tests)
    startup = max(outcome.seconds - sum(test.seconds for test in tests), 0)
    names = [name for name in libraries if not name.startswith(("__main__", "mutgate_worker"))]
    # Before pytest is configured, a package's submodules may need settings that are not there yet.
    outermost = [name for name in names if "." not in name or name.split(".")[0] in sys.stdlib_module_names]
    preloads = {Route.SWAP: tuple(names), Route.FRESH: tuple(outermost)}
    pool.suite_facts = SuiteFacts(
        UsualTimes(seconds, startup),
        preloads,
        keys=tuple(test.key for test in tests),
        drawing=tuple(number for number, test in enumerate(tests) if _needs_chance(test)),
        patterns=tuple(recording.patterns),
        fork_stage=recording.fork_stage,
    )


def _needs_chance(test: RecordedTest) -> bool:
    """Outside the worktree, a name that was drawn may have to differ from the last trial's."""
    return bool(test.draws or {WENT_OUTSIDE, SPAWNED}.intersection(test.slots))


def _coverage_run(
    worker: Worker,
    first: RunResult,
    last: RunResult,
    flukes: frozenset[int],
    unwatchable: frozenset[int],
) -> CoverageRun:
    entries = {*_recording(first).entries, *_recording(last).entries}

    def test(run: RecordedTest, again: RecordedTest) -> CoveredTest:
        slots = array("I", sorted({*run.slots, *again.slots}))
        entered = tuple(slot for slot in slots if slot in entries)
        return CoveredTest(
            run.key, run.id, run.seconds, run.wide_seconds, run.skipped, run.judged_at_end, slots, entered
        )

    outside = frozenset(_recording(last).outside_tests)
    return CoverageRun(
        # A test that failed stopped early, so what it reaches is known only from both runs.
        tests=tuple(map(test, _recording(first).tests, _recording(last).tests)),
        outside_tests=outside,
        outside_entries=outside & entries,
        libraries={
            name: file for name, file in _recording(last).libraries.items() if "mutgate_worker" not in file
        },
        asked=frozenset(_asked(worker)),
        added_arguments=tuple(last.report.selected.added_arguments),
        gpu_tests=tuple(last.report.selected.gpu_tests),
        flukes=flukes,
        unwatchable=unwatchable,
        peak_memory=last.peak_memory,
    )


def _asked(worker: Worker) -> Iterable[str]:
    assert worker.home
    file = worker.home / "asked"
    return os.fsdecode(file.read_bytes()).split("\0")[:-1] if file.exists() else ()
