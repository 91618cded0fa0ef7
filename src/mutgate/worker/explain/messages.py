"""What `show --explain` asks of a run of the tests, and the values that it is told."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..protocol import Message


@dataclass(frozen=True)
class ExplainRequest(Message):
    path: str  # from the folder that pytest is started in
    module: str
    original: str
    edited: str
    with_edit: bool
    tests: Sequence[str]
    arguments: Sequence[str]


@dataclass(frozen=True)
class Watched(Message):
    """An expression whose values are recorded. Each lies inside the next one with the same `chain`."""

    code: str
    chain: int  # 0 holds the edit; the others use the variable that the edited statement sets
    operators: Sequence[str] = ()  # between its operands, if it has any


@dataclass(frozen=True)
class Array(Message):
    shape: Sequence[int]
    elements: Sequence[Any]  # the first ones, row by row
    rest: int  # a checksum of the others


@dataclass(frozen=True)
class Sighting(Message):
    """One evaluation of a watched expression, or one return of a function that was running then."""

    parts: Mapping[str, str]  # the text of each, by a path such as `self.items[0]`
    operands: Sequence[str] = ()
    arrays: Mapping[str, Array] = field(default_factory=dict)  # by path; each element is a text
    unseen: Sequence[str] = ()  # what the value holds that could not be read


@dataclass(frozen=True)
class Sightings(Message):
    seen: list[Sighting] = field(default_factory=list)
    is_cut: bool = False  # there were more
    depth: int | None = (
        None  # for a function: how many of the project's functions lie between it and the test
    )


@dataclass(frozen=True)
class Observations(Message):
    watched: Sequence[Watched]
    by_test: Mapping[str, Mapping[str, Sightings]]  # then by the expression's number or the function's name
    failed: Sequence[str]
