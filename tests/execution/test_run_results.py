from types import SimpleNamespace

import pytest

from mutgate.execution.requests import Status
from mutgate.execution.supervisor.results import read_result
from mutgate.worker.coverage_map import TEST
from mutgate.worker.protocol import PytestRequest, Report, encode, speaks_of_memory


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


def test_a_want_of_memory_is_told_from_other_errors():
    errors = (
        MemoryError(),
        RuntimeError("CUBLAS_STATUS_ALLOC_FAILED"),
        RuntimeError("shapes differ"),
        KeyError(1),
    )
    assert list(map(speaks_of_memory, errors)) == [True, True, False, False]
