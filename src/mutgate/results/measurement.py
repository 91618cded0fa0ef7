"""The verdicts of one run."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from mutgate.mutants.model import Mutant, Source
from mutgate.project.config import Lane
from mutgate.results.gaps import Gap, find_gaps
from mutgate.results.verdict import Judgement, Verdict

NO_DEVICE = "the gpu lane has no device"


@dataclass(frozen=True)
class ModuleResult:
    name: str
    source: Source
    lane: Lane
    stamp: str  # counts can be compared only under one stamp
    platform: str
    verdicts: tuple[tuple[Mutant, Judgement], ...]

    @property
    def path(self) -> str:
        return self.source.path

    def counts(self) -> Counter[Verdict]:
        return Counter(judgement.verdict for _, judgement in self.verdicts)

    @cached_property
    def gaps(self) -> dict[str, Gap]:
        return find_gaps(self.verdicts)

    def having(self, *verdicts: Verdict) -> list[Mutant]:
        return [mutant for mutant, judgement in self.verdicts if judgement.verdict in verdicts]

    def amended(self, judgements: Mapping[str, Judgement]) -> "ModuleResult":
        verdicts = tuple(
            (mutant, judgements.get(mutant.id, judgement)) for mutant, judgement in self.verdicts
        )
        return replace(self, verdicts=verdicts)


@dataclass(frozen=True)
class Shard:
    number: int  # from 1
    count: int
    plan: str = ""  # a digest of the whole split


@dataclass(frozen=True)
class Measurement:
    tree: str  # Snapshot.identity
    modules: tuple[ModuleResult, ...]
    left_out: Mapping[str, str] = field(default_factory=dict)  # the reason, by path
    notes: tuple[str, ...] = ()
    unfinished: str | None = None  # why, if verdicts that were asked for are pending
    shard: Shard | None = None
    reused: int = 0
    python: str | None = None  # as --python gave it
    seconds: Mapping[str, float] = field(default_factory=dict)  # by phase
    arguments: tuple[str, ...] = ()  # given to pytest after `--`
    unreadable: Mapping[str, str] = field(default_factory=dict)  # why each such module has no result, by path
    is_of_a_change: bool = False  # so its modules have other mutants too

    def verdicts(self) -> Iterator[tuple[ModuleResult, Mutant, Judgement]]:
        for module in self.modules:
            for mutant, judgement in module.verdicts:
                yield module, mutant, judgement

    def counts(self) -> Counter[Verdict]:
        return Counter(judgement.verdict for _, _, judgement in self.verdicts())

    def only(self, ids: Collection[str]) -> "Measurement":
        kept = (
            replace(m, verdicts=tuple(pair for pair in m.verdicts if pair[0].id in ids)) for m in self.modules
        )
        return replace(self, modules=tuple(kept))

    def amended(self, judgements: Mapping[str, Judgement]) -> "Measurement":
        return replace(self, modules=tuple(module.amended(judgements) for module in self.modules))
