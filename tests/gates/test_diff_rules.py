from dataclasses import replace

import pytest
from ratchets import module, said

from mutgate.errors import CannotCheck
from mutgate.gates import diff
from mutgate.gates.accepted import mutant_key, with_shared_acceptances
from mutgate.mutants.model import Role
from mutgate.results.measurement import Measurement


def hollow():
    return diff.cannot_fail("t.py::test a", "t.py", 3, 2)


def measured(letters):
    return Measurement("tree", (module("a.py", letters),))


def mutants(measurement):
    return [mutant for _, mutant, _ in measurement.verdicts()]


def check(letters, of_tests=(), reasons=(), ref="main", nearby=None, left_out=(), **more):
    """A pending mutant is one that the merge base has too."""
    measurement = replace(measured(letters), **more)
    pairs = list(zip(letters, mutants(measurement), strict=True))
    added, suppressed = ([m for letter, m in pairs if letter in wanted] for wanted in ("ksSui", "x"))
    facts = diff.DiffInput(
        ref, measurement, added, suppressed, 2, of_tests, nearby or diff.Nearby(), dict(left_out)
    )
    return diff.check_diff(facts, dict.fromkeys(reasons, "why"))


def rules(result):
    return result.exit_code, [(each.level, each.rule, each.line) for each in result.findings[:-1]]


def test_only_the_changes_survivors_fail_it():
    assert rules(check("kp")) == (0, [])
    result = check("kSup")
    failures = [("failure", "new-survivor", line) for line in (2, 3)]
    assert rules(result) == (1, [*failures, ("note", "next", None)])
    assert ["Confirmed" in each.message for each in result.findings[:2]] == [True, False]
    assert (
        result.summary
        == "Since main: 3 new mutants (1 killed, 1 survived, 1 unreached) and 2 new or changed tests."
    )


def test_the_summary_counts_undecided_tests_and_a_function_with_no_mutant_is_named():
    of_tests = [hollow(), diff.not_decided("t.py::b", "t.py", 4, "why")]
    facts = diff.DiffInput("main", measured("k"), [], [], 2, of_tests, diff.Nearby(), {}, ["a.py:f"])
    result = diff.check_diff(facts, {})
    assert result.summary.endswith("tests, of which 1 cannot fail and 1 could not be judged.")
    assert result.findings[1].rule == "not-decided"
    named = result.findings[-2]
    assert (named.rule, named.level, named.message[-9:]) == ("not-checked", "note", ": a.py:f.")


def test_what_is_not_known_is_not_a_pass_and_a_pragma_is_a_warning():
    assert rules(check("i")) == (2, [("unchecked", "inconclusive", 1)])
    assert rules(check("k", unfinished="time")) == (2, [("unchecked", "unfinished", None)])
    assert rules(check("kx", notes=("flaky",))) == (
        0,
        [("warning", "new-pragma", 2), ("warning", "run", None)],
    )


def test_a_test_that_cannot_fail_fails_it_until_it_is_accepted():
    result = check("", [hollow()], ref="HEAD")
    assert rules(result) == (1, [("failure", "cannot-fail", 3)])
    assert (
        result.summary
        == "In the uncommitted work: 0 new mutants and 2 new or changed tests, of which 1 cannot fail."
    )
    assert "--accept 't.py::test a' REASON" in result.findings[0].remedy
    assert rules(check("", [hollow()], [("cannot-fail", "t.py::test a")])) == (0, [])


def test_other_findings_on_tests_do_not_fail_it():
    of_tests = [
        diff.not_decided("t", "t.py", 1, "why"),
        diff.passes_without_change("t", "t.py", 2),
        *diff.not_run(["t"]),
    ]
    expected = [
        ("warning", "not-decided", 1),
        ("note", "passes-without-change", 2),
        ("note", "not-checked", None),
    ]
    assert rules(check("", of_tests)) == (0, expected)
    assert diff.not_run([]) == []


def test_it_says_how_far_it_looked():
    result = check("kkk", nearby=diff.Nearby(("t.py",), 2, 1), left_out={"b.py": "outside --scope"})
    assert [each[2:] for each in said(result.findings[:2])] == [
        ("", "Nearby tests (t.py) killed 2 mutants. The whole suite judged the other 1."),
        ("b.py", "Changed, but not checked: outside --scope."),
    ]
    assert "`mutgate ratchet` checks that" in result.findings[2].message
    assert check("k", nearby=diff.Nearby(("t.py",), 1)).findings[0].message.endswith("tests were not run.")


def test_the_likeliest_bug_is_confirmed_first():
    result = module("a.py", "ss")
    (first, survived), (second, _) = result.verdicts
    result = replace(result, verdicts=((first, survived), (replace(second, role=Role.BOUNDARY), survived)))
    assert [each.id for each, _ in diff.survivors(Measurement("tree", (result,)))] == [second.id, first.id]


def test_an_acceptance_holds_for_a_survivor_while_its_code_is_the_same():
    measurement = measured("ski")
    reasons = {mutant_key(each): "why" for each in mutants(measurement)}
    accepted = with_shared_acceptances(measurement, reasons)
    assert [(each.verdict, each.reason) for _, _, each in accepted.verdicts()] == [
        ("accepted", "why"),
        ("killed", ""),
        ("accepted", "why"),
    ]
    changed = Measurement("tree", (module("a.py", "s", code="other"),))
    assert with_shared_acceptances(changed, reasons) == changed
    first, killed, _ = reasons
    diff.require_findings([first, (hollow().rule, hollow().subject)], accepted, [hollow()])
    with pytest.raises(CannotCheck, match=f"^{mutants(measurement)[1].id} is no survivor"):
        diff.require_findings([killed], accepted, [])


def test_a_changed_module_that_cannot_be_read_is_no_pass():
    assert rules(check("k", unreadable={"b.py": "why"})) == (2, [("unchecked", "unreadable", None)])


def test_what_only_the_nearby_tests_missed_is_a_warning():
    result = check("Sp", nearby=diff.Nearby(("t.py",), 0, 2, measured("ps")))
    missed, how_far = result.findings[2:4]
    assert (missed.level, missed.rule, missed.line) == ("warning", "missed-nearby", 2)
    assert missed.message.startswith("By the nearby tests: ")
    assert how_far.message.endswith("judged only one survivor. A far test may kill the others.")
