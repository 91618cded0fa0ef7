"""The server that has collected the tests: each child swaps one function's code and runs some."""

from __future__ import annotations

import linecache
import os
import random
from collections.abc import Generator
from typing import Any

import pytest

from . import shortcuts
from .server import Server, preload
from .state import SharedState
from .swap import CannotSwap, LiveCode
from .trial import Trial, read_suite


class Warm:
    def __init__(self, server: Server, trial: Trial) -> None:
        self._server, self._trial = server, trial
        self._state: SharedState | None = None
        # Python reseeds `random` in a fork. That must be undone if the project seeded it.
        self._seeded, self._seed = False, random.seed
        random.seed = self._note_seed

    def _note_seed(self, *arguments: Any, **named: Any) -> None:
        self._seeded = True
        self._seed(*arguments, **named)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        yield
        state = self._state
        if state and fixturedef.scope != "function" and self._trial.order.compare_state:
            fixturedef.addfinalizer(
                lambda: None if self._trial.report["failed"] else state.note_fixture(fixturedef)
            )

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        random.seed = self._seed
        if session.testsfailed:
            self._server.reply(hazard="collection failed")
            os._exit(1)
        self._serve(session)
        outcome = yield
        # The session's end is left out: it would tear down what the server set up.
        failed = self._trial.report["failed"]
        assert self._state
        changes = self._state.changes() if self._trial.order.compare_state and not failed else {}
        self._trial.save(exit=int(outcome.excinfo is not None), state=changes)
        os._exit(0)

    def _serve(self, session: pytest.Session) -> None:
        """Returns only in a child."""
        random_state = random.getstate()
        live = LiveCode()
        self._server.reply(hazard=None)
        for order in self._server.orders():
            if order.preload is not None:
                self._trial.learn(read_suite()["keys"])
                preload(order.preload)
                shortcuts.take(session)
                linecache.clearcache()
                self._state = SharedState()
                self._server.reply(hazard=self._server.settle())
                continue
            try:
                swap = live.prepare(**order.swap) if order.swap else None
            except CannotSwap as reason:
                self._server.reply(refused=str(reason))
                continue
            if self._server.fork(order):
                self._trial.begin(order)
                if self._seeded:
                    random.setstate(random_state)
                if swap:
                    swap()
                return
