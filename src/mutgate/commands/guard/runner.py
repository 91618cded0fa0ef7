"""Runs a guard's check, its controls and its imports in a worktree, with some files changed."""

import posixpath
import shlex
from collections.abc import Iterator, Mapping, Sequence

from mutgate.engine.preconditions import require_own_code
from mutgate.execution.limits import changed_code_limits, unedited_limits
from mutgate.execution.pool import WorkerPool
from mutgate.execution.requests import Command, RunResult, Status
from mutgate.gates.guards.definition import Guard
from mutgate.gates.guards.observed import Use
from mutgate.gates.guards.proof import Run
from mutgate.worker.auditing.messages import Outcomes
from mutgate.worker.coverage_map import READ
from mutgate.worker.protocol import decode

_REPORT = ".mutgate-check.json"
_NOT_EXECUTABLE, _NOT_FOUND = 126, 127
_USAGE_ERROR = 4


class GuardRunner:
    """Each method's `unedited` is the same run on unchanged code, from which the time limit is set."""

    def __init__(self, pool: WorkerPool) -> None:
        self._pool, self._snapshot = pool, pool.config.scratch.snapshot

    def check(self, guard: Guard, changes: Mapping[str, bytes | None], unedited: Run | None = None) -> Run:
        if guard.command is None:
            return self.tests(guard.tests, changes, unedited)
        result = self._run(("sh", "-c", guard.command), changes, unedited)
        is_broken = result.exit_code in (_NOT_EXECUTABLE, _NOT_FOUND)
        return Run(_failure(result), is_broken, seconds=result.seconds, output=result.output_tail())

    def uses(self, guard: Guard) -> Iterator[Use]:
        """What the unedited check runs and reads. This run proves nothing, as probes can fail a test."""
        arguments = ("sh", "-c", guard.command) if guard.command else self._pytest(guard.tests, "--maxfail=0")
        result = self._pool.workers[0].run(Command(arguments, unedited_limits(), probed=True))
        slots = self._pool.config.slots
        for path, distance in map(slots.place, filter(slots.is_in_file, result.entries)):
            yield Use(
                posixpath.relpath(path, self._snapshot.prefix or "."),
                distance == READ,
                max(distance - READ, 0),
            )

    def tests(
        self, tests: Sequence[str], changes: Mapping[str, bytes | None], unedited: Run | None = None
    ) -> Run:
        result = self._run(self._pytest(tests, "-x"), changes, unedited)
        if _REPORT not in result.kept:  # a hang or a crash
            return Run(_failure(result) or "it ended the process", output=result.output_tail())
        report = decode(result.kept[_REPORT], Outcomes)
        if not changes:
            require_own_code(report.libraries, self._snapshot)
        failure = _failure(result)
        if report.failed or report.uncollected:
            failure = report.failed[0] if report.failed else f"{report.uncollected[0]} does not collect"
        elif result.exit_code == _USAGE_ERROR:
            failure = f"`{shlex.join(['pytest', *tests])}` does not collect"
        failure += f" ({result.refusal})" if report.failed and result.refused else ""
        is_broken = bool(failure) and not report.failed
        passed, named = tuple(report.passed), tuple(report.named)
        return Run(failure, is_broken, passed, report.skipped, named, result.seconds, result.output_tail())

    def _pytest(self, tests: Sequence[str], when_to_stop: str) -> tuple[str, ...]:
        options = self._snapshot.project.config.pytest_options
        return (
            "python",
            "-m",
            "mutgate_worker.auditing.guard_run",
            _REPORT,
            *options,
            *tests,
            "-q",
            when_to_stop,
        )

    def broken_import(self, changes: Mapping[str, bytes | None], unedited: Run) -> str:
        """The error, if a changed module can be imported only without the changes."""
        prefix, layout = self._snapshot.prefix, self._snapshot.project.layout
        for path, content in changes.items():
            if path.endswith(".py") and path.startswith(prefix) and content is not None:
                name = layout.module_name(path.removeprefix(prefix))
                arguments = ("python", "-c", f"__import__({name!r})")
                result = self._run(arguments, changes, unedited)
                if not result.passed and self._run(arguments, {}, unedited).passed:
                    return result.output_tail() or _failure(result)
        return ""

    def _run(
        self, arguments: tuple[str, ...], changes: Mapping[str, bytes | None], unedited: Run | None
    ) -> RunResult:
        config = self._snapshot.project.config
        limits = changed_code_limits(config, unedited.seconds) if unedited else unedited_limits()
        return self._pool.workers[0].run(
            Command.changing(changes, self._snapshot.prefix, arguments, limits, _REPORT)
        )


def _failure(result: RunResult) -> str:
    if result.passed:
        return ""
    return "it hangs" if result.status is Status.HUNG else result.refusal or f"exit code {result.exit_code}"
