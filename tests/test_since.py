import os

import pytest

from mutgate.measuring.since import affected_since
from mutgate.workspace.snapshot import take_snapshot

ALL = "a b c util"


@pytest.fixture
def app(project):
    """a and b both use util; c stands alone."""
    project.write(
        {
            "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["src"]\n',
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


def selected(project):
    paths, notes = affected_since(take_snapshot(project.root), "HEAD")
    names = sorted(path.removeprefix("src/app/").removesuffix(".py") for path in paths)
    return " ".join(name for name in names if name != "__init__"), " ".join(notes)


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
