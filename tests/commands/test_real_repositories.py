"""Situations in which a gate could pass in silence, or fail for no good reason."""

import json
import os
from pathlib import Path

import pytest
from projects import make_venv

from mutgate.commands.not_gated import not_gated
from mutgate.workspace.interpreter import choose_python
from mutgate.workspace.repository import Repository
from mutgate.workspace.snapshot import take_snapshot


def test_every_python_file_but_the_tests_is_a_source_or_is_named(shop):
    others = ("packages/fares/fares.py", "tools/make.py", "src/shop/ab_test.py", "src/shop/tests/test_a.py")
    shop.write(dict.fromkeys(others, ""))
    assert [each.message for each in not_gated(take_snapshot(shop.root))] == [
        "Not checked, outside the sources: packages/fares/fares.py, tools/make.py",
        "Not checked, among the sources, but named like a test: src/shop/ab_test.py",
    ]


@pytest.mark.parametrize("is_added", [True, False])
def test_a_renamed_package_stays_gated(shop, is_added):
    shop.mutgate("ratchet", "--update", "--scope", "src/shop")
    shop.commit()
    (shop.root / "src/shop").rename(shop.root / "src/store")
    shop.edit("tests/test_calc.py", "shop", "store")
    if is_added:
        shop.commit()
        shop.mutgate("ratchet", "--update", "--scope", "store.calc")
        assert json.loads(shop.read("baselines/survivors.json"))["scopes"] == ["src/store"]
    else:
        shop.edit("tests/test_calc.py", "assert ", "")
        assert "survivors 3 > 2" in shop.mutgate("ratchet", expect=1).out


def test_tests_see_the_checkouts_refs_and_pytest_as_it_is_configured_and_the_user_may_go_on_editing(
    shop, tmp_path
):
    shop.git("remote", "add", "origin", tmp_path / "upstream.git")
    shop.git("update-ref", "refs/remotes/origin/main", "HEAD")
    shop.append(
        "pyproject.toml",
        """
        markers = ["slow-db: hits a database"]
        addopts = ["-p", "pytest_cov", "--cov=src", "-m", "not slow-db"]
        [tool.mutmut]
        type_check_command = ["mypy"]
        """,
    )
    test = f"""
        import pytest, subprocess
        @pytest.mark.no_cover
        def test_git():
            asked = ("branch --show-current", "remote get-url origin", "rev-parse --abbrev-ref origin/main")
            said = [subprocess.check_output(["git", *each.split()], text=True).strip() for each in asked]
            assert said == ["main", {str(tmp_path / "upstream.git")!r}, "origin/main"]
            open({str(shop.root / "src/shop/calc.py")!r}, "a").write("# saved meanwhile\\n")
    """
    shop.append("tests/test_calc.py", test)
    shop.env |= {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "safe.bareRepository",
        "GIT_CONFIG_VALUE_0": "explicit",
    }
    result = shop.mutgate("run")
    assert "1 killed, 1 survived" in result.out
    assert "ignores these settings of mutmut: type_check_command" in result.out
    assert "using the interpreter" in result.err


def test_an_update_never_overwrites_another(shop):
    path = shop.root / "baselines/survivors.json"
    other = json.dumps({"format": 1, "scopes": ["other"], "modules": {}})
    path.parent.mkdir()
    shop.append("tests/test_calc.py", f"open({str(path)!r}, 'w').write({other!r})\n")
    assert "changed during this run" in shop.mutgate("ratchet", "--update", expect=2).err
    assert path.read_text() == other


def test_a_file_that_an_install_generates_is_no_part_of_the_trees_identity(shop):
    shop.write({".gitignore": "version.py\n"})
    before = take_snapshot(shop.root).identity
    shop.write({"src/shop/version.py": ""})
    assert take_snapshot(shop.root).identity == before


def test_poetrys_environment_is_found(shop, tmp_path, monkeypatch):
    python = make_venv(tmp_path / "elsewhere", {})
    shop.write({"poetry.lock": "", "bin/poetry": f"#!/bin/sh\necho {tmp_path / 'elsewhere'}\n"})
    (shop.root / "bin/poetry").chmod(0o755)
    monkeypatch.setenv("PATH", f"{shop.root / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    assert choose_python(None, shop.root) == str(python)


def test_a_report_whose_paths_match_no_file_is_refused(shop):
    summary = {"covered_lines": 1, "num_statements": 1, "covered_branches": 0, "num_branches": 0}
    report = {"meta": {"branch_coverage": True}, "files": {"shop/calc.py": {"summary": summary}}}
    shop.write({"coverage.json": json.dumps(report)})
    assert "No file in coverage.json" in shop.mutgate("floors", "coverage.json", "--update", expect=2).err


def test_files_that_cannot_be_read_are_named_and_the_rest_is_measured_with_a_long_temporary_path(shop):
    branches = "".join(f"    elif op == {n}:\n        pass\n" for n in range(1, 400))
    shop.write(
        {
            "src/shop/cpu.py": f"def step(op):\n    if op:\n        pass\n{branches}",
            "src/shop/template.py": "def {{ name }}():\n",
            "src/shop/binary.py": b"\xff\xfe\xfd",
            "src/shop/deep.py": "TOTAL = " + " + ".join(["a"] * 5000),
            "tests/test_socket.py": """
                import socket, tempfile, shop.cpu
                def test():
                    with socket.socket(socket.AF_UNIX) as server, tempfile.TemporaryDirectory() as folder:
                        server.bind(f"{folder}/{'s' * 40}")
            """,
        }
    )
    findings = shop.mutgate("ratchet", "--update", "--format", "json").json()["findings"]
    named = [(each["path"], each["level"]) for each in findings if each["rule"] == "unreadable"]
    assert named == [(f"src/shop/{name}.py", "warning") for name in ("binary", "deep", "template")]
    assert shop.statuses()["strong"] == {"Killed"}
    assert shop.statuses()["step"] == {"NoCoverage"}
    assert not [
        link for link in Path("/tmp").glob("mutgate-*") if link.resolve().is_relative_to(shop.scratch)
    ]


def test_a_project_that_has_moved_is_held_to_the_baseline_that_it_had(project):
    project.write(
        {"one/baselines/a.json": "one", "one/app.py": "", "two/baselines/a.json": "two", "two/web.py": ""}
    )
    project.commit()
    (project.root / "new").mkdir()
    repository = Repository(project.root)
    assert repository.text_at_merge_base("main", project.root / "new", "baselines/a.json") is None
    (project.root / "two/web.py").rename(project.root / "new/web.py")
    assert repository.text_at_merge_base("main", project.root / "new", "baselines/a.json") == "two"


def test_product_code_that_is_named_like_a_test_is_named_wherever_it_lies(shop):
    shop.write(
        {"ab_test.py": "ARMS = 2\n", "src/shop/tests.py": "LIMIT = 1\n", "test_real.py": "def test(): ...\n"}
    )
    assert [each.message for each in not_gated(take_snapshot(shop.root))] == [
        "Not checked, named like a test, but holding none: ab_test.py, src/shop/tests.py"
    ]
