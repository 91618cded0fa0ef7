"""Dividing mutants among shards, from nothing but the mutants and their lanes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mutgate.errors import CannotCheck
from mutgate.files import digest
from mutgate.mutants.model import Mutant, Site
from mutgate.project.config import Lane

# A mutant that runs at import needs a new start and the whole suite; any other, a fork and a few tests.
_COST_AT_IMPORT = 20


@dataclass(frozen=True)
class Part:
    lane: Lane
    mutants: tuple[Mutant, ...]

    @property
    def cost(self) -> int:
        return sum(map(_cost, self.mutants))


def _cost(mutant: Mutant) -> int:
    return _COST_AT_IMPORT if mutant.site is Site.MODULE else 1


def split(mutants: Mapping[Lane, Sequence[Mutant]], count: int) -> list[Part]:
    """Exactly `count` parts, the cpu lane's first. Those that would be idle are in the cpu lane."""
    cpu, gpu = (Part(lane, tuple(mutants.get(lane, ()))) for lane in (Lane.CPU, Lane.GPU))
    if cpu.mutants and gpu.mutants:
        if count == 1:
            raise CannotCheck(
                "One shard cannot hold both lanes.", "Ask for two or more, or choose a lane with --lane."
            )
        share = min(max(round(count * gpu.cost / (cpu.cost + gpu.cost)), 1), count - 1)
    else:
        share = count
    on_devices = min(share, len(gpu.mutants))
    return [*deal(cpu, count - on_devices), *deal(gpu, on_devices)]


def deal(whole: Part, count: int) -> list[Part]:
    """Neighbours cost about the same, so each function's mutants go round all the parts.

    Where a round starts depends on that function alone. An edit elsewhere then leaves most mutants
    in the shard whose cache knows them.
    """
    hands: list[list[Mutant]] = [[] for _ in range(count)]
    loads = [0] * count
    dealt: Counter[tuple[str, str]] = Counter()

    def give(number: int, mutant: Mutant) -> None:
        hands[number].append(mutant)
        loads[number] += _cost(mutant)

    in_order = sorted(whole.mutants, key=lambda mutant: (mutant.path, mutant.start, mutant.id))
    for cost in sorted(set(map(_cost, in_order)), reverse=True):
        alike = [mutant for mutant in in_order if _cost(mutant) == cost]
        fair = (sum(loads) + cost * len(alike)) / count
        spare = []
        for mutant in alike:
            home = (mutant.path, mutant.function.name if mutant.function else "")
            number = (int(digest(home), 16) + dealt[home]) % count
            dealt[home] += 1
            if loads[number] + cost <= fair:
                give(number, mutant)
            else:
                spare.append(mutant)
        for mutant in spare:
            give(loads.index(min(loads)), mutant)
    return [Part(whole.lane, tuple(hand)) for hand in hands]
