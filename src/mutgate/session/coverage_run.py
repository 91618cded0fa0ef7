"""The unedited run: proof that the suite is green in the worktree, and what each test reaches."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from mutgate.engine import preconditions
from mutgate.engine.red_suite import failed_tests, require_a_pass, require_green
from mutgate.errors import CannotCheck
from mutgate.execution.limits import unedited_limits
from mutgate.execution.pool import Worker, WorkerPool
from mutgate.execution.requests import RunRequest, RunResult, SuiteFacts, WarmUp
from mutgate.results.coverage import CoverageRun
from mutgate.results.verdict import Route
from mutgate.session.ignored_files import (
    require_no_failure_for_ignored_files,
    require_no_skip_for_ignored_files,
)
from mutgate.worker.coverage_map import SPAWNED, WENT_OUTSIDE
from mutgate.worker.protocol import PytestRequest, Recording

UNEDITED_RUN = "running the unedited tests"
# It ends whatever else is running tests, and tells if anything had begun. None if nothing can be.
EndOtherWork = Callable[[], bool] | None


def run_with_coverage(
    pool: WorkerPool, *, for_forks: bool, end_other_work: EndOtherWork = None
) -> CoverageRun:
    """`for_forks` makes it in a fork of the swap server. With no other work, a second one collects."""
    worker, snapshot = pool.workers[0], pool.config.scratch.snapshot
    base = PytestRequest(most_failures=None, explain=True)

    def run(route: Route, for_pytest: PytestRequest) -> RunResult:
        return worker.run(RunRequest(route, for_pytest, unedited_limits()))

    def recording_of(result: RunResult) -> Recording:
        if recording := result.report.recording:
            preconditions.require_own_code(recording.libraries, snapshot)
            preconditions.require_known_markers(result.report.selected.unknown_markers)
        return preconditions.require_tests(
            result, pool.config.arguments, has_devices=bool(pool.config.devices)
        )

    first, routes = record_once(pool, for_forks=for_forks, most_failures=1, end_other_work=end_other_work)
    recording = recording_of(first)
    if failed := failed_tests(recording):  # the run ended there, so that a red suite is named at once
        was_disturbed = end_other_work and end_other_work()
        tell_workers(pool, CoverageRun(recording))
        try:
            require_a_pass(
                min(failed), lambda tests: run(Route.PLAIN, replace(base, tests=tests, most_failures=1))
            )
        except CannotCheck:
            require_no_failure_for_ignored_files(pool, recording, min(failed))
            raise
        recording = recording_of(first := _record(pool, routes[0]))
        failed = frozenset() if was_disturbed else failed
    startup_seconds = startup_seconds_of(first, recording)
    tell_workers(pool, CoverageRun(recording, startup_seconds=startup_seconds))
    recorders = [partial(lambda route: recording_of(_record(pool, route)), route) for route in routes]
    green = require_green(recording, recorders, lambda tests: run(Route.PLAIN, replace(base, tests=tests)))
    require_no_skip_for_ignored_files(pool, recording, first.report.skipped)
    limit = snapshot.project.config.memory_limit
    if limit and limit < first.peak_memory:
        cause = f"The unedited tests use {first.peak_memory // 2**20} MB, which is over memory-limit."
        raise CannotCheck(cause, "Raise it in [tool.mutgate].")
    return CoverageRun(
        green.recording,
        selected=first.report.selected,
        skips=first.report.skipped,
        lookups=_lookups(worker),
        flaky=green.flaky | (failed - failed_tests(recording)),
        fail_with_probes=green.fail_with_probes,
        peak_memory=first.peak_memory,
        startup_seconds=startup_seconds,
    )


def record_once(
    pool: WorkerPool,
    *,
    for_forks: bool,
    most_failures: int | None,
    end_other_work: EndOtherWork = None,
) -> tuple[RunResult, list[Route]]:
    """Also the routes that can record, beginning with the one that did."""
    routes = [Route.SWAP, Route.PLAIN] if for_forks else [Route.PLAIN]
    if for_forks or end_other_work:
        tasks: list[Callable[[], RunResult | None]] = [partial(_record, pool, routes[0], most_failures)]
        tasks += (partial(other.tell, WarmUp()) for other in pool.workers[1:2] if not end_other_work)
        result = pool.in_parallel(tasks)[0]
        assert result
        # Anything but passed and failed tests may be the doing of the fork, or of the other work.
        if (recorded := result.report.recording) and (result.passed or failed_tests(recorded)):
            return result, routes
        if end_other_work:
            end_other_work()
    return _record(pool, Route.PLAIN, most_failures), [Route.PLAIN]


def _record(pool: WorkerPool, route: Route, most_failures: int | None = None) -> RunResult:
    request = PytestRequest(most_failures=most_failures, record=True, explain=True)
    return pool.workers[0].run(RunRequest(route, request, unedited_limits()))


def startup_seconds_of(result: RunResult, recording: Recording) -> float:
    return max(result.server_seconds + result.seconds - CoverageRun(recording).total_seconds, 0)


def tell_workers(pool: WorkerPool, coverage: CoverageRun) -> None:
    recording, tests = coverage.recording, coverage.tests
    # Outside the worktree, a name that is drawn at random may have to differ from the last run's.
    unseeded = coverage.tests_marking([WENT_OUTSIDE, SPAWNED]).union(
        n for n, test in enumerate(tests) if test.draws
    )
    settings = replace(
        pool.config.settings,
        keys=[test.key for test in tests],
        unseeded=sorted(unseeded),
        patterns=recording.patterns,
        fork_stage=recording.fork_stage,
    )
    libraries = tuple(name for name in recording.libraries if name != "__main__")
    # Before pytest is configured, a package's submodules may need settings that are not there yet.
    outermost = tuple(
        name for name in libraries if "." not in name or name.split(".")[0] in sys.stdlib_module_names
    )
    # Alone in a process, a test pays for the fixtures that it shared in the coverage run.
    usual = tuple((coverage.seconds([number]), test.waits) for number, test in enumerate(tests))
    pool.facts = SuiteFacts(
        settings, usual, coverage.startup_seconds, {Route.SWAP: libraries, Route.FRESH: outermost}
    )


def _lookups(worker: Worker) -> frozenset[str]:
    assert worker.home
    file = worker.home / "asked"
    return frozenset(os.fsdecode(file.read_bytes()).split("\0")[:-1] if file.exists() else ())
