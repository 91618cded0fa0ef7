"""Which old tests a change puts in doubt, from its text alone."""

import ast

import pytest

from mutgate.selection.change import Change
from mutgate.selection.exposed_tests import find_exposure
from mutgate.workspace.snapshot import take_snapshot

A, B, AID = "tests/test_a.py", "tests/test_b.py", "tests/aid.py"
FILES = {
    "pyproject.toml": "[tool.pytest.ini_options]\naddopts = '--doctest-modules'\n",
    "shop/calc.py": 'def f():\n    """\n    >>> f()\n    1\n    """\n    return 1\n',
    A: "from shop.calc import f\nCASES = [1]\ndef test_one(): assert f() in CASES\n"
    "def test_two(): assert f()\n",
    B: "from aid import check\ndef test_b(cart): check('golden.txt')\n",
    AID: "def check(name): assert name\n",
    "tests/conftest.py": "import pytest\n",
    "tests/golden.txt": "1\n",
}
ALL = [AID, "tests/conftest.py", A, B]
FIXTURE = "import pytest\n@pytest.fixture{}\ndef {}(): ..."
CHANGES = {
    "a new test": (A, "CASES = [1]", "import os\nMORE = 2\nCASES = [1]\ndef test_new(): ...", None),
    "a new class": (A, "CASES = [1]", "CASES = [1]\nclass TestA:\n  n = 1\n  def setup_method(s): ...", None),
    "a renamed test": (A, "test_two", "test_second", None),
    "a further assertion": (A, "assert f()\n", "assert f(); assert f() < 2\n", None),
    "a marker": ("pyproject.toml", "addopts", "markers = ['slow']\naddopts", None),
    "an unused fixture": ("tests/conftest.py", "import pytest", FIXTURE.format("", "unused"), None),
    "a further example": ("shop/calc.py", "    1\n", "    1\n    >>> f() + 1\n    2\n", None),
    "a hidden test": (A, "test_two", "off_test_two", ({A: [4]}, [], [A])),
    "a shadowed test": (A, "assert f()\n", "assert f()\ndef test_one(): ...\n", ({A: [3]}, [], [A])),
    "a table": (A, "[1]", "[1, 2]", ({A: [3]}, [], [A])),
    "a mark on the module": (A, "CASES = [1]", "CASES = [1]\npytestmark = skip", ({}, [A], [A])),
    "a helper": (AID, "assert name", "name", ({AID: [1]}, [], [AID, B])),
    "an autouse fixture": (
        "tests/conftest.py",
        "import pytest",
        FIXTURE.format("(autouse=True)", "a"),
        ({}, ALL, ALL),
    ),
    "an overridden fixture": (
        "tests/conftest.py",
        "import pytest",
        FIXTURE.format("", "cart"),
        ({}, ALL, ALL),
    ),
    "a data file": ("tests/golden.txt", "1", "2", ({}, [], [B])),
    "a doctest": ("shop/calc.py", "    1\n", "", ({"shop/calc.py": [2]}, [], ["shop/calc.py"])),
    "the selection": ("pyproject.toml", "--doctest-modules", "-k one", ({}, [], [])),
}


@pytest.mark.parametrize(("path", "old", "new", "expected"), CHANGES.values(), ids=CHANGES)
def test_what_a_change_exposes(project, path, old, new, expected):
    project.write(FILES)
    project.commit()
    project.edit(path, old, new)
    exposure = find_exposure(
        Change.since(take_snapshot(project.root), "HEAD"), lambda _, text: ast.parse(text), ()
    )
    functions = {file: [each[0] for each in spans] for file, spans in exposure.functions.items()}
    assert (
        (functions, sorted(exposure.surrounded), sorted(exposure.files)) if exposure else None
    ) == expected
