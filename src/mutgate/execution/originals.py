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

from mutgate import log
from mutgate.worker.confining.originals import COPY, PATH, mark_of_remaking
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
                    self._put_back_all()

    def _put_back_all(self) -> None:
        """Folders go first, since a file in one may have an entry of its own, which is older."""
        entries = (each for each in self.folder.iterdir() if not each.suffix)
        errors = []
        for file, entry in sorted(((each / PATH).readlink(), each) for each in entries):
            try:
                self._put_back(entry / COPY, file)
            except OSError as error:
                errors.append(f"{file} ({error.strerror}), whose copy is {entry / COPY}")
        if errors:
            log.warn_once(
                f"The tests moved files aside that mutgate could not put back: {'; '.join(errors)}."
            )
        else:
            remove_tree(self.folder)

    def _put_back(self, copy: Path, file: Path) -> None:
        """A file that was only written to, or replaced in one step, is meant to change, as a log is."""
        if not os.path.lexists(copy):
            return
        is_remade = mark_of_remaking(self.folder, file).exists() and os.path.lexists(file)
        if is_remade and not _is_same(copy, file):
            file.unlink()
        if not os.path.lexists(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            if _is_folder(copy):
                file.mkdir(copy.stat().st_mode)
            else:
                shutil.copy(copy, file, follow_symlinks=False)
        for each in copy.iterdir() if _is_folder(copy) and _is_folder(file) else ():
            self._put_back(each, file / each.name)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _is_same(one: Path, other: Path) -> bool:
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
    return (one.is_dir() and other.is_dir()) or filecmp.cmp(one, other, shallow=False)


OF_THIS_COMMAND = Originals(Path(tempfile.gettempdir(), f"mutgate-originals-{uuid.uuid4().hex}").resolve())
