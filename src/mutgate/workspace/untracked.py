"""Which files a snapshot takes besides those that git tracks."""

import os
import posixpath
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatch
from functools import cache
from pathlib import Path, PurePosixPath

from mutgate.errors import CannotCheck
from mutgate.project.layout import is_within
from mutgate.workspace.inventory import without_foreign_folders
from mutgate.workspace.repository import Repository

# How a result file and a trace begin.
_OWN_OUTPUT = (b'{"mutgate": "result"', b'{"event": "mutgate"')
_IMPORTABLE = (".py", ".pyi", ".so", ".pyd", ".dylib", ".dll")
_LITTER = (
    *("__pycache__", ".git", ".mutgate", ".*_cache", ".hypothesis", ".DS_Store"),
    *("*.pyc", "*.swp", "*~", "*.log", ".coverage*"),
)
_SECRETS = (".env", ".env.*", "*.env", ".envrc")


def is_file_or_link(path: Path) -> bool:
    return path.is_symlink() or path.is_file()


def worth_taking(top: Path, untracked: list[str]) -> Iterator[str]:
    """Leaves out what people forget to ignore: environments, caches, mutmut's and our own output."""
    for path in without_foreign_folders(untracked):
        if {"__pycache__", ".mutgate"} & set(path.split("/")):
            continue
        if (top / path).is_file():
            with (top / path).open("rb") as file:
                if file.read(max(map(len, _OWN_OUTPUT))).startswith(_OWN_OUTPUT):
                    continue
        yield path.rstrip("/")


def nested_files(top: Path, folders: Iterable[str]) -> Iterator[str]:
    """The files of submodules and other nested repositories."""
    for folder in folders:
        if (top / folder / ".git").exists():
            inner = Repository(top / folder)
            listed = inner.list_files("--cached", "--others", "--exclude-standard")
            paths = set(worth_taking(inner.top, listed))
            own = {path for path in paths if is_file_or_link(inner.top / path)}
            for path in (*own, *nested_files(inner.top, paths - own), *ignored_for_imports(inner, own, [])):
                yield f"{folder}/{path}"


def ignored_for_imports(repository: Repository, own: Collection[str], sources: list[str]) -> Iterator[str]:
    """Generated modules, built extensions, package data and metadata."""
    top = repository.top
    packages = {posixpath.dirname(path) for path in own if path.endswith("/__init__.py")}.union(sources)
    for path in _ignored(repository):
        if (
            path.endswith((*_IMPORTABLE, ".egg-info", ".dist-info"))
            or any(is_within(path, package) for package in packages)
            or (top / path / "__init__.py").is_file()
        ):
            yield from _walk(top, top / path, (*_LITTER, *_SECRETS, "node_modules"))


def _ignored(repository: Repository) -> list[str]:
    """A folder stands for all that is in it."""
    entries = repository.list_files("--others", "--ignored", "--exclude-standard", "--directory")
    return [entry.rstrip("/") for entry in entries]


def left_behind(repository: Repository, taken: Collection[str]) -> list[str]:
    """The ignored files and folders that a test might want, and that a worktree lacks."""
    folders = {str(up) for path in taken for up in PurePosixPath(path).parents}

    @cache
    def is_unwanted(path: str) -> bool:
        """A cache or an environment often ignores itself, and git then lists its files one by one."""
        if any(fnmatch(posixpath.basename(path), pattern) for pattern in _LITTER):
            return True
        is_environment = os.path.exists(repository.top / path / "pyvenv.cfg")
        return is_environment or ("/" in path and is_unwanted(posixpath.dirname(path)))

    found, waiting = set(), _ignored(repository)
    for path in waiting:  # it grows
        if path in folders:
            waiting += (f"{path}/{name}" for name in os.listdir(repository.top / path))
        elif path not in taken and not is_unwanted(path):
            found.add(path)
    return sorted(found)


def asked_for(top: Path, root: Path, patterns: Iterable[str]) -> Iterator[str]:
    for pattern in patterns:
        absolute = Path(os.path.normpath(root / pattern))
        inside = absolute.is_relative_to(top) and absolute != top
        found = list(top.glob(str(absolute.relative_to(top)))) if inside else []
        if not found:
            cause = f"copy in [tool.mutgate] names {pattern!r}, which matches nothing inside the repository."
            raise CannotCheck(cause, "Create it first, or take it off the list.")
        for path in found:
            yield from _walk(top, path, ("__pycache__", ".git", ".mutgate"))


def _walk(top: Path, path: Path, unwanted: tuple[str, ...]) -> Iterator[str]:
    if any(fnmatch(path.name, pattern) for pattern in unwanted):
        return
    if is_file_or_link(path):
        yield path.relative_to(top).as_posix()
    elif path.is_dir() and not (path / "pyvenv.cfg").exists():
        for child in path.iterdir():
            yield from _walk(top, child, unwanted)
