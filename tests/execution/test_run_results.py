from types import SimpleNamespace

import pytest

from mutgate.execution.requests import Status
from mutgate.execution.supervisor.results import read_result
from mutgate.worker.coverage_map import TEST
from mutgate.worker.protocol import PytestRequest, Report, encode


@pytest.mark.parametrize(
    ("report", "status", "detail"),
    [
        (Report(exit_code=0), Status.PASSED, ""),
        (Report(exit_code=0, cannot_swap="why"), Status.CANNOT_SWAP, "why"),
        (Report(exit_code=3), Status.FAILED, "pytest's exit code 3"),
        (Report(), Status.CRASHED, "ended the process"),
    ],
)
def test_a_run_with_no_failed_test_passes_only_if_nothing_else_went_wrong(tmp_path, report, status, detail):
    monitor = SimpleNamespace(
        coverage_map=SimpleNamespace(header={TEST: 0}), over_memory=False, hung="", peak_memory=0
    )
    (tmp_path / "report").write_bytes(encode(report))
    result = read_result(tmp_path / "report", 0, monitor, PytestRequest())
    assert (result.status, result.detail) == (status, detail)
