"""The working tree as it stands: which files a test run needs, and what is in them."""

import hashlib
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from mutgate.errors import CannotCheck
from mutgate.files import digest
from mutgate.project.config import load_config
from mutgate.project.layout import find_root, is_within
from mutgate.project.model import Project, load_project
from mutgate.workspace.repository import Repository
from mutgate.workspace.untracked import (
    asked_for,
    ignored_for_imports,
    is_file_or_link,
    nested_files,
    worth_taking,
)


@dataclass(frozen=True)
class Snapshot:
    """Paths are from the top of the repository, which may hold more than the project."""

    repository: Repository
    project: Project
    files: Mapping[str, str]  # the digest of each
    untracked: frozenset[str]  # ignored files that are brought along included
    ignored: frozenset[str] = frozenset()  # those: what an install generates, which another job may lack
    links: frozenset[str] = frozenset()
    # Where to read from, once the tree is copied, so that the user may go on editing.
    _copies: list[Path] = field(default_factory=list, compare=False)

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
                if (entry[0] in modules or entry[0] not in self.untracked or self._is_new_code(entry[0]))
                and not self.is_baseline(entry[0])
            ]
        )

    def _is_new_code(self, path: str) -> bool:
        return path.endswith(".py") and not path.endswith("_version.py") and path not in self.ignored

    def project_files(self) -> list[str]:
        """Those inside the project, from its root."""
        return [path.removeprefix(self.prefix) for path in self.files if path.startswith(self.prefix)]

    def is_baseline(self, path: str) -> bool:
        names = ("survivors", "floors", "guards", "audit")
        return path in (f"{self.prefix}baselines/{name}.json" for name in names)

    def read(self, path: str) -> bytes:
        if copy := next((each / path for each in self._copies if (each / path).is_file()), None):
            return copy.read_bytes()
        content = (self.repository.top / path).read_bytes()
        if path not in self.links:
            self._require_unchanged(path, hashlib.sha256(content).hexdigest())
        return content

    def copy_to(self, folder: Path) -> None:
        """The user's own bytes rather than git's, so that no filter, hook or download runs."""
        top = self.repository.top
        for inner in {self.prefix, *map(os.path.dirname, self.files)}:
            (folder / inner).mkdir(parents=True, exist_ok=True)
        for path in self.links:
            (folder / path).symlink_to(_link_target(top, path))
        for path in self.files.keys() - self.links:
            self._require_unchanged(path, _file_digest(shutil.copy2(f"{top}/{path}", f"{folder}/{path}")))
        self._copies.append(folder)

    def _require_unchanged(self, path: str, found: str) -> None:
        # A log that mutgate's own output is sent to changes all the time.
        if found != self.files[path] and (path not in self.untracked or path.endswith(".py")):
            raise CannotCheck(f"{path} changed while mutgate was reading the tree.", "Run it again.")


def take_snapshot(start: Path) -> Snapshot:
    repository = Repository.containing(start)
    top, root = repository.top, find_root(start.resolve())
    config, prefix = load_config(root), _prefix(repository, root)
    tracked = set(repository.list_files("--cached"))
    new = set(worth_taking(top, repository.list_files("--others", "--exclude-standard")))
    own = {path for path in tracked | new if is_file_or_link(top / path)}
    nested = set(nested_files(top, (tracked | new) - own))
    # A submodule's code is a source only where the configuration says so.
    candidates = own | {path for path in nested if any(is_within(path, prefix + s) for s in config.source)}
    inside = {
        path.removeprefix(prefix)
        for path in candidates
        if path.startswith(prefix) and not os.path.islink(f"{top}/{path}")
    }
    project = load_project(root, config, inside)
    sources = [prefix + source for source in project.layout.sources if source != "."]
    brought = {*ignored_for_imports(repository, own, sources), *asked_for(top, root, config.copy)}
    paths = sorted(own | nested | brought)
    links = frozenset(path for path in paths if os.path.islink(f"{top}/{path}"))
    files = {
        path: digest(_link_target(top, path)) if path in links else _file_digest(f"{top}/{path}")
        for path in paths
    }
    untracked = frozenset(files.keys() - tracked - nested)
    return Snapshot(repository, project, files, untracked, frozenset(brought - own), links)


def _prefix(repository: Repository, root: Path) -> str:
    return "".join(f"{part}/" for part in root.relative_to(repository.top).parts)


def _file_digest(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _link_target(top: Path, path: str) -> str:
    """A link into the tree must lead into the copy; any other, to where it led before."""
    link = top / path
    target = Path(os.path.normpath(link.parent / link.readlink()))
    return os.path.relpath(target, link.parent) if target.is_relative_to(top) else str(target)
