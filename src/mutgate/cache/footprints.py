"""Turns slots of the coverage map into the names of inputs, which stay the same from run to run."""

from collections.abc import Iterable

from mutgate.cache.inputs import EVERYTHING, Inputs
from mutgate.execution.slots import Slots
from mutgate.mutants.model import Mutant
from mutgate.worker.coverage_map import (
    FIRST_FILE,
    RAN_OTHER_PROGRAM,
    RAN_OTHER_PYTHON,
    READ,
    line_slot,
)


class Footprints:
    def __init__(self, slots: Slots, inputs: Inputs) -> None:
        self._slots, self._inputs = slots, inputs
        self._names: dict[int, str] = dict.fromkeys(range(FIRST_FILE), "")
        self._names[RAN_OTHER_PROGRAM] = self._names[RAN_OTHER_PYTHON] = EVERYTHING

    def of(self, entries: Iterable[int]) -> frozenset[str]:
        names = self._names
        return frozenset(names[slot] if slot in names else self._name(slot) for slot in entries) - {""}

    def _name(self, slot: int) -> str:
        path, distance = self._slots.place(slot)
        name = f"file:{path}" if distance == READ or not path.endswith(".py") else f"import:{path}"
        if distance > READ:
            function, _ = self._inputs.segments(path).address(distance - READ)
            name = name if function.startswith("#") else f"function:{function} {path}"
        self._names[slot] = name
        return name

    def own_code(self, mutant: Mutant) -> tuple[str, tuple[str, int]]:
        """A seal of the function or file that the mutant is in, and the mutant's place there."""
        path = self._slots.prefix + mutant.path
        footprint = {f"import:{path}", *self.of([line_slot(self._slots.offset(mutant.path), mutant.line)])}
        return self._inputs.seal(footprint), self._inputs.segments(path).address(mutant.line)
