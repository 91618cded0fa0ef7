"""Where the values of a run with an edit differ from those of a run without it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from mutgate.worker.explain.messages import Array, Observations, Sightings

ABSENT = "absent"


@dataclass(frozen=True)
class Difference:
    test: str
    key: str  # a watched expression's number, or a function's name
    depth: int | None  # of a function
    path: str | None  # to the part that differs; None if it is the number of evaluations
    before: str
    after: str


def find_differences(unedited: Observations, edited: Observations, control: Observations) -> list[Difference]:
    """One for each expression or function in each test. What differs in the control too is left out."""
    found = []
    for test, before in unedited.by_test.items():
        after, again = edited.by_test.get(test, {}), control.by_test.get(test, {})
        for key, sightings in before.items():
            unsteady = {path for path, _, _ in _differing(sightings, again.get(key, Sightings()))}
            steady = (
                each for each in _differing(sightings, after.get(key, Sightings())) if each[0] not in unsteady
            )
            if first := next(steady, None):
                found.append(Difference(test, key, sightings.depth, *first))
    return found


def _differing(one: Sightings, other: Sightings) -> Iterator[tuple[str | None, str, str]]:
    for before, after in zip(one.seen, other.seen, strict=False):
        if before.parts != after.parts:
            yield from _differing_parts(before.parts, after.parts)
        for path, array in before.arrays.items():
            if (edited := after.arrays.get(path, array)) != array and edited.shape == array.shape:
                yield from _differing_elements(path, array, edited)
    if len(one.seen) != len(other.seen) and not (one.is_cut or other.is_cut):
        yield None, str(len(one.seen)), str(len(other.seen))


def _differing_elements(path: str, before: Array, after: Array) -> Iterator[tuple[str, str, str]]:
    for position, (one, other) in enumerate(zip(before.elements, after.elements, strict=True)):
        if one != other:
            index = (
                position // math.prod(before.shape[axis + 1 :]) % size
                for axis, size in enumerate(before.shape)
            )
            yield f"{path}[{', '.join(map(str, index))}]" if before.shape else f"{path}.item()", one, other
    if before.rest != after.rest:
        yield (
            f"{path}.flat[{len(before.elements)}:]",
            f"<checksum {before.rest:x}>",
            f"<checksum {after.rest:x}>",
        )


def _differing_parts(before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    for path in {**before, **after}:
        if before.get(path) != after.get(path):
            yield path, before.get(path, ABSENT), after.get(path, ABSENT)
