"""mutgate's own errors and doubts are shown as its own, and never change an answer."""

import ast
import os
import subprocess
import sys

import pytest
from projects import make_venv

from mutgate.errors import Unreadable
from mutgate.mutants.depth import is_too_deep
from mutgate.workspace import syntax

pytestmark = pytest.mark.unmeasured


def with_fault(tmp_path, module, statement):
    """An interpreter in which one of the worker's modules is damaged as it is imported."""
    hook = f"""
        import sys
        from importlib.machinery import SourceFileLoader
        def exec_module(self, module, original=SourceFileLoader.exec_module):
            original(self, module)
            if module.__name__ == "mutgate_worker.{module}":
                exec({statement!r}, vars(module))
        SourceFileLoader.exec_module = exec_module
    """
    return make_venv(tmp_path / "faulty", {"fault.py": hook, "fault.pth": "import fault"})


def test_an_error_in_a_hook_of_ours_is_not_blamed_on_the_test(shop, tmp_path):
    python = with_fault(tmp_path, "running.recorder", "def used_fixtures(item): return item.gone")
    shop.append("tests/test_calc.py", "def test_fixture(tmp_path): ...\n")
    said = shop.mutgate("run", "--python", python, "--verbose", expect=2, is_bug=True).err
    assert "A bug in mutgate: AttributeError" in said
    assert "in pytest_runtest_teardown" in said


def test_an_error_that_a_test_gets_from_our_stand_in_is_the_tests(shop):
    shop.append("tests/test_calc.py", "def test_variable(): __import__('os').environ['ABSENT']\n")
    assert "The tests fail with no edit" in shop.mutgate("run", expect=2).err


def test_the_reference_is_pytest_itself_and_sees_a_fault_in_the_routes(shop, tmp_path):
    python = with_fault(tmp_path, "running.tracker", "def is_failure(report): return False")
    assert "by the plain route" in shop.mutgate("run", "--python", python, "calc.py:2", "--verbose").err
    assert shop.statuses()["strong"] == {"Killed"}


@pytest.mark.parametrize(
    "test",
    [
        pytest.param(
            "@pytest.mark.skipif(not os.path.exists('data/big.csv'), reason='no data')\ndef test_big(): ...",
            marks=pytest.mark.supervisor,
        ),
        "@pytest.mark.parametrize('name', glob.glob('data/*.csv'))\ndef test_big(name): ...",
        "os.path.exists('data') or pytest.skip(allow_module_level=True)\ndef test_big(): ...",
        "def test_big(): open('data/big.csv').close()",
    ],
    ids=["marked", "no cases", "whole module", "fails"],
)
def test_a_test_that_skips_or_fails_for_want_of_an_ignored_file_stops_the_run(shop, test):
    ignored = {".gitignore": "build/\ndata/\nnotes.txt\n", "build/a": "", "data/big.csv": "", "notes.txt": ""}
    shop.write({**ignored, "tests/test_data.py": f"import glob, os, pytest\n{test}"})
    shop.append("tests/test_calc.py", "def test_always_skipped(): __import__('pytest').skip()\n")
    said = shop.mutgate("run", "calc.py:2", expect=2).err
    assert (
        f"{'fails' if 'open' in test else 'skips'} in the worktree for want of data, which git ignores"
        in said
    )
    assert "tests/test_data.py" in said
    if "skipif" in test:  # the remedy is the same for all
        shop.append("pyproject.toml", "[tool.mutgate]\ncopy = ['data']\n")
        assert "1 test was skipped" in shop.mutgate("run", "calc.py:2").out


def test_a_file_that_our_python_cannot_parse_is_parsed_by_the_projects(monkeypatch):
    content = b"@mark(f'{a!r:>{b}}')\ndef test_a(x=..., *, y=1e999):\n    global z\n    assert {**x}, b'a'\n"
    expected = ast.dump(ast.parse(content), include_attributes=True)
    monkeypatch.setattr(syntax.ast, "parse", lambda _: compile("(", "", "exec"))
    found = syntax.parse(sys.executable, "a.py", content)
    monkeypatch.undo()
    assert ast.dump(found, include_attributes=True) == expected
    with pytest.raises(Unreadable, match=r"cannot parse a\.py"):
        syntax.parse(sys.executable, "a.py", b"def (")


def test_a_changed_test_file_that_no_python_can_parse_is_not_checked(shop):
    shop.write({"tests/test_new.py": "def test_a(:\n", "tests/data/broken.py": "def (\n"})
    findings = shop.mutgate("diff", "--format", "json", expect=2).json()["findings"]
    levels = {each["path"]: each["level"] for each in findings if each["rule"] == "unreadable"}
    assert levels == {"tests/test_new.py": "unchecked", "tests/data/broken.py": "warning"}


@pytest.mark.parametrize(
    ("start", "link"),
    [("a", " + a"), ("a", " or a"), ("a", ".b()"), ("if a: 0", "\nelif a: 0"), ("", "[")],
)
def test_a_chain_that_would_overflow_the_parser_is_seen_first(start, link):
    assert is_too_deep(start + link * 10_000)
    assert not is_too_deep(f"{start}{link * 500}{']' * 500 * (link == '[')}\n" * 10)


def test_a_long_table_is_not_deep():
    assert not is_too_deep("a = [" + "-f(1) + 2, " * 10_000 + "]")


@pytest.mark.parametrize(
    ("redirection", "code"),
    [
        (">&-", 2),
        ("2>&-", 0),
        ("<&-", 0),
        *[(">/dev/full", 2), ("2>/dev/full", 0)] * os.path.exists("/dev/full"),
    ],
)
@pytest.mark.supervisor
def test_a_stream_that_cannot_be_written_never_looks_like_a_failing_gate(shop, redirection, code):
    command = ["sh", "-c", f'"$0" -m mutgate diff --verbose {redirection}']
    done = subprocess.run(
        [*command, sys.executable], cwd=shop.root, env=shop.environment(), capture_output=True
    )
    assert done.returncode == code
