import json
import os
import shutil
import subprocess
import sys

import pytest

from mutgate.commands.floors.steps import run_floors
from mutgate.errors import CannotCheck

FLOORS = "baselines/floors.json"
SIGN = "def sign(n):\n    if n < 0:\n        return -1\n    return 1\n"


def cover(project, *calls):
    project.write({"use.py": "\n".join(["from shop.calc import sign", *calls])})
    for arguments in (["run", "--branch", "--include=src/*", "use.py"], ["json", "-q"]):
        environment = {**project.environment(), "PYTHONPATH": "src"}
        subprocess.run(
            [sys.executable, "-m", "coverage", *arguments], cwd=project.root, env=environment, check=True
        )


@pytest.fixture
def covered(project):
    project.write({"pyproject.toml": "", "src/shop/__init__.py": "", "src/shop/calc.py": SIGN})
    project.write({FLOORS: '{"format": 1, "floors": {"shop": 100}}', ".gitignore": "_version.py"})
    cover(project, "sign(1)", "sign(-1)")
    return project


def floors(project, update=False, against=None):
    return run_floors(project.root, project.root / "coverage.json", update=update, against=against)


def test_floors_are_recorded_and_then_catch_a_deleted_test(covered):
    (covered.root / FLOORS).unlink()
    assert "There are no floors" in covered.mutgate("floors", "coverage.json", expect=2).err
    assert not (covered.root / FLOORS).exists()
    covered.mutgate("floors", "coverage.json", "--update")
    assert json.loads(covered.read(FLOORS)) == {"format": 1, "floors": {"src/shop": 100.0}}
    cover(covered, "sign(1)")
    result = covered.mutgate("floors", "coverage.json", "--update", expect=1)
    assert "src/shop/calc.py:2: warning [missed] Misses 1 of 2 branches: 2->3." in result.out
    assert json.loads(covered.read(FLOORS))["floors"] == {"src/shop": 100.0}


def test_a_file_that_was_never_imported_counts_unless_coverage_omits_it(covered):
    covered.write({"src/shop/new.py": SIGN, "src/shop/_version.py": SIGN})
    assert floors(covered).table.rows[0][2:4] == (2, 4)
    covered.write({"pyproject.toml": "[tool.coverage.report]\nexclude_also = ['if n < 0']"})
    assert floors(covered).table.rows[0][2:4] == (2, 2)
    for setting in (
        "run]\nomit = ['src/shop/new.py']\nplugins = ['absent']",
        "report]\ninclude = ['*/calc.py']",
    ):
        covered.write({"pyproject.toml": f"[tool.coverage.{setting}"})
        assert [each.message for each in floors(covered).findings if each.subject == "omitted"] == [
            "Not checked, omitted by coverage's configuration: src/shop/new.py"
        ]
        assert floors(covered).exit_code == 0
    covered.write({"pyproject.toml": "", "src/shop/new.py": "def ("})
    with pytest.raises(CannotCheck, match=r"new\.py"):
        floors(covered)


def test_a_floor_lowered_since_the_merge_base_fails(covered):
    covered.commit()
    covered.edit(FLOORS, "100", "99")
    assert [floors(covered, against=ref).exit_code for ref in (None, "main")] == [0, 1]


def test_only_against_needs_a_repository(covered):
    shutil.rmtree(covered.root / ".git")
    covered.write({"src/shop/new.py": SIGN, "src/shop/env/pyvenv.cfg": "", "src/shop/env/x.py": SIGN})
    assert floors(covered).table.rows[0][2:4] == (2, 4)
    with pytest.raises(CannotCheck, match="not in a git repository"):
        floors(covered, against="main")


def test_what_is_not_checked_is_named(covered):
    assert floors(covered).findings == ()
    covered.write({"src/other.py": SIGN})
    os.utime(covered.root / "coverage.json", (0, 0))
    (covered.root / "src/shop/calc.py").unlink()
    assert [each.message for each in floors(covered).findings] == [
        "The report may be stale. Changed or removed since it was written: "
        "src/shop/__init__.py, src/shop/calc.py",
        "Not checked, under no floor: src/other.py",
    ]


def test_a_bad_report_changes_nothing(covered):
    whole, before = covered.read("coverage.json"), covered.read(FLOORS)
    foreign = whole.replace("src/shop", "/elsewhere")
    for text, cause in (("", "is empty"), (whole[:-9], "cut short"), (foreign, "No file in")):
        covered.write({"coverage.json": text})
        with pytest.raises(CannotCheck, match=cause):
            floors(covered, update=True)
    assert covered.read(FLOORS) == before


def test_floors_load_no_mutation_machinery(covered):
    covered.env["PYTHONPROFILEIMPORTTIME"] = "1"
    said = covered.mutgate("floors", "coverage.json", forked=False).err
    imported = {line.split()[-1] for line in said.splitlines()}
    assert "mutgate.gates.floors.check" in imported
    assert not imported & {"mutmut", "libcst", "pytest", "mutgate.engine", "mutgate.workspace.snapshot"}


def test_coverages_database_is_not_taken_for_its_report(shop):
    shop.write({".coverage": b"SQLite format 3\x00\xff"})
    assert "--cov-report=json" in shop.mutgate("floors", ".coverage", expect=2).err
