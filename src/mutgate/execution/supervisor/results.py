"""What happened in a run, from the worker's report and the way its process ended."""

import signal
from pathlib import Path

from mutgate.execution.requests import WAITING, RunResult, Status
from mutgate.execution.supervisor.monitor import LimitMonitor
from mutgate.worker.coverage_map import NO_TEST, TEST
from mutgate.worker.protocol import PytestRequest, Report, decode

_TESTS_FAILED, _NO_TESTS_COLLECTED = 1, 5


def read_result(
    file: Path, exit_code: int | None, monitor: LimitMonitor, for_pytest: PytestRequest
) -> RunResult:
    report = _take_last_report(file)
    if exit_code and exit_code > 0 and report.exit_code == 0:  # the reference leaves it to the process
        report.exit_code, exit_code = exit_code, 0
    status, test, detail = _classify(report, exit_code, monitor, for_pytest)
    return RunResult(
        status,
        test,
        detail,
        exit_code=report.exit_code,
        peak_memory=monitor.peak_memory,
        waited=monitor.hung == WAITING,
        report=report,
    )


def _take_last_report(file: Path) -> Report:
    try:
        whole_lines = file.read_bytes().split(b"\n")[:-1]
    except FileNotFoundError:
        return Report()
    file.unlink()
    return decode(whole_lines[-1], Report) if whole_lines else Report()


def _classify(
    report: Report, ended: int | None, monitor: LimitMonitor, for_pytest: PytestRequest
) -> tuple[Status, int, str]:
    running = monitor.coverage_map.header[TEST]
    if report.failed:
        return Status.FAILED, report.failed[0].test, report.failed[0].name
    if report.cannot_swap:
        return Status.CANNOT_SWAP, NO_TEST, report.cannot_swap
    if monitor.over_memory:
        return Status.CRASHED, running, "went over the memory limit"
    if monitor.hung:
        return Status.HUNG, running, monitor.hung
    if ended is not None and ended < 0:
        return Status.CRASHED, running, f"died of {signal.strsignal(-ended)}"
    if ended != 0 or report.exit_code is None:
        return Status.CRASHED, running, "ended the process"
    excused = {0}
    if report.has_tolerated:
        excused.add(_TESTS_FAILED)
    if for_pytest.tests is not None:  # their file may skip itself while other files still have tests
        excused.add(_NO_TESTS_COLLECTED)
    if report.exit_code in excused:
        return Status.PASSED, NO_TEST, ""
    return Status.FAILED, NO_TEST, f"pytest's exit code {report.exit_code}"
