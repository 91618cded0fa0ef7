"""Findings as people read them: one for each gap in the tests, the likeliest bugs first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from mutgate.gates.findings import Finding, GateResult
from mutgate.mutants.model import Role
from mutgate.wording import counted

_MOST_LISTED = 4
_LONGEST_EDIT = 100
_OF_EDITS = ("new-survivor", "not-pinned", "old-gap")  # an undo and a mutant can show the same gap


def folded(result: GateResult) -> GateResult:
    """Survivors move only among their neighbours, so each stays under the finding that introduces it."""
    findings: list[Finding] = []
    for is_survivor, run in groupby(result.findings, lambda finding: bool(finding.gap)):
        if is_survivor:
            findings += sorted(map(_one_finding, _by_gap(list(run))), key=_rank)
        else:
            findings += (replace(finding, message=finding.short or finding.message) for finding in run)
    return replace(result, findings=tuple(findings))


def _rank(finding: Finding) -> int:
    return finding.role or 0


def _by_gap(findings: Sequence[Finding]) -> list[list[Finding]]:
    groups: dict[object, list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[
            finding.path, finding.level, finding.gap, finding.rule * (finding.rule not in _OF_EDITS)
        ].append(finding)
    return list(groups.values())


def _one_finding(group: list[Finding]) -> Finding:
    first, *others = sorted(group, key=_rank)
    if not others or not first.gap:
        return first
    show_all = f"`mutgate show {first.path}:{first.gap.lines}` has them all."
    if first.gap.unreached:
        more = f"No test runs {first.gap.unreached}, which has {counted(len(others), 'more mutant')}."
        return replace(first, message=f"{first.message} {more}", remedy=_both(first, show_all))
    more = f"The same check would be likely to kill {len(others)} more."
    if first.role is Role.FALSE_VALUE:
        more = (
            f"Here and in {counted(len(others), 'more place')}, no test tells one false value from another."
        )
    listed = "\n".join(f"{each.subject}  {_edit(each)}" for each in others[:_MOST_LISTED])
    remedy = _both(first, show_all) if others[_MOST_LISTED:] else first.remedy
    return replace(first, message=f"{first.message} {more}", detail=listed, remedy=remedy)


def _both(first: Finding, show_all: str) -> str:
    return f"{first.remedy}\n{show_all}" if first.rule in _OF_EDITS and first.remedy else show_all


def _edit(finding: Finding) -> str:
    """The first new line, or else the first one that is gone."""
    line = min(finding.diff.split("\n"), key=lambda each: not each.startswith("+"))
    return f"{line[:1]} {line[1:].strip()}"[:_LONGEST_EDIT]
