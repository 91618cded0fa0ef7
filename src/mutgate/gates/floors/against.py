"""Whether the floors themselves were loosened since earlier ones."""

import re
from collections.abc import Collection, Iterator, Mapping

from mutgate.errors import CannotCheck
from mutgate.gates.findings import Finding, Level
from mutgate.gates.floors.baseline import PATH, Floors
from mutgate.gates.floors.places import holding, place_of
from mutgate.project.layout import is_within

_REMEDY = "Restore it. `--update --allow-decrease REASON` lowers a floor."


def loosenings(
    earlier: Floors | None,
    present: Floors,
    places: Mapping[str, str],
    files: Collection[str],
    ref: str,
    earlier_files: Collection[str] = (),
) -> Iterator[Finding]:
    if earlier is None:
        yield Finding("against", Level.NOTE, f"The merge base with {ref} has no floors to compare with.")
        return
    if earlier.metric is not present.metric:
        yield _loosened("metric", f"The metric was changed from {earlier.metric} to {present.metric}", ref)
    for name, old in sorted(earlier.percents.items()):
        place = _place_or_none(name, files)
        new = max((floor for each, floor in present.percents.items() if places[each] == place), default=None)
        was_folder = any(is_within(path, name) for path in earlier_files)
        if not (any(is_within(path, name) for path in files) if was_folder else holding(name, files)):
            message = f"The floor of {old}% on {name} is gone since {ref}, and so is its code."
            yield Finding("removed", Level.WARNING, message, PATH, subject=name)
        elif new is None:
            yield _loosened(name, f"The floor of {old}% on {name} was removed", ref)
        elif new < old and not _is_excused(name, new, earlier, present):
            yield _loosened(name, f"The floor on {name} was lowered from {old}% to {new}%", ref)


def _is_excused(name: str, floor: float, earlier: Floors, present: Floors) -> bool:
    """By a new reason, for a floor no lower than the one that it names."""
    named = re.match(r"to ([\d.]+)%: \S", present.lowered.get(name, ""))
    return bool(named and floor >= float(named[1]) and present.lowered[name] != earlier.lowered.get(name))


def _place_or_none(name: str, files: Collection[str]) -> str | None:
    try:
        return place_of(name, files)
    except CannotCheck:
        return None


def _loosened(subject: str, what: str, ref: str) -> Finding:
    return Finding(
        "loosened",
        Level.FAILURE,
        f"{what} since {ref}.",
        PATH,
        subject=subject,
        remedy=_REMEDY,
    )
