"""Triggers for what a check was seen to run and read. Each name says enough to work out its digest again."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from mutgate.files import digest
from mutgate.gates.guards.digests import definition_digest, definitions, import_digest, parse
from mutgate.gates.guards.triggers import Tree, Triggers
from mutgate.project.layout import is_test_code
from mutgate.project.pytest_settings import PYTEST_SETTINGS

_KINDS = "file", "module", "function", "settings", "settings-above"
_FILE, _IMPORT, _FUNCTION, _SETTINGS, _SETTINGS_ABOVE = _KINDS


@dataclass(frozen=True)
class Use:
    path: str
    is_read: bool  # as data, or run with no probes, so all of it counts
    line: int = 0  # of a function that was entered; 0 for the import


def observed_names(uses: Iterable[Use], tree: Tree, declared: Triggers) -> set[str]:
    """Without what the `declared` triggers cover."""
    uses = [each for each in uses if each.path in tree.files and f"check {each.path}" not in declared]
    whole = {each.path for each in uses if each.is_read}
    names = {
        f"{_SETTINGS if PurePosixPath(path).name in PYTEST_SETTINGS else _FILE} {path}" for path in whole
    }
    # A new file of settings can take the place of the one that pytest read.
    checks = (name.removeprefix("check ") for name in declared if name.startswith("check "))
    names |= {f"{_SETTINGS_ABOVE} {PurePosixPath(path).parent}" for path in checks if is_test_code(path)}
    for path in {each.path for each in uses} - whole:
        if not (module := parse(tree.read(path))):
            names.add(f"{_FILE} {path}")
            continue
        names.add(f"{_IMPORT} {path}")
        lines = {each.line for each in uses if each.path == path}
        for name, node in definitions(module):
            if not isinstance(node, ast.ClassDef) and node.lineno in lines:
                names.add(f"{_FUNCTION} {path}:{name}")
    return names


def observed_triggers(names: Iterable[str], tree: Tree) -> Triggers:
    """The present digests for those of the names that `observed_names` makes."""
    return {name: _digest(name, tree) for name in names if name.partition(" ")[0] in _KINDS}


def _digest(name: str, tree: Tree) -> str | None:
    kind, _, what = name.partition(" ")
    if kind == _SETTINGS_ABOVE:
        return digest(_settings_files(PurePosixPath(what), tree))
    path = what.rpartition(":")[0] if kind == _FUNCTION else what
    if path not in tree.files:
        return None
    if kind == _FUNCTION:
        return definition_digest(tree.read(path), what[len(path) + 1 :])
    if kind == _SETTINGS:
        return digest(tree.pytest_settings(path))
    return import_digest(tree.read(path)) if kind == _IMPORT else tree.digest(path)


def _settings_files(folder: PurePosixPath, tree: Tree) -> list[str]:
    """Those that pytest could choose for tests in this folder. One with its name counts even if empty."""
    paths = (each / name for each in (folder, *folder.parents) for name in PYTEST_SETTINGS)
    present = (path for path in paths if str(path) in tree.files)
    return [str(path) for path in present if "pytest" in path.name or tree.pytest_settings(str(path))]
