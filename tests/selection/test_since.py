import os
import subprocess

import pytest
from projects import NO_COVERAGE, Project

from mutgate.errors import CannotCheck
from mutgate.gates.ratchet.baseline import Baseline, Counts, Entry, Kind, save_baseline
from mutgate.mutants.generate import generate
from mutgate.mutants.model import Source
from mutgate.project.config import Filters, Lane, MutantSet
from mutgate.selection.choose import choose
from mutgate.selection.options import Selection
from mutgate.workspace.snapshot import take_snapshot

ALL = "a b c util"
SETTINGS = '[tool.pytest.ini_options]\npythonpath = ["src"]\n'
FIXTURE = "import pytest\n@pytest.fixture(scope='{}')\ndef seen(): return []"
SLOW = {"e2e/test_x.py": "import subprocess"}
WEAK = "def weak(x):\n    return x * x\n"


def only(*arguments):
    return {"pyproject.toml": f"{SETTINGS}[tool.mutgate]\ntests = {list(arguments)}\n"}


@pytest.fixture
def app(project):
    """a and b both use util; c stands alone."""
    project.write(
        {
            "pyproject.toml": SETTINGS,
            "README.md": "An app.\n",
            "src/app/__init__.py": "",
            "src/app/util.py": "def same(x):\n    return x\n",
            "src/app/a.py": "from .util import same\ndef f(x):\n    return same(x + x)\n",
            "src/app/b.py": "from app import util\ndef f(x):\n    return util.same(x + x)\n",
            "src/app/c.py": "def f(x):\n    return x + x\n",
            "tests/helper.py": "def equal(x, y):\n    assert x == y\n",
            "tests/test_a.py": "from app.a import f\ndef test_f():\n    assert f(2) == 4\n",
            "tests/test_b.py": "import app.b\ndef test_f():\n    assert app.b.f(2) == 4\n",
            "tests/test_c.py": "from app.c import f\nimport helper\n"
            "def test_f():\n    helper.equal(f(2), 4)\n",
        }
    )
    project.commit()
    return project


def record(project, *survivors, scope="."):
    """Commits a baseline in which the mutants of WEAK survive in these modules."""
    entries = {}
    for name in survivors:
        mutants = generate(Source(f"src/app/{name}.py", WEAK), Filters(), MutantSet.ALL)
        kinds = {mutant.id: Kind.UNREACHED for mutant in mutants}
        entries[mutants[0].path] = Entry(Lane.CPU, "stamp", "platform", Counts.of(kinds), kinds)
    save_baseline(project.root, Baseline((scope,), entries))
    project.commit()


def selected(project, ref="HEAD"):
    chosen = choose(take_snapshot(project.root), Selection(since=ref))
    names = sorted(module.name.removeprefix("app.") for module in chosen.modules if module.name != "app")
    return " ".join(names), " ".join(chosen.notes)


