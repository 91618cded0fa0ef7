"""`run`, `report`, `scopes` and `verify`, as a user meets them."""

import hashlib
import os
import pty
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from projects import Project, make_venv

from mutgate.results.result_file import load_latest, save_latest
from mutgate.session.task import INTERRUPTED

RIGHT = {"strong": {"Killed"}, "weak": {"Survived"}, "unreached": {"NoCoverage"}}


def everything_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".mutgate" not in path.parts)
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}


@pytest.mark.parametrize("runner", ["fork", "plain", "mutmut"])
@pytest.mark.supervisor
def test_each_runner_gives_the_right_verdicts(shop, runner):
    shop.write({"src/shop/unused.py": "def unreached(a):\n    return a + 1\n"})
    result = shop.mutgate("run", "--runner", runner)
    assert shop.statuses() == RIGHT
    assert "src/shop/calc.py:6" in result.out
    assert "- return a * b\n    + return a / b" in result.out
    assert "mutgate: " in result.err


def test_the_tree_is_measured_as_it_stands_and_left_as_it_was(shop, tmp_path):
    shop.write(
        {"src/shop/old.py": "def gone(a):\n    return a + 1\n", ".gitignore": ".env\n", ".env": "KEY=1"}
    )
    shop.commit()
    shop.git("worktree", "add", "-q", tmp_path / "absent")
    (tmp_path / "absent").rename(tmp_path / "elsewhere")
    shop.write({"notes.txt": "stashed"})
    shop.git("stash", "-uq")
    (shop.root / "src/shop/old.py").unlink()
    shop.edit("tests/test_calc.py", "    weak(2, 3)", "    assert weak(2, 3) == 6")
    shop.git("add", "tests")
    new_test = """
        import os
        import subprocess

        from shop.new import fresh


        def test_fresh():
            assert fresh(2, 3) == 5
            assert not os.path.exists(".env")
            assert "tests/test_calc.py" in subprocess.check_output(["git", "ls-files"], text=True)
            subprocess.run(["git", "branch", "-f", "made-by-a-test"], check=True)
    """
    shop.write({"src/shop/new.py": "def fresh(a, b):\n    return a + b\n", "tests/test_new.py": new_test})
    before = everything_in(shop.root)

    shop.mutgate("run")

    assert shop.statuses() == {**RIGHT, "weak": {"Killed"}, "fresh": {"Killed"}}
    assert everything_in(shop.root) == before
    assert ".mutgate" not in shop.git("status", "--porcelain")
    assert list(shop.scratch.iterdir()) == []


def test_keep_leaves_worktrees_that_later_runs_spare(shop):
    kept = [
        line.split(" kept ")[1] for line in shop.mutgate("run", "--keep").err.splitlines() if " kept " in line
    ]
    shop.mutgate("run")
    assert (Path(kept[0]) / "src/shop/calc.py").read_text() == shop.read("src/shop/calc.py")
    assert shop.git("-C", kept[0], "rev-parse", "HEAD") == shop.git("rev-parse", "HEAD")


@pytest.mark.unmeasured
def test_it_is_safe_in_a_commit_hook(shop):
    hook = shop.root / ".git/hooks/pre-commit"
    hook.write_text(f"#!/bin/sh\nexec '{sys.executable}' -m mutgate run -j1\n")
    hook.chmod(0o755)
    git_test = (
        "\n\ndef test_git():\n    __import__('subprocess').run(['git', 'rm', '-rq', '--cached', '.'])\n"
    )
    shop.append("tests/test_calc.py", git_test)
    shop.git("commit", "-qam", "through the hook")
    assert shop.git("show", "--name-status", "--format=") == "M\ttests/test_calc.py\n"
    assert shop.statuses() == RIGHT


@pytest.mark.parametrize("kind", ["linked worktree", "shallow clone", "no commit"])
def test_it_works_in_every_kind_of_checkout(shop, tmp_path, kind):
    other = Project(tmp_path / "other", shop.scratch)
    shop.commit()
    if kind == "linked worktree":
        shop.git("worktree", "add", "-q", other.root)
    else:
        shop.git("clone", "-q", "--depth=1", shop.root.as_uri(), other.root)
    if kind == "no commit":
        (other.root / ".git").rename(tmp_path / "old.git")
        other.git("init", "-q", "--object-format=sha256")
    other.mutgate("run")
    assert other.statuses() == RIGHT


