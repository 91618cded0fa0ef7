"""Which files among the sources are tests, or only serve them, though their names do not say so."""

import contextlib
import posixpath
import re
from collections.abc import Callable, Collection, Iterable
from functools import cache, partial
from pathlib import Path

from mutgate.project.pytest_settings import Naming

_DEFINITION = re.compile(r"(?m)^(?:(?:async )?def (\w+)|class (\w+)(.*))")
_FRAMEWORK = re.compile(
    r"(?m)^(?:import|from) (?:pytest|unittest|django\.test|rest_framework\.test|hypothesis)\b"
    r"|^class \w+\((?:factory\.[\w.]*|DjangoModel)Factory\)"
)
_HELPER_NAME = re.compile(r"factories|fixtures|fakes|mocks|test_?(?:utils?|helpers?)")
_PACKAGING = ("pyproject.toml", "setup.cfg", "setup.py")


def collected(root: Path, paths: Iterable[str], naming: Naming) -> set[str]:
    """Those in which pytest would find a test. `python_files` may match every file."""

    def holds_a_test(path: str) -> bool:
        return any(
            naming.is_function(function) if function else naming.is_class(name) or "TestCase" in bases
            for function, name, bases in _DEFINITION.findall(_read(root, path))
        )

    return {path for path in paths if naming.is_file(path) and holds_a_test(path)}


def helpers(root: Path, modules: Collection[str], tests: Collection[str]) -> set[str]:
    """Modules that look made for tests, and that tests use and no other module does."""
    read: Callable[[str], str] = cache(partial(_read, root))
    if any("pytest11" in read(name) for name in _PACKAGING):  # a plugin's own code imports pytest
        return set()
    found = {
        path
        for path in modules
        if "/" in path
        and not path.endswith("__init__.py")
        and (_HELPER_NAME.fullmatch(_stem(path)) or _FRAMEWORK.search(read(path)))
    }

    def is_used(path: str, users: Iterable[str]) -> bool:
        return any(may_import(read(user), path) for user in users if user != path)

    while in_use := {path for path in found if is_used(path, set(modules) - found)}:
        found -= in_use
    return {path for path in found if is_used(path, (*tests, *found))}


def may_import(text: str, path: str) -> bool:
    """By an import statement, or by a dotted name in a string."""
    name = re.escape(stem := _stem(path))
    forms = rf"""(?m)^\s*(?:(?:import|from)\b.*\b{name}\b|{name}(?: as \w+)?,?$)|\.{name}["'.:]"""
    return stem in text and bool(re.search(forms, text))


def _stem(path: str) -> str:
    return posixpath.basename(path.removesuffix("/__init__.py")).removesuffix(".py")


def _read(root: Path, path: str) -> str:
    with contextlib.suppress(OSError):
        return (root / path).read_text("utf-8-sig", errors="replace")
    return ""