@pytest.mark.parametrize(
    ("before", "path", "modules", "why"),
    [
        ({}, "README.md", "", ""),
        ({}, "src/app/c.py", "c", ""),
        ({}, "tests/helper.py", "c", ""),
        ({}, "tests/test_a.py", "a util", ""),
        ({}, "src/app/util.py", "a b util", ""),
        ({}, "pyproject.toml", ALL, "pyproject.toml changed"),
        ({"tests/conftest.py": ""}, "tests/conftest.py", ALL, "conftest.py changed"),
        ({"tests/data.md": ""}, "tests/data.md", ALL, "data.md changed"),
        ({"tests/test_x.py": "import subprocess"}, "src/app/c.py", ALL, "uses subprocess"),
        ({"tests/test_x.py": "import subprocess"}, "tests/test_c.py", "c", ""),
        ({"tests/test_x.py": "def test(n): __import__(n)"}, "src/app/c.py", ALL, "uses __import__"),
        ({"tests/test_x.py": "def test(): open('README.md')"}, "README.md", ALL, "may read README.md"),
        ({"pytest.ini": "[pytest]\naddopts = --doctest-glob=*.md"}, "README.md", ALL, "--doctest-glob"),
        ({"src/app/c.py": "import os\nos.environ['X'] = '1'"}, "src/app/c.py", ALL, "changes os at import"),
        ({"src/app/c.py": "print()"}, "src/app/c.py", ALL, "calls print() at import"),
        ({"src/app/c.py": "def pytest_configure(): pass"}, "src/app/c.py", ALL, "defines the hook"),
        ({"tests/test_x.py": "pytest_plugins = ['a']"}, "src/app/c.py", ALL, "loads pytest plugins"),
        ({"tests/test_x.py": "def test(:"}, "src/app/c.py", ALL, "cannot be parsed"),
        ({"src/app/util.py": "def f():\n    global A"}, "tests/test_a.py", "a b util", "state of"),
        ({"src/app/util.py": "def f(): setattr(f, 'a', 1)"}, "tests/test_a.py", "a b util", "state of"),
        ({"src/app/util.py": "A = [1]\ndef f(): A.append(1)"}, "tests/test_a.py", "a b util", "state of"),
        ({"src/app/util.py": "SEEN = []"}, "tests/test_a.py", "a b util", "state of src/app/util.py"),
        ({"src/app/c.py": "SEEN = []"}, "tests/test_c.py", "c", ""),
        (
            {"tests/conftest.py": FIXTURE.format("session")},
            "tests/test_c.py",
            ALL,
            "state of tests/conftest.py",
        ),
        ({"tests/conftest.py": FIXTURE.format("module")}, "tests/test_c.py", "c", ""),
        (
            {"tests/test_x.py": "import pytest, app.c\ndef test(): pytest.exit()"},
            "src/app/c.py",
            ALL,
            "may end",
        ),
        ({"tests/empty/conftest.py": "import app.c\napp.c.f(1)"}, "src/app/c.py", ALL, "calls f() at import"),
        (
            {"tests/test_x.py": "import app.c\napp.c.f(1)"},
            "tests/test_a.py",
            "a c util",
            "what tests/test_x.py runs",
        ),
        ({"tests/test_x.py": "def test(): pass"}, "tests/test_x.py", ALL, "which module it tests"),
        (
            {"tests/test_x.py": "import subprocess", "src/app/d.py": "def test_link(): pass"},
            "src/app/d.py",
            "a b c d util",
            "uses subprocess",
        ),
        ({"tests/test_x.txt": ">>> 1"}, "src/app/c.py", ALL, "test_x.txt is a doctest"),
        ({"tests/conftest.py": "def pytest_collect_file(): pass"}, "README.md", ALL, "may read README.md"),
        ({"tests/test_x.py": "def test(p): p.glob('*.md')"}, "README.md", ALL, "may read README.md"),
        ({"tests/test_x.py": "import app.c, time\ntime.tzset()"}, "src/app/c.py", "c", ""),
        (
            {"tests/test_x.py": "import app.c, time\ntime.sleep(app.c.N)"},
            "src/app/c.py",
            ALL,
            "calls sleep()",
        ),
        (
            {"tests/test_x.py": "from unittest import mock\nmock.patch('app.c.f').start()"},
            "src/app/c.py",
            ALL,
            "calls start()",
        ),
        ({"samples/x.py": ""}, "samples/x.py", "", ""),
        (
            {"samples/x.py": "", "tests/test_x.py": "DATA = 'samples'"},
            "samples/x.py",
            ALL,
            "may read samples/x.py",
        ),
        ({"e2e/cases/x.md": "", "e2e/test_x.py": ""}, "e2e/cases/x.md", ALL, "lies among tests"),
        ({".github/workflows/test.yml": ""}, ".github/workflows/test.yml", "", ""),
        ({"CHANGELOG": ""}, "CHANGELOG", "", ""),
        ({"tox.ini": "[testenv]\ncommands = mypy -p app"}, "src/app/c.py", "c", ""),
        ({"tox.ini": "[pytest]\naddopts = -p app.c"}, "src/app/c.py", ALL, "has -p app"),
        (
            {"tox.ini": "[pytest]\npython_files = it_*.py", "tests/it_x.py": "import app.b"},
            "tests/it_x.py",
            "b util",
            "",
        ),
        (
            {**only("tests"), "tests/pytest.ini": "[pytest]\naddopts = --doctest-modules"},
            "src/app/c.py",
            ALL,
            "--doctest",
        ),
        ({**only("tests", "use.rst"), "use.rst": ""}, "src/app/c.py", ALL, "has use.rst"),
        ({**only("tests", "-m", "not slow"), **SLOW}, "src/app/c.py", "c", ""),
        ({**only("tests"), **SLOW}, "e2e/test_x.py", "", ""),
        ({**only("--ignore", "tests"), **SLOW}, "src/app/c.py", ALL, "uses subprocess"),
        (
            {**only("tests"), **SLOW, "pytest.ini": "[pytest]\naddopts = e2e"},
            "src/app/c.py",
            ALL,
            "uses subprocess",
        ),
    ],
)
def test_a_change_selects_what_it_can_affect_and_says_why_it_widens(app, before, path, modules, why):
    app.write(before)
    app.commit()
    app.append(path, "\n# changed\n")
    found, notes = selected(app)
    assert found == modules
    assert why in notes if why else not notes


