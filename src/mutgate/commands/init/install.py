"""How CI should install a project and what its tests need: as the project's own tool does."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from mutgate.project.tables import Table, read_toml

_TEST_NAMES = ("test", "tests", "testing", "dev")
_REQUIREMENTS = ("requirements-{}.txt", "requirements_{}.txt", "requirements/{}.txt", "{}-requirements.txt")
_FOR_MUTGATE = ("pytest", "pytest-cov")


@dataclass(frozen=True)
class Install:
    pip: tuple[str, ...] = _FOR_MUTGATE  # its arguments. It runs last, and keeps the versions that it finds.
    tool: tuple[str, ...] = ()  # a command that installs into the active environment


def choose_install(top: Path, root: Path, files: Collection[str]) -> Install:
    """`files` are the project's, from its root."""
    pyproject = read_toml(root / "pyproject.toml")
    tools = pyproject.table("tool").values
    # The members of a uv workspace share a lock file at its root.
    has_uv_lock = any((up / "uv.lock").exists() for up in (root, *root.parents) if up.is_relative_to(top))
    if "poetry.lock" in files or ("poetry" in tools and not has_uv_lock):
        return Install(tool=("poetry", "install", *_poetry_options(pyproject)))
    if has_uv_lock or "uv" in tools:
        locked = ("--locked",) if has_uv_lock else ()
        members = ("--all-packages",) if "workspace" in pyproject.table("tool", "uv").values else ()
        return Install(
            tool=("uv", "sync", "--active", "--inexact", *locked, *members, *_uv_options(pyproject))
        )
    return Install((*_pip_arguments(pyproject, files), *_FOR_MUTGATE))


def _for_tests(*tables: Table) -> list[str]:
    return [name for name in _TEST_NAMES if any(name in table.values for table in tables)]


def _uv_options(pyproject: Table) -> list[str]:
    groups = _for_tests(pyproject.table("dependency-groups"))
    extras = _for_tests(pyproject.table("project", "optional-dependencies"))
    return [*(f"--group={name}" for name in groups), *(f"--extra={name}" for name in extras)]


def _poetry_options(pyproject: Table) -> list[str]:
    own = pyproject.table("tool", "poetry")
    groups = _for_tests(own.table("group"), pyproject.table("dependency-groups"))
    extras = _for_tests(own.table("extras"), pyproject.table("project", "optional-dependencies"))
    return [*(f"--with={name}" for name in groups), *(f"--extras={name}" for name in extras)]


def _pip_arguments(pyproject: Table, files: Collection[str]) -> tuple[str, ...]:
    """A guess, from the usual places."""
    extras, groups = pyproject.table("project", "optional-dependencies"), pyproject.table("dependency-groups")
    ways = [
        way
        for name in _TEST_NAMES
        for way, is_there in (
            (("-e", f".[{name}]"), name in extras.values),
            (("--group", name), name in groups.values),
            *((("-r", form.format(name)), form.format(name) in files) for form in _REQUIREMENTS),
        )
        if is_there
    ]
    for_tests: tuple[str, ...] = ways[0] if ways else ()
    # As uv has it, a [project] table with no build system is an application, which cannot be installed.
    is_package = "setup.py" in files or "build-system" in pyproject.values
    itself = ("-e", ".") if is_package else pyproject.table("project").texts("dependencies") or ()
    if "-e" in for_tests:
        extra = for_tests[1].strip(".[]")
        itself, for_tests = ((), for_tests) if is_package else (itself, extras.texts(extra) or ())
    pinned = ("-r", "requirements.txt") if "requirements.txt" in files else ()
    return (*itself, *pinned, *for_tests)
