"""The server that has collected the tests: each child swaps one function's code and runs some."""

from __future__ import annotations

import linecache
import os
from collections.abc import Callable, Generator
from typing import Any, NoReturn

import pytest

from . import boot, loader, shortcuts
from .board import NO_TEST, SPAWNED, WENT_OUTSIDE
from .checksums import checksum
from .recorder import Recorder
from .server import Server, preload
from .state import SharedState
from .swap import CannotSwap, LiveCode
from .tracks import Tracks
from .trial import Order, Trial, forget_last_run, read_suite

_MOST_TRIALS_IN_A_PROCESS = 100


class Warm:
    def __init__(self, server: Server, trial: Trial) -> None:
        self._server, self._trial = server, trial
        self._tracks: Tracks | None = None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        is_shared = fixturedef.scope != "function"
        if is_shared and self._tracks:
            self._tracks.credit(self._trial.running)
        yield
        if is_shared and self._tracks:
            self._tracks.credit()
        if is_shared and self._trial.order.compare_state:
            self._state.watch_fixture(fixturedef)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        """No child reaches the session's end, which would tear down what the server set up."""
        self._trial.dice.keep()
        self._session, self._live = session, LiveCode()
        self._server.reply(hazard="collection failed" if session.testsfailed else None)
        while True:
            order = self._server.next_order()
            if order.preload is not None:
                self._get_ready(order.preload)
            elif (swap := self._prepare_or_refuse(order)) and self._server.fork(order):
                try:
                    self._work(order, swap)
                except BaseException:  # pytest.exit(), or an error inside pytest
                    self._trial.save(exit=int(pytest.ExitCode.INTERRUPTED))
                os._exit(0)

    def _get_ready(self, libraries: list[str]) -> None:
        self._trial.learn(suite := read_suite())
        preload(libraries)
        shortcuts.compile_patterns(suite["patterns"])
        shortcuts.take(self._session)
        linecache.clearcache()
        self._state = SharedState()
        self._server.reply(hazard=self._server.settle())

    def _prepare(self, order: Order) -> Callable[[], None]:
        return self._live.prepare(**order.swap) if order.swap else lambda: None

    def _prepare_or_refuse(self, order: Order) -> Callable[[], None] | None:
        try:
            return self._prepare(order)
        except CannotSwap as reason:
            self._server.reply(refused=str(reason))
            return None

    def _work(self, order: Order, swap: Callable[[], None]) -> None:
        """In a child: this trial, and more for as long as each leaves the process as it found it."""
        for left in reversed(range(_MOST_TRIALS_IN_A_PROCESS)):
            if not self._try(order, swap) or not left:
                return
            self._server.rewind_files()
            self._server.reply(exit=0, stays=os.getpid())
            order = self._server.next_order()
            try:
                swap = self._prepare(order)
            except CannotSwap:
                return

    def _try(self, order: Order, swap: Callable[[], None]) -> bool:
        trial, state, config = self._trial, self._state, self._session.config
        trial.begin(order)
        state.fixtures.clear()
        if hasattr(config, "_tmp_path_factory"):  # its folder was swept after the last trial
            config._tmp_path_factory._basetemp = None
        trial.dice.restore()
        if recorder := Recorder(trial) if order.record else None:
            config.pluginmanager.register(recorder)
        self._tracks = tracks = Tracks() if order.swap and order.compare_state else None
        swap()
        changed = self._run_tests()
        if tracks and not trial.killer:
            trial.report["tracks"] = tracks.by_test
        may_stay = order.control and (not trial.killer or self._control(trial.killer, swap))
        if (
            trial.killer
            and order.repeat
            and (may_stay or trial.report["failed"][0][0] == (order.tests or [0])[0])
        ):
            trial.report["failed_again"] = trial.rerun(trial.killer) == "failed"
        boot.board.begin(NO_TEST)
        swap()
        if may_stay or (order.compare_state and not trial.killer):
            entries = recorder.entries if recorder else boot.board.entries()  # a recorder wipes the board
            changed.update(state.changes(entries).items() - order.settled.items())
        trial.save(exit=0, state={**changed, **state.fixtures}, **(recorder.findings() if recorder else {}))
        is_clean = not (changed or loader.edited_imports)
        return may_stay and is_clean and not (boot.board.slots[SPAWNED] or boot.board.slots[WENT_OUTSIDE])

    def _run_tests(self) -> dict[str, int]:
        """Returns the checksums of parameters that the tests changed: other tests may hold them too."""
        items, changed = self._trial.ordered_items(), {}
        for item, following in zip(items, [*items[1:], None], strict=False):
            parameters = list(getattr(getattr(item, "callspec", None), "params", {}).values())
            before = checksum(parameters)
            forget_last_run(item)
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if self._tracks:
                self._tracks.credit(self._trial.running)
            if (after := checksum(parameters)) != before:
                changed[f"parameters of {self._trial.key_of[item]}"] = after
            if self._trial.killer:
                self._session._setupstate.teardown_exact(None)
                break
        return changed

    def _control(self, killer: pytest.Item, swap: Callable[[], None]) -> bool:
        swap()
        passed = self._trial.rerun(killer) == "passed"
        swap()
        return passed
