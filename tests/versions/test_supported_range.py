"""One project on the oldest pytest and the newest. `scripts/matrix` names every other pair instead."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from projects import make_venv

import mutgate

pytestmark = pytest.mark.unmeasured
OLDEST = Path(sysconfig.get_path("data"), "oldest-pytest/bin/python")  # `scripts/setup` makes it
PYTHONS = os.environ.get("MUTGATE_TEST_PYTHONS", "").split() or [str(OLDEST), sys.executable]
PROJECT = {
    "pytest.ini": "[pytest]\npythonpath = .\naddopts = --doctest-modules\n",
    "shop/__init__.py": "",
    "shop/calc.py": '''
        RATE = 3
        def by_fixture(n):
            return n > 10
        def by_unittest(a, b):
            return a + b
        def by_doctest(a):
            """
            >>> by_doctest(2)
            6
            """
            return a * RATE
        def unreached(a):
            return -a
    ''',
    "tests/__init__.py": "",
    "tests/test_skipped.py": "import pytest\npytest.skip(allow_module_level=True)",
    "tests/conftest.py": """
        import pytest
        @pytest.fixture(autouse=True)
        def unasked(monkeypatch):
            monkeypatch.setenv("SHOP", "1")
        @pytest.fixture(scope="session")
        def n(tmp_path_factory):
            return 11
    """,
    "tests/test_calc.py": """
        import unittest
        import pytest
        from shop import calc
        @pytest.mark.parametrize("more", [0, 1])
        def test_fixture(n, more, tmp_path, capsys):
            assert calc.by_fixture(n + more)
        class Old(unittest.TestCase):
            def setUp(self):
                self.a = 2
            def test_add(self):
                self.assertEqual(calc.by_unittest(self.a, 3), 5)
    """,
}


@pytest.fixture(params=PYTHONS, ids=lambda path: Path(path).parent.parent.name)
def python(request):
    return request.param


def test_the_verdicts_and_routes_are_the_same_on_every_version(project, python):
    project.write(PROJECT)
    project.commit()
    said = project.mutgate("run", "--python", python, "--verbose").text
    assert project.statuses() == {
        "<module>": {"Killed"},
        "by_fixture": {"Killed", "Survived"},
        "by_unittest": {"Killed"},
        "by_doctest": {"Killed"},
        "unreached": {"NoCoverage"},
    }
    assert [said.count(f"by the {route} route") for route in ("swap", "fresh", "plain")] == [4, 2, 0]
    project.mutgate("verify", "--sample", 2)
    assert "11 > 10" in project.mutgate("show", "calc.py:3", "--explain").out
    project.append("tests/test_calc.py", "def test_hollow(n):\n    calc.by_unittest(n, 1)\n")
    assert "[cannot-fail]" in project.mutgate("diff", "--python", python, expect=1).out
    assert "test_hollow" in project.mutgate("audit", "--python", python, expect=1).out


def test_the_private_names_are_there(python):
    tests = Path(__file__).with_name("test_pytest_internals.py")
    options = ("-c", os.devnull, "--noconftest", "-p", "pytester", "-p", "no:cacheprovider")
    source = str(Path(mutgate.__file__).parent.parent)
    variables = {"PATH": os.defpath, "PYTHONPATH": source, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        [python, "-m", "pytest", *options, tests], env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_an_older_pytest_or_python_is_refused_by_name(shop, tmp_path):
    metadata = {"pytest-6.2.5.dist-info/METADATA": "Name: pytest\nVersion: 6.2.5\n"}
    said = shop.mutgate("run", "--python", make_venv(tmp_path / "a", metadata), expect=2).err
    assert "has pytest 6.2.5; mutgate needs 7.0 or newer" in said
    old = make_venv(tmp_path / "b", {"old.pth": "import sys; sys.version_info = (3, 9, 1)"})
    assert "is Python 3.9; the tests need 3.10" in shop.mutgate("run", "--python", old, expect=2).err
