"""`baselines/floors.json`."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from mutgate.errors import CannotCheck, suggest
from mutgate.files import parse_json, read_text, require_format, write_baseline
from mutgate.project.tables import Table

FORMAT = 1
PATH = "baselines/floors.json"
UPDATE = "`mutgate floors REPORT --update`"
_KEYS = ("format", "floors", "metric", "by-lines", "without-tests", "lowered")
_REMEDY = f"Mend it, restore it from git, or delete it and run {UPDATE}."


class Metric(StrEnum):
    BRANCH = "branch"
    LINE = "line"
    COMBINED = "combined"


@dataclass(frozen=True)
class Floors:
    percents: Mapping[str, float] = field(default_factory=dict)  # by path or dotted name, as written
    metric: Metric = Metric.BRANCH
    by_lines: Set[str] = frozenset()  # floors that were recorded with no branches, and so stay on lines
    without_tests: Set[str] = frozenset()  # floors that were recorded without the test code under them
    lowered: Mapping[str, str] = field(default_factory=dict)  # the latest decrease of each, with its reason


def load_floors(root: Path) -> Floors:
    return parse_floors(read_text(root / PATH, _REMEDY), PATH) if (root / PATH).exists() else Floors()


def save_floors(root: Path, floors: Floors) -> None:
    metric = {} if floors.metric is Metric.BRANCH else {"metric": floors.metric}
    more = {
        "by-lines": sorted(floors.by_lines),
        "without-tests": sorted(floors.without_tests),
        "lowered": floors.lowered,
    }
    given = {key: value for key, value in more.items() if value}
    write_baseline(root / PATH, {"format": FORMAT, "floors": floors.percents, **metric, **given})


def parse_floors(text: str, origin: str) -> Floors:
    document = parse_json(text, origin, _REMEDY)
    require_format(document, FORMAT, origin, _REMEDY)
    if unknown := document.keys() - _KEYS:
        key = min(unknown)
        raise CannotCheck(f"{origin} has the unknown key {key!r}.", suggest(key, _KEYS, _REMEDY))
    metric, percents = document.get("metric", Metric.BRANCH), document.get("floors")
    if metric not in list(Metric):
        raise CannotCheck(f"{origin} has the metric {metric!r}.", f"It must be one of {', '.join(Metric)}.")
    if not isinstance(percents, dict):
        raise CannotCheck(f'{origin} lacks the object "floors".', _REMEDY)
    for name, percent in percents.items():
        if type(percent) not in (int, float) or not 0 <= percent <= 100:
            raise CannotCheck(
                f"The floor {name!r} in {origin} is {percent!r}.", "It must be a number from 0 to 100."
            )
    table = Table(origin, document)
    by_lines, without_tests = (frozenset(table.texts(key) or ()) for key in ("by-lines", "without-tests"))
    lowered = table.table("lowered")
    return Floors(
        percents, Metric(metric), by_lines, without_tests, {n: lowered.text(n) or "" for n in lowered.values}
    )
