"""Keeps a folder as it was, so that one trial's leftovers never reach the next."""

import os
import shutil
import stat
import zlib
from pathlib import Path

_LONG_AGO = (10**9, 10**9)
_SMALL = 1 << 16


def _signature(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_mode


class FolderRestorer:
    """A change shows as a new modification time, so every time is kept in the past."""

    def __init__(self, folder: Path, master: Path) -> None:
        self._folder, self._master = str(folder), str(master)
        self._edits = 0
        self._signatures: dict[str, tuple[int, int, int] | None] = {}  # a folder before its contents
        self._folders: dict[str, int] = {}
        self._unmastered: dict[str, bytes] = {}
        for parent, folders, files in os.walk(folder):
            os.utime(parent, _LONG_AGO)
            self._folders[parent] = os.stat(parent).st_mode
            for path in (parent, *(os.path.join(parent, name) for name in (*folders, *files))):
                self._signatures[path] = _signature(path)
        if (folder / ".git").is_file():
            self._unmastered[str(folder / ".git")] = (folder / ".git").read_bytes()

    def edit(self, path: Path, content: bytes) -> None:
        """With a time of its own, since bytecode is matched to a source by its time and size."""
        self._edits += 1
        path.parent.mkdir(parents=True, exist_ok=True)
        status = (path if path.exists() else path.parent).stat()
        _overwrite(str(path), content)
        os.utime(path, (status.st_atime, status.st_mtime - 2 * self._edits))

    def restore(self) -> dict[str, int]:
        """Returns a checksum of each path that had changed, by its place in the folder."""
        changed: dict[str, int] = {}
        stale = [path for path, signature in self._signatures.items() if _signature(path) != signature]
        for path in stale:
            if path in self._folders:
                changed.update(self._restore_folder(path))
            else:
                changed[path] = _checksum(path)
                self._restore_file(path)
        for path in {*stale, *map(os.path.dirname, stale)} & self._signatures.keys():
            if path in self._folders:
                os.utime(path, _LONG_AGO)
            self._signatures[path] = _signature(path)
        return {path[len(self._folder) + 1 :]: value for path, value in changed.items()}

    def _restore_folder(self, folder: str) -> dict[str, int]:
        if os.path.islink(folder) or not os.path.isdir(folder):
            _remove(folder)
            os.mkdir(folder)
        os.chmod(folder, stat.S_IMODE(self._folders[folder]))
        entries = (entry for entry in os.scandir(folder) if entry.name != "__pycache__")
        extra = {entry.path: _checksum(entry.path) for entry in entries if entry.path not in self._signatures}
        for path in extra:
            _remove(path)
        return extra

    def _restore_file(self, path: str) -> None:
        original = self._master + path[len(self._folder) :]
        if os.path.islink(original) or os.path.islink(path) or not os.path.isfile(path):
            _remove(path)
        if os.path.islink(original):
            os.symlink(os.readlink(original), path)
        elif path in self._unmastered:
            _overwrite(path, self._unmastered[path])
        else:
            _overwrite(path, Path(original).read_bytes())
            status = os.stat(original)
            os.chmod(path, stat.S_IMODE(status.st_mode))
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def _overwrite(path: str, content: bytes) -> None:
    """In place: a server may hold the file open, and ext4 syncs a file that is emptied first."""
    if os.path.exists(path) and not os.access(path, os.W_OK):
        os.chmod(path, stat.S_IRUSR | stat.S_IWUSR)
    with open(path, "r+b" if os.path.exists(path) else "wb") as file:
        file.write(content)
        file.truncate()


def _checksum(path: str) -> int:
    try:
        status = os.lstat(path)
        if stat.S_ISDIR(status.st_mode):
            return len(os.listdir(path))
        if stat.S_ISREG(status.st_mode) and status.st_size < _SMALL:
            return zlib.crc32(Path(path).read_bytes())
    except OSError:
        return -1
    return status.st_size


def _remove(path: str) -> None:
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
