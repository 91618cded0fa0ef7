"""What was decided about a mutant."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # every supervisor imports this file, and needs no mutant
    from mutgate.mutants.model import Mutant

# Raise this when what a verdict means changes. It makes every baseline need --restamp.
RULES_VERSION = 1


class Verdict(StrEnum):
    KILLED = "killed"
    TIMEOUT = "timeout"
    SURVIVED = "survived"
    UNREACHED = "unreached"
    INCONCLUSIVE = "inconclusive"
    SUPPRESSED = "suppressed"
    ACCEPTED = "accepted"
    SKIPPED = "skipped"
    PENDING = "pending"


DETECTED = frozenset({Verdict.KILLED, Verdict.TIMEOUT})
SURVIVORS = frozenset({Verdict.SURVIVED, Verdict.UNREACHED})
UNKNOWN = frozenset({Verdict.INCONCLUSIVE, Verdict.PENDING})
UNTRIED = frozenset({Verdict.SUPPRESSED, Verdict.SKIPPED, Verdict.PENDING})


class Route(StrEnum):
    """The ways to try a mutant, fastest first."""

    SWAP = "swap"  # a fork of a process that is going through the tests, with the function swapped
    FRESH = "fresh"  # a fork of a process that has imported only libraries
    PLAIN = "plain"  # a new process


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Verdict
    test: str | None = None  # that killed it, hung, or left it inconclusive
    reason: str = ""
    route: Route | None = None
    slower_because: str = ""
    covered_by: tuple[str, ...] = ()


NOT_MEASURED = Judgement(Verdict.PENDING)
ON_RECORD = Judgement(Verdict.PENDING, reason="on record as a survivor, and not tried again")
UNCONFIRMED = "only the tests that run it were tried"  # the reason of a survivor that has had no batch
_SUPPRESSED = Judgement(Verdict.SUPPRESSED, reason="pragma: no mutate")


def is_confirmed(survival: Judgement) -> bool:
    return bool(survival.route) and survival.reason != UNCONFIRMED


def untried(mutant: "Mutant") -> Judgement:
    if mutant.suppressed:
        return _SUPPRESSED
    return Judgement(Verdict.SKIPPED, reason=mutant.skipped) if mutant.skipped else NOT_MEASURED
