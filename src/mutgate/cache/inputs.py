"""Everything that a verdict can rest on, each thing with a name and a digest of its present state.

A set of names is a footprint. Its seal changes when any of the things named does.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable
from fnmatch import fnmatch
from functools import cache, cached_property, partial
from pathlib import Path

from mutgate.cache.segments import Segments, cut
from mutgate.cache.store import Store
from mutgate.files import MEGABYTE, digest
from mutgate.project.pytest_settings import pytest_settings
from mutgate.project.tables import read_toml
from mutgate.workspace.interpreter import Interpreter
from mutgate.workspace.snapshot import Snapshot
from mutgate.workspace.syntax import parse

EVERYTHING = "everything:"
_TOOL_OUTPUT = (
    "*.log",
    "*.out",
    ".coverage*",
    "coverage*.json",
    "coverage*.xml",
    "*junit*.xml",
    "*report*.*",
    "*.html",
    "*.patch",
    "mutants*.*",
    "mutgate*.*",
)
_SET_BY_MUTGATE = {"PATH", "PWD", "TMPDIR", "TEMP", "TMP", "VIRTUAL_ENV", "PYTEST_CURRENT_TEST"}
# Shells and CI services change these from run to run. One counts only if the project's code asks for it.
_PASSING = re.compile(
    r"_|OLDPWD|SHLVL|HOSTNAME|COLUMNS|LINES|PS1|STY|TMUX\w*|WINDOWID|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_\w+"
    r"|(GITHUB|RUNNER|ACTIONS|CI|GITLAB|BUILDKITE|CIRCLE|BUILD|PRE_COMMIT|GIT|SSH|XDG_SESSION|DBUS|VSCODE)_\w+"
    r"|I?TERM\w*|Image(OS|Version)"
)


@cache
def code_version() -> str:
    """Of mutgate itself, whose version number does not change with each commit."""
    return digest([path.read_bytes() for path in sorted(Path(__file__).parent.parent.rglob("*.py"))])


class Inputs:
    def __init__(self, snapshot: Snapshot, interpreter: Interpreter, store: Store) -> None:
        self.snapshot, self._interpreter, self._store = snapshot, interpreter, store
        self._segments: dict[str, Segments] = {}
        self._digests: dict[str, str | None] = {}

    @cached_property
    def files(self) -> dict[str, str]:
        """The digest of each, without what a CI job writes beside the project between runs."""
        return {
            path: each for path, each in self.snapshot.files.items() if not is_output(self.snapshot, path)
        }

    @cached_property
    def surroundings(self) -> str:
        """What every verdict rests on. A release of the project itself changes only its own version."""
        project = read_toml(self.snapshot.project.root / "pyproject.toml").table("project")
        own = re.sub(r"[-_.]+", "_", str(project.values.get("name"))).lower()
        installed = [each for each in self._interpreter.installed if not each.lower().startswith(f"{own}-")]
        variables = (name for name in os.environ.keys() - _SET_BY_MUTGATE if not _PASSING.fullmatch(name))
        return digest(self._interpreter.build, installed, self.seal(f"variable:{name}" for name in variables))

    def seal(self, footprint: Iterable[str]) -> str:
        return digest([(name, self.digest_of(name)) for name in sorted(footprint)])

    def segments(self, path: str) -> Segments:
        if path not in self._segments:
            key = f"segments:{digest(code_version(), path, self.snapshot.files[path])}"
            if stored := self._store.get(key):
                segments = Segments(**stored)
            else:
                segments = cut(path, self.snapshot.read(path), partial(parse, self._interpreter.path))
                self._store.put(key, vars(segments))
            self._segments[path] = segments
        return self._segments[path]

    def library_name(self, file: str) -> str | None:
        """Free of the machine's own paths where it can be. The standard library goes by the build."""
        for folder in self._interpreter.sites:
            if file.startswith(folder + os.sep):
                return f"installed:{file[len(folder) + 1 :]}"
        if file.startswith(self._interpreter.stdlib + os.sep):
            return None
        return f"outside:{file.removeprefix(f'{self.snapshot.repository.top}{os.sep}')}"

    def digest_of(self, name: str) -> str | None:
        if name not in self._digests:
            self._digests[name] = self._compute(*name.split(":", 1))
        return self._digests[name]

    def _compute(self, kind: str, what: str) -> str | None:
        files = self.snapshot.files
        match kind:
            case "everything":
                top = self.snapshot.repository.top
                return digest(self.files, [os.access(top / path, os.X_OK) for path in self.files])
            case "file":
                return files.get(what)
            case "import" | "code" | "settings" if what not in files:
                return None
            case "import":
                return self.segments(what).skeleton
            case "code":
                return digest(self.segments(what).skeleton, self.segments(what).functions)
            case "settings":
                return digest(pytest_settings(self.snapshot.repository.top / what))
            case "function":
                function, path = what.split(" ", 1)
                return self.segments(path).functions.get(function) if path in files else None
            case "variable" if what in _SET_BY_MUTGATE:
                return None
            case "variable":
                return digest(os.environ.get(what, "\0").replace(str(self.snapshot.repository.top), ""))
            case "program":
                return str(shutil.which(what) is not None)
            case "installed":
                copies = (_library_digest(Path(folder, what)) for folder in self._interpreter.sites)
                return next(filter(None, copies), None)
            case _:
                return _library_digest(self.snapshot.repository.top / what)


def is_output(snapshot: Snapshot, path: str) -> bool:
    """Such a file counts only if a test opens it."""
    name = path.removeprefix(snapshot.prefix)
    is_loose = path in snapshot.untracked and "/" not in name and not name.endswith(".py")
    return snapshot.is_baseline(path) or (is_loose and any(fnmatch(name, each) for each in _TOOL_OUTPUT))


def _library_digest(file: Path) -> str | None:
    try:
        size = file.stat().st_size
        # Nobody edits a large binary in place, and a framework has gigabytes of them.
        return str(size) if size > MEGABYTE else hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return None
