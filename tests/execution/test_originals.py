"""Which of the user's files are put back after the tests."""

import os

import pytest

from mutgate.execution.originals import Originals
from mutgate.worker.confining.allowance import CREATE, REMOVE, WRITE, Access
from mutgate.worker.confining.originals import keep_original


def replace(originals, file, text):
    if file.exists():
        keep_original(str(originals.folder), Access(REMOVE, str(file)))
        file.unlink()
    keep_original(str(originals.folder), Access(CREATE, str(file)))
    file.write_text(text)


@pytest.mark.parametrize(("name", "expected"), [("settings", "mine"), ("orders.db-wal", "second")])
def test_the_first_version_is_put_back_when_the_last_user_ends(tmp_path, name, expected):
    (file := tmp_path / name).write_text("mine")
    originals = Originals(tmp_path / "originals")
    with originals.in_use():
        with originals.in_use():
            replace(originals, file, "first")
            replace(originals, file, "second")
        assert file.read_text() == "second"
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {name: expected}


def test_a_file_of_the_tests_never_takes_the_place_of_one_in_a_folder_that_they_moved_aside(tmp_path):
    (folder := tmp_path / "app").mkdir()
    (folder / "settings").write_text("mine")
    originals = Originals(tmp_path / "originals")
    with originals.in_use():
        keep_original(str(originals.folder), Access(REMOVE, str(folder)))
        folder.rename(tmp_path / "backup")
        folder.mkdir()
        (folder / "settings").write_text("the test's")
        replace(originals, folder / "settings", "changed")
        folder.rename(tmp_path / "used")
        (tmp_path / "backup").rename(folder)
    assert (folder / "settings").read_text() == "mine"


@pytest.mark.parametrize("is_made_again", [False, True])
def test_a_folder_and_a_link_that_are_lost_are_put_back(tmp_path, is_made_again):
    (folder := tmp_path / "app").mkdir()
    (folder / "settings").write_text("mine")
    (link := tmp_path / "link").symlink_to("dotfiles/rc")
    originals = Originals(tmp_path / "originals")
    with originals.in_use():
        for each in (folder, link):
            keep_original(str(originals.folder), Access(REMOVE, str(each)))
            each.rename(f"{each}.backup")
        if is_made_again:
            keep_original(str(originals.folder), Access(CREATE, str(folder)))
            folder.mkdir()
            for each in (folder / "settings", folder / "other", link):
                replace(originals, each, "the test's")
    assert (folder / "settings").read_text() == "mine"
    assert (folder / "other").exists() is is_made_again
    assert str(link.readlink()) == "dotfiles/rc"


def move(originals, source, target):
    keep_original(str(originals.folder), Access(REMOVE, str(source)))
    keep_original(str(originals.folder), Access(CREATE, str(target)))
    source.rename(target)


@pytest.fixture
def app(tmp_path):
    (folder := tmp_path / "app").mkdir()
    (folder / "settings").write_text("mine")
    os.mkfifo(folder / "pipe")
    return folder


def test_what_the_tests_have_restored_is_left_as_it_is_now(tmp_path, app):
    (app / "log").write_text("old")
    originals = Originals(tmp_path / "originals")
    with originals.in_use():
        move(originals, app / "settings", tmp_path / "settings.backup")
        replace(originals, app / "settings", "the test's")
        move(originals, app, tmp_path / "backup")
        move(originals, tmp_path / "backup", app)
        (tmp_path / "settings.backup").rename(app / "settings")
        (app / "log").write_text("new")
    assert [(app / name).read_text() for name in ("settings", "log")] == ["mine", "new"]


def test_a_folder_takes_the_place_of_a_link_that_stood_in_for_it(tmp_path, app):
    originals = Originals(tmp_path / "originals")
    with originals.in_use():
        move(originals, app, tmp_path / "backup")
        keep_original(str(originals.folder), Access(CREATE, str(app)))
        app.symlink_to("gone")
    assert (app / "settings").read_text() == "mine"


def test_a_copy_that_cannot_be_put_back_is_kept_and_named(tmp_path, app, caplog):
    originals = Originals(tmp_path / "originals")
    with originals.in_use():
        replace(originals, app / "settings", "the test's")
        (app / "settings").unlink()
        (app / "settings").mkdir()
    (copy,) = originals.folder.glob("*/copy")
    assert copy.read_text() == "mine"
    assert str(copy) in caplog.text


def test_a_change_to_a_folders_mode_does_not_make_its_files_the_tests(tmp_path, app):
    originals = Originals(tmp_path / "originals")
    with originals.in_use():
        keep_original(str(originals.folder), Access(WRITE, str(app)))
        replace(originals, app / "settings", "the test's")
    assert (app / "settings").read_text() == "mine"
