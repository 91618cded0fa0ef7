"""What every gate returns and every report format renders."""

from dataclasses import dataclass
from enum import StrEnum

from mutgate.mutants.model import Role
from mutgate.results.gaps import Gap


class Level(StrEnum):
    FAILURE = "failure"  # checked, and it does not hold
    UNCHECKED = "unchecked"  # should have been checked, and could not be
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True)
class Finding:
    rule: str
    level: Level
    message: str
    path: str | None = None  # from the project root
    line: int | None = None
    subject: str = ""  # a mutant id, test id, function or guard: stable while lines move
    remedy: str = ""
    detail: str = ""  # preformatted, such as a test's output
    diff: str = ""
    gap: Gap | None = None  # survivors that share one are shown as one finding
    role: Role | None = None  # by which survivors are ranked
    short: str = ""  # the message for people, where the whole one is a long list
    gate: str = ""  # in a report of several

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.path and self.line else self.path or ""


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: tuple[tuple[str | int | float, ...], ...]


@dataclass(frozen=True)
class GateResult:
    gate: str
    summary: str
    findings: tuple[Finding, ...] = ()
    table: Table | None = None
    edits: Table | None = None  # of a change: one row for each, which only JSON and the page have room for
    is_blocking: bool = True  # otherwise failures are shown, and leave the exit code alone

    @property
    def severity(self) -> int:
        """The exit code, if failures block."""
        return 1 if self._has(Level.FAILURE) else 2 * self._has(Level.UNCHECKED)

    @property
    def exit_code(self) -> int:
        return self.severity if self.is_blocking else 2 * self._has(Level.UNCHECKED)

    @property
    def status(self) -> str:
        return ("passed", "failed", "not checked")[self.severity]

    def _has(self, level: Level) -> bool:
        return any(finding.level is level for finding in self.findings)
