"""Each row of the ratchet's table."""

from dataclasses import replace

import pytest
from ratchets import evidence, identifier, module, recorded, said

from mutgate.gates.acceptances import mutant_key, with_acceptances
from mutgate.gates.accepted import EQUIVALENT
from mutgate.gates.findings import Table
from mutgate.gates.ratchet.baseline import Counts
from mutgate.gates.ratchet.check import check
from mutgate.gates.ratchet.comparison import Comparison
from mutgate.gates.ratchet.update import accept
from mutgate.project.config import Lane
from mutgate.results.verdict import Judgement, Verdict


def compare(before, after, **options):
    return check(recorded(module("a.py", before)), evidence(module("a.py", after)), **options)


def accepting(letters, line):
    """The baseline, and the entry."""
    measured = module("a.py", letters)
    mutant = measured.verdicts[line - 1][0]
    return accept(recorded(measured), measured, mutant), {mutant_key(mutant, EQUIVALENT): "equivalent"}


@pytest.mark.parametrize(
    ("before", "after", "code", "strict_code"),
    [
        ("ksux", "ksux", 0, 0),
        ("ks", "ts", 0, 0),
        ("ks", "ss", 1, 1),
        ("ks", "ku", 1, 1),  # a deleted test
        ("ks", "kx", 1, 1),  # a new pragma
        ("uu", "ss", 0, 1),  # a first smoke test
        ("ss", "ks", 0, 1),
        ("ks", "sk", 0, 1),  # counts, not identities
        ("k", "kkkkkk", 0, 0),
        ("ks", "is", 2, 2),
        ("ks", "ps", 2, 2),
        ("ks", "ki", 0, 2),
        ("ks", "kp", 2, 2),  # it could be unreached
        ("ku", "kp", 0, 2),
        ("kks", "sis", 1, 1),
        ("is", "is", 0, 0),
        ("is", "ks", 0, 0),
        ("is", "ps", 2, 2),
        ("iks", "iis", 2, 2),
    ],
)
def test_the_exit_code_follows_the_counts(before, after, code, strict_code):
    assert compare(before, after).exit_code == code
    assert compare(before, after, strict=True).exit_code == strict_code


def test_a_failure_shows_only_the_new_mutants():
    result = compare("kskks", "xsSuu")
    assert said(result.findings) == [
        (
            "failure",
            "over-ceiling",
            "a.py",
            "Over its ceiling: survivors 4 > 2, unreached 2 > 0, suppressed 1 > 0.",
        ),
        ("failure", "new-suppression", "a.py:1", f"New: {identifier('a.py', 1)} suppressed."),
        (
            "failure",
            "new-survivor",
            "a.py:3",
            f"New: {identifier('a.py', 3)} survived. Confirmed with plain pytest.",
        ),
        ("failure", "new-survivor", "a.py:4", f"New: {identifier('a.py', 4)} unreached."),
        ("failure", "new-survivor", "a.py:5", f"New: {identifier('a.py', 5)} unreached."),
    ]
    assert "--allow-increase" in result.findings[0].remedy
    assert (result.findings[1].subject, result.findings[1].diff) == (identifier("a.py", 1), "-A = 1\n+A = 2")
    assert (result.gate, result.status) == ("ratchet", "failed")
    assert result.summary == "1 of 1 module over a ceiling; 4 survivors against 2 allowed."
    columns = ("module", "survivors", "ceiling", "unreached", "ceiling", "suppressed", "ceiling", "unknown")
    assert result.table == Table(columns, (("a.py", 4, 2, 2, 0, 1, 0, 0),))


def test_a_gain_is_a_hint_or_with_strict_a_failure():
    (hint,) = compare("su", "ks").findings
    assert said([hint]) == [
        ("note", "under-ceiling", "a.py", "Under its ceilings: survivors 2 -> 1, unreached 1 -> 0.")
    ]
    assert "--update" in hint.remedy
    assert said(compare("sk", "ks", strict=True).findings) == [
        ("failure", "strict", "a.py", "Differs from the baseline (no change in counts)."),
        ("failure", "new-survivor", "a.py:2", f"New: {identifier('a.py', 2)} survived."),
    ]
    assert compare("s", "s").findings == compare("s", "i").findings == ()


def test_strict_also_fails_on_a_ceiling_with_room_under_it():
    baseline = recorded(module("a.py", "s"))
    roomy = replace(baseline, modules={"a.py": replace(baseline.modules["a.py"], ceilings=Counts(2))})
    assert check(roomy, evidence(module("a.py", "s")), strict=True).exit_code == 1


def test_unknown_verdicts_are_counted_and_named():
    result = compare("kkk", "ipp")
    assert said(result.findings) == [
        (
            "unchecked",
            "unknown",
            "a.py",
            "2 pending and 1 inconclusive verdict could put it over its ceiling.",
        ),
        ("unchecked", "inconclusive", "a.py:1", f"{identifier('a.py', 1)} inconclusive (test_a; unclear)."),
    ]
    assert (result.status, result.table.rows[0][-1]) == ("not checked", 3)
    assert "--lane" in result.findings[0].remedy
    assert "--update" in compare("k", "i").findings[0].remedy


