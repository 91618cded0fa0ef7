"""Which present mutant each acceptance is for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mutgate.mutants.model import Mutant


@dataclass(frozen=True)
class Acceptance:
    """With the mutant's digests as they were, so that it ends when the code changes."""

    reason: str
    code: str
    fingerprint: str = ""  # older releases recorded none

    @classmethod
    def of(cls, mutant: Mutant, reason: str) -> "Acceptance":
        return cls(reason, mutant.code, mutant.fingerprint)


def match_acceptances(recorded: Mapping[str, Acceptance], mutants: Sequence[Mutant]) -> dict[str, Mutant]:
    """Both by recorded id. Each follows its mutant through formatting or a rename, and covers no copy."""
    found = {each.id: each for each in mutants if each.id in recorded and recorded[each.id].code == each.code}
    lost = {each.fingerprint: key for key, each in recorded.items() if key not in found and each.fingerprint}
    for mutant in sorted(mutants, key=lambda each: each.id not in recorded):
        if mutant.fingerprint in lost and found.get(mutant.id) is not mutant:
            found[lost.pop(mutant.fingerprint)] = mutant
    return found
