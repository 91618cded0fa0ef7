"""What happened in a trial, from the worker's report and the way its process ended."""

import json
import signal
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mutgate.runners.supervisor.processes import Watch
from mutgate.runners.trials import WAITING, Outcome, Status, Trial
from mutgate.worker.board import NO_TEST, TEST

_TESTS_FAILED, _NO_TESTS_COLLECTED = 1, 5


def read_outcome(file: Path, reply: Mapping[str, Any], watch: Watch, trial: Trial) -> Outcome:
    if "refused" in reply:
        return Outcome(Status.REFUSED, detail=reply["refused"])
    report = _take_last_report(file)
    status, test, detail = _classify(report, reply["exit"], watch, trial)
    return Outcome(
        status,
        test,
        detail,
        exit_code=report.get("exit"),
        peak_memory=watch.peak_memory,
        waited=watch.hung == WAITING,
        stayed=bool(reply.get("stays")),
        reused=reply.get("reused", False),
        state=report.get("state", {}),
        report=report,
    )


def _take_last_report(file: Path) -> dict[str, Any]:
    try:
        whole_lines = file.read_bytes().split(b"\n")[:-1]
    except FileNotFoundError:
        return {}
    file.unlink()
    return dict(json.loads(whole_lines[-1])) if whole_lines else {}


def _classify(
    report: Mapping[str, Any], ended: int | None, watch: Watch, trial: Trial
) -> tuple[Status, int, str]:
    running = watch.board.header[TEST]
    if report.get("failed"):
        test, name = report["failed"][0]
        return Status.FAILED, test, name
    if watch.over_memory:
        return Status.CRASHED, running, "went over the memory limit"
    if watch.hung:
        return Status.HUNG, running, watch.hung
    if ended is not None and ended < 0:
        return Status.CRASHED, running, f"died of {signal.strsignal(-ended)}"
    if ended != 0 or "exit" not in report:
        return Status.CRASHED, running, "ended the process"
    excused = {0}
    if report["tolerated"]:
        excused.add(_TESTS_FAILED)
    if trial.tests is not None:  # their file may skip itself while other files still have tests
        excused.add(_NO_TESTS_COLLECTED)
    if report["exit"] in excused:
        return Status.PASSED, NO_TEST, ""
    return Status.FAILED, NO_TEST, f"pytest's exit code {report['exit']}"
