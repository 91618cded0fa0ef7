"""Survivors that one new assertion, or one first test, would be likely to kill together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from mutgate.mutants.model import Mutant, Role
from mutgate.results.verdict import UNTRIED, Judgement, Verdict


@dataclass(frozen=True)
class Gap:
    start: int  # of its first mutant, which tells it from the file's other gaps
    lines: str  # such as 10 or 10-14
    unreached: str = ""  # the code that no test runs, in words


def find_gaps(verdicts: Iterable[tuple[Mutant, Judgement]]) -> dict[str, Gap]:
    """By the id of each survivor."""
    tried = sorted(
        (pair for pair in verdicts if pair[1].verdict not in UNTRIED), key=lambda pair: pair[0].start
    )
    survived: dict[int, list[Mutant]] = defaultdict(list)
    for mutant, judgement in tried:
        if judgement.verdict is Verdict.SURVIVED:
            survived[mutant.gap or -mutant.line].append(mutant)
    # A statement whose only survivors swap false values is seldom worth a finding of its own.
    weakest = [key for key, mutants in survived.items() if all(m.role is Role.FALSE_VALUE for m in mutants)]
    if weakest:
        survived[weakest[0]] = [mutant for key in weakest for mutant in survived.pop(key)]
    gaps: dict[str, Gap] = {}
    for mutants, unreached in (*((each, "") for each in survived.values()), *_unreached(tried)):
        first, last = mutants[0].line, mutants[-1].line
        gap = Gap(mutants[0].start, f"{first}-{last}" if last > first else str(first), unreached)
        gaps |= {mutant.id: gap for mutant in mutants}
    return gaps


def _unreached(tried: list[tuple[Mutant, Judgement]]) -> Iterator[tuple[list[Mutant], str]]:
    for function, pairs in groupby(tried, lambda pair: pair[0].function):
        for is_unreached, run in groupby(pairs, lambda pair: pair[1].verdict is Verdict.UNREACHED):
            if is_unreached:
                yield (
                    [mutant for mutant, _ in run],
                    f"this code in {function.name}" if function else "this code",
                )
