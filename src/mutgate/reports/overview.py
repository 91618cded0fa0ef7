"""Each module of a measurement beside its ceilings."""

from dataclasses import dataclass, replace

from mutgate.gates.ratchet.baseline import Baseline, Counts
from mutgate.gates.ratchet.comparison import Comparison
from mutgate.gates.ratchet.moves import follow_moves
from mutgate.results.measurement import Measurement, ModuleResult
from mutgate.results.verdict import SURVIVORS, Verdict


@dataclass(frozen=True)
class ModuleView:
    module: ModuleResult
    counts: Counts
    ceilings: Counts | None  # None: not gated, or not comparable
    new: frozenset[str]
    state: str
    badness: tuple[int, ...]
    is_partial: bool = (
        False  # some of its mutants were not tried, so its counts are the least that they can be
    )


def worst_first(measurement: Measurement, baseline: Baseline | None) -> list[ModuleView]:
    baseline = baseline or Baseline()
    present = {module.path for module in measurement.modules} | measurement.left_out.keys()
    baseline, _ = follow_moves(baseline, measurement, baseline.modules.keys() - present)
    modules = [module for module in measurement.modules if module.verdicts]
    if measurement.is_of_a_change:
        views = list(map(_of_a_change, modules))
    else:
        views = [
            replace(_view(each, baseline), is_partial=bool(each.having(Verdict.PENDING))) for each in modules
        ]
    return sorted(views, key=lambda view: view.badness, reverse=True)


def _of_a_change(module: ModuleResult) -> ModuleView:
    """Its ceilings are for the whole module."""
    counts, new = (
        Comparison.of(module, Baseline()).counts,
        frozenset(each.id for each in module.having(*SURVIVORS)),
    )
    return ModuleView(module, counts, None, new, "only the change", (0, 0, counts.survivors), is_partial=True)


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
