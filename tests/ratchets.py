"""The ratchet's inputs from a short notation: one letter for each mutant's verdict."""

from mutgate.gates.acceptances import with_acceptances
from mutgate.gates.ratchet.baseline import Baseline
from mutgate.gates.ratchet.evidence import RatchetInput
from mutgate.gates.ratchet.update import UpdateOptions, update
from mutgate.mutants.model import Mutant, Site, Source, mutant_id
from mutgate.project.config import Lane
from mutgate.project.model import Module, Suite
from mutgate.results.measurement import Measurement, ModuleResult
from mutgate.results.verdict import ON_RECORD, Judgement, Route, Verdict

JUDGEMENTS = {
    "k": Judgement(Verdict.KILLED),
    "t": Judgement(Verdict.TIMEOUT),
    "s": Judgement(Verdict.SURVIVED),
    "S": Judgement(Verdict.SURVIVED, route=Route.PLAIN),
    "u": Judgement(Verdict.UNREACHED),
    "x": Judgement(Verdict.SUPPRESSED),
    "i": Judgement(Verdict.INCONCLUSIVE, "test_a", "unclear"),
    "p": Judgement(Verdict.PENDING),
    "r": ON_RECORD,
}


def identifier(path, line):
    return mutant_id(path, line)


def module(path, letters, *, lane=Lane.CPU, stamp="one", platform="here", code="code"):
    """The nth letter is the mutant of line n, the same in any file. A dash is a mutant that is not there."""
    verdicts = tuple(
        (
            Mutant(
                identifier(path, n + 1),
                path,
                6 * n + 4,
                6 * n + 5,
                "2",
                n + 1,
                "number",
                Site.MODULE,
                n + 1,
                None,
                code,
            ),
            JUDGEMENTS[letter],
        )
        for n, letter in enumerate(letters)
        if letter != "-"
    )
    return ModuleResult(path, Source(path, "A = 1\n" * len(letters)), lane, stamp, platform, verdicts)


def evidence(*measured, left_out=(), lost=(), excluded=(), unsourced=(), notes=(), reasons=()):
    """The keywords are paths that exist and were not measured, for one reason or another."""
    modules = {each.path: Module(each.path, each.name, Suite(lane=each.lane)) for each in measured}
    modules |= {path: Module(path, path, Suite()) for path in (*left_out, *lost)}
    modules |= {path: Module(path, path, Suite(), "too hard") for path in excluded}
    return RatchetInput(
        with_acceptances(Measurement("tree", measured, notes=notes), dict(reasons)),
        modules,
        reasons=dict(reasons),
        files={*modules, *unsourced},
        expected={*(each.path for each in measured), *lost},
        left_out={**dict.fromkeys(left_out, "outside --scope"), **dict.fromkeys(excluded, "excluded")},
    )


def recorded(*measured, scopes=(".",)):
    return update(Baseline(), evidence(*measured), UpdateOptions(scopes))[0]


def said(findings):
    return [(each.level, each.rule, each.place, each.message) for each in findings]
