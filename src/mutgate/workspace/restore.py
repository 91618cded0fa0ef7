"""Keeps a folder as it was, so that one run's leftovers never reach the next."""

import contextlib
import os
import shutil
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from mutgate.workspace.changes import ChangeWatcher

_LONG_AGO = (10**9, 10**9)
_CLOCK_TICK = 0.02
_Signature = tuple[int, int, int] | None


def _signature(path: str) -> _Signature:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_mode


class FolderRestorer:
    """`master` has the folder's files as they should be. `store` is where it keeps copies of its own."""

    def __init__(self, folder: Path, master: Path, store: Path) -> None:
        self._folder, self._master, self._store = str(folder), str(master), store
        self._edits = 0
        self._watcher = ChangeWatcher()
        self._adopted: set[str] = set()
        self._reported_new: dict[str, list[str]] = {}  # by folder
        store.mkdir()
        self._git_link = (folder / ".git").read_bytes() if (folder / ".git").is_file() else None
        self._start()

    def _start(self) -> None:
        self._signatures: dict[str, _Signature] = {}
        self._folders: dict[str, int] = {}  # the mode of each
        self._copies: dict[str, str] = {}
        if self._git_link:  # each worktree has its own, so the master has none
            _overwrite(link := os.path.join(self._folder, ".git"), self._git_link)
            os.utime(link, _LONG_AGO)
            self._copy(link)
        self._track(self._folder)
        self._watcher.take_changes()

    def _track(self, path: str) -> list[str]:
        """Returns the files at or under the path."""
        files = []
        if os.path.isdir(path) and not os.path.islink(path):
            os.utime(path, _LONG_AGO)  # so that a new entry shows, however soon it is made
            self._folders[path] = os.stat(path).st_mode
            with _readable(path):
                self._watcher.watch(path)
                files = [file for entry in self._new_entries(path) for file in self._track(entry)]
        self._signatures[path] = _signature(path)
        return files if path in self._folders else [path]

    def _new_entries(self, folder: str) -> list[str]:
        if folder in self._reported_new:  # listing a large folder would cost more than most tests
            return [path for path in self._reported_new.pop(folder) if os.path.lexists(path)]
        paths = (os.path.join(folder, name) for name in os.listdir(folder) if name != "__pycache__")
        return [path for path in paths if path not in self._signatures]

    def _copy(self, path: str) -> None:
        copy = self._copies.setdefault(path, str(self._store / str(len(self._copies))))
        remove(copy)
        if os.path.islink(path):
            shutil.copy2(path, copy, follow_symlinks=False)
        elif os.path.isfile(path):
            with _readable(path):
                shutil.copyfile(path, copy)
            shutil.copystat(path, copy)

    def edit(self, path: Path, content: bytes) -> None:
        """With a time of its own, since bytecode is matched to a source by its time and size."""
        self._edits += 1
        path.parent.mkdir(parents=True, exist_ok=True)
        status = (path if path.exists() else path.parent).stat()
        _overwrite(str(path), content)
        os.utime(path, (status.st_atime, status.st_mtime - 2 * self._edits))

    @contextlib.contextmanager
    def _changed_paths(self) -> Iterator[list[str]]:
        """Known paths, a folder before its contents. Afterwards they count as unchanged again."""
        reported = self._watcher.take_changes()
        suspects = self._signatures.keys() if reported is None else reported & self._signatures.keys()
        changed = sorted(
            path
            for path in suspects
            if (reported and path not in self._folders) or _signature(path) != self._signatures[path]
        )
        for path in reported - suspects if reported else ():
            folder, name = os.path.split(path)
            self._reported_new.setdefault(folder, []).extend([path] if name != "__pycache__" else [])
        yield changed
        self._reported_new.clear()
        for path in {*changed, *map(os.path.dirname, changed)} & self._signatures.keys():
            if path in self._folders:
                os.utime(path, _LONG_AGO)
            self._signatures[path] = _signature(path)
        for folder in self._folders if reported is None else ():
            self._watcher.watch(folder)
        self._watcher.take_changes()

    def restore(self) -> None:
        with self._changed_paths() as changed:
            for path in changed:
                (self._restore_folder if path in self._folders else self._restore_file)(path)

    def _restore_folder(self, folder: str) -> None:
        if os.path.islink(folder) or not os.path.isdir(folder):
            remove(folder)
            os.mkdir(folder)
        os.chmod(folder, stat.S_IMODE(self._folders[folder]))
        for path in self._new_entries(folder):
            remove(path)

    def _restore_file(self, path: str) -> None:
        original = self._copies.get(path) or self._master + path[len(self._folder) :]
        if os.path.islink(original) or os.path.islink(path) or not os.path.isfile(path):
            remove(path)
        if os.path.islink(original):
            os.symlink(os.readlink(original), path)
        elif os.path.isfile(original):
            with _readable(original):
                _overwrite(path, Path(original).read_bytes())
            shutil.copystat(original, path)

    def adopt(self) -> None:
        """Makes the folder as it is now the state that `restore` returns to."""
        with self._changed_paths() as changed:
            for path in changed:
                if path in self._folders and os.path.isdir(path) and not os.path.islink(path):
                    self._folders[path], new = os.stat(path).st_mode, self._new_entries(path)
                else:
                    self._folders.pop(path, None)
                    del self._signatures[path]
                    new = [path]
                self._adopted.update(new)
                for file in (file for each in new if os.path.lexists(each) for file in self._track(each)):
                    self._copy(file)
        if changed and not self._watcher.is_working:
            time.sleep(_CLOCK_TICK)  # or the next change could leave a file's time as it is

    @property
    def has_adopted(self) -> bool:
        return bool(self._adopted)

    def reset(self) -> None:
        """Back to the master, without what was adopted."""
        self.restore()
        if self._adopted:
            for path in sorted(self._adopted):
                remove(path)
                original = self._master + path[len(self._folder) :]
                if os.path.isdir(original) and not os.path.islink(original):
                    shutil.copytree(original, path, symlinks=True)
                elif os.path.lexists(original):
                    shutil.copy2(original, path, follow_symlinks=False)
            self._adopted.clear()
            self._start()

    def close(self) -> None:
        self._watcher.close()


@contextlib.contextmanager
def _readable(path: str) -> Iterator[None]:
    """A test of permissions leaves files and folders that their owner may not read."""
    if os.access(path, os.R_OK | (os.X_OK if os.path.isdir(path) else 0)):
        yield
        return
    mode = stat.S_IMODE(os.stat(path).st_mode)
    os.chmod(path, mode | stat.S_IRUSR | stat.S_IXUSR)
    try:
        yield
    finally:
        os.chmod(path, mode)


def _overwrite(path: str, content: bytes) -> None:
    """In place: a server may hold the file open, and ext4 syncs a file that is emptied first."""
    if os.path.exists(path) and not os.access(path, os.R_OK | os.W_OK):
        os.chmod(path, stat.S_IRUSR | stat.S_IWUSR)
    with open(path, "r+b" if os.path.exists(path) else "wb") as file:
        file.write(content)
        file.truncate()


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        remove_tree(Path(path))
    elif os.path.lexists(path):
        os.unlink(path)


def remove_tree(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # a test left a folder that may not be written or listed
        open_up(folder)
        shutil.rmtree(folder, ignore_errors=True)


def open_up(folder: Path) -> None:
    folder.chmod(stat.S_IRWXU)
    for child in folder.iterdir():
        if child.is_dir() and not child.is_symlink():
            open_up(child)
