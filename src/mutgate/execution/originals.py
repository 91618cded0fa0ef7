"""Puts back the user's files that tests had moved aside.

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

from mutgate.files import digest
from mutgate.worker.confining.allowance import CREATE, Access

_LARGEST = 16 * 2**20
# To put an old one beside its database would damage that.
_OF_SQLITE = ("-journal", "-wal", "-shm")
_PATH, _COPY, _WAS_GONE = "path", "copy", "was-gone"


class Originals:
    """A folder that all workers of a command share, with one entry for each file. The first entry stands."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._users, self._lock = 0, threading.Lock()

    def note(self, access: Access) -> None:
        """It must be called before the change is made."""
        entry, file = self._entry(access.target), Path(access.target)
        with contextlib.suppress(OSError):  # the file cannot be read, or another worker was first
            if entry.exists():
                if access.kind == CREATE:
                    (entry / _WAS_GONE).touch()
            # What lies in a folder that the tests have made or moved is theirs.
            elif not any(self._entry(str(each)).exists() for each in file.parents):
                self._add(entry, file, is_copied=access.kind != CREATE and _is_small_file(file))

    def _entry(self, path: str) -> Path:
        return self.folder / digest(path)

    def _add(self, entry: Path, file: Path, *, is_copied: bool) -> None:
        self.folder.mkdir(0o700, exist_ok=True)
        new = Path(tempfile.mkdtemp(prefix=".", dir=self.folder))
        (new / _PATH).symlink_to(file)
        if is_copied and not file.name.endswith(_OF_SQLITE):
            shutil.copy2(file, new / _COPY)
        new.rename(entry)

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
                        _put_back(entry)
                    shutil.rmtree(self.folder)


def _is_small_file(file: Path) -> bool:
    return file.is_file() and not file.is_symlink() and file.stat().st_size <= _LARGEST


def _put_back(entry: Path) -> None:
    """A file that was only written to, or replaced in one step, is meant to change, as a log is."""
    file, copy = (entry / _PATH).readlink(), entry / _COPY
    if not copy.exists():
        return
    is_replaced = (entry / _WAS_GONE).exists() and _is_small_file(file) and not filecmp.cmp(copy, file, False)
    if is_replaced or not os.path.lexists(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(copy, file)


OF_THIS_COMMAND = Originals(Path(tempfile.gettempdir(), f"mutgate-originals-{uuid.uuid4().hex}"))
