"""Puts back the user's files that tests had moved aside. The workers have made the copies.

A test may back up a file in the home folder, replace it, and restore it afterwards. That goes wrong when two
workers do it at once, or when a run is ended halfway, and plain pytest does neither.
"""

import contextlib
import filecmp
import os
import shutil
import tempfile
import threading
import uuid
from collections.abc import Iterator
from pathlib import Path

from mutgate.worker.confining.originals import COPY, PATH, WAS_GONE
from mutgate.workspace.restore import remove_tree


class Originals:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._users, self._lock = 0, threading.Lock()

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """The files are put back when the last user has ended its workers."""
        with self._lock:
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users and self.folder.exists():
                    for entry in self.folder.glob("[!.]*"):
                        _put_back(entry / COPY, (entry / PATH).readlink(), (entry / WAS_GONE).exists())
                    remove_tree(self.folder)


def _put_back(copy: Path, file: Path, was_gone: bool) -> None:
    """A file that was only written to, or replaced in one step, is meant to change, as a log is."""
    is_there = os.path.lexists(file)
    if not os.path.lexists(copy) or (is_there and not was_gone):
        return
    if _is_folder(copy) and (_is_folder(file) or not is_there):
        file.mkdir(copy.stat().st_mode, parents=True, exist_ok=True)
        for each in copy.iterdir():
            _put_back(each, file / each.name, was_gone)
    elif not (_is_folder(copy) or _is_folder(file) or (is_there and _is_same(copy, file))):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)  # else a copy would go through a link
        shutil.copy2(copy, file, follow_symlinks=False)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _is_same(one: Path, other: Path) -> bool:
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
    return filecmp.cmp(one, other, shallow=False)


OF_THIS_COMMAND = Originals(Path(tempfile.gettempdir(), f"mutgate-originals-{uuid.uuid4().hex}").resolve())
