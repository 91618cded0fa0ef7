"""A run's measurement as findings."""

import re
from dataclasses import replace

from ratchets import identifier, module

from mutgate.gates.findings import Table
from mutgate.gates.mutants import describe, summarise
from mutgate.mutants.model import Function
from mutgate.results.measurement import Measurement, Shard
from mutgate.results.verdict import Judgement, Verdict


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
    result = summarise(Measurement("", (measured,), left_out, ("Flaky.",), "no device"))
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