def test_a_file_that_was_only_touched_selects_nothing(app):
    os.utime(app.root / "pyproject.toml", (1, 1))
    assert selected(app) == ("", "")


def test_a_deleted_test_and_a_renamed_module_are_followed(app):
    (app.root / "tests/test_c.py").unlink()
    app.git("mv", "src/app/a.py", "src/app/z.py")
    assert selected(app) == ("c util z", "")


def test_the_ratchet_fails_on_a_weakened_helper_and_on_a_baseline_lowered_by_hand(app, tmp_path):
    app.write({"tests/helper.py": "def equal(x, y):\n    pass\n"})
    app.mutgate("ratchet", "--update")
    app.commit()
    app.mutgate("run", "--since", "HEAD", "--shard", "1/1", "--output", tmp_path / "empty.json")
    app.mutgate("ratchet", "--since", "HEAD", tmp_path / "empty.json")
    app.edit("baselines/survivors.json", '"survivors": 1', '"survivors": 0')
    assert selected(app) == ("c", "")
    app.mutgate("ratchet", "--since", "HEAD", expect=1)
    app.git("checkout", "HEAD~", "--", "tests/helper.py")
    app.commit()
    app.write({"tests/helper.py": "def equal(x, y):\n    pass\n"})
    assert "src/app/c.py" in app.mutgate("ratchet", "--since", "HEAD", expect=1).out


def test_a_new_module_and_its_untracked_test_are_selected_but_not_what_a_job_leaves(app):
    app.write({"src/app/d.py": WEAK, "tests/test_d.py": "import app.c", "junit.xml": "", "mutants.html": ""})
    assert selected(app) == ("c d", "")
    app.write({"cases.json": "[]"})
    assert selected(app)[0] == "a b c d util"


def test_dropping_the_last_import_of_a_file_with_a_side_effect_selects_everything(app):
    app.write({"tests/strict.py": "import warnings\nwarnings.simplefilter('error')\n"})
    for name in "ac":
        app.append(f"tests/test_{name}.py", "import strict\n")
    app.commit()
    app.edit("tests/test_c.py", "import strict", "")
    assert selected(app) == ("c", "")
    app.edit("tests/test_a.py", "import strict", "")
    assert "every module: tests/strict.py calls simplefilter()" in selected(app)[1]


def test_prose_that_is_linked_into_the_tests_is_data(app):
    (app.root / "tests/data.md").symlink_to("../README.md")
    app.commit()
    app.append("README.md", "More.")
    assert "the link tests/data.md" in selected(app)[1]


