"""The pytest plugin of the survey: which slots of the board each test marks, and how long it takes."""

from __future__ import annotations

import sys
import time
from collections.abc import Generator, Sequence
from random import getstate
from typing import Any

import pytest

from . import boot
from .board import ENTRY, STATEMENT
from .endings import PROJECT, last_judges, package_of
from .loader import is_in_worktree, loaded, module_file
from .shortcuts import compiled_patterns
from .trial import Trial


class Recorder:
    # Kept on the class, where libraries that freeze time do not look.
    _clock = staticmethod(time.perf_counter)

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._tests: list[dict[str, Any]] = []
        self._outside_tests: set[int] = set()
        self._current = self._outside_tests
        self.entries: set[int] = set()
        self._pause = "start"  # the last stage of start-up that is reached with no project file loaded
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

    def _note_stage(self, stage: str) -> None:
        if not loaded:
            self._pause = stage

    def _harvest(self) -> set[int]:
        entries = boot.board.marked(ENTRY)
        slots = {*entries, *boot.board.marked(STATEMENT)}
        for slot in slots:  # not the whole board: a thread may be marking it now
            boot.board.slots[slot] = 0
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
        self._harvest()
        started, dice = self._clock(), getstate()
        yield
        name = fixturedef.argname
        if getstate() != dice:
            self._wide_drawing.add(name)
        self._wide_seconds[name] = max(self._clock() - started, self._wide_seconds.get(name, 0))
        self._wide.setdefault(name, set()).update(self._harvest())
        fixturedef.addfinalizer(self._harvest)  # runs first, so that its teardown is harvested apart

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if fixturedef.scope != "function" and fixturedef.cached_result is not None:
            self._wide.setdefault(fixturedef.argname, set()).update(self._harvest())

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        self._fixtures = getattr(getattr(item, "_request", None), "fixturenames", ())

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._harvest()
        self._current, self._fixtures = set(), []
        report = self._trial.report
        skips, failures, started = len(report["skipped"]), len(report["failed"]), self._clock()
        dice = getstate()
        yield
        seconds = self._clock() - started
        self._harvest()
        self._tests.append(
            {
                "key": self._trial.key_of.get(item, item.nodeid),
                "id": item.nodeid,
                "path": str(item.path),
                "seconds": seconds,
                "wide_seconds": sum(self._wide_seconds.get(name, 0) for name in self._fixtures),
                "skipped": len(report["skipped"]) > skips,
                "draws": getstate() != dice or not self._wide_drawing.isdisjoint(self._fixtures),
                "failed": len(report["failed"]) > failures,
                "slots": list(self._current),
                "fixtures": list(self._fixtures),
            }
        )
        self._current = self._outside_tests

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._last_judges = last_judges(session.config)

    def findings(self) -> dict[str, Any]:
        self._harvest()
        for test in self._tests:
            fixtures = test.pop("fixtures")
            test["slots"] = list(set(test["slots"]).union(*(self._wide.get(name, ()) for name in fixtures)))
            concerned = {PROJECT}.union(*(self._providers.get(name, ()) for name in fixtures))
            test["judged_at_end"] = bool(concerned & self._last_judges)
        files = {name: module_file(module) for name, module in list(sys.modules.items())}
        return {
            "tests": self._tests,
            "pause": self._pause,
            "patterns": compiled_patterns(),
            "outside_tests": sorted(self._outside_tests),
            "entries": sorted(self.entries),
            "libraries": {name: file for name, file in files.items() if file and not is_in_worktree(file)},
        }