def test_one_mutant_can_be_tried_again_and_replayed(shop):
    shop.mutgate("run")
    survivor = next(key for key, status in shop.verdicts().items() if status == "Survived")
    assert "agrees on 3 of 3" in shop.mutgate("verify", "--sample", 10).out

    shop.edit("tests/test_calc.py", "    weak(2, 3)", "    assert weak(2, 3) == 6")
    assert "stale" in shop.mutgate("report").err
    assert "has changed" in shop.mutgate("verify", expect=2).err
    assert "1 mutant: 1 killed" in shop.mutgate("run", survivor[:6]).out
    assert shop.verdicts()[survivor] == "Killed"
    shop.edit("tests/test_calc.py", "    assert weak(2, 3) == 6", "    weak(2, 3)")
    assert "stale" in shop.mutgate("report").err


def test_verify_fails_when_plain_pytest_differs(shop, tmp_path):
    switch = tmp_path / "strict"
    check = f"    assert weak(2, 3) == 6 or not __import__('os').path.exists({str(switch)!r})"
    shop.edit("tests/test_calc.py", "    weak(2, 3)", check)
    shop.mutgate("run")
    switch.touch()
    assert "Recorded as survived, but with plain pytest" in shop.mutgate("verify", "calc.py:6", expect=1).out


def test_a_scope_has_its_own_tests_and_can_be_excluded(shop):
    shop.write({"src/shop/skipped.py": "A = 1\n", "src/shop/other.py": "B = 1\n"})
    settings = """
        [tool.mutgate.scopes.calc]
        tests = ["-k", "weak"]
        [tool.mutgate.scopes."shop.skipped"]
        exclude = "generated"
    """
    shop.append("pyproject.toml", settings)
    out = shop.mutgate("run", "--scope", "src/shop/calc.py").out
    assert shop.statuses() == {**RIGHT, "strong": {"NoCoverage"}}
    assert "excluded: generated: src/shop/skipped.py" in out
    rows = shop.mutgate("scopes", "--format", "json").json()["table"]["rows"]
    assert rows[1:] == [
        ["shop.calc", "src/shop/calc.py", 3, "cpu", "no"],
        ["shop.other", "src/shop/other.py", 2, "cpu", "no"],
    ]


def test_a_terminal_gets_a_progress_bar(shop):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "mutgate", "run"]
    environment = {**shop.environment(), "TERM": "xterm"}
    with subprocess.Popen(
        command, cwd=shop.root, env=environment, stdout=subprocess.DEVNULL, stderr=theirs
    ) as run:
        os.close(theirs)
        shown = b""
        while run.poll() is None:
            try:
                shown += os.read(ours, 4096)
            except OSError:
                break
    os.close(ours)
    assert "━".encode() in shown
    assert b"of 8 mutants" in shown


FAILS_WITH_PROBES = "import sys\ndef test():\n    assert '--assert=plain' not in sys.argv"
FAILS_THE_SESSION = "def pytest_sessionfinish(session):\n    session.exitstatus = 1"
OWN_PROTOCOL = """
    import pytest
    from _pytest.runner import runtestprotocol
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(item, nextitem):
        return bool(runtestprotocol(item, nextitem=nextitem))
"""


