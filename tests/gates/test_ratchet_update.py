"""Writing the baseline, and catching one that was loosened by hand."""

from dataclasses import replace

import pytest
from ratchets import evidence, identifier, module, recorded, said

from mutgate.errors import CannotCheck
from mutgate.gates.ratchet.against import loosenings
from mutgate.gates.ratchet.baseline import Baseline, Counts, Entry, Increase, Kind
from mutgate.gates.ratchet.update import UpdateOptions, accept, update
from mutgate.project.config import Lane

# Written out: code that runs at collection sends all of its mutants by a slower route.
BASE = Baseline(
    (".",), {"a.py": Entry(Lane.CPU, "one", "here", Counts(1), {identifier("a.py", 2): Kind.SURVIVED})}
)


def updated(present, baseline=BASE, **options):
    return update(baseline, present, UpdateOptions(**options))


def with_entry(baseline, path="a.py", **changes):
    entry = replace(baseline.modules.get(path, BASE.modules["a.py"]), **changes)
    return replace(baseline, modules={**baseline.modules, path: entry})


def loosened(present, seen, earlier=BASE):
    return [each.message.split("reason: ")[1] for each in loosenings(earlier, present, seen, "main")]


def test_the_first_recording_holds_every_kind():
    kinds = dict(
        zip(
            (identifier("a.py", n) for n in (2, 3, 4, 5)),
            ("survived", "unreached", "suppressed", "inconclusive"),
            strict=True,
        )
    )
    assert recorded(module("a.py", "ksuxi")) == Baseline(
        (".",), {"a.py": Entry(Lane.CPU, "one", "here", Counts(2, 1, 1), kinds)}
    )


def test_ceilings_go_down_freely_and_up_only_with_a_reason():
    lowered, notes = updated(evidence(module("a.py", "kk", platform="there")))
    assert lowered.modules["a.py"] == Entry(Lane.CPU, "one", "there")
    assert said(notes) == [("note", "recorded", "a.py", "Recorded: survivors 1 -> 0.")]
    assert updated(evidence(module("a.py", "ks")), reason="unused") == (BASE, [])

    worse = evidence(module("a.py", "ss"))
    refused, obstacles = updated(worse)
    assert (refused, [each.rule for each in obstacles]) == (None, ["over-ceiling", "new-survivor"])
    raised, _ = updated(worse, reason="why")
    assert raised.modules["a.py"].increase == Increase("why", Counts(1), Counts(2), Lane.CPU, "one")
    assert updated(worse, raised)[0] == raised
    assert loosened(raised, worse) == []


@pytest.mark.parametrize(
    ("before", "after", "ceilings"),
    [
        ("su", "ii", Counts(2, 1)),
        ("ss", "ik", Counts(1)),
        ("sk", "ki", Counts(1)),
        ("k", "i", Counts()),
        ("is", "ik", Counts()),
    ],
)
def test_unknown_verdicts_never_move_a_ceiling(before, after, ceilings):
    assert (
        updated(evidence(module("a.py", after)), recorded(module("a.py", before)))[0].modules["a.py"].ceilings
        == ceilings
    )


def test_a_survivor_that_stays_inconclusive_keeps_its_room():
    present = evidence(module("a.py", "ki"))
    assert updated(present, updated(present)[0])[0] == BASE


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        ("ss", "ii", ["survived", "survived"]),
        ("ssk", "iis", ["survived", "inconclusive", "survived"]),
        ("sssk", "iiis", ["survived", "survived", "inconclusive", "survived"]),
        ("sk", "is", ["inconclusive", "survived"]),
        ("us", "sk", ["survived"]),
    ],
)
def test_survivors_that_turn_inconclusive_keep_only_the_room_that_is_left(before, after, kinds):
    new, _ = updated(evidence(module("a.py", after)), recorded(module("a.py", before)))
    assert list(new.modules["a.py"].mutants.values()) == kinds


def test_a_module_that_needed_no_interpreter_keeps_its_platform():
    unmeasured = module("a.py", "ks", platform="")
    assert updated(evidence(unmeasured))[0] == BASE
    assert recorded(unmeasured).modules["a.py"].platform == "no interpreter"


def test_nothing_is_written_from_partial_results():
    refused, obstacles = updated(evidence(module("a.py", "pp"), lost=["b.py"]))
    assert refused is None
    assert said(obstacles)[0][1:3] == ("no-result", "b.py")
    assert said(obstacles)[1] == ("unchecked", "unknown", "a.py", "2 mutants are not measured.")
    assert "--lane" in obstacles[1].remedy


