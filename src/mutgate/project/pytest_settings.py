"""The files in which pytest looks for its settings."""

import contextlib
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from mutgate.project.tables import read_ini, read_toml

# In pytest's order of precedence, each with its table or section.
PYTEST_SETTINGS = {
    **dict.fromkeys(("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"), "pytest"),
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}


def pytest_settings(file: Path) -> dict[str, Any]:
    section = PYTEST_SETTINGS[file.name]
    if file.suffix != ".toml":
        return read_ini(file, section) or {}
    table = read_toml(file).table(*section.split("."))
    return table.table("ini_options").values or table.values


def settings_in(name: str, content: bytes | None) -> dict[str, Any]:
    """Of a version of the file that is not on disk."""
    with as_file(name, content) as file:
        return pytest_settings(file)


@contextlib.contextmanager
def as_file(name: str, content: bytes | None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, name)).write_bytes(content or b"")
        yield file


def pytest_words(root: Path, key: str) -> list[str]:
    """A setting that is a list, from the file that pytest would use."""
    in_order_of_precedence = (pytest_settings(root / name) for name in PYTEST_SETTINGS)
    value = next(filter(None, in_order_of_precedence), {}).get(key, [])
    return shlex.split(value) if isinstance(value, str) else value


@dataclass(frozen=True)
class Naming:
    """pytest's python_files, python_classes and python_functions."""

    files: Sequence[str] = ("test_*.py", "*_test.py")
    classes: Sequence[str] = ("Test",)
    functions: Sequence[str] = ("test",)

    @classmethod
    def of(cls, root: Path) -> "Naming":
        return cls(*(pytest_words(root, f"python_{kind}") or usual for kind, usual in vars(cls()).items()))

    def is_file(self, path: str) -> bool:
        return any(PurePosixPath(path).match(pattern) for pattern in self.files if pattern)

    def is_class(self, name: str) -> bool:
        return _is_named(name, self.classes)

    def is_function(self, name: str) -> bool:
        return _is_named(name, self.functions)


def _is_named(name: str, patterns: Sequence[str]) -> bool:
    return any(name.startswith(pattern) or fnmatchcase(name, pattern) for pattern in patterns)
