"""What the runs of a guard's check prove."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mutgate.errors import CannotCheck
from mutgate.gates.findings import Finding, Level
from mutgate.gates.guards.definition import Guard
from mutgate.project.layout import is_within


@dataclass(frozen=True)
class Run:
    """Of some tests, or of a command."""

    failure: str = ""  # what went wrong, if anything did
    is_broken: bool = False  # it failed before anything was checked
    passed: tuple[str, ...] = ()
    skipped: Mapping[str, str] = field(default_factory=dict)  # the reason, by id
    named: tuple[str, ...] | None = None  # the ids and paths that pytest was given; None for a command
    seconds: float = 0
    output: str = ""

    @property
    def not_run(self) -> str:
        """What was asked for and did not pass, though nothing failed."""
        for name in () if self.named is None else self.named or (".",):
            if not any(_selects(name, test) for test in self.passed):
                skips = (
                    why for test, why in self.skipped.items() if _selects(name, test) or _selects(test, name)
                )
                why = next(skips, None)
                return f"{name} {'ran no test' if why is None else f'was skipped ({why})'}"
        return ""


def _selects(name: str, test: str) -> bool:
    return is_within(test, name) or test.startswith((f"{name}::", f"{name}["))


@dataclass(frozen=True)
class Attempt:
    """The runs under one wrong implementation."""

    label: str
    check: Run
    controls: Run | None = None
    broken_import: str = ""  # the error


def require_unedited_pass(run: Run, what: str) -> None:
    if run.failure and not (run.is_broken and run.skipped):
        remedy = "Mend it, or the guard's ids. If it passes in your checkout, check --python and copy."
        raise CannotCheck(f"On unchanged code {what} fails: {run.failure}.", remedy, run.output)
    if run.not_run or run.failure:
        cause = f"On unchanged code {what} does not really run: {run.not_run or run.failure}."
        raise CannotCheck(cause, "Run the guard where it is not skipped or deselected, or mend its ids.")


def judge(
    guard: Guard, unedited: Run, attempts: Sequence[Attempt], path: str, line: int | None
) -> list[Finding]:
    def finding(
        attempt: Attempt, rule: str, level: Level, what: str, remedy: str, detail: str = ""
    ) -> Finding:
        return Finding(
            rule, level, f"{guard.name}: {what}.", path, line, f"{guard.name} {attempt.label}", remedy, detail
        )

    findings = []
    for attempt in attempts:
        if not attempt.check.failure:
            what = f"the check passes with {attempt.label}, so it does not show that {guard.claim!r}"
            remedy = "Give the check a case that this implementation gets wrong."
            findings.append(finding(attempt, "vacuous", Level.FAILURE, what, remedy))
        elif attempt.broken_import or attempt.check.is_broken:
            what = (
                f"{attempt.label} breaks the import or stops the check before it runs, which proves nothing"
            )
            remedy = "Write a wrong implementation that loads."
            detail = attempt.broken_import or attempt.check.output
            findings.append(finding(attempt, "broken", Level.UNCHECKED, what, remedy, detail))
        elif attempt.controls and (why := attempt.controls.failure or attempt.controls.not_run):
            what = (
                f"a control does not pass with {attempt.label}, so the check's failure is not specific: {why}"
            )
            remedy = "Write a wrong implementation that breaks only the claim, or choose another control."
            findings.append(
                finding(attempt, "unspecific", Level.FAILURE, what, remedy, attempt.controls.output)
            )
    findings += [
        Finding("skipped", Level.WARNING, f"{guard.name}: {test} was skipped ({why}).", subject=test)
        for test, why in unedited.skipped.items()
    ]
    return findings
