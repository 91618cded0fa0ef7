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

from . import boot, watch
from .board import MODE, NO_TEST, UNWATCHED
from .taming import Taming
from .trial import Trial, read_suite


def run_pytest(trial: Trial, basetemp: str, *plugins: object) -> int:
    suite = read_suite()
    trial.learn(suite)
    taming = Taming(suite["gpu_marker"], suite["leave_out_gpu"])
    speed = []
    if boot.board.header[MODE] != UNWATCHED:
        watch.note_cached_source_reads()
        speed = ["--assert=plain"]  # rewriting only words a failure
    arguments = [*suite["arguments"], *speed, "--maxfail=0", "--color=no", f"--basetemp={basetemp}"]
    sys.argv = [pytest.__file__.replace("__init__", "__main__"), *arguments]
    code = int(pytest.main(arguments, plugins=[taming, trial, *plugins]))
    if trial.order.record:
        trial.report.update({name: value for name, value in vars(taming).items() if name[0] != "_"})
    return code


def run_session(trial: Trial, basetemp: str, *plugins: object) -> int:
    code = run_pytest(trial, basetemp, _Steering(trial), *plugins)
    # What the interpreter does on its way out, where an edit can still hang or be reached.
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    return code


class _Steering:
    """Has pytest collect and run only the ordered tests, up to the first failure."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._wanted: set[str] | None = None
        self._file_names = {"__init__.py"}

    def pytest_collectstart(self) -> None:
        """The ordered tests' files, and their outermost classes and functions."""
        if self._wanted is None and self._trial.order.tests is not None:
            keys = (
                self._trial.keys[number].rpartition("#")[0].split("::") for number in self._trial.order.tests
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
        trial, self._session = self._trial, session
        if trial.order.tests is not None:
            session.items = trial.ordered_items()
        yield
        if trial.killer and trial.order.repeat:
            with contextlib.suppress(Exception):
                session._setupstate.teardown_exact(None)
            trial.report["failed_again"] = trial.rerun(trial.killer) == "failed"
        boot.board.begin(NO_TEST)

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        """A collection error ends the session this way, and pytest would format its own traceback."""
        if not self._trial.order.explain:
            excinfo.getrepr = partial(excinfo.getrepr, style="native")  # type: ignore[method-assign]

    def pytest_runtest_logfinish(self) -> None:
        if self._trial.killer:
            self._session.shouldfail = "stopping at the first failure"
