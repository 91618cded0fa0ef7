import psutil
import pytest

from mutgate.execution import devices
from mutgate.execution.supervisor.monitor import _status_tells


@pytest.mark.parametrize(
    "files",
    [
        {"cpu.max": "50000 100000", "memory.max": "4096"},
        {
            "cpu/cpu.cfs_quota_us": "50000",
            "cpu/cpu.cfs_period_us": "100000",
            "memory/memory.limit_in_bytes": "4096",
        },
    ],
    ids=["cgroup 2", "cgroup 1"],
)
def test_a_containers_limits_count(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert (devices.cores(tmp_path), devices.memory(tmp_path)) == (1, 4096)
    for name in files:
        (tmp_path / name).write_text("-1" if "/" in name else "max 100000")
    assert devices.memory(tmp_path) == psutil.virtual_memory().total
    assert devices.cores(tmp_path) == devices.cores(tmp_path / "absent")


def test_a_status_that_is_always_running_as_on_macos_is_not_believed(monkeypatch):
    assert _status_tells.__wrapped__()
    monkeypatch.setattr(psutil.Process, "status", lambda _: psutil.STATUS_RUNNING)
    assert not _status_tells.__wrapped__()
