"""Work that every warm child would repeat, done once in the server or not at all.

These lean on pytest's internals. Should one break a test, that test fails its control and its
mutants take a slower route, so the price is time and never a verdict.
"""

from __future__ import annotations

import contextlib
import re
import sys
import warnings
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import pytest

from .. import pytest_internals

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
    for plugin, hooks in _ONLY_REPORTING.items():
        for hook in hooks:
            pytest_internals.remove_hook(session.config, plugin, hook)
    pytest_internals.capture_once_for_each_test(session.config)
    # If a child made the folder, it would be swept away under that child, which could not be used again.
    pytest_internals.make_temporary_folder(session.config)
    pytest_internals.cache_hook_lookups(session)
    pytest_internals.skip_empty_signatures()
    if hasattr(freezegun := sys.modules.get("freezegun.api"), "_get_module_attributes_hash"):
        _ease_freezegun(freezegun)


def _ease_freezegun(freezegun: Any) -> None:
    """Each freeze lists the names of every module to see which have changed, and the first reads them all."""
    listed = freezegun._get_module_attributes_hash

    def glanced(module: Any) -> Any:
        names = module.__dict__ if type(module) is ModuleType else None
        if not names or "__dir__" in names:
            return listed(module)
        return id(module), len(names), next(reversed(names))  # a new name goes last

    freezegun._get_module_attributes_hash = glanced
    # Reading every module can raise anything, and then a test that freezes time meets the same error.
    with contextlib.suppress(Exception), freezegun.freeze_time():
        pass


def compiled_patterns() -> list[tuple[str, int]]:
    return [(text, int(flags)) for _, text, flags in list(vars(re)["_cache"]) if type(text) is str]


def compile_patterns(patterns: Sequence[tuple[str, int]]) -> None:
    """Fills the cache of `re`. A pattern that warns stays out, since it warns only when compiled."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for text, flags in patterns:
            with contextlib.suppress(re.error, Warning, ValueError):
                re.compile(text, flags)
