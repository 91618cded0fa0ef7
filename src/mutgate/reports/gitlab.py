"""A gate's findings as a GitLab code quality report."""

import re
from collections import Counter
from typing import Any

from mutgate.files import digest
from mutgate.gates.findings import GateResult, Level
from mutgate.reports.parts import gravest_first, short_diff
from mutgate.reports.terminal import visible

_SEVERITIES = {
    Level.FAILURE: "major",
    Level.UNCHECKED: "critical",
    Level.WARNING: "minor",
    Level.NOTE: "info",
}


def code_quality(result: GateResult, prefix: str) -> list[dict[str, Any]]:
    """`prefix` leads from the top of the repository to the project."""
    seen: Counter[tuple[str, ...]] = Counter()
    entries = []
    for finding in gravest_first(result):
        path = prefix + finding.path if finding.path else prefix.rstrip("/") or "."
        # GitLab shows a finding as new when its fingerprint changes, and merges those that share one.
        identity = (
            gate := finding.gate or result.gate,
            str(finding.rule),
            path,
            finding.subject or re.sub(r"\d+", "", finding.message),
        )
        seen[identity] += 1
        parts = (finding.message, *short_diff(finding.diff), finding.remedy)
        entries.append(
            {
                "description": visible("\n".join(filter(None, parts))),
                "check_name": f"mutgate/{gate}/{finding.rule}",
                "fingerprint": digest(*identity, seen[identity]),
                "severity": _SEVERITIES[finding.level],
                "location": {"path": path, "lines": {"begin": finding.line or 1}},
            }
        )
    return entries
