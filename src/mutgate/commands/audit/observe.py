"""A run of the tests that notes what each one checks, for `audit` and for `diff`'s new tests."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from mutgate.engine.preconditions import red_suite, require_own_code
from mutgate.errors import CannotCheck
from mutgate.execution.limits import changed_code_limits, unedited_limits
from mutgate.execution.pool import WorkerPool
from mutgate.execution.requests import Command, Limits, RunRequest, RunResult, Status
from mutgate.gates.audit.hollow import mocked_and_unrun
from mutgate.gates.audit.observed import Case, Function, Observed
from mutgate.gates.audit_settings import read_settings
from mutgate.project.pytest_settings import Naming
from mutgate.results.verdict import Route
from mutgate.worker.auditing.messages import AuditedSession, AuditReport, AuditRequest
from mutgate.worker.coverage_map import NO_TEST, line_slot
from mutgate.worker.protocol import Failure, Message, PytestRequest, Report, decode, encode

_EXCHANGE = ".mutgate-audit.json"
_NO_TESTS = 5
WrittenAt = tuple[str, int, int, str]  # a test's file, its first and last lines, and its id


def observe(pool: WorkerPool, written_at: Sequence[WrittenAt] = ()) -> Observed:
    """With `written_at`, the other tests are only collected."""
    result, report = _watch(pool, written_at, unedited_limits(), {})
    if not report:
        raise red_suite(replace(result, detail=f"exit code {result.exit_code}"))
    ended, session = report.outcomes, report.session
    if result.exit_code not in (0, _NO_TESTS) or not session:
        failed = [Failure(NO_TEST, name) for name in (*ended.uncollected, *ended.failed)]
        raise red_suite(replace(result, report=Report(failed), detail=f"exit code {result.exit_code}"))
    if not session.tests and not ended.skipped and not pool.config.only:
        cause = f"`{shlex.join(['pytest', *pool.config.arguments])}` finds no tests."
        raise CannotCheck(cause, "Write a test, or set tests in [tool.mutgate].", result.output_tail())
    require_own_code(ended.libraries, pool.config.scratch.snapshot)
    return _observed(report, session, result.seconds)


def observe_with(
    pool: WorkerPool, written_at: Sequence[WrittenAt], changes: Mapping[str, bytes | None], unedited: Observed
) -> Observed | None:
    """With some files changed, by path from the top of the repository. None if the tests hang or crash."""
    limits = changed_code_limits(pool.config.scratch.snapshot.project.config, unedited.seconds)
    result, report = _watch(pool, written_at, limits, changes, "--continue-on-collection-errors")
    if result.status in (Status.HUNG, Status.CRASHED):
        return None
    return _observed(report, report.session, result.seconds) if report and report.session else Observed()


def _watch(
    pool: WorkerPool,
    written_at: Sequence[WrittenAt],
    limits: Limits,
    changes: Mapping[str, bytes | None],
    *options: str,
) -> tuple[RunResult, AuditReport | None]:
    snapshot = pool.config.scratch.snapshot
    project = snapshot.project
    request = AuditRequest(
        (*pool.config.arguments, *options),
        project.config.gpu_marker,
        [path for path in snapshot.project_files() if path.endswith(".py")],
        project.layout.modules,
        read_settings(project.config.audit).checks,
        leave_out_gpu=not pool.config.devices,
        only=pool.config.only,
        written_at=written_at,
    )
    arguments = ("python", "-m", "mutgate_worker.auditing.audit_run", _EXCHANGE)
    files = {**changes, snapshot.prefix + _EXCHANGE: encode(request)}
    result = pool.workers[0].run(Command.changing(files, snapshot.prefix, arguments, limits, _EXCHANGE))
    # The request is still in the file if the worker stopped before it read it.
    report = decode(result.kept[_EXCHANGE], Message) if _EXCHANGE in result.kept else None
    return result, report if isinstance(report, AuditReport) else None


def _observed(report: AuditReport, session: AuditedSession, seconds: float) -> Observed:
    passed = set(report.outcomes.passed)
    return Observed(
        cases=[Case(**vars(test), passed=test.id in passed) for test in session.tests],
        functions=[Function(**vars(function)) for function in report.functions],
        registered=session.registered,
        own_markers=session.own_markers,
        settings_file=session.settings_file,
        naming=Naming(*session.naming),
        gpu_tests=report.gpu_tests,
        seconds=seconds,
    )


def with_child_processes(pool: WorkerPool, observed: Observed, modules: Mapping[str, str]) -> Observed:
    """A function that seems only mocked may run in a test's subprocess, which only the probes see."""
    if not (suspects := mocked_and_unrun(observed, modules)):
        return observed
    result = pool.workers[0].run(
        RunRequest(
            Route.PLAIN, PytestRequest(most_failures=None, record=True, explain=True), unedited_limits()
        )
    )
    if not result.report.recording:
        raise red_suite(result)
    entered, offset = set(result.report.recording.entries), pool.config.slots.offset
    functions = [
        replace(each, ran=line_slot(offset(each.path), each.line) in entered) if each in suspects else each
        for each in observed.functions
    ]
    return replace(observed, functions=functions)
