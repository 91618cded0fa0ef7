import pytest

from mutgate.gates.guards import digests
from mutgate.gates.guards.definition import Guard
from mutgate.gates.guards.ledger import Entry, Ledger, status
from mutgate.gates.guards.observed import Use, observed_names, observed_triggers
from mutgate.gates.guards.triggers import Tree, triggers_of

FILES = {
    "app.py": "LIMIT = 1\nclass Cart:\n    def total(self):\n        return 2\n"
    "    def __len__(self):\n        return 3\n"
    "@cache\ndef unused():\n    return 4\n",
    "plugin.py": "def fixture():\n    return 5\n",
    "newer.py": "not Python 6",
    "data.txt": "7",
    "test.py": "",
    "pytest.ini": "[pytest] 8;9",
}
USES = [
    *(Use("app.py", False, line) for line in (0, 2, 3)),
    *(Use(path, False) for path in ("plugin.py", "newer.py")),
    *(Use(path, True) for path in ("plugin.py", "data.txt", "test.py", "pytest.ini", "elsewhere")),
]


def tree(files):
    return Tree(files, (), lambda path: files[path].encode(), lambda path: files[path].split(";")[0])


@pytest.mark.parametrize(
    ("old", "new", "fired"),
    [
        ("1", "0", ["module app.py changed"]),
        ("2", "0", ["function app.py:Cart.total changed"]),
        ("def total", "def sum", ["function app.py:Cart.total is gone"]),
        ("__len__", "__bool__", ["module app.py changed"]),
        ("@cache", "@route", ["module app.py changed"]),
        ("3", "0", []),
        ("4", "0\ndef new(): ...", []),
        ("5", "0", ["file plugin.py changed"]),
        ("5", "5  # why", []),
        ("6", "0", ["file newer.py changed"]),
        ("7", "0", ["file data.txt changed"]),
        ("8", "0", ["settings pytest.ini changed"]),
        ("9", "0", []),
    ],
)
def test_a_proof_rests_on_what_its_check_ran_and_read(old, new, fired):
    names = observed_names(USES, tree(FILES), {"check test.py": "digest"})
    assert len(names - {"settings-above ."}) == 6
    ledger = Ledger({"g": Entry("claim", observed_triggers(names, tree(FILES)))})
    edited = tree({path: text.replace(old, new) for path, text in FILES.items()})
    assert ledger.fired("g", observed_triggers([*names, "definition"], edited)) == fired


@pytest.mark.parametrize(
    ("path", "text", "is_stale"),
    [
        ("pytest.ini", "", True),
        ("tests/tox.ini", "-k", True),
        ("tox.ini", "", False),
        ("demo/pytest.ini", "", False),
    ],
)
def test_a_new_file_of_settings_makes_a_proof_stale_if_pytest_could_choose_it(path, text, is_stale):
    declared = {
        "check tests/test_a.py": "digest",
        "check tools/run.py": "digest",
        "target tests/b/c.py": "digest",
    }
    names = observed_names([], tree({}), declared)
    assert names == {"settings-above tests"}
    assert (observed_triggers(names, tree({})) != observed_triggers(names, tree({path: text}))) == is_stale
    assert observed_triggers(names, tree({"pytest.toml": ""})) != observed_triggers(names, tree({path: text}))


def test_a_file_that_is_gone_has_no_digest():
    name = "function a: b.py:f"
    assert observed_triggers([name], tree({})) == {name: None}
    assert observed_triggers([name], tree({"a: b.py": "def f(): ..."}))[name]


def test_a_pattern_that_matches_new_syntax_has_both_digests(monkeypatch):
    monkeypatch.setattr(digests, "_OLDEST_PYTHON", (3, 7))
    guard = Guard("g", "claim", rerun_on=("*.py",))
    texts = ("match a:\n case 1: ...", "match a:\n case 1: ...  # why")
    one, other = (triggers_of(guard, tree({"a.py": text}))["rerun-on *.py"].split(" ") for text in texts)
    assert [(len(a), a == b) for a, b in zip(one, other, strict=True)] == [(24, True), (24, False)]


@pytest.mark.parametrize(("count", "end"), [(8, "7 changed."), (10, "7 changed; and 2 more.")])
def test_only_the_first_triggers_that_fired_are_named(count, end):
    ledger = Ledger({"g": Entry("claim", dict.fromkeys(map(str, range(count)), "old"))})
    result = status(ledger, {"g": Guard("g", "claim")}, {"g": dict.fromkeys(map(str, range(count)), "new")})
    assert result.findings[0].message.endswith(end)


@pytest.mark.parametrize(
    "digest", [digests.code_digest, digests.import_digest, lambda text: digests.definition_digest(text, "f")]
)
def test_new_syntax_is_known_by_its_code_or_by_its_text(digest, monkeypatch):
    monkeypatch.setattr(digests, "_OLDEST_PYTHON", (3, 7))
    text = b"def f(a):\n match a:\n  case 1: ..."
    unparsed = digests.data_digest(text)
    ledger = Ledger({"g": Entry("claim", {"t": digest(text)})})
    assert ledger.fired("g", {"t": digest(text + b"  # why")}) == ledger.fired("g", {"t": unparsed}) == []
    assert ledger.fired("g", {"t": digest(b"@new\ndef f(): ...")}) == ["t changed"]
    assert digest(b"no Python") == digests.data_digest(b"no Python")
