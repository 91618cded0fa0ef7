"""Which changes make a cached verdict stale."""

import hashlib
import os
from dataclasses import replace
from types import SimpleNamespace

import pytest

from mutgate.cache.inputs import EVERYTHING, Inputs, code_version
from mutgate.files import MEGABYTE
from mutgate.workspace.interpreter import Interpreter
from mutgate.workspace.repository import Repository
from mutgate.workspace.snapshot import Snapshot

CALC, TEST = "app/my calc.py", "app/test_calc.py"
FILES = {
    CALC: "A = 1\ndef f(): return os.environ['SHOP_MODE']\ndef test_g(): return 2\n",
    TEST: "def test_a(): assert 3\n",
    "app/rows:1.csv": "p,q\n",
    "app/README.md": "Shop\n",
}
NAMES = {
    "all": EVERYTHING,
    "data": "file:app/rows:1.csv",
    "calc": f"import:{CALC}",
    "code": f"code:{CALC}",
    "tests": f"import:{TEST}",
    "f": f"function:f {CALC}",
    "g": f"function:test_g {CALC}",
    "mode": "variable:SHOP_MODE",
    "path": "variable:PATH",
}
PYTHON = Interpreter("python", (3, 11), "build", "linux", "", "", "", (), ("pytest 9",), "9", ())


class Shelved(dict):
    """The store's interface, without the milliseconds that a database takes to open."""

    put = dict.__setitem__

    def forget(self, keys):
        for key in keys:
            del self[key]


class InMemory(Snapshot):
    prefix = "app/"

    def read(self, path):
        return self.project.texts[path].encode()


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    """Makes the inputs of a tree with some files changed, or removed by None. All share one cache."""
    store = Shelved()
    monkeypatch.delenv("SHOP_MODE", raising=False)
    # It reads all of mutgate's sources, which would make these tests cover every one of its mutants.
    monkeypatch.setattr("mutgate.cache.inputs.code_version", lambda: "")

    def make(changes=(), untracked=(), top=tmp_path, **facts):
        texts = {path: text for path, text in (FILES | dict(changes)).items() if text is not None}
        files = {path: hashlib.sha256(text.encode()).hexdigest() for path, text in texts.items()}
        snapshot = InMemory(
            Repository(top),
            SimpleNamespace(texts=texts, root=top / "app", layout=SimpleNamespace(sources=["pages"])),
            files,
            frozenset(untracked),
        )
        return Inputs(snapshot, replace(PYTHON, **facts), store)

    return make


def seals(inputs):
    return {"surroundings": inputs.surroundings} | {key: inputs.seal([name]) for key, name in NAMES.items()}


def changed(before, after):
    return {key for key in before if before[key] != after[key]}


@pytest.mark.parametrize(
    ("changes", "stale"),
    [
        ({}, set()),
        ({CALC: FILES[CALC].replace("= 1", "= 0")}, {"all", "calc", "code"}),
        ({CALC: FILES[CALC].replace("return os", "return not os")}, {"all", "code", "f"}),
        ({CALC: FILES[CALC].replace("test_g()", "test_g(a)")}, {"all", "code", "g"}),
        ({CALC: FILES[CALC].replace("f(): ", "f() -> int: 'Prose.'; ")}, {"all", "code", "f"}),
        ({CALC: None}, {"all", "calc", "code", "f", "g"}),
        ({TEST: "def test_a(b): assert 0\ndef test_b(): ...\n"}, {"all"}),
        ({TEST: f"A = 1\n{FILES[TEST]}"}, {"all", "tests"}),
        ({"app/rows:1.csv": "q,p\n"}, {"all", "data"}),
        ({"app/README.md": "Store\n"}, {"all"}),
        ({"app/baselines/survivors.json": "{}"}, set()),
    ],
)
def test_an_edit_changes_the_seals_of_only_what_it_can_affect(inputs, changes, stale):
    assert changed(seals(inputs()), seals(inputs(changes))) == stale


def test_whether_a_file_may_be_executed_counts(inputs, tmp_path):
    script = tmp_path / "app/rows:1.csv"
    script.parent.mkdir()
    script.touch(0o644)
    before = seals(inputs())
    script.chmod(0o755)
    assert changed(before, seals(inputs())) == {"all"}


def test_of_pyproject_only_pytests_table_counts_and_of_what_is_installed_not_the_project(inputs, tmp_path):
    def seals_of(text, installed):
        (tmp_path / "app").mkdir(exist_ok=True)
        (tmp_path / "app/pyproject.toml").write_text(f'[project]\nname = "My.App"\n{text}')
        made = inputs({"app/pyproject.toml": text}, installed=(installed,))
        return made.seal(["settings:app/pyproject.toml"]), made.surroundings

    before = seals_of('version = "1"', "my_app-1.dist-info")
    assert seals_of('version = "2"', "My_App-2.dist-info") == before
    assert set(seals_of("[tool.pytest]\nstrict = true", "my_app_plugin-1.dist-info")).isdisjoint(before)


