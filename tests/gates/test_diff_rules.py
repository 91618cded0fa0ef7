import re
from dataclasses import replace

import pytest
from ratchets import identifier, module, said

from mutgate.edits.model import Edit, Kind
from mutgate.errors import CannotCheck
from mutgate.gates import diff
from mutgate.gates.acceptances import mutant_key, with_acceptances
from mutgate.gates.edits import Account
from mutgate.gates.new_tests import NewTest, judge, not_run
from mutgate.mutants.model import REACH, UNDO, Role
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import UNCONFIRMED, Judgement, Route, Verdict, is_confirmed


def hollow():
    (finding,) = judge(NewTest("t.py::test a", "t.py", 3, why_hollow="is hollow"), None)
    return finding


def measured(letters):
    return Measurement("tree", (module("a.py", letters),))


def mutants(measurement):
    return [mutant for _, mutant, _ in measurement.verdicts()]


def account(*specifications, old_gaps=(), **more):
    """Each edit is its mutants' letters and its other fields. An undo is marked `<`, and a reach `!`."""
    whole = module("a.py", "".join(filter(str.isalpha, "".join(each for each, _ in specifications))))
    pairs, verdicts, edits = iter(whole.verdicts), [], []
    for letters, fields in specifications:
        edit = Edit(**{"path": "a.py", "line": len(verdicts) + 1, "where": "f", "kind": Kind.ADDED, **fields})
        for mark, _ in re.findall(r"(\W?)(\w)", letters):
            mutant, judgement = next(pairs)
            mutant = replace(mutant, operator={"<": UNDO, "!": REACH}.get(mark, mutant.operator))
            (edit.undos if mark == "<" else edit.mutants).append(mutant)
            verdicts.append((mutant, judgement))
        edits.append(edit)
    measurement = Measurement("tree", (replace(whole, verdicts=tuple(verdicts)),), **more)
    return Account(edits, measurement, [identifier("a.py", line) for line in old_gaps])


def judged(made, of_tests=(), reasons=(), ref="main", nearby=None, left_out=()):
    suppressed = [m for _, m, each in made.measurement.verdicts() if each.verdict == "suppressed"]
    facts = diff.DiffInput(
        ref, made, suppressed, 2, of_tests, nearby or diff.Nearby(), dict(left_out), advise=lambda m, _: m.id
    )
    return diff.check_diff(facts, dict.fromkeys(reasons, "why"))


def check(letters, of_tests=(), reasons=(), ref="main", nearby=None, left_out=(), **more):
    return judged(account(*[(letters, {})] * bool(letters), **more), of_tests, reasons, ref, nearby, left_out)


def rules(result):
    return result.exit_code, [(each.level, each.rule, each.line) for each in result.findings]


def test_only_the_changes_survivors_fail_it():
    assert rules(check("k")) == (0, [])
    result = check("kSu")
    failures = [("failure", "new-survivor", line) for line in (2, 3)]
    assert rules(result) == (1, [*failures, ("note", "next", None)])
    assert ["Confirmed" in each.message for each in result.findings[:2]] == [True, False]
    assert (
        result.summary
        == "Since main: 1 edit (1 with a finding), 3 new mutants (1 killed, 1 survived, 1 unreached)"
        " and 2 new or changed tests."
    )


@pytest.mark.parametrize(
    ("letters", "survivor", "other", "level"),
    [
        ("ks", {"role": Role.FALSE_VALUE}, {}, "warning"),
        ("ks", {"role": Role.CHARACTERS}, {}, "warning"),
        ("ku", {"role": Role.FALSE_VALUE}, {}, "failure"),
        ("ks", {"operator": "string.upper"}, {"operator": "string.wrap"}, "warning"),
        ("ks", {"operator": "string.upper"}, {"operator": "string.wrap", "start": 9, "end": 12}, "failure"),
        ("ks", {"operator": "string.upper"}, {"operator": "string.wrap", "start": 0, "end": 3}, "failure"),
        ("ks", {"operator": "string.upper"}, {"operator": "assignment"}, "failure"),
        ("ss", {"operator": "string.lower"}, {"operator": "string.wrap"}, "failure"),
    ],
)
def test_a_survivor_that_most_code_cannot_tell_apart_is_a_warning(letters, survivor, other, level):
    whole = module("a.py", letters)
    verdicts = tuple(
        (replace(mutant, **{"start": 3, "end": 9, **fields}), judgement)
        for (mutant, judgement), fields in zip(whole.verdicts, (other, survivor), strict=True)
    )
    edit = Edit("a.py", 1, "f", Kind.ADDED, mutants=[mutant for mutant, _ in verdicts])
    result = judged(Account([edit], Measurement("tree", (replace(whole, verdicts=verdicts),))))
    (finding,) = (each for each in result.findings if each.subject == verdicts[1][0].id)
    assert (finding.level, finding.message.startswith("Most code cannot tell")) == (level, level == "warning")


