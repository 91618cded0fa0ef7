"""A pytest plugin that sees what tests leave behind for later ones, as a checksum for each place.

A mutant may pass every test that runs it and still fail a later one, through a cache, a registry,
a fixture or a file. So a survivor must leave the same state as the unedited code does.
"""

from __future__ import annotations

import contextlib
import logging
import os
import re
import sys
import threading
import warnings
from collections.abc import Generator, Iterable
from functools import partial
from os import getcwd, listdir  # bound now: a test may replace them in `os`
from typing import Any

import pytest

from . import current, events
from .checksums import Watched, checksum, collector_paused
from .file_state import files_checksum
from .protocol import FIXTURE_PLACE, RESOURCE_PLACES, UNKNOWN_CHECKSUM
from .variables import Variables

_FILES = "files"
_MOST_THREADS_AWAITED, _SECONDS_TO_END = 4, 0.005
_ENVIRONMENT: dict[bytes, bytes] = os.environ._data  # type: ignore[attr-defined]
_OF_THE_WORKER = dict.fromkeys((b"MUTGATE_WORKER", b"CUDA_VISIBLE_DEVICES"))  # these differ between workers
# pytest numbers the folder that it makes for each test, and links to the newest.
_TESTS_OWN_FOLDER = re.compile(r"/\w/pytest(/[^/]*(\d|current)(/|$)|$)")


class _WideFixture:
    """Its value, and the files that it made while it was set up."""

    @collector_paused()
    def __init__(self, value: object, paths: set[str], budget: int | None) -> None:
        self._value, self._budget = Watched(value), budget
        self.paths = {path for path in paths if os.path.dirname(path) not in paths}
        self.process = os.getpid()
        self.checksum = 0
        self.has_changed()

    @collector_paused()
    def has_changed(self) -> bool:
        """Since the last call. One whose state is unknown always has."""
        if self.checksum == UNKNOWN_CHECKSUM:
            return True
        self._value.refresh()
        if self._budget and self._value.objects_walked > self._budget:
            self._value.give_up()
        parts = [self._value.checksum, files_checksum(self.paths)]
        before, self.checksum = (
            self.checksum,
            UNKNOWN_CHECKSUM if UNKNOWN_CHECKSUM in parts else checksum(parts),
        )
        return self.checksum != before


class SharedState:
    @collector_paused()
    def __init__(self, *, with_decorations: bool = False, budget: int | None = None) -> None:
        """A value is given up once its walks have met `budget` objects in all."""
        self._variables, self._budget = Variables(with_decorations=with_decorations, budget=budget), budget
        self._fixtures: dict[_WideFixture, str] = {}  # the place of each
        self._changed_fixtures: dict[str, int] = {}
        self._written: set[str] = set()
        self._unraisable = 0
        self._process = self._process_state()
        events.take_written()
        report = sys.unraisablehook

        def count_unraisable(problem: Any) -> None:
            self._unraisable += 1
            report(problem)

        sys.unraisablehook = count_unraisable

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function":
            yield
            return
        self._written |= events.take_written()
        yield
        paths = {path for path in events.take_written() if not path.endswith("/pytest")}
        fixture = _WideFixture(fixturedef.cached_result and fixturedef.cached_result[0], paths, self._budget)
        self._fixtures[fixture] = FIXTURE_PLACE + fixturedef.argname
        fixturedef.addfinalizer(partial(self._forget, fixture))  # runs before the fixture's own teardown

    def _forget(self, fixture: _WideFixture) -> None:
        self._note_change(fixture)
        del self._fixtures[fixture]

    def _note_change(self, fixture: _WideFixture) -> None:
        if fixture.has_changed():
            place = self._fixtures[fixture]
            parts = [self._changed_fixtures.get(place), fixture.checksum]
            self._changed_fixtures[place] = UNKNOWN_CHECKSUM if UNKNOWN_CHECKSUM in parts else checksum(parts)

    def await_ending_threads(self) -> None:
        """One that was told to stop takes a moment to go."""
        for thread in threading.enumerate()[len(self._process["threads"]) :][:_MOST_THREADS_AWAITED]:
            with contextlib.suppress(RuntimeError, AssertionError):  # one that C code made cannot be joined
                thread.join(_SECONDS_TO_END)

    def has_own_files(self) -> bool:
        """Whether a fixture that this process set up still needs files, which are swept after each run."""
        return any(fixture.paths and fixture.process == os.getpid() for fixture in self._fixtures)

    def checksums(self) -> dict[str, int]:
        """Of every variable and of the process."""
        process = {**self._process, "warning filters": [repr(each) for each in warnings.filters]}
        return {**self._variables.checksums(), **{place: checksum(value) for place, value in process.items()}}

    @collector_paused()
    def changes(
        self, entries: Iterable[int], *, with_new_modules: bool = False, with_resources: bool = True
    ) -> dict[str, int]:
        """Since the last call. `entries` are the slots of the code that ran."""
        for fixture in self._fixtures:
            self._note_change(fixture)
        changed, self._changed_fixtures = self._changed_fixtures, {}
        changed.update(self._variables.changes(entries))
        new_modules = self._variables.add_new_modules()
        changed.update(new_modules if with_new_modules else {})
        before, self._process = self._process, self._process_state()
        self._process.update(() if with_resources else ((place, before[place]) for place in RESOURCE_PLACES))
        changed.update((place, checksum(now)) for place, now in self._process.items() if now != before[place])
        if (files := files_checksum(self._loose_files())) is not None:
            changed[_FILES] = files
        return changed

    def _loose_files(self) -> set[str]:
        """Those written since the last call that belong to no one test and to no fixture."""
        written, self._written = self._written | events.take_written(), set()
        of_fixtures = tuple(f"{path}/" for fixture in self._fixtures for path in fixture.paths)
        return {
            path
            for path in written
            if not (f"{path}/".startswith(of_fixtures) or _TESTS_OWN_FOLDER.match(path, len(current.home)))
        }

    def _process_state(self) -> dict[str, Any]:
        loggers = [logging.root, *logging.root.manager.loggerDict.values()]
        try:
            folder = getcwd()
        except OSError:
            folder = ""
        return {
            "environment variables": {**_ENVIRONMENT, **_OF_THE_WORKER},
            "working folder": folder,
            "sys.path": list(sys.path),
            "recursion limit": sys.getrecursionlimit(),
            "threads": [thread.daemon for thread in threading.enumerate()],  # the exit waits for the others
            "open files": len(listdir("/dev/fd")),
            "unraisable exceptions": self._unraisable,
            "loggers": [logging.root.manager.disable, *filter(None, map(_logger_settings, loggers))],
        }


def _logger_settings(logger: logging.Logger | logging.PlaceHolder) -> tuple[object, ...]:
    """Empty for a logger that is as `getLogger` makes it."""
    if not isinstance(logger, logging.Logger):
        return ()
    handlers = sum(not type(handler).__module__.startswith("_pytest") for handler in logger.handlers)
    settings = (logger.level, logger.disabled, not logger.propagate, handlers, len(logger.filters))
    return (logger.name, *settings) if any(settings) else ()