def test_a_new_module_has_ceilings_of_zero_and_others_are_listed():
    baseline = recorded(module("shop/a.py", "s"), module("shop/b.py", "k"), scopes=["shop"])
    measured = (module("shop/a.py", "s"), module("shop/new.py", "s"), module("shopping.py", "s"))
    result = check(
        baseline, evidence(*measured, left_out=["shop/b.py", "x.py"], excluded=["y.py"], notes=("Flaky.",))
    )
    assert [row[0] for row in result.table.rows] == ["shop/a.py", "shop/new.py"]
    assert said(result.findings)[0][2:] == ("shop/new.py", "Over its ceiling: survivors 1 > 0.")
    assert said(result.findings)[2:] == [
        ("note", "not-checked", "", "Not checked, outside the gated scopes: shopping.py, x.py"),
        ("note", "not-checked", "", "Not checked, outside --scope: shop/b.py"),
        ("note", "not-checked", "", "Not checked, excluded: y.py"),
        ("warning", "run", "", "Flaky."),
    ]


def test_a_gated_module_with_no_result_is_not_checked():
    baseline = recorded(module("a.py", "k"), scopes=["a.py"])
    (finding, _) = check(baseline, evidence(lost=["a.py", "b.py"])).findings
    assert said([finding]) == [("unchecked", "no-result", "a.py", "Gated, but not in the results.")]
    assert "--scope" in finding.remedy


@pytest.mark.parametrize(
    ("present", "how"),
    [
        (evidence(excluded=["a.py"]), "is now excluded (too hard)"),
        (evidence(unsourced=["a.py"]), "is no longer under `source`"),
        (evidence(module("a.py", "s", lane=Lane.GPU)), "has moved from the cpu lane to the gpu lane"),
    ],
)
def test_leaving_the_gate_is_an_increase(present, how):
    finding = check(recorded(module("a.py", "s")), present).findings[0]
    message = f"This recorded module {how}, which counts as an increase."
    assert said([finding]) == [("failure", "left-the-gate", "a.py", message)]
    assert "--allow-increase" in finding.remedy


def test_survivors_follow_a_renamed_module():
    baseline, present = recorded(module("a.py", "sux")), evidence(module("b.py", "sux"))
    findings = check(baseline, present).findings
    assert said(findings) == [
        ("note", "moved", "b.py", "3 recorded mutants followed their code from a.py."),
        ("note", "removed", "", "The recorded module a.py no longer exists."),
    ]
    assert all("--update" in finding.remedy for finding in findings)
    assert [each.level for each in check(baseline, present, strict=True).findings] == ["failure", "failure"]


@pytest.mark.parametrize(
    ("present", "code"),
    [
        (evidence(module("a.py", "-k"), module("b.py", "s")), 0),
        (evidence(module("a.py", "-s"), module("b.py", "s")), 1),  # the room moved with it
        (evidence(module("a.py", "sk"), module("b.py", "s")), 1),  # a copy
        (evidence(module("a.py", "kk"), module("b.py", "s")), 1),
        (evidence(module("b.py", "s"), module("c.py", "s")), 1),
        (evidence(module("b.py", "s"), left_out=["a.py"]), 1),
        (evidence(module("a.py", "-k", stamp="two"), module("b.py", "s")), 1),
    ],
)
def test_only_a_survivor_that_has_really_left_can_arrive(present, code):
    assert check(recorded(module("a.py", "sk")), present).exit_code == code


def test_a_move_brings_no_room_that_the_old_ceiling_lacked():
    baseline = recorded(module("a.py", "s"))
    lowered = replace(baseline, modules={"a.py": replace(baseline.modules["a.py"], ceilings=Counts())})
    assert check(lowered, evidence(module("b.py", "s"))).exit_code == 1


def test_a_move_out_of_the_gated_scopes_gates_nothing_new():
    result = check(recorded(module("a.py", "s"), scopes=["a.py"]), evidence(module("b.py", "ss")))
    assert [finding.rule for finding in result.findings] == ["removed", "not-checked"]


def test_another_stamp_is_not_comparable_and_another_platform_is_a_warning():
    baseline = recorded(module("a.py", "k"))
    result = check(baseline, evidence(module("a.py", "s", stamp="two", platform="there")))
    assert said(result.findings) == [
        ("unchecked", "stamp", "a.py", 'The counts are not comparable: the stamp was "one" and is "two".'),
        (
            "warning",
            "platform",
            "",
            "The baseline was recorded with here and this is there, so counts may differ.",
        ),
    ]
    assert "--restamp" in result.findings[0].remedy
    assert result.summary.startswith("0 of 1")
    assert check(baseline, evidence(module("a.py", "k", platform=""))).findings == ()