def test_a_survivor_that_has_had_no_batch_is_not_confirmed():
    survival = Judgement(Verdict.SURVIVED, route=Route.SWAP)
    assert [is_confirmed(each) for each in (survival, replace(survival, reason=UNCONFIRMED))] == [
        True,
        False,
    ]


def test_the_summary_counts_undecided_tests():
    result = check("k", [hollow(), *judge(NewTest("t.py::b", "t.py", 4, doubt="why"), None)])
    assert result.summary.endswith("tests, of which 1 cannot fail and 1 could not be judged.")
    assert result.findings[1].rule == "not-decided"


REWRITTEN = {"kind": Kind.REWRITTEN, "replaces_code": True}
ELSEWHERE = {"if_unreached": {identifier("a.py", 1): "it is for another platform"}}


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ([("k<k", {})], []),
        ([("k<s", {})], [("failure", "not-pinned")]),
        ([("k<s", REWRITTEN)], [("warning", "not-pinned")]),
        ([("<s", {}), ("k<k", REWRITTEN)], [("warning", "not-pinned")]),
        ([("<s", {}), ("", {**REWRITTEN, "skipped": "messages"})], [("failure", "not-pinned")]),
        ([("<s", {"kind": Kind.REMOVED, "removes_guard": True})], [("failure", "not-pinned")]),
        ([("s<k", REWRITTEN)], [("failure", "new-survivor")]),
        ([("u<u", REWRITTEN)], [("warning", "old-gap"), ("warning", "not-pinned")]),
        ([("u<u", {})], [("failure", "new-survivor"), ("failure", "not-pinned")]),
        ([("k!u", {})], [("failure", "new-survivor")]),
        ([("k!s", {})], []),
        ([("u", ELSEWHERE)], []),
        ([("s", ELSEWHERE)], [("failure", "new-survivor")]),
    ],
)
def test_what_a_missed_mutant_or_undo_means(edits, expected):
    findings = judged(account(*edits)).findings
    assert [(each.level, each.rule) for each in findings if each.level != "note"] == expected


@pytest.mark.parametrize(("letters", "line"), [("<k<s", 2), ("<s<s", 1)])
def test_a_functions_joint_undo_is_a_finding_only_if_none_of_its_parts_is(letters, line):
    made = account((letters, {}))
    made.edits[0].joint_undo = made.edits[0].undos[-1]
    assert [each.mutant.line for each in made.failures] == [line]


def test_a_finding_says_what_it_means_and_what_to_assert():
    findings = judged(account(("s<s", REWRITTEN), ("!u", {}), old_gaps=[1])).findings
    assert [(each.message.partition(". ")[0], each.remedy) for each in findings[:3]] == [
        ("No test runs this statement", identifier("a.py", 3)),
        ("The old code had this gap too", identifier("a.py", 1)),
        (
            "The tests pass with this edit undone, which is right only for a refactoring",
            identifier("a.py", 2),
        ),
    ]
    assert findings[1].gap == findings[2].gap != findings[0].gap
    assert "--accept change REASON" in findings[3].remedy


