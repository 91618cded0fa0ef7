import pytest

from mutgate.errors import CannotCheck
from mutgate.gates.guards.definition import Guard, read_guards
from mutgate.gates.guards.digests import code_digest
from mutgate.gates.guards.ledger import Entry, Ledger, Retirement, load_ledger, save_ledger, status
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


def proven():
    """No constant: code that runs at collection sends all of its mutants by a slower route."""
    return Ledger().defending(guard_of(), triggers())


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
    assert proven().fired("g", triggers(old, new)) == fired


def test_a_changed_definition_fires_a_trigger():
    assert proven().fired("g", triggers(stubs=["return b"])) == ["definition changed"]


def test_digests_in_committed_ledgers_do_not_change_with_python_or_mutgate():
    assert (
        code_digest(b"class A:\n  def f(s, *, w=1): return f'{s!r:>{w}} x', [], None")
        == "4f2960a47d19cb4eb6eb9e6a"
    )


@pytest.mark.parametrize(
    ("make", "state", "code"),
    [(proven, "defended", 0), (Ledger, "never proven", 1), (lambda: proven().doubting("g"), "stale", 1)],
)
def test_status_fails_unless_the_claim_is_defended(tmp_path, make, state, code):
    save_ledger(tmp_path, make())
    result = status(load_ledger(tmp_path), {"g": guard_of()}, {"g": triggers()})
    assert (result.table.rows, result.exit_code) == ((("g", state, "Both sides"),), code)


@pytest.mark.parametrize(
    "guards",
    [
        "[]",
        '{"g": {}}',
        '{"g": {"claim": "c", "triggers": {"a": null}}}',
        '{"g": {"claim": "c", "triggers": {"a": 1}}}',
        '{}, "retired": {"g": {"claim": "c", "reason": ""}}',
        "{",
    ],
)
def test_a_damaged_ledger_is_refused(tmp_path, guards):
    save_ledger(tmp_path, Ledger())
    (tmp_path / "baselines/guards.json").write_text(f'{{"format": 1, "guards": {guards}}}')
    with pytest.raises(CannotCheck, match=r"guards.json is (damaged|cut short).* Restore it from git"):
        load_ledger(tmp_path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"claim": None}, "no claim"),
        ({"stubs": None}, "no wrong implementation"),
        ({"target": None}, "no target"),
        ({"target": "merge"}, "must be a function"),
        ({"target": ":merge"}, "must be a function"),
        ({"controls": [" "]}, "controls in .* strings that are not empty"),
        ({"tests": None, "command": "sh 'a"}, "command in .* quotes are closed"),
        ({"tests": None}, "no check"),
        ({"command": "make"}, "both tests and a command"),
        ({"control": ["t"]}, "Did you mean controls"),
    ],
)
def test_an_incomplete_guard_is_refused(changes, cause):
    with pytest.raises(CannotCheck, match=cause) as refusal:
        guard_of(**changes)
    assert refusal.value.remedy


def test_every_key_of_a_guard_is_read():
    keys = {"stubs": ["\n  a = 1\n  return a\n"], "patches": [".\\d\\a.patch"], "controls": ["t.py"]}
    assert guard_of(**keys, tests=None, command="make check") == Guard(
        "g",
        "Both sides",
        "merge:merge",
        stubs=("a = 1\nreturn a",),
        patches=("d/a.patch",),
        command="make check",
        controls=("t.py",),
        rerun_on=("shop.merge:align", "data/*"),
    )


def test_a_command_that_is_only_pytest_is_watched_as_tests_are():
    watched = guard_of(tests=None, command="python -m pytest -k 'a b'")
    assert (watched.tests, watched.command) == (("-k", "a b"), None)
    assert guard_of(tests=None, command="pytest a && make").tests == ()


def test_a_trigger_that_appears_or_goes_makes_the_proof_stale():
    ledger = Ledger({"g": Entry("c", {"a": "1", "b": "2", "c": "3"})})
    assert ledger.fired("g", {"a": "1", "c": "0", "d": "4"}) == ["b is gone", "c changed", "d is new"]


def test_status_names_each_claim_that_is_not_defended():
    proof = {"a": "1", "b": "2"}
    ledger = Ledger({name: Entry(f"{name} holds", proof) for name in ("good", "unasked", "old", "lost")})
    declared = {name: Guard(name, "c") for name in ("good", "unasked", "old", "new")}
    result = status(ledger, declared, {"good": proof, "old": {}, "new": proof})
    assert [(each.rule, each.level, each.place, each.subject) for each in result.findings] == [
        ("stale", "failure", "baselines/guards.json", "old"),
        ("never-proven", "failure", "baselines/guards.json", "new"),
        ("undeclared", "failure", "baselines/guards.json", "lost"),
    ]
    stale, new, lost = result.findings
    assert "a is gone; b is gone" in stale.message
    assert "mutgate guard new --update" in new.remedy
    assert "'lost holds'" in lost.message
    assert "--retire lost" in lost.remedy
    assert (result.gate, result.summary[:6]) == ("guard", "1 of 4")
    assert result.table.columns == ("guard", "status", "claim")
    assert result.table.rows[-1] == ("lost", "undeclared", "lost holds")


def test_a_claim_is_retired_with_its_reason_and_can_come_back(tmp_path):
    assert load_ledger(tmp_path) == Ledger()
    both = proven().defending(Guard("h", "Other"), {"a": "1"})
    save_ledger(tmp_path, one := both.retiring("g", "why", {}))
    assert (
        load_ledger(tmp_path)
        == one
        == Ledger({"h": both.guards["h"]}, {"g": Retirement("Both sides", "why")})
    )
    none = one.retiring("h", "because", {})
    assert none.retired.keys() == {"g", "h"}
    assert none.defending(guard_of(), triggers()) == Ledger(
        proven().guards, {"h": Retirement("Other", "because")}
    )
    assert none.doubting("g") == none


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("g", "'g' is still declared. Remove it"),
        ("gg", "has no guard 'gg'. Did you mean g"),
        ("other", "has no guard 'other'. Check the name"),
    ],
)
def test_only_a_recorded_claim_with_no_guard_can_be_retired(name, said):
    with pytest.raises(CannotCheck, match=said):
        proven().retiring(name, "why", {"g": guard_of()})


def test_a_ledger_in_a_newer_format_is_refused(tmp_path):
    (tmp_path / "baselines").mkdir()
    (tmp_path / "baselines/guards.json").write_text('{"format": 2, "guards": {}}')
    with pytest.raises(CannotCheck, match=r"guards\.json has format 2"):
        load_ledger(tmp_path)