@pytest.mark.parametrize(
    ("files", "arguments", "said"),
    [
        ({"tests/test_calc.py": ""}, [], "finds no tests"),
        ({"tests/test_calc.py": "import pytest\ndef test_a(): pytest.skip()"}, [], "skips every test"),
        (
            {"tests/test_red.py": "def test_red():\n    assert 1 == 2"},
            [],
            "no edit at all: tests/test_red.py::test_red",
        ),
        (
            {"tests/test_red.py": "def test_red():\n    assert 1 == 2", "conftest.py": OWN_PROTOCOL},
            [],
            "no edit at all: tests/test_red.py::test_red",
        ),
        (
            {"tests/test_probes.py": FAILS_WITH_PROBES, "conftest.py": FAILS_THE_SESSION},
            [],
            "no edit at all: pytest's exit code 1",
        ),
        (
            {
                "tests/test_probes.py": FAILS_WITH_PROBES,
                "tests/test_red.py": "import sys\nassert '--assert=plain' in sys.argv",
                "conftest.py": "def pytest_configure(config):\n"
                "    config.option.continue_on_collection_errors = True",
            },
            [],
            "no edit at all: tests/test_red.py",
        ),
        ({"tests/test_red.py": "import missing"}, [], "No module named 'missing'"),
        ({"src/shop/bad.py": "def f(:\n"}, ["--scope", "bad"], "src/shop/bad.py:1: syntax error"),
        ({"src/shop/big.py": "A = 1\n" * 400_000}, ["--scope", "big"], "over the limit of 2 MB"),
        ({"src/shop/bad.py": b"A = '\xe9'\n"}, ["--scope", "bad"], "cannot decode src/shop/bad.py"),
        ({"src/shop/bad.py": "# pragma: no mutate end\nA = 1\n"}, [], "Mend the pragma"),
        ({}, ["--scope", "shop.cal"], "Did you mean shop.calc"),
        ({"src/shop/empty.py": ""}, ["--scope", "empty"], "has no mutants"),
        ({}, ["--python", "/no/such/python"], "There is no Python"),
        ({}, ["0000000"], "No mutant matches"),
        ({"pyproject.toml": "[tool.mutgate]\nsorce = []"}, [], "Did you mean source"),
        ({"pyproject.toml": "[tool.mutgate]\ntests = ['-m', 'not slwo']"}, [], "'slwo'"),
        ({"pyproject.toml": "[tool.mutgate]\ngpu-marker = 'cdua'"}, [], "'cdua'"),
        ({"pyproject.toml": "[tool.mutgate]\ntests = ['tests/gone.py']"}, [], "tests/gone.py"),
        ({"pyproject.toml": "[tool.mutgate]\ncopy = ['gone']"}, [], "matches nothing"),
        ({"baselines/survivors.json": '{"format": 1, "sco'}, [], "cut short"),
    ],
)
def test_bad_input_is_exit_2_with_its_cause(shop, files, arguments, said):
    shop.write(files)
    before = everything_in(shop.root)
    result = shop.mutgate("run", *arguments, expect=2)
    assert said in result.err
    assert "Traceback (most recent" not in result.err
    assert everything_in(shop.root) == before
    assert list(shop.scratch.iterdir()) == []


def test_outside_a_repository_is_exit_2(shop, tmp_path):
    (shop.root / ".git").rename(tmp_path / "moved")
    assert "not in a git repository" in shop.mutgate("run", expect=2).err
    assert not (shop.root / ".mutgate").exists()


def test_tests_that_import_the_checkout_are_refused(shop):
    shop.write({"conftest.py": f"import sys\nsys.path.insert(0, {str(shop.root / 'src')!r})\n"})
    assert "not from the worktree" in shop.mutgate("run", expect=2).err


def test_tests_that_import_an_installed_copy_are_refused(project, tmp_path):
    package = {"shop/__init__.py": "", "shop/calc.py": "A = 1\n"}
    project.write({f"code/{name}": text for name, text in package.items()})
    project.write({"tests/test_a.py": "from shop.calc import A\ndef test_a(): assert A == 1\n"})
    python = make_venv(tmp_path / "env", package)
    assert "import shop.calc from" in project.mutgate("run", "--python", python, expect=2).err


def test_an_unknown_command_is_exit_2(project):
    assert "No such command" in project.mutgate("rachet", expect=2).err


def test_a_few_mutants_can_be_tried_after_a_run_that_was_interrupted(shop):
    shop.mutgate("run", "calc.py:2")
    save_latest(shop.root, replace(load_latest(shop.root), unfinished=INTERRUPTED))
    assert "1 mutant: 1 killed" in shop.mutgate("run", "calc.py:2").out


def test_the_set_is_the_baselines_or_else_extended(shop):
    shop.mutants = None
    assert "8 mutants" in shop.mutgate("run").out
    shop.mutgate("ratchet", "--update", "--mutants", "all")
    assert "3 mutants" in shop.mutgate("run").out
    shutil.rmtree(shop.root / ".mutgate")
    shop.mutgate("run", "calc.py:2")
    assert "did not try it" in shop.mutgate("verify", "calc.py:6", expect=2).out
    shop.mutgate("ratchet")