def test_a_new_scope_or_lane_is_no_increase_but_a_new_module_is():
    baseline = recorded(module("shop/a.py", "k"), scopes=["shop"])
    outside, on_gpu, inside = (
        module("b.py", "-s"),
        module("shop/c.py", "-s", lane=Lane.GPU),
        module("shop/d.py", "-s"),
    )
    present = evidence(outside, on_gpu, left_out=["shop/a.py"])
    wider, _ = updated(present, baseline, scopes=["."])
    assert (wider.scopes, sorted(wider.modules)) == ((".",), ["b.py", "shop/a.py", "shop/c.py"])
    assert loosened(wider, present, baseline) == []
    assert sorted(updated(present, baseline)[0].modules) == ["shop/a.py", "shop/c.py"]
    assert updated(evidence(inside, left_out=["shop/a.py"]), baseline)[0] is None


def test_a_rename_is_recorded_and_is_no_loosening():
    present = evidence(module("b.py", "ks"))
    renamed, notes = updated(present)
    increase = Increase("code moved here from a.py", Counts(), Counts(1), Lane.CPU, "one")
    assert renamed == with_entry(recorded(module("b.py", "ks")), "b.py", increase=increase)
    assert said(notes) == [("note", "recorded", "", "Dropped a.py, which no longer exists.")]
    assert loosened(renamed, present) == []


def test_a_move_takes_its_own_records_and_room_and_leaves_the_rest():
    measured = module("a.py", "ssss")
    before = accept(recorded(measured, module("b.py", "----s")), measured, measured.verdicts[0][0])
    before = with_entry(before, "b.py", increase=Increase("old", Counts(), Counts(1), Lane.CPU, "one"))
    after, _ = evidence(module("a.py", "---s"), module("b.py", "sss-s")).after_moves(before)
    assert after.modules["a.py"] == Entry(
        Lane.CPU, "one", "here", Counts(1), {identifier("a.py", 4): "survived"}
    )
    assert after.modules["b.py"] == Entry(
        *(Lane.CPU, "one", "here", Counts(3)),
        {identifier("b.py", line): "survived" for line in (2, 3, 5)},
        Increase("code moved here from a.py", Counts(1), Counts(3), Lane.CPU, "one"),
    )


def test_deleting_one_of_two_copies_gives_the_other_no_room():
    both = recorded(module("a.py", "s"), module("b.py", "s"))
    assert evidence(module("b.py", "s")).after_moves(both) == (both, [])


def test_leaving_the_gate_is_recorded_with_its_reason():
    gone = evidence(excluded=["a.py"])
    (refusal,) = updated(gone)[1]
    assert (refusal.rule, refusal.place, "too hard" in refusal.message) == ("left-the-gate", "a.py", True)
    retired, notes = updated(gone, reason="why")
    assert retired == Baseline((".",), {}, {"a.py": "why"})
    assert said(notes) == [("note", "recorded", "a.py", "Left the gate: it is now excluded (too hard).")]
    assert loosened(retired, gone) == []
    assert updated(gone, retired)[0] == retired
    assert updated(evidence(module("a.py", "k")), retired)[0].retired == {}
    assert updated(evidence(), retired)[0].retired == {}


@pytest.mark.parametrize("is_measured", [True, False])
def test_a_change_of_lane_is_recorded_with_its_reason(is_measured):
    present = evidence(module("a.py", "ks", lane=Lane.GPU))
    present = present if is_measured else replace(present, expected=())
    moved, _ = updated(present, reason="why")
    assert moved == with_entry(
        BASE, lane=Lane.GPU, increase=Increase("why", Counts(1), Counts(1), Lane.GPU, "one")
    )
    assert loosened(moved, present) == []


def test_restamping_is_its_own_reason_but_excuses_no_other_module():
    present = evidence(module("a.py", "ss", stamp="two"))
    assert [each.rule for each in updated(present, reason="why")[1]] == ["stamp"]
    restamped, notes = updated(present, restamp=True)
    assert said(notes) == [
        ("note", "recorded", "a.py", "Restamped: survivors 1 -> 2; it now has 2 survivors.")
    ]
    assert restamped.modules["a.py"].increase == Increase(
        "restamped from one", Counts(1), Counts(2), Lane.CPU, "two"
    )
    assert loosened(restamped, present) == []
    assert updated(present, restamp=True, reason="why")[0].modules["a.py"].increase.reason == "why"
    assert updated(evidence(module("a.py", "ss")), restamp=True)[0] is None


