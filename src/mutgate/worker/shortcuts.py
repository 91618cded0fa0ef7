"""Work that every warm child would repeat, done once in the server or not at all.

These lean on pytest's internals. Should one break a test, that test fails its control and its
mutants take a slower route, so the price is time and never a verdict.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from functools import cache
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
    for shortcut in (_drop_reporting, _capture_once, _fill_caches, _prime_freezegun):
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


def _fill_caches(session: pytest.Session) -> None:
    session.gethookproxy = cache(session.gethookproxy)  # type: ignore[assignment,method-assign]
    for item in session.items:
        _ = item.ihook, item.location


def _prime_freezegun(session: pytest.Session) -> None:
    """Its first use in a process lists the attributes of every module, which takes longer than a test."""
    if freezegun := sys.modules.get("freezegun"):
        with freezegun.freeze_time():
            pass