def test_a_file_is_cut_once_for_all_runs(inputs, monkeypatch):
    first = inputs().segments(CALC)
    monkeypatch.delattr(InMemory, "read")
    assert inputs().segments(CALC) == first


def test_a_seal_covers_every_name_in_any_order(inputs):
    names = [NAMES["f"], NAMES["data"]]
    assert (
        inputs().seal(names) == inputs().seal(reversed(names)) != inputs({"app/rows:1.csv": ""}).seal(names)
    )


@pytest.mark.parametrize(
    ("path", "is_untracked", "counts"),
    [
        ("app/coverage.json", True, False),
        ("app/coverage.json", False, True),
        ("app/data/report.json", True, True),
        ("app/report.py", True, True),
        ("app/prices.json", True, True),
    ],
)
def test_only_a_loose_report_beside_the_project_is_no_input(inputs, path, is_untracked, counts):
    after = inputs({path: "new"}, [path] if is_untracked else [])
    assert changed(seals(inputs()), seals(after)) == ({"all"} if counts else set())
    assert after.seal([f"file:{path}"]) != inputs().seal([f"file:{path}"])


@pytest.mark.parametrize(
    ("name", "old", "new", "stale"),
    [
        ("SHOP_MODE", "a", "b", {"mode", "surroundings"}),
        ("SHOP_MODE", None, "", {"mode", "surroundings"}),
        ("PYTEST_ADDOPTS", None, "-x", {"surroundings"}),
        ("PATH", "/a", "/b", set()),
        ("GITHUB_RUN_ID", "1", "2", set()),
        ("_", "a", "b", set()),
        ("_SHOP", "a", "b", {"surroundings"}),
    ],
)
def test_a_variable_counts_unless_it_is_known_to_change_with_each_run(
    inputs, monkeypatch, name, old, new, stale
):
    monkeypatch.delenv(name, raising=False)
    if old:
        monkeypatch.setenv(name, old)
    before = seals(inputs())
    monkeypatch.setenv(name, new)
    assert changed(before, seals(inputs())) == stale


def test_another_clone_has_the_same_seals(inputs, monkeypatch, tmp_path):
    monkeypatch.setenv("SHOP_MODE", str(tmp_path / "one/data"))
    before = seals(inputs(top=tmp_path / "one"))
    monkeypatch.setenv("SHOP_MODE", str(tmp_path / "two/data"))
    assert seals(inputs(top=tmp_path / "two")) == before


@pytest.mark.parametrize("facts", [{"build": "other"}, {"installed": ("pytest 8",)}])
def test_another_interpreter_changes_the_surroundings(inputs, facts):
    assert changed(seals(inputs()), seals(inputs(**facts))) == {"surroundings"}


def test_a_library_is_named_without_the_machines_paths(inputs, tmp_path):
    made = inputs(stdlib=str(tmp_path / "lib"), sites=(str(tmp_path / "user"), str(tmp_path / "lib/site")))
    files = ("lib/site/a.py", "lib/sites.py", "library.py", "../far.py")
    assert [made.library_name(os.path.normpath(tmp_path / file)) for file in files] == [
        "installed:a.py",
        None,
        "outside:library.py",
        f"outside:{tmp_path.parent / 'far.py'}",
    ]


@pytest.mark.parametrize(("name", "path"), [("installed:a.py", "site/a.py"), ("outside:b.py", "b.py")])
def test_a_library_goes_by_its_content_or_if_it_is_large_by_its_size(inputs, tmp_path, name, path):
    def seal(content):
        if content is not None:
            (tmp_path / path).write_bytes(content)
        return inputs(sites=(str(tmp_path / "user"), str(tmp_path / "site"))).seal([name])

    (tmp_path / "site").mkdir()
    large = bytes(MEGABYTE)
    distinct = [seal(content) for content in (None, b"a", b"b", large + b"aa", large + b"a")]
    assert len(set(distinct)) == len(distinct)
    assert seal(large + b"b") == distinct[-1]


def test_a_program_counts_by_whether_it_is_found(inputs, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    before = inputs().seal(["program:tool"])
    (tmp_path / "tool").touch(0o755)
    assert inputs().seal(["program:tool"]) != before


def test_the_version_of_mutgates_code_follows_its_python_files_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("mutgate.cache.inputs.__file__", str(tmp_path / "cache" / "inputs.py"))
    (tmp_path / "engine").mkdir()
    (tmp_path / "engine" / "rules.py").write_text("A = 1\n")
    before = code_version.__wrapped__()
    (tmp_path / "notes.txt").write_text("A = 1\n")
    assert code_version.__wrapped__() == before
    (tmp_path / "engine" / "rules.py").write_text("A = 2\n")
    assert code_version.__wrapped__() != before
