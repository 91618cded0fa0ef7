"""One whole pytest session, from configuration to exit."""

from __future__ import annotations

import atexit
import contextlib
import sys
import threading
from collections.abc import Generator
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from . import current, events
from .coverage_map import MODE, NO_TEST, UNWATCHED
from .determinism import DeterminismPlugin
from .tracker import RunTracker, read_settings


def run_pytest(tracker: RunTracker, basetemp: str, *plugins: object) -> int:
    settings = read_settings()
    tracker.learn(settings)
    determinism = DeterminismPlugin(settings.gpu_marker, settings.leave_out_gpu)
    speed = []
    if current.coverage_map.header[MODE] != UNWATCHED:
        events.note_cached_source_reads()
        speed = ["--assert=plain"]  # rewriting only words a failure
    arguments = [*settings.arguments, *speed, "--maxfail=0", "--color=no", f"--basetemp={basetemp}"]
    sys.argv = [pytest.__file__.replace("__init__", "__main__"), *arguments]
    code = int(pytest.main(arguments, plugins=[determinism, tracker, *plugins]))
    if tracker.order.record:
        tracker.report.selected = determinism.selected
    return code


def run_session(tracker: RunTracker, basetemp: str, *plugins: object) -> int:
    code = run_pytest(tracker, basetemp, _PartialSession(tracker), *plugins)
    # What the interpreter does on its way out, where an edit can still hang or be reached.
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    return code


class _PartialSession:
    """Has pytest collect and run only the ordered tests, up to the first failure."""

    def __init__(self, tracker: RunTracker) -> None:
        self._tracker = tracker
        self._wanted: set[str] | None = None
        self._file_names = {"__init__.py"}

    def pytest_collectstart(self) -> None:
        """The ordered tests' files, and their outermost classes and functions."""
        if self._wanted is None and self._tracker.order.tests is not None:
            keys = (
                self._tracker.keys[number].rpartition("#")[0].split("::")
                for number in self._tracker.order.tests
            )
            self._wanted = {"::".join(parts[:depth]) for parts in keys for depth in (1, 2)}
            self._file_names.update(name.partition("::")[0].rpartition("/")[2] for name in self._wanted)

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        is_unwanted = self._wanted is not None and collection_path.name not in self._file_names
        return True if is_unwanted and collection_path.is_file() else None

    def _is_unwanted(self, nodeid: str) -> bool:
        return self._wanted is not None and nodeid not in self._wanted

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        is_test_file = isinstance(collector, pytest.File) and collector.path.name != "__init__.py"
        is_outer_class = isinstance(collector, pytest.Class) and isinstance(collector.parent, pytest.Module)
        if (is_test_file or is_outer_class) and self._is_unwanted(collector.nodeid):
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        tracker, self._session = self._tracker, session
        if tracker.order.tests is not None:
            session.items = tracker.ordered_items()
        yield
        if tracker.killer and tracker.order.repeat:
            with contextlib.suppress(Exception):
                session._setupstate.teardown_exact(None)
            tracker.report.failed_again = tracker.rerun(tracker.killer) == "failed"
        current.coverage_map.begin(NO_TEST)

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        """A collection error ends the session this way, and pytest would format its own traceback."""
        if not self._tracker.order.explain:
            excinfo.getrepr = partial(excinfo.getrepr, style="native")  # type: ignore[method-assign]

    def pytest_runtest_logfinish(self) -> None:
        if self._tracker.killer:
            self._session.shouldfail = "stopping at the first failure"