def test_a_configured_source_that_is_new_selects_everything(app):
    app.append("pyproject.toml", '[tool.mutgate]\nsource = ["src", "new.py"]\n')
    app.commit()
    app.write({"new.py": WEAK})
    assert "lacks a configured source" in selected(app)[1]


def test_a_baseline_that_is_new_or_drops_a_deleted_module_selects_everything(app):
    record(app, "gone")
    assert "has no readable baselines/survivors.json" in selected(app, "HEAD~")[1]
    record(app)
    assert "changed for src/app/gone.py" in selected(app, "HEAD~")[1]


@pytest.mark.parametrize("path", ["src/app/b.py", "src/app/c.py"])
def test_both_ends_of_a_move_that_was_never_recorded_are_selected(app, path):
    app.append("src/app/b.py", WEAK)
    record(app, "c")
    app.append(path, "# changed\n")
    modules, notes = selected(app)
    assert {"b", "c"} <= set(modules.split()) <= {"b", "c", "util"}
    assert f"may have moved between it and {path}" in notes


def test_a_move_that_is_undone_at_one_end_selects_the_other(app):
    app.append("src/app/b.py", WEAK)
    record(app, "c")
    app.append("src/app/c.py", WEAK)
    assert selected(app)[0] == "b c"


def test_a_record_that_is_dropped_by_hand_selects_where_its_code_went(app):
    app.append("src/app/b.py", WEAK)
    record(app, "c")
    record(app)
    assert selected(app, "HEAD~")[0] == "b c"


def test_editing_a_recorded_survivor_or_mending_its_file_selects_no_other_module(app):
    app.append("src/app/c.py", WEAK)
    app.append("src/app/b.py", WEAK.replace("*", "-"))
    record(app, "c")
    app.edit("src/app/c.py", "*", "/")
    assert selected(app) == ("c", "")
    app.write({"src/app/d.py": "def f(:"})
    app.commit()
    app.write({"src/app/d.py": ""})
    assert selected(app) == ("d", "")


def test_a_suite_that_holds_an_affected_test_brings_its_smallest_module_that_has_mutants(app):
    app.append("pyproject.toml", '[tool.mutgate.scopes.c]\ntests = ["tests/test_c.py"]\n')
    record(app)
    app.append("tests/test_a.py", "# changed\n")
    assert selected(app) == ("a util", "")
    app.commit()
    app.append("src/app/c.py", "# changed\n")
    assert selected(app) == (
        "a c",
        "--since includes src/app/a.py: the change may break a test of its suite.",
    )


def test_a_test_that_is_broken_from_outside_the_gated_scopes_stops_the_ratchet(app):
    record(app, scope="src/app/a.py")
    app.env |= NO_COVERAGE
    app.edit("src/app/c.py", "+", "-")
    assert "tests/test_c.py::test_f" in app.mutgate("ratchet", "--since", "HEAD", "--jobs", 1, expect=2).err


@pytest.mark.parametrize("fetched", ["topic", "refs/pull/1/head"])
def test_a_shallow_clone_is_given_the_command_that_mends_it(app, tmp_path, fetched):
    app.git("switch", "-q", "-c", "topic" if fetched == "topic" else "fork")
    app.append("src/app/c.py", "# changed\n")
    app.commit()
    app.git("update-ref", "refs/pull/1/head", "HEAD")
    app.git("switch", "-q", "main")
    app.git("update-ref", "-d", "refs/heads/fork")
    clone = Project.create(tmp_path, "clone")
    clone.git("remote", "add", "origin", app.root.as_uri())
    clone.git("fetch", "-q", "--depth=1", "origin", fetched)
    clone.git("switch", "-q", "--detach", "FETCH_HEAD")
    with pytest.raises(CannotCheck, match="shallow") as refusal:
        selected(clone, "origin/main")
    command = refusal.value.remedy.partition(": ")[2]
    subprocess.run(command, shell=True, cwd=clone.root, env=clone.environment(), check=True)
    assert selected(clone, "origin/main") == ("c", "")
