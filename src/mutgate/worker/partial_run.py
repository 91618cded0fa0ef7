"""Runs chosen tests of a collected session, in any order, up to the first failure."""

from __future__ import annotations

import contextlib
import gc
import sys
import traceback
from collections.abc import Callable, Generator, Iterator
from typing import Any

import pytest

from . import current
from .checksums import checksum
from .coverage_map import NO_TEST
from .entries import EntriesByTest
from .protocol import PARAMETERS_PLACE
from .state import SharedState
from .swap import CannotSwap
from .tracker import Outcome, RunTracker, forget_last_run, outcome_of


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

    def carry_out(self, state: SharedState | None, swap: Callable[[], None] = lambda: None) -> None:
        """Runs the tracker's order and fills in its report. Each call of `swap` makes or undoes the edit."""
        tracker, order = self._tracker, self._tracker.order
        self._entries = EntriesByTest() if order.compare_state else None
        is_compared = order.compare_state or order.reuse
        changed_parameters: dict[str, int] = {}
        swap()
        for item in tracker.items(order.tests or ()):
            parameters = list(getattr(getattr(item, "callspec", None), "params", {}).values())
            before = checksum(parameters) if is_compared else 0
            self._run_test(item)
            if is_compared and (after := checksum(parameters)) != before:  # other tests may hold them too
                changed_parameters[f"{PARAMETERS_PLACE}{tracker.running}"] = after
            if tracker.killer:
                break
            if self._entries:
                self._entries.credit(tracker.running)
        # Before the control, or a test that fails every other time would pass for a kill.
        self.repeat_failure()
        if tracker.killer and order.reuse:
            swap()
            tracker.report.passed_unedited = self._rerun(tracker.killer) is Outcome.PASSED
            swap()
        swap()
        if state and (order.reuse or (order.compare_state and not tracker.killer)):
            tracker.report.entries_by_test = self._entries.by_test if self._entries else ()
            with own_errors(tracker):
                tracker.report.state = {**changed_parameters, **_changes(state)}

    def finish(self) -> None:
        """Fixtures may hold something outside the worktree, such as a database."""
        self._tear_down(None)
        current.coverage_map.begin(NO_TEST)

    def repeat_failure(self) -> None:
        if self._tracker.killer and self._tracker.order.repeat:
            self._tracker.report.failed_again = self._rerun(self._tracker.killer) is Outcome.FAILED

    def _rerun(self, item: pytest.Item) -> Outcome:
        with self._tracker.unreported() as reports:
            self._run_test(item)
        return outcome_of(reports)

    def _run_test(self, item: pytest.Item) -> None:
        """With its true successor, so that its fixtures last exactly as long as in a plain run."""
        self._tear_down(item)
        forget_last_run(item)
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=self._next_of.get(item))

    def _tear_down(self, next_item: pytest.Item | None) -> None:
        """Ends fixtures early because tests are left out. A plain run never does, so errors mean nothing."""
        with contextlib.suppress(Exception, pytest.fail.Exception, pytest.skip.Exception):
            self._session._setupstate.teardown_exact(next_item)


@contextlib.contextmanager
def own_errors(tracker: RunTracker) -> Iterator[None]:
    """Around mutgate's own work in a test process, so that its errors are not blamed on the tests."""
    try:
        yield
    except (pytest.exit.Exception, CannotSwap):
        raise
    except Exception:
        tracker.report.error = traceback.format_exc()


def _changes(state: SharedState) -> dict[str, int]:
    current.coverage_map.begin(NO_TEST)
    for name in ("last_type", "last_value", "last_traceback", "last_exc"):
        vars(sys).pop(name, None)  # pytest keeps a failure's frames here, and so its open files
    gc.collect()  # pytest does so at the session's end, where an unclosed file can still fail it
    return state.changes(current.coverage_map.entries(), with_new_modules=True)
