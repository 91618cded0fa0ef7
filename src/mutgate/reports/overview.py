"""Each module of a measurement beside its ceilings."""

from dataclasses import dataclass

from mutgate.gates.ratchet.baseline import Baseline, Counts
from mutgate.gates.ratchet.comparison import Comparison
from mutgate.gates.ratchet.moves import follow_moves
from mutgate.results.measurement import Measurement, ModuleResult


@dataclass(frozen=True)
class ModuleView:
    module: ModuleResult
    counts: Counts
    ceilings: Counts | None  # None: not gated, or not comparable
    new: frozenset[str]
    state: str
    badness: tuple[int, ...]


def worst_first(measurement: Measurement, baseline: Baseline | None) -> list[ModuleView]:
    baseline = baseline or Baseline()
    present = {module.path for module in measurement.modules} | measurement.left_out.keys()
    baseline, _ = follow_moves(baseline, measurement, baseline.modules.keys() - present)
    views = [_view(module, baseline) for module in measurement.modules if module.verdicts]
    return sorted(views, key=lambda view: view.badness, reverse=True)


def _view(module: ModuleResult, baseline: Baseline) -> ModuleView:
    comparison = Comparison.of(module, baseline)
    counts, ceilings = comparison.counts, comparison.entry.ceilings
    if not baseline.gates(module.path):
        return ModuleView(module, counts, None, frozenset(), "not gated", (0, 0, counts.survivors))
    if comparison.entry.stamp != module.stamp:
        return ModuleView(module, counts, None, frozenset(), "stamp differs", (0, 1, counts.survivors))
    excess = max(vars(counts.plus(ceilings, -1)).values())
    is_unknown = bool(comparison.worst_case.over(ceilings))
    new = frozenset(mutant.id for count in vars(counts) for mutant, _ in comparison.new(count))
    state = f"{excess} over" if excess else "not checked" if is_unknown else "holds"
    return ModuleView(module, counts, ceilings, new, state, (excess, is_unknown, counts.survivors))
