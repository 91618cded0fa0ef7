"""One whole pytest session, from configuration to exit."""

from __future__ import annotations

import atexit
import contextlib
import sys
import threading
from collections.abc import Generator
from typing import Any

import pytest

from . import boot
from .board import MODE, NO_TEST, UNWATCHED
from .taming import Taming
from .trial import Order, Trial, read_suite


def run_pytest(trial: Trial, suite: dict[str, Any], basetemp: str, *plugins: object) -> int:
    taming = Taming(suite["gpu_marker"], suite["leave_out_gpu"])
    # A test passes or fails the same without assertion rewriting, which only words the failure.
    speed = [] if boot.board.header[MODE] == UNWATCHED else ["--assert=plain"]
    arguments = [*suite["arguments"], *speed, "--maxfail=0", "--color=no", f"--basetemp={basetemp}"]
    sys.argv = [pytest.__file__.replace("__init__", "__main__"), *arguments]
    code = int(pytest.main(arguments, plugins=[taming, trial, *plugins]))
    if trial.order.record:
        trial.report.update({name: value for name, value in vars(taming).items() if name[0] != "_"})
    return code


class _Steering:
    """Has pytest's own loop run the ordered tests, up to the first failure."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        tests = trial.order.tests
        self._files = None if tests is None else {trial.keys[number].partition("::")[0] for number in tests}

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        """A trial of some tests imports only their files."""
        is_test_file = isinstance(collector, pytest.File) and collector.path.name != "__init__.py"
        if is_test_file and self._files is not None and collector.nodeid not in self._files:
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

    def pytest_runtest_logfinish(self) -> None:
        if self._trial.killer:
            self._session.shouldfail = "stopping at the first failure"


def run_session(order: Order, basetemp: str) -> None:
    suite = read_suite()
    trial = Trial(order, suite["keys"])
    recorder = None
    if order.record:
        from .recorder import Recorder

        recorder = Recorder(trial)
    code = run_pytest(trial, suite, basetemp, _Steering(trial), *filter(None, [recorder]))
    # What the interpreter does on its way out, where an edit can still hang or be reached.
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    trial.save(exit=code, **(recorder.findings() if recorder else {}))
