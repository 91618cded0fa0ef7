"""coverage.py's JSON report."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mutgate.errors import CannotCheck
from mutgate.gates.floors.baseline import Metric

REMEDY = "Make it with `pytest --cov --cov-branch --cov-report=json`, and run mutgate after pytest has ended."
_NEWEST_FORMAT = 3


@dataclass(frozen=True)
class Share:
    covered: int = 0
    total: int = 0

    def __add__(self, other: "Share") -> "Share":
        return Share(self.covered + other.covered, self.total + other.total)

    @property
    def missed(self) -> int:
        return self.total - self.covered


@dataclass(frozen=True)
class FileCoverage:
    lines: Share
    branches: Share = Share()
    missed_lines: tuple[int, ...] = ()
    missed_branches: tuple[tuple[int, int], ...] = ()  # from line to line; one below zero is an exit
    is_absent: bool = False  # from the report, so counted from its source

    def share(self, metric: Metric) -> Share:
        if metric is Metric.COMBINED:
            return self.lines + self.branches
        return self.lines if metric is Metric.LINE else self.branches


def parse_report(document: Mapping[str, Any], origin: object, metric: Metric) -> dict[str, FileCoverage]:
    """By the report's own spelling of each path."""
    meta, files = document.get("meta"), document.get("files")
    if not isinstance(meta, dict) or not isinstance(files, dict):
        raise CannotCheck(f"{origin} is not a JSON report of coverage.py.", REMEDY)
    version = meta.get("format", 1)
    if type(version) is not int:
        raise CannotCheck(f"{origin} is damaged: its format is {version!r}.", REMEDY)
    if version > _NEWEST_FORMAT:
        cause = f"{origin} has format {version!r}; this mutgate reads 1 to {_NEWEST_FORMAT}."
        raise CannotCheck(cause, "Upgrade mutgate.")
    if not files:
        raise CannotCheck(f"{origin} lists no file.", REMEDY)
    has_branches = meta.get("branch_coverage") is True
    if not has_branches and metric is not Metric.LINE:
        raise CannotCheck(f"{origin} has no branch data.", REMEDY)
    parsed = {}
    for path, entry in files.items():
        try:
            parsed[path] = _file(entry, has_branches)
        except (LookupError, TypeError, ValueError) as error:
            raise CannotCheck(f"{origin} is damaged at {path} ({error!r}).", REMEDY) from error
    return parsed


def _file(entry: Any, has_branches: bool) -> FileCoverage:
    summary = entry["summary"]
    return FileCoverage(
        _share(summary["covered_lines"], summary["num_statements"]),
        _share(summary["covered_branches"], summary["num_branches"]) if has_branches else Share(),
        tuple(map(int, entry.get("missing_lines", ()))),
        # Early reports count branches without listing them.
        tuple((int(start), int(end)) for start, end in entry.get("missing_branches", ())),
    )


def _share(covered: object, total: object) -> Share:
    if type(covered) is not int or type(total) is not int or not 0 <= covered <= total:
        raise ValueError(f"{covered!r} covered of {total!r}")
    return Share(covered, total)
