"""Mutants and judgements as compact JSON values, for the cache and for result files."""

from functools import cache
from typing import Any

from mutgate.mutants.model import Function, Mutant, Role, Site
from mutgate.project.config import NoiseKind
from mutgate.results.verdict import Judgement, Route, Verdict

# A function's mutants share one value.
_function = cache(Function)
_ADDED_FIELDS: list[Any] = [
    None,
    Role.RESULT,
    0,
    "",
    "",
    False,
]  # what stands for each in a row that ends before it


def mutant_row(mutant: Mutant) -> list[Any]:
    function = mutant.function
    return [
        *(mutant.id, mutant.start, mutant.end, mutant.replacement, mutant.line, mutant.operator),
        mutant.site,
        mutant.reach_line,
        function and [function.name, function.line, function.first_line, function.last_line],
        *(
            mutant.code,
            mutant.mutmut_name,
            mutant.suppressed,
            mutant.skipped,
            mutant.role,
            mutant.gap,
            "",  # format 1 has a place here that nothing reads
            mutant.fingerprint,
            mutant.is_beside_pragma,
        ),
    ]


def mutant_from(path: str, row: list[Any]) -> Mutant:
    identifier, start, end, replacement, line, operator, site, reach_line, function, code, name = row[:11]
    skipped, role, gap, _, fingerprint, is_beside_pragma = row[12:] + _ADDED_FIELDS[len(row[12:]) :]
    return Mutant(
        *(identifier, path, start, end, replacement, line, operator, Site(site), reach_line),
        function=_function(*function) if function else None,
        code=code,
        mutmut_name=name,
        suppressed=row[11],
        skipped=skipped and NoiseKind(skipped),
        role=Role(role),
        gap=gap,
        fingerprint=fingerprint,
        is_beside_pragma=is_beside_pragma,
    )


def judgement_row(judgement: Judgement) -> list[Any]:
    """Without the covering tests, which many judgements share."""
    return [judgement.verdict, judgement.test, judgement.reason, judgement.route, judgement.slower_because]


def judgement_from(row: list[Any], covered_by: tuple[str, ...]) -> Judgement:
    verdict, test, reason, route, slower_because = row
    return Judgement(Verdict(verdict), test, reason, route and Route(route), slower_because, covered_by)
