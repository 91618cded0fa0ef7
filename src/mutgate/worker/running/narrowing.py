"""A pytest plugin that narrows whatever the project's arguments select to some files and functions."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import pytest

from ..node_id import NodeId


class Narrowing:
    def __init__(self, wanted: Sequence[str]) -> None:
        """Each is a path from the working folder, which `::name` may follow."""
        self._wanted = {(Path(file).absolute(), name) for file, name, _ in map(NodeId.of, wanted)}
        self._paths = {path for file, _ in self._wanted for path in (file, *file.parents)}

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return None if collection_path in self._paths or collection_path.name == "__init__.py" else True

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = filter(self._is_wanted, items)

    def _is_wanted(self, item: pytest.Item) -> bool:
        return not self._wanted.isdisjoint((item.path, name) for name in ("", NodeId.of(item.nodeid).name))
