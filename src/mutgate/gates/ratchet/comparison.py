"""One module's verdicts beside its entry in the baseline."""

from dataclasses import dataclass
from functools import cached_property

from mutgate.gates.ratchet.baseline import Baseline, Counts, Entry, Kind
from mutgate.mutants.model import Mutant
from mutgate.results.measurement import ModuleResult
from mutgate.results.verdict import ON_RECORD, UNKNOWN, Judgement, Route, Verdict

_KINDS = {Verdict(kind): kind for kind in Kind}
_SURVIVOR_KINDS = (Kind.SURVIVED, Kind.UNREACHED)


@dataclass(frozen=True)
class Comparison:
    module: ModuleResult
    entry: Entry

    @classmethod
    def of(cls, module: ModuleResult, baseline: Baseline) -> "Comparison":
        """A module with no entry has ceilings of zero."""
        return cls(
            module, baseline.modules.get(module.path) or Entry(module.lane, module.stamp, module.platform)
        )

    @cached_property
    def _judged(self) -> list[tuple[Mutant, Judgement]]:
        return [
            (mutant, Judgement(Verdict.SUPPRESSED) if self._is_still_suppressed(mutant) else judgement)
            for mutant, judgement in self.module.verdicts
        ]

    def _is_still_suppressed(self, mutant: Mutant) -> bool:
        """mutmut's pragma misses the middle lines of a statement that a formatter has wrapped."""
        return mutant.is_beside_pragma and self.entry.mutants.get(mutant.id) is Kind.SUPPRESSED

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        return {mutant.id: _KINDS[each.verdict] for mutant, each in self._judged if each.verdict in _KINDS}

    @cached_property
    def counts(self) -> Counts:
        return Counts.of(self.kinds)

    @cached_property
    def over(self) -> list[str]:
        return self.counts.over(self.entry.ceilings)

    @cached_property
    def unknowns(self) -> list[tuple[Mutant, Judgement]]:
        """Not those that are on record as inconclusive."""
        return [
            (mutant, judgement)
            for mutant, judgement in self._judged
            if judgement.verdict in UNKNOWN
            and judgement.reason != ON_RECORD.reason
            and (judgement.verdict, self.entry.mutants.get(mutant.id))
            != (Verdict.INCONCLUSIVE, Kind.INCONCLUSIVE)
        ]

    @cached_property
    def untried(self) -> list[Mutant]:
        """Recorded survivors that some test reaches, and that were not tried again."""
        return [mutant for mutant, judgement in self._judged if judgement.reason == ON_RECORD.reason]

    @property
    def needs_untried(self) -> bool:
        """Whether the verdict of the gate hangs on them."""
        return bool(self.untried and not self.over and self.worst_case.over(self.entry.ceilings))

    @property
    def worst_case(self) -> Counts:
        pending = sum(judgement.verdict is Verdict.PENDING for _, judgement in self.unknowns)
        return self.counts.plus(Counts(len(self.unknowns) + len(self.untried), pending))

    def new(self, count: str) -> list[tuple[Mutant, Judgement]]:
        """The mutants that add to a count and are not on record as doing so."""
        kinds = {
            "survivors": _SURVIVOR_KINDS,
            "unreached": (Kind.UNREACHED,),
            "suppressed": (Kind.SUPPRESSED,),
        }[count]
        return [
            (mutant, judgement)
            for mutant, judgement in self._judged
            if self.kinds.get(mutant.id) in kinds and self.entry.mutants.get(mutant.id) not in kinds
        ]

    def to_confirm(self, *, whatever_the_count: bool) -> list[str]:
        """New survivors to replay with plain pytest: as many as prove the failure, or else one."""
        new = self.new("survivors")
        excess = self.counts.survivors - self.entry.ceilings.survivors
        if self.entry.stamp != self.module.stamp or (excess <= 0 and not whatever_the_count):
            return []
        doubtful = [mutant.id for mutant, judgement in new if judgement.route is not Route.PLAIN]
        return doubtful[
            : max(len(doubtful) - excess + 1 if excess > 0 else int(len(doubtful) == len(new)), 0)
        ]
