"""The pytest plugin of the coverage run: what each test runs, and how long it takes."""

from __future__ import annotations

import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from functools import cache
from random import getstate
from typing import Any

import pytest

from .. import current
from ..coverage_map import ENTRY, SPAWNED, STATEMENT, WENT_OUTSIDE
from ..probing import events, loader
from ..probing.source_reads import SourceReads
from ..protocol import RecordedTest, Recording, Stage, WideFixture
from ..pytest_internals import used_fixtures
from . import resources
from .keys import function_key
from .shortcuts import compiled_patterns
from .tracker import RunTracker

_SCOPES = ("session", "package", "module", "class")
_HookWrapper = Generator[None, Any, None]


@dataclass
class _WideFixture:
    scope: str
    needs: set[str] = field(default_factory=set)  # the fixtures that it asks for as it runs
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

    def pytest_runtestloop(self) -> None:
        self._source_reads = SourceReads()
        self._held = self._held_at_first = resources.held_resources()

    def _look_at_resources(self) -> bool:
        """Returns whether there are new ones."""
        has_new = bool(resources.lasting_resources(self._held))
        self._held = resources.held_resources()
        return has_new

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> _HookWrapper:
        """What a wide fixture runs belongs to every test that uses it, not only to the first."""
        if fixturedef.scope == "function":
            yield
            return
        self._take_marks()
        generator, known = getstate(), set(used_fixtures(self._item))
        started, others, outer, self._owner = self._clock(), self._wide_seconds, self._owner, set()
        yield
        self._take_marks()
        slots, self._owner = self._owner, outer
        # It may have asked for another as it ran, whose time is that one's own.
        seconds = self._clock() - started - (self._wide_seconds - others)
        self._wide_seconds += seconds
        fixture = self._wide.setdefault(fixturedef.argname, _WideFixture(fixturedef.scope))
        fixture.seconds = max(fixture.seconds, seconds)
        fixture.slots |= slots
        fixture.needs.update(set(used_fixtures(self._item)) - known)
        fixture.draws |= getstate() != generator
        # A fork tears its fixtures down, and would take with it whatever they hold outside the worktree.
        fixture.blocks_fork |= self._look_at_resources() or bool(slots & {SPAWNED, WENT_OUTSIDE})
        fixturedef.addfinalizer(self._take_marks)  # runs first, so that its teardown is recorded apart

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if fixturedef.argname in self._wide and fixturedef.scope != "function" and fixturedef.cached_result:
            self._wide[fixturedef.argname].slots |= self._take_marks()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        self._fixtures = used_fixtures(item)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> _HookWrapper:
        report, slots = self._tracker.report, set(self._generating.get(function_key(item), ()))
        self._item, self._fixtures, self._wide_seconds = item, (), 0
        skips, failures, generator = len(report.skipped), len(report.failed), getstate()
        activity, started = resources.activity(), self._clock()
        self._take_marks()
        self._owner = slots
        yield
        seconds, waits = self._clock() - started, resources.waits() - activity[0]
        self._source_reads.after_test(seconds)
        self._take_marks()
        self._owner = self._hook_slots
        events.end_test()
        may_differ = resources.activity() != activity or self._held != self._held_at_first
        has_new = may_differ and self._look_at_resources()
        test = RecordedTest(
            key=self._tracker.collected.of.get(item, item.nodeid),
            id=item.nodeid,
            seconds=round(seconds - self._wide_seconds, 5),
            slots=0,
            is_function=isinstance(item, pytest.Function),
            skipped=len(report.skipped) > skips,
            failed=len(report.failed) > failures,
            draws=getstate() != generator,
            waits=max(waits - 1, 0),  # any test may wait once for the disk
        )
        # A test that waits while something lingers may use it, and would make it if run by itself.
        test.blocks_fork = has_new or bool(test.waits and self._held - self._held_at_first)
        self._tests.append((test, self._intern(frozenset(slots)), self._intern(self._fixtures)))

    def _intern(self, value: Any) -> Any:
        return self._interned.setdefault(value, value)

    def recording(self) -> Recording:
        self._take_marks()
        slot_sets: dict[frozenset[int], int] = {}
        in_order = sorted(self._wide, key=lambda name: _SCOPES.index(self._wide[name].scope))

        @cache
        def wide_among(used: Sequence[str]) -> list[str]:
            needed = set(used).union(*(self._wide[name].needs for name in used if name in self._wide))
            return [name for name in in_order if name in needed]

        for test, slots, fixtures in self._tests:
            test.fixtures = wide_among(fixtures)
            wide = [self._wide[name] for name in test.fixtures]
            test.slots = slot_sets.setdefault(slots.union(*(each.slots for each in wide)), len(slot_sets))
            test.draws |= any(each.draws for each in wide)
            test.blocks_fork |= any(each.blocks_fork for each in wide)
        return Recording(
            tests=[test for test, _, _ in self._tests],
            slot_sets=[sorted(slots) for slots in slot_sets],
            entries=sorted(self._entries),
            import_slots=sorted(self._import_slots.union(*self._generating.values())),
            hook_slots=sorted(self._hook_slots),
            fixtures={
                name: WideFixture(sorted(each.slots), each.seconds, each.scope == "session")
                for name, each in self._wide.items()
            },
            loaded=list(loader.loaded),
            fork_stage=self._fork_stage,
            patterns=compiled_patterns(),
            libraries=loader.loaded_libraries(),
        )
