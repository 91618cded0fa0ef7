"""What a snapshot takes, what a worktree is restored to, and files that cannot be read or written."""

import contextlib
import os
import shutil
import subprocess
import sys
import venv

import pytest

from mutgate.errors import CannotCheck
from mutgate.execution.pool import Stopped
from mutgate.files import LARGEST_REPORT, read_text, write_text
from mutgate.project.config import Lane, MutantSet, Runner
from mutgate.selection.choose import choose
from mutgate.selection.options import Selection
from mutgate.session.resources import Session
from mutgate.workspace.interpreter import choose_python, inspect_python
from mutgate.workspace.restore import FolderRestorer, open_up
from mutgate.workspace.snapshot import take_snapshot


def test_a_snapshot_brings_what_imports_need_and_what_is_asked_for(shop):
    brought = ["src/shop/made/table.json", "fast.so", "data/cache/deep/a.bin", "keys/.env"]
    left = ["src/shop/.env", "src/shop/run.log", "data/other.bin", "data/cache/env/pyvenv.cfg"]
    shop.write(dict.fromkeys([*brought, *left, "venv/pyvenv.cfg", "venv/lib/a.py"], ""))
    shop.write({".gitignore": "made/\n*.so\n.env\n*.log\ndata/\n"})
    shop.append("pyproject.toml", '[tool.mutgate]\ncopy = ["data/cache", "keys/.env"]\n')
    assert take_snapshot(shop.root).untracked == {*brought, ".gitignore"}


def test_a_file_that_changes_under_a_snapshot_is_an_error(shop):
    (shop.root / "link.py").symlink_to("src/shop/calc.py")
    snapshot = take_snapshot(shop.root)
    assert snapshot.read("link.py") == snapshot.read("src/shop/calc.py")
    shop.append("src/shop/calc.py", "A = 1\n")
    with pytest.raises(CannotCheck, match="changed while mutgate was reading"):
        snapshot.read("src/shop/calc.py")


def test_a_session_copies_the_tree_once_and_not_after_it_has_stopped(shop):
    (shop.root / "link.py").symlink_to("src/shop/calc.py")
    with Session(take_snapshot(shop.root)) as session:
        scratch = session.copy_tree()
        assert session.copy_tree() is scratch
        _, top = scratch.add_worktree()
        assert (top / "link.py").resolve() == top / "src/shop/calc.py"
        paths = (folder / "src/shop/calc.py" for folder in (shop.root, top))
        assert len({path.stat().st_mtime_ns for path in paths}) == 1
        session.stop()
        with pytest.raises(Stopped):
            session.copy_tree()


def test_a_tree_that_cannot_be_copied_is_an_error_that_names_it(shop):
    with Session(take_snapshot(shop.root)) as session:
        shutil.rmtree((scratch := session.copy_tree()).master)
        with pytest.raises(OSError, match="master"):
            scratch.add_worktree()


