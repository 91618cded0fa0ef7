"""Runs a guard's check, its controls and its imports in a worktree, with some files changed."""

import json
import shlex
from collections.abc import Mapping, Sequence

from mutgate.gates.guards.definition import Guard
from mutgate.gates.guards.proof import Run
from mutgate.runners.crew import Crew
from mutgate.runners.limits import Limits
from mutgate.runners.proofs import require_own_code
from mutgate.runners.trials import Command, Edit, Outcome, Patience, Status

_REPORT = ".mutgate-check.json"
_LINES_SHOWN = 25
_NOT_EXECUTABLE, _NOT_FOUND = 126, 127
_USAGE_ERROR = 4


class Arms:
    """`null` is the same thing's run on unchanged code, which the time limit is set from."""

    def __init__(self, crew: Crew) -> None:
        self._crew, self._snapshot = crew, crew.post.scratch.snapshot
        self._limits = Limits.before_survey(self._snapshot.project.config)

    def check(self, guard: Guard, changes: Mapping[str, bytes | None], null: Run | None = None) -> Run:
        if guard.command is None:
            return self.tests(guard.tests, changes, null)
        outcome = self._run(("sh", "-c", guard.command), changes, null)
        is_broken = outcome.exit_code in (_NOT_EXECUTABLE, _NOT_FOUND)
        return Run(_failure(outcome), is_broken, seconds=outcome.seconds, output=tail(outcome))

    def tests(
        self, tests: Sequence[str], changes: Mapping[str, bytes | None], null: Run | None = None
    ) -> Run:
        options = self._snapshot.project.config.pytest_options
        arguments = ("python", "-m", "mutgate_worker.checking", _REPORT, *options, *tests, "-q", "-x")
        outcome = self._run(arguments, changes, null)
        if _REPORT not in outcome.kept:  # a hang or a crash
            return Run(_failure(outcome) or "it ended the process", output=tail(outcome))
        report = json.loads(outcome.kept[_REPORT])
        if not changes:
            require_own_code(report["libraries"], self._snapshot)
        failure = _failure(outcome)
        if report["failed"] or report["uncollected"]:
            failure = (
                report["failed"][0] if report["failed"] else f"{report['uncollected'][0]} does not collect"
            )
        elif outcome.exit_code == _USAGE_ERROR:
            failure = f"`{shlex.join(['pytest', *tests])}` does not collect"
        is_broken = bool(failure) and not report["failed"]
        passed, named = tuple(report["passed"]), tuple(report["named"])
        return Run(failure, is_broken, passed, report["skipped"], named, outcome.seconds, tail(outcome))

    def broken_import(self, changes: Mapping[str, bytes | None], null: Run) -> str:
        """The error, if a changed module can be imported only without the changes."""
        prefix, layout = self._snapshot.prefix, self._snapshot.project.layout
        for path, content in changes.items():
            if path.endswith(".py") and path.startswith(prefix) and content is not None:
                name = layout.module_name(path.removeprefix(prefix))
                arguments = ("python", "-c", f"__import__({name!r})")
                outcome = self._run(arguments, changes, null)
                if not outcome.passed and self._run(arguments, {}, null).passed:
                    return tail(outcome) or _failure(outcome)
        return ""

    def _run(
        self, arguments: tuple[str, ...], changes: Mapping[str, bytes | None], null: Run | None
    ) -> Outcome:
        edits = tuple(Edit(path, content) for path, content in changes.items() if content is not None)
        if deleted := [path for path, content in changes.items() if content is None]:
            up = "../" * self._snapshot.prefix.count("/")
            removal = shlex.join(["rm", "--", *(up + path for path in deleted)])
            arguments = ("sh", "-c", f'{removal} && exec "$@"', "sh", *arguments)
        memory, patience, patient = self._limits.memory, None, self._limits.patient
        if null:
            allowed = max(patient.computing, patient.waiting) + patient.factor * null.seconds
            memory = self._snapshot.project.config.memory_limit or memory // 2
            patience = Patience(allowed, allowed, 0)
        return self._crew.workers[0].run(Command(arguments, memory, edits, patience, (_REPORT,)))


def _failure(outcome: Outcome) -> str:
    if outcome.passed:
        return ""
    return "it hangs" if outcome.status is Status.HUNG else f"exit code {outcome.exit_code}"


def tail(outcome: Outcome) -> str:
    return "\n".join(outcome.output.strip().splitlines()[-_LINES_SHOWN:])
