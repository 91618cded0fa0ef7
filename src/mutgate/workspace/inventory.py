"""The names of a project's files, for commands that need no snapshot. Reads none of them."""

import os
import posixpath
from collections.abc import Iterator
from pathlib import Path

from mutgate.workspace.repository import run_git

# An environment, and mutmut's copy of the project.
_FOREIGN_MARKS = ("pyvenv.cfg", "mutmut-stats.json")


def repository_top(folder: Path) -> Path | None:
    return next((up for up in (folder, *folder.parents) if (up / ".git").exists()), None)


def project_prefix(root: Path) -> str:
    """The way from the top of the repository to the project: empty, or ending in a slash."""
    return "".join(f"{part}/" for part in root.relative_to(repository_top(root) or root).parts)


def list_files(root: Path) -> set[str]:
    """From `root`. In a repository, not those that git ignores."""
    paths: list[str] = []
    if repository_top(root):
        paths = run_git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    # An unpacked archive may lie in a folder that an unrelated repository ignores.
    paths = list(filter(None, paths)) or list(_walk(root))
    on_disk = {path: os.path.join(root, path) for path in without_foreign_folders(paths)}
    return {path for path, file in on_disk.items() if os.path.isfile(file) and not os.path.islink(file)}


def without_foreign_folders(paths: list[str]) -> list[str]:
    marks = (path for path in paths if posixpath.basename(path) in _FOREIGN_MARKS and "/" in path)
    foreign = tuple(posixpath.dirname(path) + "/" for path in marks)
    return [path for path in paths if not path.startswith(foreign)]


def _walk(root: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(root):
        is_foreign = folder != str(root) and any(mark in names for mark in _FOREIGN_MARKS)
        folders[:] = [
            name for name in folders if not (is_foreign or name[0] == "." or name == "node_modules")
        ]
        inside = Path(folder).relative_to(root)
        yield from ((inside / name).as_posix() for name in names)
