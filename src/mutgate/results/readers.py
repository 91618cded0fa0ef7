"""The tests that can see some state. `engine/readers.py` finds them, for the engine and for the cache."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Readers:
    tests: frozenset[int]
    functions: frozenset[int] = frozenset()  # the slots of those that mention it


class PlaceReaders(Protocol):
    """Each gives None if any test may be a reader."""

    def of(self, place: str) -> Readers | None: ...

    def of_changed(self, place: str) -> Readers | None:
        """Of a variable that a change to the tree sets. Such a variable need not be in use yet."""

    def of_module(self, path: str) -> Readers | None:
        """Of any of its variables."""

    def of_prose(self, path: str, functions: Collection[str]) -> Readers | None:
        """Of the file's docstrings, and of these functions' annotations."""
