"""Runs chosen tests of a collected session, in any order."""

from __future__ import annotations

from collections.abc import Sequence

import pytest

from .. import current
from ..coverage_map import NO_TEST
from ..pytest_internals import forget_last_run, set_up_early, tear_down_for
from .tracker import RunTracker, is_failure


class PartialRun:
    def __init__(self, tracker: RunTracker, session: pytest.Session) -> None:
        self._tracker, self._session = tracker, session
        self._next_of = dict(zip(session.items, session.items[1:], strict=False))

    def run(self, tests: Sequence[int]) -> None:
        """Up to the failure that ends the tracker's request."""
        for item in self._tracker.items(self._tracker.request.before):
            with self._tracker.unreported():
                self._run_test(item)
        for item in self._tracker.items(tests):
            self._run_test(item)
            if self._tracker.killer:
                self.repeat_failure()
                break

    def set_up(self, test: int, fixtures: Sequence[str]) -> None:
        for item in self._tracker.items([test]) if fixtures else ():
            current.coverage_map.begin(test)
            tear_down_for(self._session, item)
            set_up_early(item, fixtures)

    def finish(self) -> None:
        """Fixtures may hold something outside the worktree, such as a database."""
        tear_down_for(self._session, None)
        current.coverage_map.begin(NO_TEST)

    def repeat_failure(self) -> None:
        tracker = self._tracker
        if tracker.killer and tracker.running == tracker.request.repeat != NO_TEST:
            with tracker.unreported() as reports:
                self._run_test(tracker.killer)
            tracker.report.failed_again = any(map(is_failure, reports))

    def _run_test(self, item: pytest.Item) -> None:
        """With its true successor, so that its fixtures last exactly as long as in a plain run."""
        tear_down_for(self._session, item)  # a plain run would not, so its errors mean nothing
        forget_last_run(item)
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=self._next_of.get(item))
