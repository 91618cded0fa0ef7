"""The server that has collected the tests: each child swaps one function's code and runs some."""

from __future__ import annotations

import linecache
import os
from collections.abc import Callable, Generator, Sequence
from typing import Any, NoReturn

import pytest

from . import current, loader, shortcuts
from .checksums import checksum
from .coverage_map import NO_TEST, SPAWNED, WENT_OUTSIDE
from .protocol import Order, Preload, Reply
from .recorder import Recorder
from .server import Server, preload
from .state import SharedState
from .swap import CannotSwap, LiveCode
from .tracker import RunTracker, forget_last_run, read_settings
from .tracks import EntriesByTest

_MOST_TRIALS_IN_A_PROCESS = 100


class SwapServer:
    def __init__(self, server: Server, tracker: RunTracker) -> None:
        self._server, self._tracker = server, tracker
        self._tracks: EntriesByTest | None = None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        is_shared = fixturedef.scope != "function"
        if is_shared and self._tracks:
            self._tracks.credit(self._tracker.running)
        yield
        if is_shared and self._tracks:
            self._tracks.credit()
        if is_shared and self._tracker.order.compare_state:
            self._state.watch_fixture(fixturedef)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        """No child reaches the session's end, which would tear down what the server set up."""
        self._tracker.seeder.keep()
        self._session, self._live = session, LiveCode()
        self._server.reply(Reply(refused="collection failed" if session.testsfailed else None))
        self._get_ready(self._server.receive(Preload).modules)
        while True:
            order = self._server.receive(Order)
            if (swap := self._prepare_or_refuse(order)) and self._server.fork(order):
                try:
                    self._work(order, swap)
                except BaseException:  # pytest.exit(), or an error inside pytest
                    self._tracker.finish(int(pytest.ExitCode.INTERRUPTED))
                os._exit(0)

    def _get_ready(self, libraries: Sequence[str]) -> None:
        self._tracker.learn(settings := read_settings())
        preload(libraries)
        shortcuts.compile_patterns(settings.patterns)
        shortcuts.take(self._session)
        linecache.clearcache()
        self._state = SharedState()
        self._server.reply(Reply(refused=self._server.settle()))

    def _prepare(self, order: Order) -> Callable[[], None]:
        return self._live.prepare(order.swap) if order.swap else lambda: None

    def _prepare_or_refuse(self, order: Order) -> Callable[[], None] | None:
        try:
            return self._prepare(order)
        except CannotSwap as reason:
            self._server.reply(Reply(refused=str(reason)))
            return None

    def _work(self, order: Order, swap: Callable[[], None]) -> None:
        """In a child: this trial, and more for as long as each leaves the process as it found it."""
        for left in reversed(range(_MOST_TRIALS_IN_A_PROCESS)):
            if not self._try(order, swap) or not left:
                return
            self._server.rewind_files()
            self._server.reply(Reply(exit_code=0, staying=os.getpid()))
            order = self._server.receive(Order)
            try:
                swap = self._prepare(order)
            except CannotSwap:
                return

    def _try(self, order: Order, swap: Callable[[], None]) -> bool:
        tracker, state, config = self._tracker, self._state, self._session.config
        tracker.begin(order)
        state.fixtures.clear()
        if hasattr(config, "_tmp_path_factory"):  # its folder was swept after the last trial
            config._tmp_path_factory._basetemp = None
        tracker.seeder.restore()
        if recorder := Recorder(tracker) if order.record else None:
            config.pluginmanager.register(recorder)
        self._tracks = tracks = EntriesByTest() if order.swap and order.compare_state else None
        swap()
        changed = self._run_tests()
        if tracks and not tracker.killer:
            tracker.report.entries_by_test = tracks.by_test
        may_stay = order.control and (not tracker.killer or self._control(tracker.killer, swap))
        if (
            tracker.killer
            and order.repeat
            and (may_stay or tracker.report.failed[0].test == (order.tests or [0])[0])
        ):
            tracker.report.failed_again = tracker.rerun(tracker.killer) == "failed"
        current.coverage_map.begin(NO_TEST)
        swap()
        if may_stay or (order.compare_state and not tracker.killer):
            entries = (
                recorder.entries if recorder else current.coverage_map.entries()
            )  # a recorder wipes the board
            changed.update(state.changes(entries).items() - order.settled.items())
        tracker.report.state = {**changed, **state.fixtures}
        tracker.report.recording = recorder.recording() if recorder else None
        tracker.finish(0)
        is_clean = not (changed or loader.edited_imports)
        return (
            may_stay
            and is_clean
            and not (current.coverage_map.slots[SPAWNED] or current.coverage_map.slots[WENT_OUTSIDE])
        )

    def _run_tests(self) -> dict[str, int]:
        """Returns the checksums of parameters that the tests changed: other tests may hold them too."""
        items, changed = self._tracker.ordered_items(), {}
        for item, following in zip(items, [*items[1:], None], strict=False):
            parameters = list(getattr(getattr(item, "callspec", None), "params", {}).values())
            before = checksum(parameters)
            forget_last_run(item)
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if self._tracks:
                self._tracks.credit(self._tracker.running)
            if (after := checksum(parameters)) != before:
                changed[f"parameters of {self._tracker.key_of[item]}"] = after
            if self._tracker.killer:
                self._session._setupstate.teardown_exact(None)
                break
        return changed

    def _control(self, killer: pytest.Item, swap: Callable[[], None]) -> bool:
        swap()
        passed = self._tracker.rerun(killer) == "passed"
        swap()
        return passed
