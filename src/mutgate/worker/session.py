"""One whole pytest session, from configuration to exit."""

from __future__ import annotations

import atexit
import sys
import threading
from typing import Any

import pytest

from . import boot
from .board import MODE, UNWATCHED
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


def run_session(order: Order, basetemp: str) -> None:
    suite = read_suite()
    trial = Trial(order, suite["keys"])
    recorder = None
    if order.record:
        from .recorder import Recorder

        recorder = Recorder(trial)
    code = run_pytest(trial, suite, basetemp, *filter(None, [recorder]))
    # What the interpreter does on its way out, where an edit can still hang or be reached.
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    trial.save(exit=code, **(recorder.findings() if recorder else {}))
