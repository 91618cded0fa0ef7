"""Which slot of the coverage map stands for which line of which file."""

import marshal
from bisect import bisect_right
from pathlib import Path

from mutgate.mutants.model import Mutant
from mutgate.worker.coverage_map import (
    FIRST_FILE,
    LOADED,
    line_slot,
)
from mutgate.workspace.snapshot import Snapshot


class Slots:
    def __init__(self, snapshot: Snapshot) -> None:
        self.prefix = snapshot.prefix
        sources = {snapshot.prefix + module.path for module in snapshot.project.modules}
        self._files: dict[str, tuple[int, int, bool]] = {}
        self._size = FIRST_FILE
        for path in snapshot.files:
            if not (snapshot.repository.top / path).is_symlink():
                lines = len(snapshot.read(path).splitlines()) if path.endswith(".py") else 0
                self._files[path] = (self._size, lines, path in sources)
                self._size = line_slot(self._size, lines) + 1
        self._paths = list(self._files)
        self._offsets = [offset for offset, _, _ in self._files.values()]

    def install(self, home: Path) -> None:
        (home / "board").write_bytes(bytes(self._size))
        (home / "files").write_bytes(marshal.dumps(self._files, 4))
        (home.parent / "code").mkdir(exist_ok=True)

    def offset(self, module_path: str) -> int:
        return self._files[self.prefix + module_path][0]

    def file_offset(self, path: str) -> int:
        """`path` is from the top of the repository, where a module's is from the project root."""
        return self._files[path][0]

    def span(self, module_path: str) -> range:
        offset, lines, _ = self._files[self.prefix + module_path]
        return range(offset, line_slot(offset, lines) + 1)

    def reach_slot(self, mutant: Mutant) -> int:
        offset = self.offset(mutant.path)
        return line_slot(offset, mutant.reach_line) if mutant.reach_line else offset + LOADED

    def place(self, slot: int) -> tuple[str, int]:
        """The file, and the slot's distance from its offset."""
        index = bisect_right(self._offsets, slot) - 1
        return self._paths[index], slot - self._offsets[index]
