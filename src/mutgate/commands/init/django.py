"""Writes what pytest-django needs to run the tests that `manage.py test` does."""

import json
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from mutgate.files import write_text
from mutgate.gates.findings import Finding, Level
from mutgate.project import django
from mutgate.project.pytest_settings import PYTEST_SETTINGS, pytest_settings

_RULE = "django"
_USUAL_FILES = ("tests.py", "test_*.py", "*_tests.py")
_CONFTEST = '''\
"""Lets pytest use the test runner that the settings name."""

import pytest
from django.conf import settings
from django.test.utils import get_runner

RUNNER = pytest.StashKey()


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    runner = config.stash[RUNNER] = get_runner(settings)(interactive=False, verbosity=0)
    runner.setup_test_environment()
    config.add_cleanup(runner.teardown_test_environment)


@pytest.fixture(scope="session", autouse=True)
def django_test_environment():
    """It replaces pytest-django's, since the runner has set the environment up."""
'''
_DATABASES = """

@pytest.fixture(scope="session")
def django_db_setup(pytestconfig, django_db_blocker, django_db_modify_db_settings):
    with django_db_blocker.unblock():
        databases = pytestconfig.stash[RUNNER].setup_databases()
    yield
    with django_db_blocker.unblock():
        pytestconfig.stash[RUNNER].teardown_databases(databases)
"""
_BEYOND_PYTEST = ("run_tests", "build_suite", "run_suite")


def set_up(root: Path, found: django.Django, files: Collection[str]) -> Iterator[Finding]:
    if django.is_configured(root):
        return
    yield _write_settings(root, found, files)
    if found.runner:
        yield _write_conftest(root, found.runner)
        if lost := sorted(found.runner.methods.intersection(_BEYOND_PYTEST)):
            message = f"{found.runner.name} overrides {', '.join(lost)}, which pytest does not call."
            yield Finding(
                _RULE,
                Level.WARNING,
                message,
                remedy="Move whatever the tests need from there to conftest.py.",
            )


def _write_settings(root: Path, found: django.Django, files: Collection[str]) -> Finding:
    names = {PurePosixPath(path).name for path in files}
    values = {
        django.SETTING: [found.settings],
        "python_files": [*_USUAL_FILES, *["tests_*.py"] * any(fnmatch(each, "tests_*.py") for each in names)],
        "pythonpath": [found.folder],
    }
    name = next((each for each in PYTEST_SETTINGS if pytest_settings(root / each)), "pytest.ini")
    path, present = root / name, pytest_settings(root / name)
    lines = "".join(_line(name, key, words) for key, words in values.items() if key not in present)
    text = path.read_bytes().decode() if path.exists() else ""
    newline = "\r\n" if "\r\n" in text else "\n"
    section = re.escape(PYTEST_SETTINGS[name])
    headers = list(re.finditer(rf"(?m)^\ufeff?\[{section}(\.ini_options)?\].*\n?", text))
    if not headers and present:
        return Finding(_RULE, Level.WARNING, "Add these to pytest's settings:", name, detail=lines)
    end = headers[-1].end() if headers else len(text)
    head = (
        text[:end]
        + newline * (bool(text) and not text[:end].endswith("\n"))
        + ("" if headers else f"[pytest]{newline}")
    )
    write_text(path, head + lines.replace("\n", newline) + text[end:])
    return Finding(_RULE, Level.NOTE, "Added, for pytest-django:", name, detail=lines)


def _line(file: str, key: str, words: list[str]) -> str:
    if not file.endswith(".toml"):
        return f"{key} = {' '.join(words)}\n"
    return f"{key} = {json.dumps(words[0] if key == django.SETTING else words)}\n"


def _write_conftest(root: Path, runner: django.Runner) -> Finding:
    text, path = _CONFTEST + _DATABASES * ("setup_databases" in runner.methods), root / "conftest.py"
    if path.exists():
        message = f"pytest does not use the runner {runner.name} by itself. Add this:"
        return Finding(_RULE, Level.WARNING, message, path.name, detail=text)
    write_text(path, text)
    return Finding(_RULE, Level.NOTE, f"Written, so that pytest uses the runner {runner.name}.", path.name)
