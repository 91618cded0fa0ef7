"""Which slot of the coverage map stands for which line of which file."""

import marshal
from bisect import bisect_right
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

from mutgate.mutants.model import Mutant
from mutgate.worker.coverage_map import (
    EDITED,
    FIRST_FILE,
    LOADED,
    line_slot,
)


class Slots:
    def __init__(self, lines: Mapping[str, int], prefix: str, measured: Collection[str]) -> None:
        """`lines` has the length of each file. `measured` modules get a probe on every statement."""
        self.prefix, self._size = prefix, FIRST_FILE
        probed = {prefix + path for path in measured}
        self._files: dict[str, tuple[int, int, bool]] = {}
        for path, count in lines.items():
            offset = self._size - EDITED
            self._files[path] = (offset, count, path in probed)
            self._size = line_slot(offset, count) + 1
        self._paths = list(self._files)
        self._offsets = [offset for offset, _, _ in self._files.values()]

    def make_map(self, home: Path) -> None:
        (home / "coverage-map").write_bytes(bytes(self._size))

    @cached_property
    def table(self) -> bytes:
        """What a worker's processes know of the files. Version 2 gives equal bytes for equal values."""
        return marshal.dumps(self._files, 2)

    def offset(self, module_path: str) -> int:
        return self._files[self.prefix + module_path][0]

    def file_offset(self, path: str) -> int:
        """`path` is from the top of the repository, where a module's is from the project root."""
        return self._files[path][0]

    def reach_slot(self, mutant: Mutant) -> int:
        offset = self.offset(mutant.path)
        return line_slot(offset, mutant.reach_line) if mutant.reach_line else offset + LOADED

    @staticmethod
    def is_in_file(slot: int) -> bool:
        return slot >= FIRST_FILE

    def place(self, slot: int) -> tuple[str, int]:
        """The file, and the slot's distance from its offset."""
        index = bisect_right(self._offsets, slot) - 1
        return self._paths[index], slot - self._offsets[index]
