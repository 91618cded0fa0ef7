"""Everything that a verdict can rest on, each thing with a name and a digest of its present state.

A set of names is a footprint. Its seal changes when any of the things named does.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import asdict
from fnmatch import fnmatch
from functools import cache, cached_property
from pathlib import Path

from mutgate.cache.segments import Segments, cut, is_test_function
from mutgate.cache.store import Store
from mutgate.files import MEGABYTE, digest
from mutgate.project.layout import is_among_tests, is_test_name
from mutgate.workspace.interpreter import Interpreter
from mutgate.workspace.snapshot import Snapshot

EVERYTHING = "everything:"
_PROSE = ("*.md", "*.rst", ".github/*", ".gitlab-ci.yml")
TOOL_OUTPUT = (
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
_READ_BY_PYTHON = (
    *("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "DJANGO_SETTINGS_MODULE"),
    *("PYTHONHASHSEED", "PYTHONOPTIMIZE", "PYTHONWARNINGS", "PYTHONDEVMODE", "PYTHONUTF8", "PYTHONPATH"),
    *("LANG", "LC_ALL", "LC_CTYPE", "TZ"),
)


@cache
def code_version() -> str:
    """Of mutgate itself, whose version number does not change with each commit."""
    return digest([path.read_bytes() for path in sorted(Path(__file__).parent.parent.rglob("*.py"))])


class Inputs:
    def __init__(self, snapshot: Snapshot, interpreter: Interpreter, store: Store) -> None:
        self._snapshot, self._interpreter, self._store = snapshot, interpreter, store
        self._segments: dict[str, Segments] = {}
        self._digests: dict[str, str | None] = {}

    @cached_property
    def _files(self) -> dict[str, str]:
        return {path: content for path, content in self._snapshot.files.items() if not self._is_output(path)}

    def _is_output(self, path: str) -> bool:
        """What a CI job writes beside the project between runs. It counts only if a test opens it."""
        name = path.removeprefix(self._snapshot.prefix)
        is_loose = path in self._snapshot.untracked and "/" not in name and not name.endswith(".py")
        return self._snapshot.is_baseline(path) or (is_loose and _matches(name, TOOL_OUTPUT))

    @cached_property
    def surroundings(self) -> str:
        """What every verdict rests on, since its use cannot be observed: C code may read any data file."""
        top = self._snapshot.repository.top
        data = {
            path: (content if _is_data(path) else None, os.access(top / path, os.X_OK))
            for path, content in self._files.items()
        }
        variables = self.seal(f"variable:{name}" for name in _READ_BY_PYTHON)
        return digest(self._interpreter.build, self._interpreter.installed, data, variables)

    def seal(self, footprint: Iterable[str]) -> str:
        return digest([(name, self._digest(name)) for name in sorted(footprint)])

    def segments(self, path: str) -> Segments:
        if path not in self._segments:
            key = f"segments:{digest(path, self._snapshot.files[path])}"
            if stored := self._store.get(key):
                self._segments[path] = Segments(**stored)
            else:
                self._segments[path] = cut(self._snapshot.read(path), is_test_module=is_test_name(path))
                self._store.put(key, asdict(self._segments[path]))
        return self._segments[path]

    def test_functions(self, footprint: Iterable[str]) -> set[str]:
        """Those of the imported test modules. No part of one counts as what the import runs."""
        paths = (name.removeprefix("import:") for name in footprint if name.startswith("import:"))
        return {
            f"function:{name} {path}"
            for path in filter(is_test_name, paths)
            for name in filter(is_test_function, self.segments(path).functions)
        }

    def library_name(self, file: str) -> str | None:
        """Free of the machine's own paths where it can be. The standard library goes by the build."""
        for folder in self._interpreter.sites:
            if file.startswith(folder + os.sep):
                return f"installed:{file[len(folder) + 1 :]}"
        if file.startswith(self._interpreter.stdlib + os.sep):
            return None
        return f"outside:{file.removeprefix(f'{self._snapshot.repository.top}{os.sep}')}"

    def _digest(self, name: str) -> str | None:
        if name not in self._digests:
            self._digests[name] = self._compute(*name.split(":", 1))
        return self._digests[name]

    def _compute(self, kind: str, what: str) -> str | None:
        files = self._snapshot.files
        match kind:
            case "everything":
                return digest(self._files)
            case "file":
                return files.get(what)
            case "import" | "variables-named-in" if what not in files:
                return None
            case "import":
                return self.segments(what).skeleton
            case "function":
                function, path = what.split(" ", 1)
                return self.segments(path).functions.get(function) if path in files else None
            case "variable" if what in _SET_BY_MUTGATE:
                return None
            case "variable":
                return digest(os.environ.get(what, "\0").replace(str(self._snapshot.repository.top), ""))
            case "variables-named-in":
                named = set(re.findall(r"""["'](\w+)["']""", self._snapshot.read(what).decode("latin-1")))
                prefixes = tuple(name.upper() for name in named if name.endswith("_") and name[0] != "_")
                found = (name for name in os.environ if name in named or name.upper().startswith(prefixes))
                return self.seal(f"variable:{name}" for name in found)
            case "program":
                return str(shutil.which(what) is not None)
            case "installed":
                copies = (_library_digest(Path(folder, what)) for folder in self._interpreter.sites)
                return next(filter(None, copies), None)
            case _:
                return _library_digest(self._snapshot.repository.top / what)


def _is_data(path: str) -> bool:
    return not path.endswith(".py") and (is_among_tests(path) or not _matches(path, _PROSE))


def _matches(path: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(path, pattern) for pattern in patterns)


def _library_digest(file: Path) -> str | None:
    try:
        size = file.stat().st_size
        # Nobody edits a large binary in place, and a framework has gigabytes of them.
        return str(size) if size > MEGABYTE else hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return None
