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


def check(*verdicts, reasons=(), unfinished=None, **options):
    judged = tuple((stub, Judgement(Verdict(each))) for stub, each in zip(STUBS, verdicts, strict=True))
    module = ModuleResult("m", SOURCE, Lane.CPU, "", "", judged)
    measurement = Measurement("", (module,), unfinished=unfinished)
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


def test_update_keeps_entries_that_it_could_not_judge():
    kept = [("stub", "m:f return None"), ("stub", "other:f return None"), ("no-caller", "m:f")]
    _, record = check(
        "inconclusive", "survived", reasons=[*kept, ("stub", "gone:f return None")], update=True
    )
    assert record == {**dict.fromkeys(kept, "why"), ("stub", "m:f#2 return None"): ""}


def test_an_unfinished_run_records_nothing():
    result, record = check("killed", "pending", unfinished="no device", update=True)
    assert (result.exit_code, record) == (2, None)