def contents(folder):
    return {
        path.relative_to(folder): (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


def replace_with_a_link(path):
    shutil.rmtree(path)
    path.symlink_to(path.parent)


@pytest.mark.parametrize(
    "damage",
    [
        lambda top: (top / "folder/file").write_text("same size"),
        lambda top: (top / "folder/file").chmod(0o400),
        lambda top: (top / ".git").write_text("elsewhere"),
        lambda top: (top / "link").unlink(),
        lambda top: replace_with_a_link(top / "folder"),
        lambda top: (top / "folder/new/deep").mkdir(mode=0o500, parents=True),
        lambda top: (top / "large").write_bytes(bytes(100_000)),
    ],
)
@pytest.mark.parametrize("has_inotify", [True, False])
def test_a_worktree_is_restored_whatever_was_done_to_it(tmp_path, damage, has_inotify):
    master, top = tmp_path / "master", tmp_path / "top"
    (master / "folder").mkdir(parents=True)
    (master / "folder/file").write_text("some text")
    os.utime(master / "folder/file", (0, 0))
    (master / "link").symlink_to("folder/file")
    shutil.copytree(master, top, symlinks=True)
    (top / ".git").write_text("gitdir: here")
    os.utime(top / ".git", (0, 0))
    with contextlib.closing(FolderRestorer(top, master, tmp_path / "copies")) as restorer:
        if not has_inotify:
            restorer.close()
        for _ in range(2):  # the second time, a folder that was made anew must be watched too
            before = contents(top)
            damage(top)
            assert contents(top) != before
            restorer.restore()
            assert contents(top) == before
        damage(top)
        restorer.adopt()
        adopted = contents(top)
        for path in [*top.iterdir()]:
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        restorer.restore()
        assert contents(top) == adopted
        restorer.reset()
        assert contents(top) == before


def test_the_local_environment_is_found_and_a_broken_one_is_refused(shop, monkeypatch):
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(variable, raising=False)
    shop.write({".venv/bin/python": "#!/bin/sh\n"})
    python = shop.root / ".venv/bin/python"
    python.chmod(0o755)
    assert choose_python(None, shop.root / "src") == choose_python(".venv", shop.root) == str(python)
    with pytest.raises(CannotCheck, match="does not work as a Python"):
        inspect_python(str(python))


@pytest.mark.parametrize(
    ("selection", "said"),
    [
        (Selection(scopes=("calc",)), "is excluded: no"),
        (Selection(lane=Lane.GPU), "holds no module"),
        (Selection(runner=Runner.MUTMUT, mutants=MutantSet.ALL), "only the stock mutants"),
    ],
)
def test_a_selection_that_cannot_be_measured_is_refused(shop, selection, said):
    shop.append("pyproject.toml", '[tool.mutgate.scopes.calc]\nexclude = "no"\n')
    with pytest.raises(CannotCheck, match=said):
        choose(take_snapshot(shop.root), selection)


def test_an_oversized_report_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(LARGEST_REPORT + 1)
    with pytest.raises(CannotCheck, match="over the limit of 512 MB"):
        read_text(tmp_path / "huge.json", "")


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    target = tmp_path / "baseline.json"
    write_text(target, "old")
    with pytest.raises(TypeError):
        write_text(target, None)
    assert (target.read_text(), list(tmp_path.iterdir())) == ("old", [target])


def test_locked_folders_are_opened_for_removal_but_no_link_is_followed(tmp_path):
    deep, outside = tmp_path / "tree/locked/deep", tmp_path / "outside"
    deep.mkdir(parents=True)
    outside.mkdir(0o500)
    (deep / "link").symlink_to(outside)
    for folder in (deep, deep.parent):
        folder.chmod(0)
    open_up(tmp_path / "tree")
    assert [folder.stat().st_mode & 0o777 for folder in (deep.parent, deep, outside)] == [0o700, 0o700, 0o500]


def test_a_result_file_is_no_part_of_a_snapshot(shop):
    shop.write({"shard-1.json": '{"mutgate": "result", "format": 1}', "data.json": "{}"})
    assert take_snapshot(shop.root).untracked == {"data.json"}


def test_an_interpreter_without_pytest_is_refused(tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    with pytest.raises(CannotCheck, match="cannot import pytest"):
        inspect_python(str(tmp_path / "bare/bin/python"))


def test_an_ordinary_user_can_restore_what_a_test_made_unreadable():
    script = """if True:
        import os, pathlib, tempfile
        from mutgate.workspace.restore import FolderRestorer
        if os.geteuid() == 0:  # who may read anything
            os.setuid(65534)
        with tempfile.TemporaryDirectory(dir="/tmp") as home:
            top, master, copies = (pathlib.Path(home, each) for each in "abc")
            top.mkdir()
            restorer = FolderRestorer(top, master, copies)
            (top / "file").write_text("kept")
            (top / "file").chmod(0)
            (top / "folder").mkdir(0)
            restorer.adopt()
            (top / "file").unlink()
            restorer.restore()
            modes = [each.stat().st_mode & 0o777 for each in top.iterdir()]
            (top / "file").chmod(0o600)
            print(modes, (top / "file").read_text())
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "[0, 0] kept\n", done.stderr
