"""Creating floors and raising them."""

from collections.abc import Mapping
from dataclasses import replace

from mutgate.gates.floors.baseline import Floors
from mutgate.gates.floors.check import Package
from mutgate.gates.floors.report import FileCoverage


def raised(floors: Floors, places: Mapping[str, str], coverage: Mapping[str, FileCoverage]) -> Floors:
    """A name in `places` that has no floor gets one, if it has code to cover."""
    percents = dict(floors.percents)
    for name, place in places.items():
        package = Package.at(place, coverage, floors.metric)
        if package.share.total and (name not in percents or package.whole_percent > percents[name]):
            percents[name] = float(package.whole_percent)
    return replace(floors, percents=percents)
