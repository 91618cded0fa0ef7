"""The server that has loaded none of the project: each child imports it anew and runs a session."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from typing import Any, NoReturn

import pytest

from .. import current
from ..own_errors import report_if_own
from ..probing import loader
from ..protocol import Preload, PytestRequest, Reply, Stage
from ..running.session import run_session
from ..running.shortcuts import compile_patterns
from ..running.tracker import RunTracker, read_settings
from .server import Server, preload


class FreshServer:
    """It takes pytest's start-up as far as the coverage run saw it go without any of the project's code."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._tracker = RunTracker(PytestRequest())
        self._fork_stage = read_settings().fork_stage

    def serve(self, basetemp: str) -> NoReturn:
        self._server.reply(Reply())
        preload(self._server.receive(Preload).modules)
        compile_patterns(read_settings().patterns)
        try:
            self._fork_at("start")
            self._tracker.finish(
                run_session(
                    self._tracker, basetemp, self, self._server.fork_check, fork_stage=self._fork_stage
                )
            )
        except BaseException as error:
            report_if_own(error)
            sys.excepthook(*sys.exc_info())
            os._exit(1)
        os._exit(0)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        self._fork_at("conftests")
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self) -> Generator[None, Any, None]:
        self._fork_at("collection")
        yield

    def _fork_at(self, stage: Stage) -> None:
        """At the chosen stage, returns only in a child."""
        if stage == self._fork_stage:
            self._server.get_ready()
            while not self._server.fork(request := self._server.receive(PytestRequest)):
                pass
            report = self._tracker.begin(request)
            # pytest itself may use the project, as it does iniconfig and pluggy.
            if any(map(current.coverage_map.is_edited, loader.loaded)):
                report.cannot_swap = "its file is imported before pytest starts"
                self._tracker.finish(int(pytest.ExitCode.OK))
                os._exit(0)
