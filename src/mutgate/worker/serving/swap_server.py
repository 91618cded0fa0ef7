"""The server that has collected the tests and goes through them in order, unedited.

Each child is forked with the state that a plain run has at that point. It swaps in one function's
edited code and runs some tests.
"""

from __future__ import annotations

import linecache
import os
from typing import TYPE_CHECKING, NoReturn

import pytest

from .. import current, own_errors
from ..coverage_map import NO_TEST
from ..protocol import Advance, Message, Preload, PytestRequest, Reply
from ..pytest_internals import keep_session_fixtures
from ..running import resources, shortcuts
from ..running.partial_run import PartialRun
from ..running.session import RequestedTests
from ..running.tracker import RunTracker, read_settings
from .connections import close_idle_connections
from .server import Server, preload
from .swap import CannotSwap, LiveCode

if TYPE_CHECKING:
    from ..running.recorder import Recorder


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
                self._work(session, message)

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
        self._live, self._run = LiveCode(), PartialRun(self._tracker, session)
        self._server.on_end = self._run.finish
        preload(libraries.modules)
        shortcuts.compile_patterns(settings.patterns)
        shortcuts.take(session)
        self._get_ready()

    def _advance(self, advance: Advance) -> None:
        self._tracker.begin(PytestRequest(most_failures=None))
        for test in advance.tests:
            activity = resources.activity()
            self._run.run([test])
            if resources.activity() != activity and (resource := self._server.fork_check.new_resource()):
                self._server.reply(Reply(refused=resource, test=test))
                return
        self._run.set_up(advance.next_test, advance.fixtures)
        if advance.fixtures and self._server.fork_check.new_resource():
            close_idle_connections()
        self._tracker.seeder.keep()
        current.coverage_map.begin(NO_TEST)
        self._get_ready()

    def _get_ready(self) -> None:
        linecache.clearcache()  # so that a child reads the edited source
        self._live.add_new_objects()
        self._server.get_ready()

    def _work(self, session: pytest.Session, request: PytestRequest) -> NoReturn:
        """In a child."""
        tracker, report, exit_code = self._tracker, self._tracker.begin(request), pytest.ExitCode.OK
        try:
            tracker.seeder.restore()
            keep_session_fixtures(session)
            if request.swap:
                self._live.swap(request.swap)
            self._run.run(request.tests or ())
        except CannotSwap as reason:
            report.cannot_swap = str(reason)
        except (pytest.exit.Exception, KeyboardInterrupt, SystemExit):
            exit_code = pytest.ExitCode.INTERRUPTED
        except BaseException as error:
            own_errors.report(error)
        finally:
            try:
                self._run.finish()
                tracker.finish(int(exit_code))
            finally:
                os._exit(0)
