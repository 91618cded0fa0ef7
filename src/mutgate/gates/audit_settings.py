"""The audit's rules, and `[tool.mutgate.audit]`."""

from dataclasses import dataclass
from enum import StrEnum

from mutgate.gates.findings import Finding, Level
from mutgate.project.tables import Table


class Rule(StrEnum):
    IN_NO_LANE = "in-no-lane"
    ASSERTS_NOTHING = "asserts-nothing"
    DEAD_ASSERTION = "dead-assertion"
    ONLY_MOCKED = "only-mocked"
    NO_CALLER = "no-caller"
    QUIET_MARKER = "quiet-marker"

    def finding(self, subject: str, message: str, path: str, line: int, remedy: str) -> Finding:
        return Finding(self.value, Level.FAILURE, message, path, line, subject, remedy)


@dataclass(frozen=True)
class Settings:
    tests: tuple[str, ...] | None = None
    disable: frozenset[Rule] = frozenset()
    checks: tuple[str, ...] = ()  # more names of functions that check something
    public: tuple[str, ...] = ()  # patterns of functions that need no caller


def read_settings(table: Table) -> Settings:
    table.allow(("tests", "disable", "checks", "public"))
    disable = table.texts("disable") or ()
    if set(disable) - set(Rule):
        raise table.wrong("disable", f"a list of rules: {', '.join(Rule)}")
    checks = tuple(name.rpartition(".")[2] for name in table.texts("checks") or ())
    return Settings(table.texts("tests"), frozenset(map(Rule, disable)), checks, table.texts("public") or ())
