"""Everything that the ratchet judges by."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from mutgate.gates.accepted import Reasons
from mutgate.gates.ratchet.baseline import Baseline, Entry
from mutgate.gates.ratchet.moves import Move, follow_moves
from mutgate.project.model import Module
from mutgate.results.measurement import Measurement


@dataclass(frozen=True)
class RatchetInput:
    measurement: Measurement  # with the acceptances
    modules: Mapping[str, Module]  # all of the project's, by path
    files: Collection[str]  # all of the project's
    expected: Collection[str]  # modules that the command's selection asks for
    left_out: Mapping[str, str]  # why each of the others is not
    reasons: Reasons = field(default_factory=dict)

    def removed(self, baseline: Baseline) -> list[str]:
        return sorted(path for path in baseline.modules if path not in self.files)

    def after_moves(self, baseline: Baseline) -> tuple[Baseline, list[Move]]:
        return follow_moves(baseline, self.measurement, self.removed(baseline))

    def has_left(self, path: str) -> str | None:
        """How a file that still exists has stopped being measured, if it has."""
        if path not in self.files:
            return None
        if path not in self.modules:
            return "is no longer under `source`"
        return f"is now excluded ({self.modules[path].excluded})" if self.modules[path].excluded else None

    def escape(self, path: str, entry: Entry) -> str | None:
        """A way out of the gate that is not a better test, and so counts as an increase."""
        module = self.modules.get(path)
        if module and not module.excluded and module.suite.lane is not entry.lane:
            return f"has moved from the {entry.lane} lane to the {module.suite.lane} lane"
        return self.has_left(path)
