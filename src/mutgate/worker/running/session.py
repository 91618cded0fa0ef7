"""One whole pytest session, from configuration to exit."""

from __future__ import annotations

import atexit
import os
import sys
import threading
from collections.abc import Generator
from functools import cached_property
from itertools import accumulate
from typing import Any

import pytest

from .. import current
from ..coverage_map import MODE, NO_PROBES, NO_TEST
from ..own_errors import OwnErrors
from ..probing import events
from ..protocol import Stage
from .determinism import DeterminismPlugin
from .narrowing import Narrowing
from .partial_run import PartialRun
from .tracker import RunTracker, read_settings


def _run_pytest(tracker: RunTracker, basetemp: str, *plugins: object) -> int:
    settings = read_settings()
    tracker.learn(settings)
    determinism = DeterminismPlugin(settings.gpu_marker, settings.leave_out_gpu)
    speed = []
    if current.coverage_map.header[MODE] != NO_PROBES:
        events.note_cached_source_reads()
        speed = ["--assert=plain"]  # `assertions.py` stands in for the rewriting
    arguments = [*settings.arguments, *speed, "--maxfail=0", "--color=no", f"--basetemp={basetemp}"]
    sys.argv = [pytest.__file__.replace("__init__", "__main__"), *arguments]
    narrowing = [Narrowing(settings.only)] if settings.only else []
    code = int(pytest.main(arguments, plugins=[determinism, OwnErrors(), tracker, *narrowing, *plugins]))
    if tracker.request.record:
        tracker.report.selected = determinism.selected
    return code


def run_session(tracker: RunTracker, basetemp: str, *plugins: object, fork_stage: Stage | None = None) -> int:
    code = _run_pytest(tracker, basetemp, RequestedTests(tracker, fork_stage == "collection"), *plugins)
    # What the interpreter does on its way out, where an edit can still hang or be reached.
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    return code


class RequestedTests:
    """Has pytest collect and run only the requested tests, up to the first failure."""

    __name__ = "RequestedTests"  # by which pytest registers it

    def __init__(self, tracker: RunTracker, is_forked_after_configuration: bool) -> None:
        self._tracker, self._is_forked_after_configuration = tracker, is_forked_after_configuration

    @cached_property
    def _wanted(self) -> set[str] | None:
        """The requested tests' files, classes and functions. It is first needed after any fork."""
        if self._tracker.request.tests is None:
            return None
        numbers = (*self._tracker.request.before, *self._tracker.request.tests)
        functions = {self._tracker.keys[number].rpartition("#")[0] for number in numbers}
        return {each for function in functions for each in accumulate(function.split("::"), "{}::{}".format)}

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        """Making a function's cases can cost more than running the requested tests."""
        function = f"{collector.nodeid}::{name}"
        is_left_out = self._wanted is not None and function not in self._wanted
        return [] if is_left_out and self._tracker.is_test_function(function) else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        """Every test module is imported, since that can hide an edit or expose one. Few are collected."""
        is_test_file = isinstance(collector, pytest.File) and collector.path.name != "__init__.py"
        is_outer_class = isinstance(collector, pytest.Class) and isinstance(collector.parent, pytest.Module)
        if self._wanted is None or collector.nodeid in self._wanted or not (is_test_file or is_outer_class):
            return None
        if isinstance(collector, pytest.Module):
            try:
                _ = collector.obj
            except BaseException:  # pytest meets it again, and reports it as a skip or an error
                return None
        return pytest.CollectReport(collector.nodeid, "passed", None, [])

    @pytest.hookimpl(hookwrapper=True, specname="pytest_runtestloop")
    def pytest_runtestloop_wrapper(self, session: pytest.Session) -> Generator[None, Any, None]:
        self._session = session
        yield
        current.coverage_map.begin(NO_TEST)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        tracker, run = self._tracker, PartialRun(self._tracker, session)
        if tracker.request.tests is None or session.testsfailed:
            return None
        run.run(tracker.request.tests)
        run.finish()
        if self._is_forked_after_configuration:  # the session's end belongs to the server
            tracker.finish(int(pytest.ExitCode.OK))
            os._exit(0)
        return True

    @pytest.hookimpl(trylast=True)
    def pytest_collectreport(self) -> None:
        """An error at collection fails the session whatever follows, so the rest is not collected."""
        if self._tracker.report.failed and not self._tracker.request.explain:
            self._tracker.finish(int(pytest.ExitCode.INTERRUPTED))
            os._exit(0)

    def pytest_runtest_logfinish(self) -> None:
        if self._tracker.killer:
            self._session.shouldfail = "stopping at the first failure"
