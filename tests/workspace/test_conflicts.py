"""Two branches that both change a baseline."""

import json

import pytest
from ratchets import module, recorded

from mutgate.errors import CannotCheck
from mutgate.gates.ratchet.baseline import Counts, load_baseline, save_baseline
from mutgate.workspace.conflicts import merged, resolve_conflicts


def merge(project, base, ours, theirs):
    """Each is the letters of one module's verdicts. Returns whether git reports a conflict."""
    for letters, then in ((base, ("-c", "theirs")), (theirs, ("main",)), (ours, ("main",))):
        save_baseline(project.root, recorded(module("a.py", letters)))
        project.commit()
        project.git("switch", "-q", *then)
    try:
        project.git("merge", "-q", "theirs")
    except AssertionError:
        return True
    return False


def test_a_clean_merge_of_two_gains_leaves_no_slack(project):
    assert not merge(project, "s" * 12, "k" + "s" * 11, "s" * 11 + "k")
    assert load_baseline(project.root).modules["a.py"].ceilings == Counts(10)


def test_a_conflict_is_named_and_resolved_with_both_sides_gains(project):
    assert merge(project, "ssss", "ksss", "skks")
    with pytest.raises(CannotCheck, match="merge conflict"):
        load_baseline(project.root)
    assert resolve_conflicts(project.root) == ["baselines/survivors.json"]
    entry = load_baseline(project.root).modules["a.py"]
    assert (entry.ceilings, entry.mutants) == (
        Counts(1),
        recorded(module("a.py", "kkks")).modules["a.py"].mutants,
    )


def test_floors_take_the_higher_and_scopes_both():
    sides = ({"floor": floor, "scopes": scopes} for floor, scopes in ((1.0, []), (2.0, ["a"]), (3.0, ["b"])))
    assert json.dumps(merged(*sides)) == '{"floor": 3.0, "scopes": ["a", "b"]}'
