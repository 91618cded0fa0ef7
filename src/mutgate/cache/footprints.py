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
            function = self._inputs.segments(path).function_at(distance - READ)
            name = f"function:{function} {path}" if function else f"code:{path}"
        self._names[slot] = name
        return name

    def own_code(self, mutant: Mutant) -> str:
        """A seal of the function that the mutant is in, or else of what its file's import runs."""
        path = self._slots.prefix + mutant.path
        function = self._inputs.segments(path).function_at(mutant.line)
        return self._inputs.seal([f"function:{function} {path}" if function else f"import:{path}"])
