"""Work that every warm child would repeat, done once in the server or not at all.

These lean on pytest's internals. Should one break a test, that test fails its control and its
mutants take a slower route, so the price is time and never a verdict.
"""

from __future__ import annotations

import contextlib
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

import pytest

_PROGRESS_HOOKS = ("pytest_runtest_logstart", "pytest_runtest_logreport", "pytest_runtest_logfinish")
# Hooks of pytest's own plugins that only write reports, which nobody will read.
_ONLY_REPORTING = {
    "terminalreporter": (*_PROGRESS_HOOKS, "pytest_warning_recorded", "pytest_runtestloop"),
    "logging-plugin": _PROGRESS_HOOKS,
    "lfplugin": _PROGRESS_HOOKS,
    "assertion": ("pytest_runtest_protocol",),
    "faulthandler": ("pytest_runtest_protocol", "pytest_exception_interact"),
    "setuponly": ("pytest_fixture_setup", "pytest_fixture_post_finalizer"),
    "setupplan": ("pytest_fixture_setup",),
}


def take(session: pytest.Session) -> None:
    for shortcut in (
        _drop_reporting,
        _capture_once,
        _make_temporary_folder,
        _fill_caches,
        _skip_empty_signatures,
        _ease_freezegun,
    ):
        with contextlib.suppress(Exception):
            shortcut(session)


def _drop_reporting(session: pytest.Session) -> None:
    for name, hooks in _ONLY_REPORTING.items():
        plugin = session.config.pluginmanager.get_plugin(name)
        for hook in hooks:
            with contextlib.suppress(ValueError):
                getattr(session.config.hook, hook)._remove_plugin(plugin)


def _capture_once(session: pytest.Session) -> None:
    """pytest switches capture on and off, and reads it, three times a test."""
    capture: Any = session.config.pluginmanager.get_plugin("capturemanager")

    @contextlib.contextmanager
    def only_for_fixtures(when: str, item: pytest.Item) -> Iterator[None]:
        if when == "setup":  # also undoes a test's own change to sys.stdout
            capture.resume_global_capture()
        capture.activate_fixture()
        try:
            yield
        finally:
            capture.deactivate_fixture()
            if when == "teardown":
                capture.suspend_global_capture()

    capture.item_capture = only_for_fixtures


def _make_temporary_folder(session: pytest.Session) -> None:
    """If a child made it, it would be swept away under that child, which could then not be used again."""
    session.config._tmp_path_factory.getbasetemp()  # type: ignore[attr-defined]


def _fill_caches(session: pytest.Session) -> None:
    session.gethookproxy = cache(session.gethookproxy)  # type: ignore[assignment,method-assign]
    for item in session.items:
        _ = item.ihook, item.location


def _skip_empty_signatures(session: pytest.Session) -> None:
    """pytest inspects a new `lambda: request` for each fixture that asks for its request."""
    fixtures: Any = sys.modules["_pytest.fixtures"]
    names_of = fixtures.getfuncargnames

    def argument_names(function: Any, **options: Any) -> Any:
        is_own = type(function) is FunctionType and function.__globals__ is vars(fixtures)
        return () if is_own and not function.__code__.co_varnames else names_of(function, **options)

    fixtures.getfuncargnames = argument_names


def _ease_freezegun(session: pytest.Session) -> None:
    """Each freeze lists the names of every module to see which have changed, and the first reads them all."""
    freezegun: Any = sys.modules["freezegun.api"]
    listed = freezegun._get_module_attributes_hash

    def glanced(module: Any) -> Any:
        names = module.__dict__ if type(module) is ModuleType else None
        if not names or "__dir__" in names:
            return listed(module)
        return id(module), len(names), next(reversed(names))  # a new name goes last

    freezegun._get_module_attributes_hash = glanced
    with freezegun.freeze_time():
        pass


def compiled_patterns() -> list[tuple[str, int]]:
    return [(text, int(flags)) for _, text, flags in list(vars(re)["_cache"]) if type(text) is str]


def compile_patterns(patterns: Sequence[tuple[str, int]]) -> None:
    """Fills the cache of `re`. A pattern that warns stays out, since it warns only when compiled."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for text, flags in patterns:
            with contextlib.suppress(Exception):
                re.compile(text, flags)
