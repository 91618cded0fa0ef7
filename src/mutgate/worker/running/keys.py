"""A name for each test that is the same in every process, which pytest's id need not be."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

import pytest

from ..node_id import NodeId


def function_key(item: pytest.Item) -> str:
    """Its id without parameters."""
    file, name, _ = NodeId.of(item.nodeid)
    return f"{file}::{name}"


class Keys:
    """Parameter ids can differ in each process; positions do not."""

    def __init__(self) -> None:
        self.of: dict[pytest.Item, str] = {}
        self.items: dict[str, pytest.Item] = {}
        self.cases: Counter[str] = Counter()  # of each function

    def add_replacements(self, items: Iterable[pytest.Item]) -> None:
        """A plugin may replace items after they were collected, as anyio does."""
        for item in items:
            if item not in self.of:
                self.add(item)

    def add(self, item: pytest.Item) -> None:
        function = function_key(item)
        key = self.of[item] = f"{function}#{self.cases[function]}"
        self.items[key] = item
        self.cases[function] += 1