def test_every_edit_is_accounted_for():
    edits = [("u", ELSEWHERE), ("k", {}), ("s", {}), ("", {"skipped": "logging"}), ("!k", {}), ("", {})]
    result = judged(account(*edits))
    assert result.summary.startswith(
        "Since main: 6 edits (1 tested, 1 with a finding, 1 skipped, 3 not checked)"
    )
    assert [row[4:] for row in result.edits.rows] == [
        ("not checked", "it is for another platform", 1),
        ("tested", "", 1),
        ("finding", "", 1),
        ("skipped", "logging", 0),
        ("not checked", "it has no mutant to try", 1),
        ("not checked", "it has no mutant to try", 0),
    ]
    assert result.findings[-1].message.endswith("it has no mutant to try. So too on line 5.")


def test_accepting_the_change_takes_its_undos_and_the_survivors_of_rewritten_code():
    made = account(("s<s", REWRITTEN), ("s<s", {}), ("s<k", REWRITTEN))
    assert [each.line for each in diff.to_accept(made, "change")] == [1, 2, 4]
    assert [each.line for each in diff.to_accept(made, identifier("a.py", 3))] == [3]
    with pytest.raises(CannotCheck, match="so it is no refactoring"):
        diff.to_accept(account(("s<k", REWRITTEN)), "change")
    with pytest.raises(CannotCheck, match="is no survivor"):
        diff.to_accept(made, identifier("a.py", 6))


def test_what_is_not_known_is_not_a_pass_and_a_pragma_is_a_warning():
    assert rules(check("i")) == (2, [("unchecked", "inconclusive", 1), ("note", "not-checked", 1)])
    assert rules(check("kp")) == (2, [("unchecked", "no-verdict", None), ("note", "not-checked", 1)])
    assert rules(check("k", unfinished="time")) == (2, [("unchecked", "unfinished", None)])
    assert rules(check("kx", notes=("flaky",))) == (
        0,
        [("warning", "new-pragma", 2), ("warning", "run", None)],
    )


def test_a_test_that_cannot_fail_fails_it_until_it_is_accepted():
    result = check("", [hollow()], ref="HEAD")
    assert rules(result) == (1, [("failure", "cannot-fail", 3)])
    assert (
        result.summary == "In the uncommitted work: 0 edits, 0 new mutants and 2 new or changed tests,"
        " of which 1 cannot fail."
    )
    assert "--accept 't.py::test a' REASON" in result.findings[0].remedy
    assert rules(check("", [hollow()], [("cannot-fail", "t.py::test a")])) == (0, [])


def test_other_findings_on_tests_do_not_fail_it():
    of_tests = [
        *judge(NewTest("t", "t.py", 1, doubt="why", passes_without_change=True), None),
        *not_run(["t"]),
    ]
    expected = [
        ("warning", "not-decided", 1),
        ("note", "passes-without-change", 1),
        ("note", "not-checked", None),
    ]
    assert rules(check("", of_tests)) == (0, expected)
    assert not_run([]) == []


def test_it_says_how_far_it_looked():
    result = check("kkk", nearby=diff.Nearby(("t.py",), 2, 1), left_out={"b.py": "outside --scope"})
    assert [each[2:] for each in said(result.findings[:2])] == [
        ("", "Nearby tests (t.py) killed 2 mutants. The whole suite judged the other 1."),
        ("b.py", "Changed, but not checked: outside --scope."),
    ]
    assert check("k", nearby=diff.Nearby(("t.py",), 1)).findings[0].message.endswith("tests were not run.")


def test_the_likeliest_bug_is_confirmed_first():
    result = module("a.py", "ss")
    (first, survived), (second, _) = result.verdicts
    result = replace(result, verdicts=((first, survived), (replace(second, role=Role.BOUNDARY), survived)))
    edit = Edit("a.py", 1, "", Kind.ADDED, mutants=[each for each, _ in result.verdicts])
    failures = Account([edit], Measurement("tree", (result,))).failures
    assert [each.mutant.id for each in failures] == [second.id, first.id]


