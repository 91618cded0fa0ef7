"""`--since`, and the change that it and `diff` see."""

import os
import subprocess

import pytest
from projects import Project

from mutgate.errors import CannotCheck
from mutgate.selection.change import default_ref
from mutgate.selection.choose import choose
from mutgate.selection.options import Selection
from mutgate.workspace.repository import Repository
from mutgate.workspace.snapshot import take_snapshot


def selected(project, ref="HEAD"):
    """How many modules are selected, and the files that have changed."""
    chosen = choose(take_snapshot(project.root), Selection(since=ref))
    return len(chosen.modules), set(chosen.changed)


def test_any_change_selects_every_module_but_a_touched_file_or_a_jobs_output_is_none(shop):
    os.utime(shop.root / "src/shop/calc.py", (1, 1))
    shop.write({"coverage.json": "{}"})
    assert selected(shop) == (0, set())
    shop.write({"notes.txt": ""})
    (shop.root / "tests/test_calc.py").unlink()
    assert selected(shop) == (2, {"notes.txt", "tests/test_calc.py"})


def test_the_default_is_origins_branch_then_main_and_on_that_branch_the_uncommitted_work(shop):
    repository = Repository(shop.root)
    assert default_ref(repository) == "HEAD"
    shop.git("switch", "-q", "-c", "topic")
    assert default_ref(repository) == "main"
    shop.git("update-ref", "refs/remotes/origin/trunk", "HEAD")
    shop.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    assert default_ref(repository) == "origin/trunk"
    shop.git("switch", "-q", "-c", "trunk", "HEAD")
    assert default_ref(repository) == "HEAD"


def test_with_no_default_branch_it_asks_for_one(project):
    with pytest.raises(CannotCheck, match="no default branch"):
        default_ref(Repository(project.root))


@pytest.mark.parametrize("fetched", ["topic", "refs/pull/1/head"])
def test_a_shallow_clone_is_given_the_command_that_mends_it(shop, tmp_path, fetched):
    shop.git("switch", "-q", "-c", "topic" if fetched == "topic" else "fork")
    shop.append("src/shop/calc.py", "# changed\n")
    shop.commit()
    shop.git("update-ref", "refs/pull/1/head", "HEAD")
    shop.git("switch", "-q", "main")
    shop.git("update-ref", "-d", "refs/heads/fork")
    clone = Project.create(tmp_path, "clone")
    clone.git("remote", "add", "origin", shop.root.as_uri())
    clone.git("fetch", "-q", "--depth=1", "origin", fetched)
    clone.git("switch", "-q", "--detach", "FETCH_HEAD")
    with pytest.raises(CannotCheck, match="shallow") as refusal:
        selected(clone, "origin/main")
    command = refusal.value.remedy.partition(": ")[2]
    subprocess.run(command, shell=True, cwd=clone.root, env=clone.environment(), check=True)
    assert selected(clone, "origin/main") == (2, {"src/shop/calc.py"})
