"""Where a project's root, sources and import roots are."""

import posixpath
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from mutgate.errors import CannotCheck
from mutgate.project import tests_in_sources
from mutgate.project.config import Config
from mutgate.project.pytest_settings import PYTEST_SETTINGS, Naming, pytest_words
from mutgate.project.tables import read_toml

_ROOT_MARKS = (*PYTEST_SETTINGS, "setup.py", ".git")
_NOT_PRODUCT_FOLDERS = {
    *("test", "tests", "testing", "e2e", "doc", "docs", "example", "examples", "samples", "demo"),
    *("bench", "benches", "benchmark", "benchmarks", "build", "dist", "ci", "bin", "scripts", "tools"),
    *("notebooks", "node_modules", "vendor", "third_party"),
}
_NOT_PRODUCT_FILES = {"setup.py", "noxfile.py", "manage.py", "fabfile.py", "toxfile.py", "hatch_build.py"}


@dataclass(frozen=True)
class Layout:
    """Paths are from the project root, with forward slashes."""

    sources: tuple[str, ...]
    import_roots: tuple[str, ...]
    modules: tuple[str, ...]
    tests: frozenset[str]  # the Python files that hold tests, or only serve them
    helpers: frozenset[str]  # of those, the ones among the sources that hold no test
    naming: Naming

    def module_name(self, path: str) -> str:
        roots = [root for root in self.import_roots if is_within(path, root)]
        name = PurePosixPath(path).relative_to(max(roots, key=len, default=".")).with_suffix("")
        parts = name.parts[:-1] if name.name == "__init__" and len(name.parts) > 1 else name.parts
        return ".".join(parts)


def find_root(start: Path) -> Path:
    """The nearest folder that looks like a project's, going no higher than the repository."""
    folders = (start, *start.parents)
    return next((up for up in folders if any((up / mark).exists() for mark in _ROOT_MARKS)), start)


def is_within(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(folder + "/")


def normal_path(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


def is_test_name(path: str) -> bool:
    """Whether pytest would take this file for a test module by default."""
    name = posixpath.basename(path)
    return name.endswith(".py") and (name.startswith("test_") or name.endswith("_test.py"))


def is_test_code(path: str) -> bool:
    *folders, name = path.split("/")
    return is_test_name(name) or name in ("conftest.py", "tests.py") or "tests" in folders


def is_among_tests(path: str) -> bool:
    """Such a file is a test's data, whatever its kind."""
    return bool(re.search(r"(^|/)test(_|[^/]*/)", path))


def find_layout(root: Path, config: Config, files: Collection[str]) -> Layout:
    """`files` are the project's own, from its root."""
    python = sorted(path for path in files if path.endswith(".py"))
    package_homes = [
        folder
        for folder in dict.fromkeys(("src", *_setuptools_folders(root), "lib"))
        if folder != "." and any(is_within(path, folder) for path in python)
    ]
    test_folders = [folder for folder in _pytest_paths(root, "testpaths") if _is_test_folder(folder, python)]
    on_path = [
        folder
        for folder in _pytest_paths(root, "pythonpath")
        if folder != "." and not _is_test_folder(folder, python) and any(is_within(p, folder) for p in python)
    ]
    if config.source:
        sources = [_configured_source(root, source, python) for source in config.source]
    else:
        # A `lib` beside other code is one more folder of a flat layout.
        homes = [home for home in package_homes if home != "lib"]
        sources = [*(homes or _flat_sources(files, python)), *on_path]
    naming, searched = Naming.of(root), _pytest_paths(root, "testpaths") or ["."]
    test_folders += {
        each for each in map(posixpath.dirname, filter(is_test_name, python)) if each.endswith("/test")
    }
    tests = {
        path for path in python if is_test_code(path) or any(is_within(path, each) for each in test_folders)
    }
    others = (
        path for path in python if path not in tests and any(is_within(path, each) for each in searched)
    )
    tests |= tests_in_sources.collected(root, others, naming)
    inside = {path for path in python if any(is_within(path, source) for source in sources)}
    helpers = tests_in_sources.helpers(root, inside - tests, tests).difference(config.source)
    tests = (tests | helpers).difference(config.source)
    modules = sorted(inside - tests)
    used = [source for source in dict.fromkeys(sources) if any(is_within(path, source) for path in modules)]
    roots = [folder for folder in (*package_homes, *on_path) if f"{folder}/__init__.py" not in files]
    return Layout(
        tuple(used),
        (*dict.fromkeys(roots), "."),
        tuple(modules),
        frozenset(tests),
        frozenset(helpers),
        naming,
    )


def _configured_source(root: Path, source: str, python: list[str]) -> str:
    path = normal_path(source).removeprefix(f"{root.as_posix()}/")
    if not any(is_within(file, path) for file in python):
        raise CannotCheck(
            f"The configured source {source!r} holds no Python file of this project.",
            "Give a path from the project root to files that git does not ignore.",
        )
    return path


def _flat_sources(files: Collection[str], python: list[str]) -> Iterable[str]:
    for name in dict.fromkeys(path.split("/")[0] for path in python):
        if name.startswith(".") or name in _NOT_PRODUCT_FOLDERS or name in _NOT_PRODUCT_FILES:
            continue
        is_another_project = f"{name}/pyproject.toml" in files or f"{name}/setup.py" in files
        if not is_another_project and not _is_test_folder(name, python):
            yield name


def _is_test_folder(folder: str, python: list[str]) -> bool:
    """A package with tests beside its code is not one; tests with a few helpers are."""
    if {"test", "tests", "testing"} & set(folder.split("/")):
        return True
    inside = [path for path in python if posixpath.dirname(path) == folder]
    tests = sum(map(is_test_name, inside))
    return f"{folder}/__init__.py" not in inside and tests * 2 > len(inside)


def _setuptools_folders(root: Path) -> list[str]:
    setuptools = read_toml(root / "pyproject.toml").table("tool", "setuptools")
    folders = [setuptools.table("package-dir").text("") or "."]
    if isinstance(setuptools.values.get("packages"), dict):
        folders += setuptools.table("packages", "find").texts("where") or ()
    return [normal_path(folder) for folder in folders]


def _pytest_paths(root: Path, key: str) -> list[str]:
    return list(map(normal_path, pytest_words(root, key)))
