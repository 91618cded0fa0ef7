"""The audit's one run of the tests."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from mutgate.engine.preconditions import red_suite, require_own_code
from mutgate.errors import CannotCheck
from mutgate.execution.limits import unedited_limits
from mutgate.execution.pool import WorkerPool
from mutgate.execution.requests import Command, Edit, RunRequest
from mutgate.gates.audit.hollow import mocked_and_unrun
from mutgate.gates.audit.observed import Case, Function, Naming, Observed
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST, line_slot
from mutgate.worker.protocol import (
    AuditReport,
    AuditRequest,
    Failure,
    Message,
    PytestRequest,
    Report,
    decode,
    encode,
)

_EXCHANGE = ".mutgate-audit.json"
_NO_TESTS = 5


def observe(pool: WorkerPool, files: Sequence[str], checks: Sequence[str]) -> Observed:
    """`files` are the project's Python files."""
    snapshot = pool.config.scratch.snapshot
    config = snapshot.project.config
    request = AuditRequest(
        pool.config.arguments, config.gpu_marker, files, snapshot.project.layout.modules, checks
    )
    arguments = ("python", "-m", "mutgate_worker.auditing.audit_run", _EXCHANGE)
    edits = (Edit(snapshot.prefix + _EXCHANGE, encode(request)),)
    result = pool.workers[0].run(Command(arguments, unedited_limits(), edits, keep=(_EXCHANGE,)))
    # The request is still in the file if the worker stopped before it read it.
    report = decode(result.kept[_EXCHANGE], Message) if _EXCHANGE in result.kept else None
    if not isinstance(report, AuditReport):
        raise red_suite(replace(result, detail=f"exit code {result.exit_code}"))
    ended, session = report.outcomes, report.session
    if result.exit_code not in (0, _NO_TESTS) or not session:
        failed = [Failure(NO_TEST, name) for name in (*ended.uncollected, *ended.failed)]
        raise red_suite(replace(result, report=Report(failed), detail=f"exit code {result.exit_code}"))
    if not session.tests and not ended.skipped:
        cause = f"`{shlex.join(['pytest', *pool.config.arguments])}` finds no tests."
        raise CannotCheck(cause, "Write a test, or set tests in [tool.mutgate].", result.output_tail())
    require_own_code(ended.libraries, snapshot)
    passed = set(ended.passed)
    return Observed(
        cases=[Case(**vars(test), passed=test.id in passed) for test in session.tests],
        functions=[Function(**vars(function)) for function in report.functions],
        registered=session.registered,
        own_markers=session.own_markers,
        settings_file=session.settings_file,
        naming=Naming(*session.naming),
        gpu_tests=report.gpu_tests,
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
