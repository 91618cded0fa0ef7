"""Letting recorded mutants follow their code to another file."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from mutgate.gates.ratchet.baseline import Baseline, Counts, Entry, Increase
from mutgate.mutants.model import content_part
from mutgate.results.measurement import Measurement


@dataclass(frozen=True)
class Move:
    old_path: str
    old_id: str
    new_path: str
    new_id: str


def _find_moves(
    vanished: Mapping[str, Collection[str]], appeared: Mapping[str, Collection[str]]
) -> Iterator[Move]:
    """Both are ids by path. Each vanished mutant pays for one that appeared, so a copy gains nothing."""
    origins: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for path in sorted(vanished):
        for identifier in vanished[path]:
            origins[content_part(identifier)].append((path, identifier))
    for path in sorted(appeared):
        for identifier in appeared[path]:
            if candidates := origins.get(content_part(identifier)):
                yield Move(*candidates.pop(), path, identifier)


def _recorded_ids(entry: Entry | None) -> set[str]:
    return set(entry.mutants) if entry else set()


def follow_moves(
    baseline: Baseline, measurement: Measurement, removed: Collection[str]
) -> tuple[Baseline, list[Move]]:
    measured = {module.path: module for module in measurement.modules}
    present = {path: {mutant.id for mutant, _ in module.verdicts} for path, module in measured.items()}
    entries = baseline.modules
    # Under another stamp a mutant can vanish without having moved.
    comparable = [path for path in entries.keys() & measured if entries[path].stamp == measured[path].stamp]
    vanished = {
        path: _recorded_ids(entries[path]) - present.get(path, set()) for path in (*removed, *comparable)
    }
    appeared = {
        path: ids - _recorded_ids(entries.get(path)) for path, ids in present.items() if baseline.gates(path)
    }
    moves = list(_find_moves(vanished, appeared))
    return _after(baseline, moves), moves


def _after(baseline: Baseline, moves: Iterable[Move]) -> Baseline:
    entries = dict(baseline.modules)
    for move in moves:
        old = entries[move.old_path]
        new = entries.get(move.new_path) or Entry(old.lane, old.stamp, old.platform)
        entries[move.old_path], entries[move.new_path] = _transfer(old, new, move)
    return replace(baseline, modules=entries)


def _transfer(old: Entry, new: Entry, move: Move) -> tuple[Entry, Entry]:
    mutants = dict(old.mutants)
    carried = {move.new_id: mutants.pop(move.old_id)}
    lowered = old.ceilings.plus(Counts.of(carried), -1)
    # Only what the old ceiling really gives up: it may have been lowered by hand.
    raised = new.ceilings.plus(old.ceilings.plus(lowered, -1))
    if raised != new.ceilings:  # the reason that `--against` will look for
        reason = f"code moved here from {move.old_path}"
        before = new.increase.before if new.increase and new.increase.reason == reason else new.ceilings
        new = replace(new, increase=Increase(reason, before, raised, new.lane, new.stamp))
    return (
        replace(old, ceilings=lowered, mutants=mutants),
        replace(new, ceilings=raised, mutants={**new.mutants, **carried}),
    )
