"""Which of the user's files are put back after the tests."""

import pytest

from mutgate.execution.originals import Originals
from mutgate.worker.confining.allowance import CREATE, REMOVE, Access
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
