"""A Django project's settings and test runner, as far as its files show them."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mutgate.errors import CannotCheck
from mutgate.project.pytest_settings import pytest_words

SETTING = "DJANGO_SETTINGS_MODULE"
_NAMED = re.compile(rf"""{SETTING}["']\s*(?:,|\] *=)\s*["']([\w.]+)["']""")
_RUNNER = re.compile(r"""(?m)^\s*TEST_RUNNER *= *["']([\w.]+)\.(\w+)["']""")
_SET_UP_BY_HAND = re.compile(rf"{SETTING}|settings\.configure\(")
_SIGN_OF_NO_PLUGIN = re.compile(rf"ImproperlyConfigured|AppRegistryNotReady|option: {SETTING}|no such table")


@dataclass(frozen=True)
class Runner:
    """One that the project has written."""

    name: str
    methods: frozenset[str]  # those of its file


@dataclass(frozen=True)
class Django:
    folder: str  # of manage.py, from the project root
    settings: str
    runner: Runner | None


def find(root: Path) -> Django | None:
    scripts = (*root.glob("manage.py"), *sorted(root.glob("[!.]*/manage.py")))
    for script in scripts:
        if named := _NAMED.search(_read(script)):
            settings = next(_for_tests(script.parent, named[1]), named[1])
            return Django(
                script.parent.relative_to(root).as_posix(), settings, _own_runner(script.parent, settings)
            )
    return None


def is_configured(root: Path) -> bool:
    """Whether pytest is told which settings to use."""
    conftests = (*root.glob("conftest.py"), *root.glob("*/conftest.py"))
    options = pytest_words(root, "addopts")
    return bool(
        pytest_words(root, SETTING)
        or pytest_words(root, SETTING.lower())  # as configparser gives the keys of an INI file
        or any(each.startswith("--ds") for each in options)
        or any(_SET_UP_BY_HAND.search(_read(each)) for each in conftests)
    )


def explain(root: Path, error: CannotCheck) -> CannotCheck | None:
    """A plainer error for tests that do not run, if that is because only manage.py can run them."""
    if not find(root):
        return None
    install = "Install pytest-django beside the project's other packages."
    if not (is_configured(root) or SETTING in os.environ):
        cause = "This is a Django project, and pytest, which mutgate runs, is not set up for it."
        return CannotCheck(cause, f"Run `mutgate init`, which writes what is needed. {install}")
    if "cannot import pytest" in error.cause or (
        _SIGN_OF_NO_PLUGIN.search(error.detail) and "django-" not in error.detail
    ):
        return CannotCheck(error.cause, f"{install} {error.remedy}", error.detail)
    return None


def _for_tests(folder: Path, settings: str) -> Iterator[str]:
    """Settings of their own for the tests, beside the usual ones."""
    package = settings.rpartition(".")[0]
    is_in_package = package.endswith("settings")
    names = ("test", "testing", "tests") if is_in_package else ("test_settings", "settings_test")
    for name in (*(f"{package}.{each}" for each in names), f"{settings}.test", f"{settings}.testing"):
        if _file_of(folder, name):
            yield name


def _own_runner(folder: Path, settings: str) -> Runner | None:
    file = _file_of(folder, settings)
    others = sorted(file.parent.glob("*.py")) if file else []  # which it may import
    named = next(filter(None, (_RUNNER.search(_read(each)) for each in (file, *others) if each)), None)
    if not (named and (source := _file_of(folder, named[1]))):
        return None
    return Runner(f"{named[1]}.{named[2]}", frozenset(re.findall(r"def (\w+)\(self", _read(source))))


def _file_of(folder: Path, module: str) -> Path | None:
    stem = folder.joinpath(*module.split("."))
    return next((each for each in (stem.with_suffix(".py"), stem / "__init__.py") if each.is_file()), None)


def _read(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace")
