"""What is on record follows its code through formatting, moves and renames."""

from dataclasses import replace

import pytest
from ratchets import evidence, module, recorded, said

from mutgate.gates.acceptances import Acceptance, match_acceptances, mutant_key, refreshed
from mutgate.gates.accepted import EQUIVALENT, without_accepted
from mutgate.gates.findings import Finding, Level
from mutgate.gates.moved_entries import follow_entries
from mutgate.gates.ratchet.check import check
from mutgate.gates.ratchet.update import accept
from mutgate.results.measurement import Measurement


def changed(result, **fields):
    return replace(
        result, verdicts=tuple((replace(each, **fields), verdict) for each, verdict in result.verdicts)
    )


def mutant(identifier, code, fingerprint):
    return replace(module("a.py", "s").verdicts[0][0], id=identifier, code=code, fingerprint=fingerprint)


@pytest.mark.parametrize(
    ("fingerprint", "present", "matched"),
    [
        ("f", ["a c g"], "a"),
        ("f", ["b d f"], "b"),
        ("f", ["b d f", "a c f"], "a"),
        ("f", ["b d f", "a d f"], "a"),
        ("f", ["b d f", "e d f"], "b"),
        ("f", ["a d g"], None),
        ("", ["a d "], None),
    ],
)
def test_an_acceptance_is_for_one_mutant(fingerprint, present, matched):
    found = match_acceptances(
        {"a": Acceptance("a", "c", fingerprint)}, [mutant(*each.split(" ")) for each in present]
    )
    assert {key: each.id for key, each in found.items()} == ({"a": matched} if matched else {})


def test_a_mutant_with_an_acceptance_of_its_own_takes_no_other():
    recorded = {"a": Acceptance("a", "c", "f"), "b": Acceptance("b", "c", "f")}
    assert list(match_acceptances(recorded, [mutant("b", "c", "f")])) == ["b"]


def test_an_acceptance_outlasts_a_formatter_and_update_records_its_new_digests():
    before = changed(module("a.py", "s"), fingerprint="same")
    after, accepted = changed(before, id="new", code="formatted"), before.verdicts[0][0]
    present = evidence(after, reasons={mutant_key(accepted, EQUIVALENT): "why", ("stub", "a:f"): "kept"})
    assert check(accept(recorded(before), before, accepted), present).findings == ()
    assert refreshed(present.reasons, present.measurement, ["a.py"]) == {
        (EQUIVALENT, "new formatted same"): "why",
        ("stub", "a:f"): "kept",
    }


def test_update_drops_only_the_ratchets_stale_entries_of_modules_that_were_measured_or_are_gone():
    keys = [
        mutant_key(module(path, "-" * line + "s").verdicts[0][0], EQUIVALENT)
        for line, path in enumerate(["a.py", "b.py", "gone.py"])
    ]
    reasons = dict.fromkeys([*keys, ("new-survivor", keys[0][1]), (EQUIVALENT, "bare")], "why")
    left = refreshed(reasons, Measurement("tree", (module("a.py", "k"),)), ["a.py", "b.py"])
    assert reasons.keys() - left.keys() == {keys[0], keys[2]}


@pytest.mark.parametrize(
    ("before", "is_beside_pragma", "code"), [("x", True, 0), ("x", False, 1), ("k", True, 1)]
)
def test_a_suppressed_mutant_stays_so_when_its_statement_is_wrapped(before, is_beside_pragma, code):
    wrapped = evidence(changed(module("a.py", "s"), is_beside_pragma=is_beside_pragma))
    assert check(recorded(module("a.py", before)), wrapped, strict=True).exit_code == code


@pytest.mark.parametrize(("before", "level"), [("a.py", "unchecked"), ("b.py", "warning")])
def test_an_unreadable_module_cannot_pass_once_it_is_recorded(before, level):
    present = evidence(module("b.py", "k"), lost=["a.py"])
    present = replace(present, measurement=replace(present.measurement, unreadable={"a.py": "Too deep."}))
    result = check(recorded(module(before, "k")), present)
    assert said(result.findings) == [(level, "unreadable", "a.py", "Not checked: Too deep.")]


@pytest.mark.parametrize(
    ("old", "new", "present", "follows"),
    [
        ("app.calc:weak return a", "app.sums:weak return a", (), True),
        ("app.calc:weak return a", "app.calc:product return a", (), True),
        ("app.calc:weak return a", "app.sums:product return a", (), False),
        ("app.calc:weak return a", "app.sums:weak return b", (), False),
        ("app.calc:weak return a", "app.sums:weak return a", ["app.calc:weak"], False),
        ("t.py::T::test[a]", "u.py::T::test[a]", (), True),
        ("t.py::test assert f( 'a', )", 't.py::test assert f("a")', ["t.py::test"], True),
        ("unused slow", "unused fast", (), False),
        ("t.py::test", "unused fast", (), False),
    ],
)
def test_an_entry_follows_a_move_or_a_rename_but_not_both(old, new, present, follows):
    assert follow_entries([("r", old)], [("r", new)], present) == (
        {("r", old): ("r", new)} if follows else {}
    )
    assert follow_entries([("r", old)], [("other", new)], present) == {}


def test_each_entry_stands_for_one_finding_and_the_surest_first():
    first, second, moved, copy = (("r", each) for each in ("a:f", "a:g", "b:g", "c:g"))
    assert follow_entries([first, second], [moved, copy], ()) == {second: moved}
    assert follow_entries([second], [first, moved], ()) == {second: moved}
    assert follow_entries([("r", "unused"), second, copy], [moved], ()) == {second: moved}


@pytest.mark.parametrize(("update", "remedy"), [(False, "--update records that."), (True, "")])
def test_a_moved_entry_keeps_its_reason(update, remedy):
    found = [Finding("r", Level.FAILURE, "", subject="b:f")]
    filtered = without_accepted(found, {("r", "a:f"): "why"}, lambda _: True, update=update)
    message = "The entry [r] a:f now stands for b:f."
    assert filtered.findings == (
        Finding("moved", Level.NOTE, message, "baselines/audit.json", None, "b:f", remedy),
    )
    assert filtered.record == ({("r", "b:f"): "why"} if update else None)
