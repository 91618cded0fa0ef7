"""Comparing coverage with the floors."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from mutgate.gates.findings import Finding, GateResult, Level, Table
from mutgate.gates.floors.baseline import UPDATE, Floors, Metric
from mutgate.gates.floors.places import no_file
from mutgate.gates.floors.report import FileCoverage, Share
from mutgate.project.layout import is_test_code, is_within
from mutgate.wording import counted

_COLUMNS = ("package", "metric", "covered", "total", "percent", "floor", "status")
_UNITS = {
    Metric.BRANCH: ("branch", "branches"),
    Metric.LINE: ("line", "lines"),
    Metric.COMBINED: ("line or branch", "lines and branches"),
}
_MOST_FILES, _MOST_MISSED = 5, 12


@dataclass(frozen=True)
class Package:
    """The files under one floor."""

    place: str
    files: Mapping[str, FileCoverage]
    asked: Metric

    @classmethod
    def of(cls, name: str, place: str, coverage: Mapping[str, FileCoverage], floors: Floors) -> "Package":
        """On the basis that its floor was recorded with."""
        inside = (path for path in coverage if is_within(path, place))
        files = {
            path: coverage[path]
            for path in inside
            if not (name in floors.without_tests and is_test_code(path))
        }
        return cls(place, files, Metric.LINE if name in floors.by_lines else floors.metric)

    @cached_property
    def metric(self) -> Metric:
        """With no branches, code that never ran would have all of them covered."""
        has_branches = any(file.branches.total for file in self.files.values())
        return self.asked if has_branches else Metric.LINE

    @cached_property
    def share(self) -> Share:
        return sum((file.share(self.metric) for file in self.files.values()), Share())

    @property
    def whole_percent(self) -> int:
        return 100 * self.share.covered // self.share.total

    def short_of(self, floor: float) -> int:
        """How many more must be covered. Exact: as floats, 29 of 100 is under 29%."""
        return max(math.ceil(Fraction(str(floor)) * self.share.total / 100) - self.share.covered, 0)


def percent(share: Share) -> float:
    """Rounded down, so that it never seems to reach a floor or 100, and never down to 0."""
    return max(10_000 * share.covered // share.total, min(share.covered, 1)) / 100


def check(floors: Floors, places: Mapping[str, str], coverage: Mapping[str, FileCoverage]) -> GateResult:
    """`places` has the path that each floor's name means."""
    rows: list[tuple[str | int | float, ...]] = []
    findings: dict[Finding, None] = {}  # a file under nested floors is named once
    under = above = 0
    for name, floor in sorted(floors.percents.items()):
        package = Package.of(name, places[name], coverage, floors)
        share = package.share
        if not share.total:
            raise no_file(name)
        if package.short_of(floor):
            under += 1
            findings |= dict.fromkeys((_under(name, floor, package), *_costliest(package)))
        above += package.whole_percent > floor
        findings |= dict.fromkeys(_absent(package))
        status = "under" if package.short_of(floor) else "holds"
        rows.append((name, package.metric, share.covered, share.total, percent(share), float(floor), status))
    if above:
        message = f"{above} of {counted(len(rows), 'floor')} can be raised."
        findings[Finding("above-floor", Level.NOTE, message, remedy=f"Keep the gain with {UPDATE}.")] = None
    packages = counted(len(rows), "package under its", "packages under their")
    summary = f"{under} of {packages} {floors.metric} coverage floor."
    return GateResult("floors", summary, tuple(findings), Table(_COLUMNS, tuple(rows)))


def _under(name: str, floor: float, package: Package) -> Finding:
    share = package.share
    why = "" if package.metric is package.asked else " It has no branches, so its lines count."
    message = (
        f"{percent(share):g}% is under the floor of {floor}%: "
        f"{share.covered} of {counted(share.total, *_UNITS[package.metric])} ran.{why}"
    )
    remedy = f"Add tests that run {package.short_of(floor)} more."
    return Finding("under-floor", Level.FAILURE, message, package.place, subject=name, remedy=remedy)


def _costliest(package: Package) -> Iterator[Finding]:
    metric = package.metric
    by_cost = sorted(package.files.items(), key=lambda pair: (-pair[1].share(metric).missed, pair[0]))
    for path, file in by_cost[:_MOST_FILES]:
        share = file.share(metric)
        if share.missed and not file.is_absent:
            missed = _missed(file, metric)
            named = ", ".join(text for _, text in missed[:_MOST_MISSED])
            more = f" and {len(missed) - _MOST_MISSED} more" if missed[_MOST_MISSED:] else ""
            total = counted(share.total, *_UNITS[metric])
            message = f"Misses {share.missed} of {total}{named and ': '}{named}{more}."
            yield Finding("missed", Level.WARNING, message, path, missed[0][0] if missed else None, path)


def _missed(file: FileCoverage, metric: Metric) -> list[tuple[int, str]]:
    lines = () if metric is Metric.BRANCH else file.missed_lines
    branches = () if metric is Metric.LINE else file.missed_branches
    missed = [(line, str(line)) for line in lines]
    missed += [(start, f"{start}->{'exit' if end < 0 else end}") for start, end in branches]
    return sorted(missed, key=lambda each: each[0])


def _absent(package: Package) -> Iterator[Finding]:
    for path, file in sorted(package.files.items()):
        if file.is_absent and file.lines.total:
            message = (
                f"Not in the report, so its {counted(file.lines.total, *_UNITS[Metric.LINE])} "
                f"and {counted(file.branches.total, *_UNITS[Metric.BRANCH])} count as uncovered."
            )
            remedy = "Test it, or omit it in coverage's configuration."
            yield Finding("absent", Level.WARNING, message, path, subject=path, remedy=remedy)
