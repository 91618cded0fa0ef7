"""How CI should install a project and what its tests need: as the project's own tool does."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from mutgate.project.tables import Table, read_ini, read_toml

_TEST_NAMES = ("test", "tests", "testing", "dev", "development", "local", "ci")
_REQUIREMENTS = re.compile(r"(tests?/)?[^/]*requirements[^/]*\.txt|(requirements|reqs)/[^/]+\.txt")
_OF_THE_PRODUCT = ("requirements.txt", "requirements/base.txt", "requirements/common.txt")
_TEST_PACKAGE = re.compile(r"(?im)(^|[\"'])\s*(pytest|coverage|factory.boy)")
_FOR_MUTGATE = ("pytest", "pytest-cov")


@dataclass(frozen=True)
class Install:
    pip: tuple[str, ...] = _FOR_MUTGATE  # its arguments. It runs last, and keeps the versions that it finds.
    tool: tuple[str, ...] = ()  # a command that installs into the active environment


def choose_install(top: Path, root: Path, files: Collection[str], plugins: tuple[str, ...] = ()) -> Install:
    """`files` are the project's, from its root. `plugins` are pytest's, which it may not list yet."""
    needed = (*_FOR_MUTGATE, *plugins)
    pyproject = read_toml(root / "pyproject.toml")
    tools = pyproject.table("tool").values
    # The members of a uv workspace share a lock file at its root.
    has_uv_lock = any((up / "uv.lock").exists() for up in (root, *root.parents) if up.is_relative_to(top))
    if "poetry.lock" in files or ("poetry" in tools and not has_uv_lock):
        return Install(needed, ("poetry", "install", *_poetry_options(pyproject)))
    if has_uv_lock or "uv" in tools:
        locked = ("--locked",) if has_uv_lock else ()
        members = ("--all-packages",) if "workspace" in pyproject.table("tool", "uv").values else ()
        return Install(
            needed, ("uv", "sync", "--active", "--inexact", *locked, *members, *_uv_options(pyproject))
        )
    return Install((*_pip_arguments(root, pyproject, files), *needed))


def _for_tests(*tables: Table) -> list[str]:
    return _best_first({name: str(value) for table in tables for name, value in table.values.items()})


def _best_first(lists: Mapping[str, str]) -> list[str]:
    """Of lists of packages by name: those that hold a testing tool, then those that are named for tests."""

    def rank(name: str) -> tuple[int, int, str]:
        words = re.split(r"[^a-z]+", name.lower())
        known = min(
            (_TEST_NAMES.index(each) for each in words if each in _TEST_NAMES), default=len(_TEST_NAMES)
        )
        return int(not _TEST_PACKAGE.search(lists[name])), known, name

    return [name for name in sorted(lists, key=rank) if rank(name)[:2] != (1, len(_TEST_NAMES))]


def _uv_options(pyproject: Table) -> list[str]:
    groups = _for_tests(pyproject.table("dependency-groups"))
    extras = _for_tests(pyproject.table("project", "optional-dependencies"))
    return [*(f"--group={name}" for name in groups), *(f"--extra={name}" for name in extras)]


def _poetry_options(pyproject: Table) -> list[str]:
    own = pyproject.table("tool", "poetry")
    groups = _for_tests(own.table("group"), pyproject.table("dependency-groups"))
    extras = _for_tests(own.table("extras"), pyproject.table("project", "optional-dependencies"))
    return [*(f"--with={name}" for name in groups), *(f"--extras={name}" for name in extras)]


def _pip_arguments(root: Path, pyproject: Table, files: Collection[str]) -> tuple[str, ...]:
    """A guess, from the usual places."""
    extras = pyproject.table("project", "optional-dependencies")
    of_setuptools = read_ini(root / "setup.cfg", "options.extras_require") or {}
    pinned = [path for path in _OF_THE_PRODUCT if path in files][:1]
    lists = (path for path in files if _REQUIREMENTS.fullmatch(path) and path not in pinned)
    ways = {
        **{f"-e .[{name}]": str(value) for name, value in {**of_setuptools, **extras.values}.items()},
        **{
            f"--group {name}": str(value)
            for name, value in pyproject.table("dependency-groups").values.items()
        },
        **{f"-r {path}": (root / path).read_text("utf-8-sig", errors="replace") for path in lists},
    }
    for_tests = tuple(_best_first(ways)[0].split(" ", 1)) if _best_first(ways) else ()
    # With no build system, pip can be trusted to find a project's packages only if they are under src.
    is_under_src = "project" in pyproject.values and any(path.startswith("src/") for path in files)
    is_package = "setup.py" in files or "build-system" in pyproject.values or is_under_src
    itself = ("-e", ".") if is_package else pyproject.table("project").texts("dependencies") or ()
    if "-e" in for_tests:
        extra = for_tests[1].strip(".[]")
        itself, for_tests = ((), for_tests) if is_package else (itself, extras.texts(extra) or ())
    return (*itself, *(word for path in pinned for word in ("-r", path)), *for_tests)