def test_an_accepted_mutant_counts_as_nothing_and_frees_no_room():
    baseline, reasons = accepting("sk", 1)
    for letters, code in (("sk", 0), ("rk", 0), ("ss", 1)):
        assert (
            check(baseline, evidence(module("a.py", letters), reasons=reasons), strict=True).exit_code == code
        )
    assert check(baseline, evidence(module("b.py", "sk"), reasons=reasons)).exit_code == 0
    measurement = evidence(module("a.py", "ik"), reasons=reasons).measurement
    shown = [judgement for _, _, judgement in measurement.verdicts()]
    assert shown == [Judgement(Verdict.ACCEPTED, reason="equivalent"), Judgement(Verdict.KILLED)]
    assert with_acceptances(measurement, reasons) == measurement
    assert [each.verdict for _, _, each in with_acceptances(measurement, {}).verdicts()] == [
        "pending",
        "killed",
    ]


@pytest.mark.parametrize(
    ("letters", "code", "exit_code"),
    [("s", "changed", 1), ("k", "code", 0), ("-", "code", 0), ("x", "code", 1)],
)
def test_a_stale_acceptance_is_reported(letters, code, exit_code):
    baseline, reasons = accepting("s", 1)
    present = evidence(module("a.py", letters, code=code), reasons=reasons)
    result, name = check(baseline, present), identifier("a.py", 1)
    message = f"The acceptance of {name} is stale: its code has changed, or a test now kills it."
    assert said(result.findings)[-1] == ("warning", "stale-acceptance", "baselines/audit.json", message)
    assert (result.exit_code, result.findings[-1].subject) == (exit_code, name)
    assert check(baseline, present, strict=True).findings[-1].level == "failure"


@pytest.mark.parametrize(
    ("before", "after", "whatever_the_count", "wanted"),
    [
        ("sk", "ss", False, 1),
        ("sk", "sS", False, 0),
        ("sk", "ks", False, 0),
        ("sk", "ks", True, 1),
        ("k", "s" * 50, False, 1),
        ("k", "S" * 15 + "s" * 35, False, 0),
        ("k", "S" * 25 + "s" * 25, False, 0),
        ("s" * 30, "k" * 30 + "s" * 50, False, 31),  # 30 could be wrong and it would still pass
        ("s" * 30, "k" * 30 + "s" * 31, False, 31),
        ("s" * 30, "k" * 30 + "s" * 30, True, 1),
        ("sk", "kSs", True, 1),
        ("ssk", "kkSs", True, 0),
    ],
)
def test_enough_new_survivors_are_confirmed_to_prove_a_failure(before, after, whatever_the_count, wanted):
    baseline = recorded(module("a.py", before))
    assert (
        len(Comparison.of(module("a.py", after), baseline).to_confirm(whatever_the_count=whatever_the_count))
        == wanted
    )
    assert (
        Comparison.of(module("a.py", after, stamp="two"), baseline).to_confirm(whatever_the_count=True) == []
    )


def test_one_moved_survivor_and_a_pending_module_are_put_plainly():
    moved = check(recorded(module("a.py", "s")), evidence(module("b.py", "s"))).findings[0]
    assert moved.message == "1 recorded mutant followed its code from a.py."
    assert compare("k", "p").findings[0].remedy == "Finish measuring it, or leave its lane out with --lane."


def test_survivors_that_were_not_tried_again_give_a_bound_and_never_a_count():
    result = check(recorded(module("a.py", "sssk")), evidence(module("a.py", "rrkk")))
    assert (result.exit_code, result.table.rows) == (0, (("a.py", 0, 3, 0, 0, 0, 0, 2),))
    assert result.summary.endswith("at most 2 survivors against 3 allowed.")
    assert [each.rule for each in result.findings] == ["under-ceiling", "on-record"]
    assert "at most survivors 3 -> 2" in result.findings[0].message
    assert result.findings[1].message.startswith("2 recorded survivors were not tried again")


@pytest.mark.parametrize(
    ("after", "is_needed"), [("rkk", False), ("rsk", True), ("rss", False), ("ksk", False)]
)
def test_they_must_be_tried_only_if_the_answer_hangs_on_them(after, is_needed):
    assert Comparison.of(module("a.py", after), recorded(module("a.py", "skk"))).needs_untried == is_needed


def test_a_new_survivor_is_named_though_an_old_one_has_made_room_for_it():
    result = check(recorded(module("a.py", "sk")), evidence(module("a.py", "-s")))
    assert result.exit_code == 0
    assert [(each.level, each.rule, each.line) for each in result.findings] == [
        ("warning", "new-survivor", 2)
    ]


def test_only_survivors_and_accepted_mutants_are_left_on_record():
    assert recorded(module("a.py", "suik")).survivors == {identifier("a.py", 1), identifier("a.py", 2)}
