"""The pytest plugin of the coverage run: what each test runs, what it leaves, and how long it takes."""

from __future__ import annotations

import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from random import getstate
from resource import RUSAGE_SELF, getrusage
from typing import Any

import pytest

from . import current, loader
from .coverage_map import ENTRY, SPAWNED, STATEMENT, WATCHED_CALLS, WENT_OUTSIDE
from .keys import function_key
from .protocol import RecordedTest, Recording, Stage
from .pytest_internals import is_autouse, used_fixtures
from .session_end import PROJECT, exit_status_setters, package_of
from .shortcuts import compiled_patterns
from .source_reads import SourceReads
from .state_recorder import StateRecorder
from .tracker import RunTracker

_LEAST_WAITS = 2  # any test may wait once for the disk
_HookWrapper = Generator[None, Any, None]


@dataclass
class _WideFixture:
    slots: set[int] = field(default_factory=set)
    seconds: float = 0
    draws: bool = False
    blocks_fork: bool = False


class Recorder:
    # Kept on the class, where libraries that freeze time do not look.
    _clock = staticmethod(time.perf_counter)

    def __init__(self, tracker: RunTracker) -> None:
        self._tracker = tracker
        self._tests: list[tuple[RecordedTest, frozenset[int], Sequence[str]]] = []  # with slots and fixtures
        self._interned: dict[Any, Any] = {}
        self._entries: set[int] = set()
        self._import_slots: set[int] = set()
        self._hook_slots: set[int] = set()
        self._generating: dict[str, set[int]] = {}  # marked while a test function's cases were made
        self._owner = self._import_slots  # of whatever is marked now
        self._fork_stage: Stage = "start"  # the last that is reached with no project file loaded
        self._wide: dict[str, _WideFixture] = {}
        self._wide_seconds = 0.0  # of the running test
        self._fixtures: Sequence[str] = ()
        self._providers: dict[str, set[str]] = {}  # the packages that define each fixture which tests ask for
        self._exit_status_setters: set[str] = set()
        self._state: StateRecorder | None = None

    def _take_marks(self) -> set[int]:
        coverage_map = current.coverage_map
        entries = coverage_map.marked(ENTRY)
        slots = {*entries, *coverage_map.marked(STATEMENT)}
        for slot in slots:  # not the whole map: a thread may be marking it now
            coverage_map.slots[slot] = 0
        self._entries.update(entries)
        self._owner |= slots
        return slots

    def _credit(self, owner: set[int]) -> _HookWrapper:
        """The body of a hook wrapper that gives the hook's marks to `owner`."""
        self._take_marks()
        outer, self._owner = self._owner, owner
        yield
        self._take_marks()
        self._owner = outer

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> _HookWrapper:
        self._note_stage("conftests")
        yield
        self._take_marks()
        self._owner = self._hook_slots

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self) -> _HookWrapper:
        self._note_stage("collection")
        yield

    def _note_stage(self, stage: Stage) -> None:
        if not loader.loaded:
            self._fork_stage = stage

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self) -> _HookWrapper:
        yield from self._credit(self._import_slots)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> _HookWrapper:
        yield from self._credit(self._generating.setdefault(function_key(metafunc.definition), set()))

    def has_gone_outside(self) -> bool:
        """Whether pytest's start has begun a process, or touched anything outside the worktree."""
        self._take_marks()
        return not self._entries.isdisjoint((SPAWNED, WENT_OUTSIDE))

    def pytest_runtestloop(self, session: pytest.Session) -> None:
        self._source_reads = SourceReads()
        if self._tracker.request.compare_state:
            self._state = StateRecorder(session)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> _HookWrapper:
        """What a wide fixture runs belongs to every test that uses it, not only to the first."""
        if not is_autouse(fixturedef, request.session):
            self._providers.setdefault(fixturedef.argname, set()).add(package_of(fixturedef.func))
        if fixturedef.scope == "function":
            yield
            return
        self._take_marks()
        fixture = self._wide.setdefault(fixturedef.argname, _WideFixture())
        resources = self._state.resources() if self._state else 0
        started, generator = self._clock(), getstate()
        yield
        seconds, slots = self._clock() - started, self._take_marks()
        self._wide_seconds += seconds
        fixture.seconds = max(fixture.seconds, seconds)
        fixture.slots |= slots
        fixture.draws |= getstate() != generator
        # A fork tears its fixtures down, and would take with it whatever they hold outside the worktree.
        fixture.blocks_fork |= bool(slots & {SPAWNED, WENT_OUTSIDE})
        fixture.blocks_fork |= bool(self._state and self._state.resources() > resources)
        fixturedef.addfinalizer(self._take_marks)  # runs first, so that its teardown is recorded apart

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if fixturedef.scope != "function" and fixturedef.cached_result is not None:
            self._wide.setdefault(fixturedef.argname, _WideFixture()).slots |= self._take_marks()
            self._fixtures = (*self._fixtures, fixturedef.argname)  # its teardown can fail the running test

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        self._fixtures = used_fixtures(item)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> _HookWrapper:
        report, slots = self._tracker.report, set(self._generating.get(function_key(item), ()))
        self._fixtures, self._wide_seconds = (), 0
        skips, failures, generator, waits = len(report.skipped), len(report.failed), getstate(), _waits()
        imports, started = loader.imports, self._clock()
        self._take_marks()
        self._owner = slots
        yield
        seconds = self._clock() - started
        self._source_reads.after_test(seconds)
        self._take_marks()
        self._owner = self._hook_slots
        test = RecordedTest(
            key=self._tracker.collected.of.get(item, item.nodeid),
            id=item.nodeid,
            seconds=round(seconds - self._wide_seconds, 5),
            slots=0,
            imports=loader.imports > imports,
            is_function=isinstance(item, pytest.Function),
            skipped=len(report.skipped) > skips,
            failed=len(report.failed) > failures,
            draws=getstate() != generator,
            waits=_waits() - waits >= _LEAST_WAITS,
        )
        self._tests.append((test, self._intern(frozenset(slots)), self._intern(self._fixtures)))
        if self._state:
            is_last_case = nextitem is None or function_key(nextitem) != function_key(item)
            self._state.after_test(test, slots, is_last_case=is_last_case)

    def _intern(self, value: Any) -> Any:
        return self._interned.setdefault(value, value)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._exit_status_setters = exit_status_setters(session.config)

    def recording(self) -> Recording:
        self._take_marks()
        slot_sets: dict[frozenset[int], int] = {}
        for test, slots, fixtures in self._tests:
            test.fixtures = [name for name in dict.fromkeys(fixtures) if name in self._wide]
            wide = [self._wide[name] for name in test.fixtures]
            test.slots = slot_sets.setdefault(slots.union(*(each.slots for each in wide)), len(slot_sets))
            test.draws |= any(each.draws for each in wide)
            test.blocks_fork |= any(each.blocks_fork for each in wide)
            concerned = {PROJECT}.union(*(self._providers.get(name, ()) for name in fixtures))
            test.judged_at_end = min(concerned & self._exit_status_setters, default=None)
        return Recording(
            tests=[test for test, _, _ in self._tests],
            slot_sets=[sorted(slots) for slots in slot_sets],
            entries=sorted(self._entries),
            import_slots=sorted(self._import_slots.union(*self._generating.values())),
            hook_slots=sorted(self._hook_slots),
            fixture_slots={name: sorted(each.slots) for name, each in self._wide.items()},
            fixture_seconds={name: each.seconds for name, each in self._wide.items()},
            untracked_places=sorted(self._state.untracked_places) if self._state else (),
            loaded_by_libraries=sorted(loader.loaded_by_libraries),
            fork_stage=self._fork_stage,
            patterns=compiled_patterns(),
            libraries=loader.loaded_libraries(),
            import_state=self._state.import_state if self._state else {},
        )


def _waits() -> int:
    """How many times this process has given up its core, other than to have a system call looked at."""
    return getrusage(RUSAGE_SELF).ru_nvcsw - current.coverage_map.header[WATCHED_CALLS]
