"""Which functions and files each test used, so that a later run can repeat only some tests."""

from __future__ import annotations

from . import current
from .coverage_map import EARLIER_ENTRY, ENTRY


class EntriesByTest:
    def __init__(self) -> None:
        self.by_test: list[tuple[int, list[int]]] = []

    def credit(self, test: int) -> None:
        """With what was marked since the last call. NO_TEST stands for work that tests share."""
        entries = current.coverage_map.marked(ENTRY)
        for slot in entries:
            current.coverage_map.slots[slot] = EARLIER_ENTRY
        self.by_test.append((test, entries))
