"""Which slot of the board stands for which line of which file."""

import marshal
from bisect import bisect_right
from collections.abc import Iterable
from pathlib import Path

from mutgate.mutants.model import Mutant
from mutgate.results.inputs import EVERYTHING, Inputs
from mutgate.worker.board import FIRST_FILE, LOADED, RAN_OTHER_PROGRAM, RAN_OTHER_PYTHON, READ, line_slot
from mutgate.workspace.snapshot import Snapshot


class Slots:
    def __init__(self, snapshot: Snapshot, inputs: Inputs) -> None:
        self._prefix, self._inputs = snapshot.prefix, inputs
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
        self._names: dict[int, str] = dict.fromkeys(range(FIRST_FILE), "")
        self._names[RAN_OTHER_PROGRAM] = self._names[RAN_OTHER_PYTHON] = EVERYTHING

    def install(self, home: Path) -> None:
        (home / "board").write_bytes(bytes(self._size))
        (home / "files").write_bytes(marshal.dumps(self._files, 4))
        (home.parent / "code").mkdir(exist_ok=True)

    def offset(self, module_path: str) -> int:
        return self._files[self._prefix + module_path][0]

    def span(self, module_path: str) -> range:
        offset, lines, _ = self._files[self._prefix + module_path]
        return range(offset, line_slot(offset, lines) + 1)

    def reach_slot(self, mutant: Mutant) -> int:
        offset = self.offset(mutant.path)
        return line_slot(offset, mutant.reach_line) if mutant.reach_line else offset + LOADED

    def _place(self, slot: int) -> tuple[str, int]:
        """The file, and the slot's distance from its offset."""
        index = bisect_right(self._offsets, slot) - 1
        return self._paths[index], slot - self._offsets[index]

    def footprint(self, entries: Iterable[int]) -> frozenset[str]:
        names = self._names
        return frozenset(names[slot] if slot in names else self._name(slot) for slot in entries) - {""}

    def _name(self, slot: int) -> str:
        path, distance = self._place(slot)
        name = f"file:{path}" if distance == READ or not path.endswith(".py") else f"import:{path}"
        if distance > READ:
            function, _ = self._inputs.segments(path).address(distance - READ)
            name = name if function.startswith("#") else f"function:{function} {path}"
        self._names[slot] = name
        return name

    def address(self, slot: int) -> tuple[str, str, int]:
        """A name for a file's slot that outlasts edits to other functions and files."""
        path, distance = self._place(slot)
        return (
            (path, "", distance)
            if distance <= READ
            else (path, *self._inputs.segments(path).address(distance - READ))
        )

    def at(self, path: str, segment: str, distance: int) -> int:
        offset = self._files[path][0]
        return (
            line_slot(offset, self._inputs.segments(path).line(segment, distance))
            if segment
            else offset + distance
        )

    def own_code(self, mutant: Mutant) -> tuple[str, tuple[str, int]]:
        """A seal of the function or file that the mutant is in, and the mutant's place there."""
        path = self._prefix + mutant.path
        footprint = {f"import:{path}", *self.footprint([line_slot(self.offset(mutant.path), mutant.line)])}
        return self._inputs.seal(footprint), self._inputs.segments(path).address(mutant.line)