def test_an_acceptance_holds_for_a_survivor_while_its_code_is_the_same():
    measurement = measured("ski")
    reasons = {mutant_key(each): "why" for each in mutants(measurement)}
    accepted = with_acceptances(measurement, reasons)
    assert [(each.verdict, each.reason) for _, _, each in accepted.verdicts()] == [
        ("accepted", "why"),
        ("killed", ""),
        ("accepted", "why"),
    ]
    changed = Measurement("tree", (module("a.py", "s", code="other"),))
    assert with_acceptances(changed, reasons) == changed
    edit = Edit("a.py", 1, "", Kind.ADDED, mutants=mutants(measurement))
    assert Account([edit], accepted).outcome(edit) == "accepted"
    diff.require_hollow([hollow().subject], [hollow()])
    with pytest.raises(CannotCheck, match="nor a test that cannot fail"):
        diff.require_hollow([hollow().subject], [])


def test_a_changed_module_that_cannot_be_read_is_no_pass():
    assert rules(check("k", unreadable={"b.py": "why"})) == (2, [("unchecked", "unreadable", None)])


def test_what_only_the_nearby_tests_missed_is_a_warning():
    result = check("Sp", nearby=diff.Nearby(("t.py",), 0, 2, measured("ps")))
    missed, how_far = result.findings[3:5]
    assert (missed.level, missed.rule, missed.line) == ("warning", "missed-nearby", 2)
    assert missed.message.startswith("By the nearby tests: ")
    assert how_far.message.endswith("judged only one survivor. A far test may kill the others.")
    stopped = check(
        "kp", nearby=diff.Nearby(("t.py",), 1, 1, measured("ps")), unfinished="it was interrupted"
    )
    told = {each.rule: each for each in stopped.findings}
    assert told["nearby-tests"].message.endswith(
        "1 mutant. The whole suite has not finished with the other 1."
    )
    assert (told["missed-nearby"].line, told["unfinished"].remedy) == (2, "Run it again to go on.")


def test_the_table_of_edits_and_the_notes_name_their_places():
    result = judged(account(("k<k", REWRITTEN), ("", {}), ("p", {}), ("pp", {})))
    assert dict(zip(result.edits.columns, result.edits.rows[0], strict=True)) == {
        **{"path": "a.py", "line": 1, "function": "f", "kind": "rewritten"},
        **{"outcome": "tested", "reason": "", "mutants": 2},
    }
    pending, *notes = result.findings
    assert pending.message.startswith(f"3 mutants have no verdict: {identifier('a.py', 3)}")
    assert [(each.place, each.subject, each.message) for each in notes] == [
        ("a.py:3", "it has no mutant to try", "Changed, but not checked: it has no mutant to try."),
        (
            "a.py:3",
            "a mutant has no verdict",
            "Changed, but not checked: a mutant has no verdict. So too on line 4.",
        ),
    ]


def test_unreached_code_is_an_old_gap_only_if_its_undo_is_unreached_too():
    assert [each.rule for each in account(("u<k", REWRITTEN)).misses] == ["new-survivor"]


def test_a_skipped_edit_is_not_called_tested():
    made = account(("k", {"skipped": "messages"}), ("x", {}))
    assert [row[4:6] for row in judged(made).edits.rows] == [("skipped", "messages"), ("skipped", "noise")]


def test_an_undo_shares_a_gap_and_an_acceptance_only_within_its_edit():
    made = account(("s", {}), ("<s", {}))
    _, undone, advice = findings = judged(made).findings
    assert undone.message.startswith("The tests pass with this edit undone. ")
    assert findings[0].gap != undone.gap
    assert advice.remedy.count("--accept") == 2
    assert judged(account(("s", {}))).findings[1].remedy.count("--accept") == 1
    assert [each.line for each in diff.to_accept(account(("i", {})), identifier("a.py", 1))] == [1]


def test_accepting_a_mutant_takes_the_undo_that_is_the_same_edit():
    whole = module("a.py", "sss")
    (mutant, survived), *others = whole.verdicts
    undos = [
        replace(mutant, id=other.id, operator=UNDO, replacement=text)
        for (other, _), text in zip(others, ("2 pass", "3"), strict=True)
    ]
    whole = replace(whole, verdicts=tuple((each, survived) for each in (mutant, *undos)))
    made = Account(
        [Edit("a.py", 1, "", Kind.ADDED, mutants=[mutant], undos=undos)], Measurement("", (whole,))
    )
    assert diff.to_accept(made, mutant.id) == [mutant, undos[0]]
