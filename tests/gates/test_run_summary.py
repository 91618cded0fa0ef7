"""A run's measurement as findings."""

import re
from dataclasses import replace

from measurements import module_with
from ratchets import identifier, module

from mutgate.gates.findings import Finding, Level, Table
from mutgate.gates.mutants import describe, list_skipped, slower_routes, summarise
from mutgate.mutants.generate import generate
from mutgate.mutants.model import Function, Source
from mutgate.project.config import Filters, MutantSet, NoiseKind
from mutgate.results.causes import Cause
from mutgate.results.measurement import NO_DEVICE, Measurement, Shard
from mutgate.results.verdict import Judgement, Verdict, untried


def numbers(text):
    return [int(each) for each in re.findall(r"\d+", text)]


def test_survivors_and_inconclusive_mutants_are_warnings_and_the_run_passes():
    result = summarise(Measurement("", (module("a.py", "kksui"), module("b.py", ""), module("c.py", "tk"))))
    assert [(each.rule, each.level, each.subject) for each in result.findings] == [
        ("survived", "warning", identifier("a.py", 3)),
        ("unreached", "warning", identifier("a.py", 4)),
        ("inconclusive", "warning", identifier("a.py", 5)),
    ]
    assert (result.gate, result.exit_code) == ("run", 0)
    assert result.summary == "7 mutants: 3 killed, 1 timeout, 1 survived, 1 unreached, 1 inconclusive."
    assert result.table == Table(
        ("module", "mutants", "killed", "timeout", "survived", "unreached", "inconclusive"),
        (("a.py", 5, 2, 0, 1, 1, 1), ("c.py", 2, 1, 1, 0, 0, 0)),
    )


def test_the_summary_gives_the_shard_the_zero_counts_and_what_was_reused():
    result = summarise(Measurement("", (module("a.py", "kkkk"),), shard=Shard(5, 6), reused=3))
    assert numbers(result.summary) == [5, 6, 4, 4, 0, 0, 3]


def test_an_unfinished_run_is_not_checked_and_says_what_it_left_out():
    slow = Judgement(Verdict.KILLED, slower_because="threads")
    measured = module("a.py", "kkksp").amended({identifier("a.py", line): slow for line in (1, 2)})
    left_out = {"b.py": "excluded", "c.py": "unchanged", "d.py": "excluded"}
    result = summarise(Measurement("", (measured,), left_out, ("Flaky.",), NO_DEVICE))
    assert [(each.rule, each.level, each.subject) for each in result.findings] == [
        ("survived", "warning", identifier("a.py", 4)),
        ("run", "warning", ""),
        ("slower-route", "note", "threads"),
        ("not-measured", "note", "excluded"),
        ("not-measured", "note", "unchanged"),
        ("unfinished", "unchecked", ""),
    ]
    _, note, slower, excluded, _, unfinished = result.findings
    assert (result.exit_code, note.message, numbers(slower.message)) == (2, "Flaky.", [2])
    assert excluded.message.endswith(": b.py, d.py")
    assert "no device" in unfinished.message
    assert "--lane" in unfinished.remedy


def test_a_mutant_is_described_with_its_function():
    ((mutant, judgement),) = module("a.py", "s").verdicts
    inside = replace(mutant, function=Function("Basket.total", 1, 1, 1))
    assert describe(inside, judgement) == f"{mutant.id} survived in Basket.total."


def test_a_note_on_a_slower_route_names_the_commonest_culprits_and_a_remedy():
    causes = [*(Cause.AT_IMPORT.naming(name) for name in "abbcd"), "a cause from an old file", ""]
    judgements = [Judgement(Verdict.KILLED, slower_because=cause) for cause in reversed(causes)]
    module = module_with("a.py", "A = [1, 2, 3, 4, 5, 6]\n", *judgements)
    assert slower_routes(Measurement("tree", (module,))) == [
        Finding(
            "slower-route",
            Level.NOTE,
            "5 mutants took a slower route: it runs at import or collection (b, d, c and 1 more).",
            subject=Cause.AT_IMPORT.text,
            remedy=Cause.AT_IMPORT.remedy,
        ),
        Finding(
            "slower-route",
            Level.NOTE,
            "1 mutant took a slower route: a cause from an old file.",
            subject="a cause from an old file",
        ),
    ]


def test_skipped_mutants_are_counted_by_kind_and_can_be_listed():
    source = Source("a.py", '__all__ = [1]\ndef f():\n    raise OSError("no good")\n')
    mutants = generate(source, Filters(skip=tuple(NoiseKind)), MutantSet.ALL)
    result = replace(
        module("a.py", ""), source=source, verdicts=tuple((each, untried(each)) for each in mutants)
    )
    measurement = Measurement("tree", (result,), arguments=("-k", "a b"))
    listed, run = list_skipped(measurement), summarise(measurement)
    assert listed.summary == "5 mutants were skipped. Skipped as noise: 3 messages, 2 exports."
    assert [(each.level, each.line) for each in listed.findings] == [("note", 1)] * 2 + [("note", 3)] * 3
    assert run.summary.endswith("5 skipped. Skipped as noise: 3 messages, 2 exports.")
    assert [(each.rule, each.message[-8:]) for each in run.findings] == [("arguments", "-k 'a b'")]
