"""Creating floors, raising them, and lowering them for a reason."""

from collections.abc import Mapping
from dataclasses import replace

from mutgate.gates.floors.baseline import Floors
from mutgate.gates.floors.check import Package
from mutgate.gates.floors.report import FileCoverage
from mutgate.project.layout import is_test_code, is_within


def updated(
    floors: Floors, places: Mapping[str, str], coverage: Mapping[str, FileCoverage], reason: str | None = None
) -> Floors:
    """A name in `places` that has no floor gets one, if it has code to cover. A `reason` lets floors fall."""
    for name, place in places.items():
        old, package = floors.percents.get(name), Package.of(name, place, coverage, floors)
        if not package.share.total:
            continue
        fresh = _recorded(floors, name, place, coverage)
        if old is None or (not package.short_of(old) and fresh.percents[name] >= old):
            floors = fresh
        elif reason and package.short_of(old):
            floors = replace(
                fresh, lowered={**floors.lowered, name: f"to {fresh.percents[name]:g}%: {reason}"}
            )
        elif package.whole_percent > old:  # on a new basis the number would fall, so it keeps the old one
            floors = replace(floors, percents={**floors.percents, name: float(package.whole_percent)})
    return floors


def _recorded(floors: Floors, name: str, place: str, coverage: Mapping[str, FileCoverage]) -> Floors:
    """With this floor as it would be recorded today."""
    inside = [path for path, file in coverage.items() if is_within(path, place) and file.lines.total]
    is_mixed = len(set(map(is_test_code, inside))) > 1
    floors = replace(
        floors,
        by_lines=floors.by_lines - {name},
        without_tests=floors.without_tests | ({name} if is_mixed else set()),
    )
    package = Package.of(name, place, coverage, floors)
    by_lines = floors.by_lines | ({name} if package.metric is not floors.metric else set())
    return replace(
        floors, percents={**floors.percents, name: float(package.whole_percent)}, by_lines=by_lines
    )
