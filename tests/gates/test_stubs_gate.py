import pytest

from mutgate.errors import CannotCheck
from mutgate.gates.stubs import check_stubs
from mutgate.mutants.model import Source
from mutgate.mutants.stubs import generate_stubs
from mutgate.project.config import Lane
from mutgate.results.measurement import Measurement, ModuleResult
from mutgate.results.verdict import Judgement, Verdict

SOURCE = Source("m.py", "def f(): g()\ndef f(): h()\n")
STUBS = generate_stubs(SOURCE)


def check(*verdicts, reasons=(), unfinished=None, notes=(), **options):
    judged = tuple((stub, Judgement(Verdict(each))) for stub, each in zip(STUBS, verdicts, strict=True))
    module = ModuleResult("m", SOURCE, Lane.CPU, "", "", judged)
    measurement = Measurement("", (module,), notes=notes, unfinished=unfinished)
    return check_stubs(measurement, dict.fromkeys(reasons, "why"), ["m", "other"], **options)


@pytest.mark.parametrize(
    ("verdict", "code", "summary"),
    [
        ("timeout", 0, "2 stubs tried, 0 unnoticed."),
        ("survived", 1, "2 stubs tried, 1 unnoticed."),
        ("unreached", 0, "1 stub tried, 0 unnoticed, 1 in functions that no test reaches."),
        ("inconclusive", 2, "1 stub tried, 0 unnoticed, 1 with no verdict."),
    ],
)
def test_only_a_reached_stub_that_survives_fails(verdict, code, summary):
    result, record = check("killed", verdict)
    assert (result.exit_code, result.summary, record) == (code, summary, None)


def test_trying_no_stub_is_no_pass():
    with pytest.raises(CannotCheck, match="No test reaches"):
        check("unreached", "unreached")
    assert check("unreached", "unreached", may_be_empty=True)[0].exit_code == 0
    assert check("inconclusive", "inconclusive")[0].exit_code == 2


def test_a_finding_names_the_function_and_its_stub_at_its_def():
    result, _ = check("inconclusive", "survived", notes=("Flaky.",))
    assert [(each.rule, each.level, each.place, each.subject) for each in result.findings] == [
        ("stub", "unchecked", "m.py:1", "m:f return None"),
        ("stub", "failure", "m.py:2", "m:f#2 return None"),
        ("stubs", "warning", "", ""),
    ]
    unknown, unnoticed, note = result.findings
    assert (result.gate, note.message) == ("stubs", "Flaky.")
    assert "`m:f#2` passes with `return None`" in unnoticed.message
    assert ("flaky" in unknown.remedy, "Add a test" in unnoticed.remedy) == (True, True)


def test_the_stubs_of_one_function_share_its_name():
    source = Source("m.py", "def f(a, b): return a + b\n")
    stubs = generate_stubs(source)
    judged = tuple((stub, Judgement(Verdict.SURVIVED)) for stub in stubs)
    result, _ = check_stubs(
        Measurement("", (ModuleResult("m", source, Lane.CPU, "", "", judged),)), {}, ["m"]
    )
    assert len(stubs) > 1
    assert [each.subject for each in result.findings] == [f"m:f {stub.replacement}" for stub in stubs]


def test_update_keeps_entries_that_it_could_not_judge():
    kept = [("stub", "m:f return None"), ("stub", "other:f return {1: 2}"), ("no-caller", "m:f")]
    _, record = check(
        "inconclusive", "survived", reasons=[*kept, ("stub", "gone:f return None")], update=True
    )
    assert record == {**dict.fromkeys(kept, "why"), ("stub", "m:f#2 return None"): ""}


def test_an_unfinished_run_records_nothing():
    result, record = check("killed", "pending", unfinished="no device", update=True)
    assert (result.exit_code, record) == (2, None)


def test_modules_that_were_left_out_are_counted_in_the_summary():
    judged = tuple((stub, Judgement(Verdict.KILLED)) for stub in STUBS)
    measurement = Measurement("", (ModuleResult("m", SOURCE, Lane.CPU, "", "", judged),), {"n.py": "gpu"})
    assert (
        check_stubs(measurement, {}, ["m"])[0].summary == "2 stubs tried, 0 unnoticed, 1 module not checked."
    )


@pytest.mark.parametrize(("name", "code"), [("gone", 0), ("mended", 1)])
def test_an_entry_follows_only_a_function_that_is_gone(name, code):
    source = Source("m.py", "def mended(): g()\ndef weak(): h()\n")
    verdicts = zip(generate_stubs(source), map(Judgement, (Verdict.KILLED, Verdict.SURVIVED)), strict=True)
    measurement = Measurement("", (ModuleResult("m", source, Lane.CPU, "", "", tuple(verdicts)),))
    assert check_stubs(measurement, {("stub", f"m:{name} return None"): "why"}, ["m"])[0].exit_code == code


@pytest.mark.parametrize(
    ("verdicts", "said"), [(("killed", "pending"), "1 stub has"), (("pending", "pending"), "2 stubs have")]
)
def test_a_stub_with_no_verdict_is_no_pass(verdicts, said):
    findings = check(*verdicts)[0].findings
    assert [(each.rule, each.level, each.message) for each in findings] == [
        ("no-verdict", "unchecked", f"{said} no verdict.")
    ]
    assert [each.rule for each in check(*verdicts, unfinished="time")[0].findings] == ["unfinished"]
