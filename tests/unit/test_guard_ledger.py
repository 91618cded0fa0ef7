import pytest

from mutgate.errors import CannotCheck
from mutgate.gates.guards.definition import read_guards
from mutgate.gates.guards.digests import code_digest
from mutgate.gates.guards.ledger import Ledger, load_ledger, save_ledger, status
from mutgate.gates.guards.proof import Arm, Run, judge, require_null_arm
from mutgate.gates.guards.triggers import Tree, triggers_of
from mutgate.project.tables import Table

SETTINGS = {
    "claim": "Both sides",
    "target": "merge:merge",
    "stubs": ["return a"],
    "tests": ["tests/test_m.py::test_a"],
    "rerun-on": ["shop.merge:align", "data/*"],
}
FILES = {
    "shop/merge.py": "def merge(a, b): return a | b\ndef align(): return 'x'\ndef other(): return 3\n",
    "tests/test_m.py": "import aid\ndef test_a(): assert 1\ndef test_b(): assert 2\n",
    "tests/aid.py": "N = 4\n",
    "conftest.py": "M = 5\n",
    "data/a.csv": "p,q\n",
}


def guard_of(**changes):
    settings = {key: value for key, value in {**SETTINGS, **changes}.items() if value}
    return read_guards(Table("guards", {"g": settings}))["g"]


def triggers(old="", new="", **changes):
    tree = Tree(FILES, {"shop/merge.py"}, lambda path: FILES[path].replace(old, new).encode())
    return triggers_of(guard_of(**changes), tree)


LEDGER = Ledger().defending(guard_of(), triggers())


@pytest.mark.parametrize(
    ("old", "new", "fired"),
    [
        ("a | b", "a & b", ["target merge:merge changed"]),
        ("def merge", "def blend", ["target merge:merge is gone"]),
        ("assert 1", "pass", ["check tests/test_m.py changed"]),
        ("4", "0", ["check tests/aid.py changed"]),
        ("5", "0", ["check conftest.py changed"]),
        ("'x'", "'y'", ["rerun-on shop.merge:align changed"]),
        ("p,q", "q,p", ["rerun-on data/* changed"]),
        (" return a | b", '\n  "Doc."\n  return (a|b)  # both', []),
        ("'x'", '"x"', []),
        ("\n", "\r\n", []),
        ("assert 2", "pass", []),
        ("return 3", "pass", []),
    ],
)
def test_only_a_change_to_what_the_proof_rests_on_fires_a_trigger(old, new, fired):
    assert LEDGER.fired("g", triggers(old, new)) == fired


def test_a_changed_definition_fires_a_trigger():
    assert LEDGER.fired("g", triggers(stubs=["return b"])) == ["definition changed"]


def test_digests_in_committed_ledgers_do_not_change_with_python_or_mutgate():
    assert (
        code_digest(b"class A:\n  def f(s, *, w=1): return f'{s!r:>{w}} x', [], None")
        == "4f2960a47d19cb4eb6eb9e6a"
    )


@pytest.mark.parametrize(
    ("ledger", "state", "code"),
    [(LEDGER, "defended", 0), (Ledger(), "never proven", 1), (LEDGER.doubting("g"), "stale", 1)],
)
def test_status_fails_unless_the_claim_is_defended(tmp_path, ledger, state, code):
    save_ledger(tmp_path, ledger)
    result = status(load_ledger(tmp_path), {"g": guard_of()}, {"g": triggers()})
    assert (result.table.rows, result.exit_code) == ((("g", state, "Both sides"),), code)


@pytest.mark.parametrize("guards", ["[]", '{"g": {}}', '{"g": {"claim": "c", "triggers": {"a": null}}}'])
def test_a_damaged_ledger_is_refused(tmp_path, guards):
    save_ledger(tmp_path, Ledger())
    (tmp_path / "baselines/guards.json").write_text(f'{{"format": 1, "guards": {guards}}}')
    with pytest.raises(CannotCheck, match="damaged"):
        load_ledger(tmp_path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"claim": None}, "no claim"),
        ({"stubs": None}, "no wrong implementation"),
        ({"target": None}, "no target"),
        ({"target": "merge"}, "must be a function"),
        ({"tests": None}, "no check"),
        ({"command": "make"}, "both tests and a command"),
        ({"control": ["t"]}, "Did you mean controls"),
    ],
)
def test_an_incomplete_guard_is_refused(changes, cause):
    with pytest.raises(CannotCheck, match=cause):
        guard_of(**changes)


def test_a_command_that_is_only_pytest_is_watched_as_tests_are():
    assert guard_of(tests=None, command="python -m pytest -k 'a b'").tests == ("-k", "a b")
    assert guard_of(tests=None, command="pytest a && make").tests == ()


def test_each_named_test_must_really_run():
    with pytest.raises(CannotCheck, match="::test_a ran no test"):
        require_null_arm(Run(passed=("t.py::test_ab",), named=("t.py", "t.py::test_a")), "the check")


@pytest.mark.parametrize(
    ("arm", "found"),
    [
        (Arm("s", Run("t"), Run()), []),
        (Arm("s", Run()), [("vacuous", "failure")]),
        (Arm("s", Run("t", is_broken=True)), [("broken", "unchecked")]),
        (Arm("s", Run("t"), broken_import="E"), [("broken", "unchecked")]),
        (Arm("s", Run("t"), Run("c")), [("unspecific", "failure")]),
        (Arm("s", Run("t"), Run(named=("c",), skipped={"c": "why"})), [("unspecific", "failure")]),
    ],
)
def test_only_a_specific_failure_is_a_proof(arm, found):
    assert [(each.rule, each.level) for each in judge(guard_of(), Run(), [arm], "a.py", 1)] == found
