import json

import pytest

from mutgate.gates.accepted import load_accepted, save_reasons
from mutgate.gates.adopted import Baselines, combine, compare
from mutgate.gates.findings import Finding, GateResult, Level, Table

STUB, HOLLOW = ("stub", "shop.a:f return 0"), ("asserts-nothing", "t.py::test_a")
WHOLE = {"stubs": ["."], "audit": ["."]}


def accepted(entries=(), gates=WHOLE):
    findings = {}
    for (rule, subject), reason in dict(entries).items():
        findings.setdefault(rule, {})[subject] = {"reason": reason}
    named = {} if gates is None else {"gates": gates}
    return {"accepted": json.dumps({"format": 1, "findings": findings, **named})}


def ledger(retired=(), **guards):
    entries = {name: {"claim": "c", "triggers": {"definition": each}} for name, each in guards.items()}
    gone = {name: {"claim": "c", "reason": "why"} for name in retired}
    return {"guard": json.dumps({"format": 1, "guards": entries, "retired": gone})}


@pytest.mark.parametrize(
    ("earlier", "present", "found"),
    [
        ({"ratchet": "{}", "floors": "{}", **ledger(), **accepted()}, {}, ["failure deleted"] * 4),
        (accepted({("new-survivor", "a b"): "why"}, {}), {}, []),
        (accepted(), accepted(gates={"stubs": ["src/a.py"]}), ["failure loosened"] * 2),
        (accepted(gates={"stubs": ["src/a.py"]}), accepted(), []),
        (accepted(), accepted({STUB: " ", HOLLOW: ""}), ["failure loosened"] * 2),
        (accepted(), accepted({("new-survivor", "a b"): ""}), ["failure loosened"]),
        (accepted(), accepted({STUB: "why"}), ["note accepted"]),
        ({}, accepted({STUB: "", HOLLOW: ""}), []),
        ({}, accepted({STUB: "", HOLLOW: ""}, {"stubs": ["."]}), ["failure loosened"]),
        (accepted(gates={"stubs": ["src/shop/b.py"]}), accepted({STUB: ""}), []),
        (accepted(gates={"stubs": ["src/shop/a.py"]}), accepted({STUB: ""}), ["failure loosened"]),
        (accepted(), accepted({("in-no-lane", "t.py"): ""}, {**WHOLE, "in-no-lane": ["."]}), []),
        (accepted({HOLLOW: ""}), accepted({(HOLLOW[0], "t.py::test_renamed"): ""}), []),
        (ledger(a="1", b="1"), ledger(["b"], a="1"), []),
        (ledger(a="1"), ledger(), ["failure loosened"]),
        (ledger(a="1"), ledger(a="2"), ["warning redefined"]),
    ],
)
def test_what_a_change_may_do_to_the_baselines(earlier, present, found):
    result = compare(Baselines(earlier), Baselines(present), "main")
    assert [f"{each.level} {each.rule}" for each in result.findings] == found
    assert result.summary.startswith(f"{sum('failure' in each for each in found)} deletion")
    assert all(each.path.startswith("baselines/") and each.message for each in result.findings)
    assert all(each.remedy and "main" in each.message for each in result.findings if each.level == "failure")


@pytest.mark.parametrize(
    ("texts", "gates"),
    [
        ({"floors": "{}", **ledger()}, ["floors", "guard"]),
        (accepted(gates=None), ["stubs", "audit"]),
        (accepted({STUB: ""}, None), ["stubs"]),
        (accepted({("in-no-lane", "t.py"): ""}, None), ["audit", "in-no-lane"]),
        (accepted({("cannot-fail", "t.py::test"): "why"}, None), []),
    ],
)
def test_the_files_say_which_gates_are_adopted(texts, gates):
    assert {name: list(scopes) for name, scopes in Baselines(texts).gates.items()} == {
        each: ["."] for each in gates
    }


def test_each_update_adds_to_the_adopted_scopes(tmp_path):
    for adopting in ({"stubs": ["b.py"]}, {"stubs": ["a.py"], "audit": ["a"]}, None, {"audit": ["."]}):
        save_reasons(tmp_path, {}, adopting)
    assert load_accepted(tmp_path).gates == {"stubs": ("a.py", "b.py"), "audit": (".",)}


def test_line_endings_make_no_difference_to_a_baseline():
    one, other, third = (Baselines({"floors": text}) for text in ("{\n}", "{\r\n}", "{\n1}"))
    assert (one.differs(other, "floors"), one.differs(third, "floors"), one.differs(other, "guard")) == (
        False,
        True,
        False,
    )


FAILURE, UNCHECKED = (
    Finding("a", Level.FAILURE, "Bad.", subject="x"),
    Finding("b", Level.UNCHECKED, "Unknown."),
)


def test_one_report_has_each_gate_and_each_finding_once():
    edits = Table(("path",), (("a.py",),))
    results = [
        GateResult("baselines", "Fine."),
        GateResult("diff", "Red.", (FAILURE,), edits=edits),
        GateResult("ratchet", "Red too.", (FAILURE, Finding("a", Level.FAILURE, "Bad.", subject="y"))),
        GateResult("floors", "No input.", (UNCHECKED,)),
    ]
    result = combine(results, {"stubs": "Why."}, "a branch", is_blocking=True)
    assert (
        result.summary
        == "On a branch. Failed: diff, ratchet; not checked: floors; passed: baselines; not run: stubs."
    )
    assert [each.gate for each in result.findings] == ["diff", "ratchet", "floors"]
    assert (result.gate, result.exit_code, result.edits) == ("check", 1, edits)
    assert result.table.columns == ("gate", "status", "summary")
    assert result.table.rows[-2:] == (("floors", "not checked", "No input."), ("stubs", "not run", "Why."))


@pytest.mark.parametrize(("findings", "code"), [((FAILURE,), 0), ((FAILURE, UNCHECKED), 2)])
def test_failures_that_do_not_block_are_still_called_failures(findings, code):
    result = combine([GateResult("diff", "", findings)], {}, "a branch", is_blocking=False)
    assert (result.exit_code, result.status) == (code, "failed")
    assert result.summary.endswith("Failures do not block, since blocking = false in [tool.mutgate].")
