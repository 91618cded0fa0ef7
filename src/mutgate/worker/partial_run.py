"""Runs chosen tests of a collected session, in any order, up to the first failure."""

from __future__ import annotations

import contextlib
import gc
import sys
from collections.abc import Generator
from typing import Any

import pytest

from . import current
from .checksums import checksum
from .coverage_map import EDITED_FILE, NO_TEST
from .entries import EntriesByTest
from .protocol import PARAMETERS_PLACE, UNKNOWN_CHECKSUM, Look
from .pytest_internals import forget_last_run, tear_down_for
from .state import SharedState
from .swap import Swap
from .tracker import Outcome, RunTracker, outcome_of

_LOOKS_AT_FIRST = 4  # after that many tests, state is looked at after the 8th, the 16th and so on


class PartialRun:
    def __init__(self, tracker: RunTracker, session: pytest.Session) -> None:
        self._tracker, self._session = tracker, session
        self._next_of = dict(zip(session.items, session.items[1:], strict=False))
        self._entries: EntriesByTest | None = None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        entries = self._entries if fixturedef.scope != "function" else None
        if entries:
            entries.credit(self._tracker.running)
        yield
        if entries:
            entries.credit(NO_TEST)

    def run_unchecked(self, test: int) -> None:
        """For the state that it leaves, whatever its result."""
        for item in self._tracker.items([test]):
            self._run_test(item)

    def carry_out(self, state: SharedState | None, edit: Swap | None = None) -> None:
        """Runs the tracker's request and fills in its report."""
        tracker, request = self._tracker, self._tracker.request
        self._entries = EntriesByTest() if request.compare_state else None
        with edit or contextlib.nullcontext():
            changed = self._run_until_failure(state if request.compare_state else None, edit)
            # Before the control, or a test that fails every other time would pass for a kill.
            if not request.reuse or tracker.running in (request.tests or ())[:1]:
                self.repeat_failure()
        if tracker.killer and request.reuse:
            tracker.report.passed_unedited = self._rerun(tracker.killer) is Outcome.PASSED
        if state and (request.reuse or (request.compare_state and not tracker.killer)):
            tracker.report.entries_by_test = self._entries.by_test if self._entries else ()
            _collect_garbage()
            state.await_ending_threads()
            self._look(changed, state, is_last=True)
            tracker.report.state = changed

    def _run_until_failure(self, state: SharedState | None, edit: Swap | None) -> dict[str, int]:
        """Returns the checksums of what the tests were seen to change on the way."""
        tracker, request, changed = self._tracker, self._tracker.request, {}
        is_compared = request.compare_state or request.reuse
        for count, item in enumerate(tracker.items(request.tests or ()), 1):
            parameters = list(getattr(getattr(item, "callspec", None), "params", {}).values()) * is_compared
            before = parameters and checksum(parameters)
            self._run_test(item)
            if parameters and (after := checksum(parameters)) != before:  # other tests may hold them too
                changed[f"{PARAMETERS_PLACE}{tracker.running}"] = after
            if tracker.killer:
                break
            if self._entries:
                self._entries.credit(tracker.running)
            # A later test here may clean up what another test, left out, would have met.
            if (
                state
                and count < len(request.tests or ())
                and (count <= _LOOKS_AT_FIRST or count.bit_count() == 1)
            ):
                with edit or contextlib.nullcontext():  # entering it again undoes the edit
                    self._look(changed, state, is_last=False)
        return changed

    def _look(self, changed: dict[str, int], state: SharedState, *, is_last: bool) -> None:
        coverage_map = current.coverage_map
        coverage_map.begin(NO_TEST)
        entries = [*coverage_map.entries(), coverage_map.header[EDITED_FILE]]  # edited code has no probes
        changes = state.changes(entries, with_new_modules=True, with_resources=is_last)
        self._tracker.report.looks.append(Look(self._tracker.running, changes))
        for place, value in changes.items():
            is_first = place not in changed or value == UNKNOWN_CHECKSUM
            changed[place] = value if is_first else checksum([changed[place], value])

    def finish(self) -> None:
        """Fixtures may hold something outside the worktree, such as a database."""
        tear_down_for(self._session, None)
        current.coverage_map.begin(NO_TEST)

    def repeat_failure(self) -> None:
        if self._tracker.killer and self._tracker.request.repeat:
            self._tracker.report.failed_again = self._rerun(self._tracker.killer) is Outcome.FAILED

    def _rerun(self, item: pytest.Item) -> Outcome:
        with self._tracker.unreported() as reports:
            self._run_test(item)
        return outcome_of(reports)

    def _run_test(self, item: pytest.Item) -> None:
        """With its true successor, so that its fixtures last exactly as long as in a plain run."""
        tear_down_for(self._session, item)  # a plain run would not, so its errors mean nothing
        forget_last_run(item)
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=self._next_of.get(item))


def _collect_garbage() -> None:
    """pytest does so at the session's end, where an unclosed file can still fail it."""
    for name in ("last_type", "last_value", "last_traceback", "last_exc"):
        vars(sys).pop(name, None)  # pytest keeps a failure's frames here, and so its open files
    gc.collect()
