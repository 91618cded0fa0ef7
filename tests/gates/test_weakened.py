from dataclasses import replace

from ratchets import identifier, module

from mutgate.gates.acceptances import mutant_key
from mutgate.gates.weakened import OldKill, Weakening
from mutgate.mutants.model import Role
from mutgate.results.measurement import Measurement

FIRST = OldKill("t.py::test a", "v1", "assert f() == 1", "t.py:4")
SECOND = OldKill("t.py::test_b", "v1")


def weakening(letters, *kills, not_checked=()):
    ids = (identifier("a.py", line) for line in range(1, len(kills) + 1))
    return Weakening(
        Measurement("", (module("a.py", letters),)), dict(zip(ids, kills, strict=True)), not_checked
    )


def test_a_mutant_that_only_the_old_tests_kill_fails_and_names_the_lost_check():
    made = weakening("Skuss", FIRST, FIRST, FIRST, SECOND)
    first, same, other = made.findings()
    assert [(each.rule, each.level, each.line) for each in (first, same, other)] == [
        ("weakened", "failure", line) for line in (1, 3, 4)
    ]
    assert first.message.endswith(
        " plain pytest. At the merge base, t.py::test a killed it by `assert f() == 1` (t.py:4)."
    )
    assert other.message.endswith(" At the merge base, t.py::test_b killed it.")
    assert "Confirmed" not in same.message
    assert "--accept 't.py::test a' REASON" in first.remedy
    assert (first.gap, first.gap.lines, other.gap.lines) == (same.gap, "1-3", "4")
    assert made.summary == " Of 4 mutants that the old tests killed, the new ones miss 3."


def test_the_likeliest_bug_comes_first():
    made = weakening("ss", FIRST, FIRST)
    (result,) = made.measurement.modules
    first, (second, survived) = result.verdicts
    result = replace(result, verdicts=(first, (replace(second, role=Role.BOUNDARY), survived)))
    losses = replace(made, measurement=Measurement("", (result,))).losses
    assert [mutant.line for mutant, _ in losses] == [2, 1]


def test_what_was_not_tried_is_named():
    made = weakening("kp", FIRST, FIRST, not_checked=["there was no time"])
    said = "Not checked for weakened tests:"
    assert [(each.level, each.subject, each.message) for each in made.findings()] == [
        ("note", "weakened", f"{said} there was no time."),
        (
            "note",
            "weakened",
            f"{said} 1 mutant that they killed got no verdict: {identifier('a.py', 2)}.",
        ),
    ]
    assert made.summary.endswith("miss 0; others were not tried.")
    assert weakening("", not_checked=["why"]).summary == " Weakened tests are not ruled out."
    assert (Weakening().summary, list(Weakening().findings())) == ("", [])


def test_an_acceptance_takes_one_loss_or_all_of_an_old_tests():
    made = weakening("sks", FIRST, FIRST, SECOND)
    first, last = (mutant_key(mutant) for mutant, _ in made.losses)
    assert made.to_accept(identifier("a.py", 3)) == [last]
    assert made.to_accept("t.py::test a") == [("weakened", "t.py::test a v1"), first]
    assert made.to_accept(identifier("a.py", 2)) == made.to_accept("t.py::test_c") == []
