"""Each message that counts something, when the count is one."""

from dataclasses import replace

from measurements import module_with
from ratchets import evidence, module, recorded

from mutgate.gates.findings import Finding, GateResult, Level
from mutgate.gates.floors.baseline import Floors
from mutgate.gates.floors.check import check as check_floors
from mutgate.gates.floors.report import FileCoverage, Share
from mutgate.gates.mutants import summarise
from mutgate.gates.ratchet.check import check
from mutgate.gates.ratchet.update import UpdateOptions, update
from mutgate.gates.stubs import check_stubs
from mutgate.reports.markdown import markdown
from mutgate.reports.parts import short_diff
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import Judgement, Verdict


def messages(findings):
    return [finding.message for finding in findings]


def test_a_run_of_one_mutant():
    slow = module_with("a.py", "A = b + c\n", Judgement(Verdict.KILLED, slower_because="why"))
    result = summarise(Measurement("", (replace(slow, verdicts=slow.verdicts[:1]),), reused=1))
    assert result.summary == "1 mutant: 1 killed, 0 survived, 0 unreached. 1 verdict came from the cache."
    assert messages(result.findings) == ["1 mutant took a slower route: why."]


def test_a_ratchet_of_one_mutant():
    baseline = recorded(module("a.py", "s"))
    result = check(baseline, evidence(module("b.py", "s")))
    assert result.summary == "0 of 1 module over a ceiling; 1 survivor against 1 allowed."
    assert "1 recorded mutant followed its code from a.py." in messages(result.findings)
    _, said = update(baseline, evidence(module("a.py", "p")), UpdateOptions())
    assert messages(said) == ["1 mutant is not measured."]
    _, said = update(baseline, evidence(module("a.py", "s", stamp="two")), UpdateOptions(restamp=True))
    assert messages(said) == ["Restamped: no change; it now has 1 survivor."]


def test_a_floor_of_one_branch():
    def said(floor, file):
        return messages(check_floors(Floors({"a": floor}), {"a": "a"}, {"a/b.py": file}).findings)

    assert said(50, FileCoverage(Share(1, 1), Share(1, 1))) == ["1 of 1 floor can be raised."]
    assert said(50, FileCoverage(Share(0, 1), Share(0, 1)))[1] == "Misses 1 of 1 branch."
    assert said(50, FileCoverage(Share(0, 1), Share(0, 1), is_absent=True)) == [
        "0% is under the floor of 50%: 0 of 1 branch ran.",
        "Not in the report, so its 1 line and 1 branch count as uncovered.",
    ]


def test_one_thing_that_is_left_out():
    result, _ = check_stubs(Measurement("", (), {"a.py": "why"}), {}, [], may_be_empty=True)
    assert result.summary == "0 stubs tried, 0 unnoticed, 1 module not checked."
    assert short_diff("-a\n+b", 1) == ["- a", "... and 1 more line"]
    long = GateResult("run", "", (Finding("rule", Level.NOTE, "word " * 100),))
    assert "*1 more finding does not fit here." in markdown(long, 400)
