"""The server that has collected the tests and goes through them in order, unedited.

Each child is forked with the state that a plain run has at that point. It swaps in one function's
edited code and runs some tests.
"""

from __future__ import annotations

import linecache
import os
from typing import TYPE_CHECKING, NoReturn

import pytest

from . import current, loader, own_errors, shortcuts
from .coverage_map import NO_TEST, SPAWNED, WENT_OUTSIDE
from .partial_run import PartialRun
from .protocol import Advance, Message, Preload, PytestRequest, Reply
from .server import Server, preload
from .session import RequestedTests
from .state import SharedState
from .swap import CannotSwap, LiveCode
from .tracker import RunTracker, read_settings

if TYPE_CHECKING:
    from .recorder import Recorder

_MOST_REQUESTS_IN_A_CHILD = 200


class SwapServer:
    def __init__(self, server: Server, tracker: RunTracker, recorder: Recorder | None) -> None:
        self._server, self._tracker, self._recorder = server, tracker, recorder

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        """Returns only in a child that makes the coverage run, which spares a second collection."""
        self._tracker.seeder.keep()
        self._server.note_files()
        self._server.reply(
            Reply(refused="a collection error" if session.testsfailed else self._recording_obstacle())
        )
        while isinstance(message := self._server.receive(Message), PytestRequest):
            if self._server.fork(message):
                self._tracker.begin(message, self._tracker.report)
                self._tracker.seeder.restore()
                return
        assert isinstance(message, Preload)
        self._prepare(session, message)
        while True:
            message = self._server.receive(Message)
            if isinstance(message, Advance):
                self._advance(message)
            elif isinstance(message, PytestRequest) and self._server.fork(message):
                self._work(message)

    def _recording_obstacle(self) -> str | None:
        """The coverage run ends its session, and must not end with it anything that the server needs."""
        if not self._recorder:
            return None
        if self._server.fork_check.has_plugin_resources or self._recorder.has_gone_outside():
            return "something outside this process"
        return self._server.fork_check.obstacle()

    def _prepare(self, session: pytest.Session, libraries: Preload) -> None:
        self._tracker.learn(settings := read_settings())
        session.config.pluginmanager.unregister(name=RequestedTests.__name__)  # children steer themselves
        if self._recorder:
            session.config.pluginmanager.unregister(self._recorder)
        self._live = LiveCode()
        preload(libraries.modules)
        shortcuts.compile_patterns(settings.patterns)
        self._run, self._state = PartialRun(self._tracker, session), SharedState()
        session.config.pluginmanager.register(self._run)
        session.config.pluginmanager.register(self._state)
        shortcuts.take(session)
        self._get_ready()

    def _advance(self, advance: Advance) -> None:
        self._tracker.begin(PytestRequest(keep_going=True))
        for test in advance.tests:
            self._run.run_unchecked(test)
            if resource := self._server.fork_check.new_resource():
                self._server.reply(Reply(refused=resource, test=test))
                return
        self._tracker.seeder.keep()
        current.coverage_map.begin(NO_TEST)
        self._state.changes(current.coverage_map.entries())
        self._get_ready()

    def _get_ready(self) -> None:
        linecache.clearcache()  # so that a child reads the edited source
        self._live.add_new_objects()
        self._server.get_ready()

    def _work(self, request: PytestRequest) -> NoReturn:
        """In a child: this request, and more for as long as each leaves the process as it found it."""
        try:
            for left in reversed(range(_MOST_REQUESTS_IN_A_CHILD)):
                if not self._carry_out(request, may_stay=bool(left)):
                    break
                self._server.stay()
                request = self._server.receive(PytestRequest)
        except Exception as error:
            own_errors.report(error)
        finally:
            os._exit(0)

    def _carry_out(self, request: PytestRequest, *, may_stay: bool) -> bool:
        """Returns whether the child can be used again."""
        tracker, report, slots = self._tracker, self._tracker.begin(request), current.coverage_map.slots
        tracker.seeder.restore()
        imports, exit_code = loader.imports, pytest.ExitCode.OK
        try:
            self._run.carry_out(self._state, self._live.prepare(request.swap) if request.swap else None)
        except CannotSwap as reason:
            report.cannot_swap = str(reason)
        except (pytest.exit.Exception, KeyboardInterrupt, SystemExit):
            exit_code = pytest.ExitCode.INTERRUPTED
        except Exception as error:
            own_errors.report(error)
            exit_code = pytest.ExitCode.INTERNAL_ERROR
        is_sound = report.passed_unedited or not (report.failed or exit_code)
        has_left_something = report.state or loader.imports > imports or slots[SPAWNED] or slots[WENT_OUTSIDE]
        can_stay = (
            may_stay
            and request.reuse
            and is_sound
            and not (has_left_something or self._state.has_own_files())
        )
        if not can_stay:
            self._run.finish()
        tracker.finish(int(exit_code))
        return can_stay
