"""The working tree as it stands: which files a test run needs, and what is in them."""

import hashlib
import os
import posixpath
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from mutgate.errors import CannotCheck
from mutgate.files import digest
from mutgate.project.config import load_config
from mutgate.project.layout import find_root, is_within
from mutgate.project.model import Project, load_project
from mutgate.workspace.inventory import without_foreign_folders
from mutgate.workspace.repository import Repository

RESULT_SIGNATURE = b'{"mutgate": "result"'
_IMPORTABLE = (".py", ".pyi", ".so", ".pyd", ".dylib", ".dll")
_LITTER = (
    *("__pycache__", ".git", ".mutgate", ".*_cache", ".hypothesis", ".DS_Store", "node_modules"),
    *("*.pyc", "*.swp", "*~", "*.log", ".coverage*"),
)
_SECRETS = (".env", ".env.*", "*.env", ".envrc")


@dataclass(frozen=True)
class Snapshot:
    """Paths are from the top of the repository, which may hold more than the project."""

    repository: Repository
    project: Project
    files: Mapping[str, str]  # the digest of each
    untracked: frozenset[str]  # ignored files that are brought along included

    @cached_property
    def prefix(self) -> str:
        return _prefix(self.repository, self.project.root)

    @cached_property
    def identity(self) -> str:
        """The same in each clone of one change, whatever reports and artifacts lie beside it."""
        modules = {self.prefix + module.path for module in self.project.modules}
        return digest(
            [
                entry
                for entry in sorted(self.files.items())
                if (entry[0] in modules or entry[0] not in self.untracked or _is_new_code(entry[0]))
                and not self.is_baseline(entry[0])
            ]
        )

    def is_baseline(self, path: str) -> bool:
        names = ("survivors", "floors", "guards", "audit")
        return path in (f"{self.prefix}baselines/{name}.json" for name in names)

    def read(self, path: str) -> bytes:
        content = (self.repository.top / path).read_bytes()
        if not (self.repository.top / path).is_symlink():
            self._require_unchanged(path, hashlib.sha256(content).hexdigest())
        return content

    def copy_to(self, folder: Path) -> None:
        """The user's own bytes rather than git's, so that no filter, hook or download runs."""
        top = self.repository.top
        (folder / self.prefix).mkdir(parents=True, exist_ok=True)
        for path in self.files:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            if (top / path).is_symlink():
                (folder / path).symlink_to(_link_target(top, path))
            else:
                shutil.copy2(top / path, folder / path)
                self._require_unchanged(path, _file_digest(folder, path))

    def _require_unchanged(self, path: str, found: str) -> None:
        # A log that mutgate's own output is sent to changes all the time.
        if found != self.files[path] and (path not in self.untracked or path.endswith(".py")):
            raise CannotCheck(f"{path} changed while mutgate was reading the tree.", "Run it again.")


def _is_new_code(path: str) -> bool:
    return path.endswith(".py") and not path.endswith("_version.py")


def take_snapshot(start: Path) -> Snapshot:
    repository = Repository.containing(start)
    top, root = repository.top, find_root(start.resolve())
    config, prefix = load_config(root), _prefix(repository, root)
    tracked = set(repository.list_files("--cached"))
    new = set(_worth_taking(top, repository.list_files("--others", "--exclude-standard")))
    own = {path for path in tracked | new if _is_file(top / path)}
    nested = set(_nested_files(top, (tracked | new) - own))
    # A submodule's code is a source only where the configuration says so.
    candidates = own | {path for path in nested if any(is_within(path, prefix + s) for s in config.source)}
    inside = {
        path.removeprefix(prefix)
        for path in candidates
        if path.startswith(prefix) and not (top / path).is_symlink()
    }
    project = load_project(root, config, inside)
    sources = [prefix + source for source in project.layout.sources if source != "."]
    brought = {*_ignored_for_imports(repository, own, sources), *_asked_for(top, root, config.copy)}
    files = {path: _file_digest(top, path) for path in sorted(own | nested | brought)}
    return Snapshot(repository, project, files, frozenset(files.keys() - tracked - nested))


def _prefix(repository: Repository, root: Path) -> str:
    return "".join(f"{part}/" for part in root.relative_to(repository.top).parts)


def _is_file(path: Path) -> bool:
    return path.is_symlink() or path.is_file()


def _file_digest(top: Path, path: str) -> str:
    if (top / path).is_symlink():
        return digest(_link_target(top, path))
    with (top / path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _link_target(top: Path, path: str) -> str:
    """A link into the tree must lead into the copy; any other, to where it led before."""
    link = top / path
    target = Path(os.path.normpath(link.parent / link.readlink()))
    return os.path.relpath(target, link.parent) if target.is_relative_to(top) else str(target)


def _worth_taking(top: Path, untracked: list[str]) -> Iterator[str]:
    """Leaves out what people forget to ignore: environments, caches, mutmut's and our own output."""
    for path in without_foreign_folders(untracked):
        if {"__pycache__", ".mutgate"} & set(path.split("/")):
            continue
        if (top / path).is_file():
            with (top / path).open("rb") as file:
                if file.read(len(RESULT_SIGNATURE)) == RESULT_SIGNATURE:
                    continue
        yield path.rstrip("/")


def _nested_files(top: Path, folders: Iterable[str]) -> Iterator[str]:
    """The files of submodules and other nested repositories."""
    for folder in folders:
        if (top / folder / ".git").exists():
            inner = Repository(top / folder)
            listed = inner.list_files("--cached", "--others", "--exclude-standard")
            paths = set(_worth_taking(inner.top, listed))
            own = {path for path in paths if _is_file(inner.top / path)}
            for path in (*own, *_nested_files(inner.top, paths - own), *_ignored_for_imports(inner, own, [])):
                yield f"{folder}/{path}"


def _ignored_for_imports(repository: Repository, own: Collection[str], sources: list[str]) -> Iterator[str]:
    """Generated modules, built extensions, package data and metadata."""
    top = repository.top
    packages = {posixpath.dirname(path) for path in own if path.endswith("/__init__.py")}.union(sources)
    for entry in repository.list_files("--others", "--ignored", "--exclude-standard", "--directory"):
        path = entry.rstrip("/")
        if (
            path.endswith((*_IMPORTABLE, ".egg-info", ".dist-info"))
            or any(is_within(path, package) for package in packages)
            or (top / path / "__init__.py").is_file()
        ):
            yield from _walk(top, top / path, (*_LITTER, *_SECRETS))


def _asked_for(top: Path, root: Path, patterns: Iterable[str]) -> Iterator[str]:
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
    if _is_file(path):
        yield path.relative_to(top).as_posix()
    elif path.is_dir() and not (path / "pyvenv.cfg").exists():
        for child in path.iterdir():
            yield from _walk(top, child, unwanted)
