"""Whether a new or changed test can fail."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mutgate.gates.audit.hollow import why_no_check
from mutgate.gates.audit.observed import Case, Observed
from mutgate.gates.findings import Finding, Level
from mutgate.gates.naming import some
from mutgate.results.catches import Checks, Search
from mutgate.wording import counted

CANNOT_FAIL, NOT_DECIDED = "cannot-fail", "not-decided"


@dataclass(frozen=True)
class NewTest:
    id: str
    path: str  # where it is written
    line: int
    is_new: bool = True
    has_run: bool = True
    why_hollow: str = ""  # what its run shows, unless an edit or the merge base shows that it can fail
    doubt: str = ""  # why it gets a warning, and no search
    is_settled: bool = False  # no search could change its finding
    fails_without_change: bool = False
    passes_without_change: bool = False

    @classmethod
    def of(
        cls,
        observed: Observed,
        test: str,
        path: str,
        line: int,
        is_new: bool,
        is_self_contained: bool,
        had_no_check: bool,
    ) -> "NewTest":
        cases, made = observed.tests[test], cls(test, path, line, is_new)
        passed, xfailed = ([each for each in cases if getattr(each, how)] for how in ("passed", "xfailed"))
        if any(not each.has_lax_xfail for each in xfailed):  # it fails today, and must go on failing
            return replace(made, is_settled=True)
        if not passed:
            return replace(made, has_run=bool(xfailed), doubt="it is marked xfail without strict")
        is_checked = any(each.checked for each in cases)
        if not passed[0].is_function:
            return replace(made, is_settled=True, doubt="" if is_checked else "its examples show no output")
        if had_no_check and not is_checked:
            return replace(made, doubt="it has no check, and had none before this change")
        if not is_checked and observed.has_watched(passed[0]):
            return replace(made, why_hollow=why_no_check(observed, passed), is_settled=is_self_contained)
        if is_self_contained:
            return replace(
                made,
                why_hollow="uses only what its own file defines, and none of the project",
                is_settled=True,
            )
        if all(each.calls_only_mocks for each in passed):
            return replace(made, why_hollow="calls its own mock in place of the project's code")
        return made

    def with_earlier_outcome(self, cases: Sequence[Case]) -> "NewTest":
        """`cases` have run on the merge base's sources. To miss a name that the change adds is no catch."""
        return replace(
            self,
            fails_without_change=any(each.caught_a_fault and not each.xfailed for each in cases),
            passes_without_change=bool(cases) and all(each.passed for each in cases),
        )

    @property
    def needs_a_search(self) -> bool:
        return not (self.is_settled or self.doubt or self.fails_without_change)


def judge(test: NewTest, search: Search | None) -> Iterator[Finding]:
    def finding(rule: str, level: Level, message: str, remedy: str = "") -> Finding:
        return Finding(rule, level, message, test.path, test.line, test.id, remedy)

    if test.fails_without_change:
        return
    checks, doubt = search.checks if search else None, test.doubt
    if test.why_hollow and checks is not Checks.CAN_FAIL:
        remedy = (
            f"Assert on a result. For a smoke test: `mutgate diff --accept {shlex.quote(test.id)} REASON`."
        )
        yield finding(CANNOT_FAIL, Level.FAILURE, f"{test.id} {test.why_hollow}.", remedy)
        return
    if checks is Checks.NEEDS_OTHER_TESTS:
        doubt = "it fails when it is run by itself"
    elif search and checks is Checks.CAUGHT_NOTHING:
        edits = counted(search.tried, "edit")
        doubt = (
            f"its checks caught none of {edits} to the code" if search.tried else "it runs no code to edit"
        )
    if doubt:
        yield finding(NOT_DECIDED, Level.WARNING, f"Not known whether {test.id} can fail: {doubt}.")
    if test.is_new and test.passes_without_change:
        message = f"{test.id} also passes without the change to the sources, so it does not pin that change."
        yield finding("passes-without-change", Level.NOTE, message)


def not_collected(dropped: Finding) -> Finding:
    """From the audit's finding."""
    return replace(dropped, rule="not-collected", subject=f"{dropped.path}::{dropped.subject}")


def not_run(tests: Sequence[str]) -> list[Finding]:
    message = f"Not checked, since they did not run: the new or changed tests {some(tests)}."
    return [Finding("not-checked", Level.NOTE, message)] if tests else []
