"""The pytest plugin of the coverage run: which slots each test marks, and how long it takes."""

from __future__ import annotations

import time
from collections.abc import Generator, Sequence
from dataclasses import replace
from random import getstate
from typing import Any

import pytest

from . import current
from .coverage_map import ENTRY, STATEMENT
from .loader import loaded, loaded_libraries
from .protocol import RecordedTest, Recording, Stage
from .session_end import PROJECT, last_judges, package_of
from .shortcuts import compiled_patterns
from .tracker import RunTracker


class Recorder:
    # Kept on the class, where libraries that freeze time do not look.
    _clock = staticmethod(time.perf_counter)

    def __init__(self, tracker: RunTracker) -> None:
        self._tracker = tracker
        self._tests: list[tuple[RecordedTest, Sequence[str]]] = []  # each with its fixtures
        self._outside_tests: set[int] = set()
        self._current = self._outside_tests
        self.entries: set[int] = set()
        self._fork_stage: Stage = (
            "start"  # the last stage of start-up that is reached with no project file loaded
        )
        self._wide: dict[str, set[int]] = {}
        self._wide_seconds: dict[str, float] = {}
        self._wide_drawing: set[str] = set()
        self._fixtures: Sequence[str] = ()
        self._providers: dict[str, set[str]] = {}  # the packages that define each fixture
        self._last_judges: set[str] = set()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        self._note_stage("conftests")
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self) -> Generator[None, Any, None]:
        self._note_stage("collection")
        yield

    def _note_stage(self, stage: Stage) -> None:
        if not loaded:
            self._fork_stage = stage

    def _take_marks(self) -> set[int]:
        entries = current.coverage_map.marked(ENTRY)
        slots = {*entries, *current.coverage_map.marked(STATEMENT)}
        for slot in slots:  # not the whole board: a thread may be marking it now
            current.coverage_map.slots[slot] = 0
        self.entries.update(entries)
        self._current |= slots
        return slots

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        """What a wide fixture runs belongs to every test that uses it, not only to the first."""
        self._providers.setdefault(fixturedef.argname, set()).add(package_of(fixturedef.func))
        if fixturedef.scope == "function":
            yield
            return
        self._take_marks()
        started, generator = self._clock(), getstate()
        yield
        name = fixturedef.argname
        if getstate() != generator:
            self._wide_drawing.add(name)
        self._wide_seconds[name] = max(self._clock() - started, self._wide_seconds.get(name, 0))
        self._wide.setdefault(name, set()).update(self._take_marks())
        fixturedef.addfinalizer(self._take_marks)  # runs first, so that its teardown is recorded apart

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if fixturedef.scope != "function" and fixturedef.cached_result is not None:
            self._wide.setdefault(fixturedef.argname, set()).update(self._take_marks())

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        self._fixtures = getattr(getattr(item, "_request", None), "fixturenames", ())

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._take_marks()
        self._current, self._fixtures = set(), []
        report = self._tracker.report
        skips, failures, started = len(report.skipped), len(report.failed), self._clock()
        generator = getstate()
        yield
        seconds = self._clock() - started
        self._take_marks()
        test = RecordedTest(
            key=self._tracker.key_of.get(item, item.nodeid),
            id=item.nodeid,
            seconds=seconds,
            wide_seconds=sum(self._wide_seconds.get(name, 0) for name in self._fixtures),
            skipped=len(report.skipped) > skips,
            failed=len(report.failed) > failures,
            draws=getstate() != generator or not self._wide_drawing.isdisjoint(self._fixtures),
            slots=list(self._current),
        )
        self._tests.append((test, list(self._fixtures)))
        self._current = self._outside_tests

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._last_judges = last_judges(session.config)

    def recording(self) -> Recording:
        self._take_marks()
        return Recording(
            tests=[self._with_fixtures(test, fixtures) for test, fixtures in self._tests],
            fork_stage=self._fork_stage,
            patterns=compiled_patterns(),
            outside_tests=sorted(self._outside_tests),
            entries=sorted(self.entries),
            libraries=loaded_libraries(),
        )

    def _with_fixtures(self, test: RecordedTest, fixtures: Sequence[str]) -> RecordedTest:
        slots = set(test.slots).union(*(self._wide.get(name, ()) for name in fixtures))
        concerned = {PROJECT}.union(*(self._providers.get(name, ()) for name in fixtures))
        return replace(test, slots=list(slots), judged_at_end=bool(concerned & self._last_judges))
