"""Plugins that can fail a session in which every test passed, such as for snapshots left unused."""

from __future__ import annotations

import dis
from typing import Any

import pytest

from .loader import is_in_worktree
from .pytest_internals import limits_warnings

PROJECT = "the project's own settings"


def package_of(function: Any) -> str:
    """The library that it belongs to, or PROJECT."""
    if hasattr(function, "__code__") and is_in_worktree(function.__code__.co_filename):
        return PROJECT
    return str(getattr(function, "__module__", None)).partition(".")[0]


def exit_status_setters(config: pytest.Config) -> set[str]:
    """The packages whose hooks set the exit status. A limit on warnings is the project's own choice."""
    hooks = (each.function for each in config.hook.pytest_sessionfinish.get_hookimpls())
    packages = {package_of(hook) for hook in hooks if _sets_exit_status(hook)} - {"_pytest"}
    return packages | {PROJECT} if limits_warnings(config) else packages


def _sets_exit_status(hook: Any) -> bool:
    steps = dis.get_instructions(hook.__code__) if hasattr(hook, "__code__") else ()
    return any((step.opname, step.argval) == ("STORE_ATTR", "exitstatus") for step in steps)