def test_accepting():
    measured = module("a.py", "uski")
    new, old, killed, unclear = (mutant for mutant, _ in measured.verdicts)
    assert accept(accept(BASE, measured, new), measured, old) == with_entry(
        BASE, ceilings=Counts(), mutants={}
    )
    assert accept(BASE, measured, unclear).modules["a.py"].ceilings == Counts(1)
    with pytest.raises(CannotCheck, match=r"is not a survivor\. Only"):
        accept(BASE, measured, killed)
    with pytest.raises(CannotCheck, match=r"outside the gated scopes.*--update"):
        accept(Baseline(("b.py",)), measured, old)


def test_accepting_frees_one_place_under_the_ceiling_and_can_start_an_entry():
    measured = module("a.py", "sss")
    mutant = measured.verdicts[0][0]
    assert accept(recorded(measured), measured, mutant).modules["a.py"].ceilings == Counts(2)
    assert accept(Baseline((".",)), measured, mutant).modules["a.py"] == Entry(Lane.CPU, "one", "here")


ALLOWED = Increase("why", Counts(1), Counts(2), Lane.CPU, "one")


@pytest.mark.parametrize(
    ("present", "how"),
    [
        (with_entry(BASE, ceilings=Counts(2)), "a.py has a raised ceiling (survivors 1 -> 2)."),
        (
            with_entry(BASE, ceilings=Counts(0, 0, 1)),
            "a.py has a raised ceiling (survivors 1 -> 0, suppressed 0 -> 1).",
        ),
        (
            with_entry(BASE, ceilings=Counts(3), increase=ALLOWED),
            "a.py has a raised ceiling (survivors 1 -> 3).",
        ),
        (with_entry(BASE, "b.py"), "b.py has a raised ceiling (survivors 0 -> 1)."),
        (with_entry(BASE, lane=Lane.GPU, increase=ALLOWED), "a.py changed lane."),
        (with_entry(BASE, stamp="two", increase=ALLOWED), "a.py changed stamp."),
        (replace(BASE, scopes=("a.py",)), "the scope . is no longer gated."),
    ],
)
def test_a_baseline_loosened_by_hand_fails(present, how):
    assert loosened(present, evidence(module("a.py", "ks"))) == [how]


def test_a_new_module_hides_no_loosening_after_it_and_with_no_survivor_is_none():
    earlier = recorded(module("z/z.py", "k"), scopes=["z"])
    present = recorded(module("a.py", "s"), module("z/new.py", "k"), module("z/z.py", "s"))
    assert loosened(present, evidence(), earlier) == ["z/z.py has a raised ceiling (survivors 0 -> 1)."]


def test_an_old_reason_excuses_no_new_increase():
    earlier = with_entry(BASE, increase=ALLOWED)
    (finding,) = loosenings(earlier, with_entry(earlier, ceilings=Counts(2)), evidence(), "main")
    assert said([finding])[0][:3] == ("failure", "loosened", "baselines/survivors.json")
    assert finding.message.startswith("The baseline was loosened since main with no recorded reason: a.py")
    assert (finding.subject, "--allow-increase" in finding.remedy) == ("a.py", True)


def test_deleting_an_entry_is_a_loosening_only_if_the_module_escapes():
    emptied = replace(BASE, modules={})
    assert loosened(emptied, evidence(module("a.py", "k"))) == loosened(emptied, evidence()) == []
    for escaped in (
        evidence(excluded=["a.py"]),
        evidence(unsourced=["a.py"]),
        evidence(module("a.py", "k", lane=Lane.GPU)),
    ):
        assert loosened(emptied, escaped) == ["a.py left the gate."]
    elsewhere = Baseline(("b.py",))
    assert loosened(elsewhere, evidence(module("a.py", "k")))[0] == "a.py left the gate."
    assert loosened(elsewhere, evidence(module("b.py", "k")), replace(BASE, scopes=("a.py",))) == []


def test_a_first_baseline_has_nothing_to_be_looser_than():
    findings = loosenings(None, BASE, evidence(), "main")
    assert said(findings) == [
        ("note", "against", "", "The merge base with main has no baseline to compare with.")
    ]
