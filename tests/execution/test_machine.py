import subprocess
import sys
import textwrap

import psutil
import pytest

from mutgate.errors import CannotCheck
from mutgate.execution import devices
from mutgate.execution.supervisor.monitor import _status_tells
from mutgate.project.model import Suite
from mutgate.session.resources import Session
from mutgate.workspace.snapshot import take_snapshot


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


def test_windows_is_refused_with_a_pointer_to_wsl(shop, monkeypatch):
    with Session(take_snapshot(shop.root)) as session, monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        with pytest.raises(CannotCheck, match="WSL"), session.pool(Suite()):
            pass


def test_where_orphans_cannot_be_adopted_those_of_the_workers_environment_are_ended(tmp_path):
    script = """
        import os, sys, psutil
        from pathlib import Path
        from mutgate.execution.supervisor import processes
        sys.platform = "darwin"
        variables = {**os.environ, "VIRTUAL_ENV": os.getcwd()}
        processes.start(["sh", "-c", "sleep 60 & echo $! > pid"], Path(), variables, Path("log")).wait()
        orphan = psutil.Process(int(Path("pid").read_text()))
        processes.end_descendants()
        assert not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE
    """
    assert subprocess.run([sys.executable, "-c", textwrap.dedent(script)], cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("made", "obstacle"),
    [("None", None), ("mmap.mmap(-1, 1)", "shared memory"), ("multiprocessing.Lock()", "shared memory")],
)
def test_shared_memory_is_seen_with_no_list_of_mappings(made, obstacle):
    script = f"""
        import gc, mmap, multiprocessing, sys
        from mutgate.worker.running.resources import ForkCheck
        kept = {made}
        gc.freeze()
        sys.platform = "darwin"
        print(ForkCheck().obstacle())
    """
    assert (
        subprocess.check_output([sys.executable, "-c", textwrap.dedent(script)], text=True) == f"{obstacle}\n"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists a file's locks")
@pytest.mark.parametrize(("last", "obstacle"), [("select 1", "a lock on a file"), ("commit", None)])
def test_an_open_transaction_on_a_file_keeps_a_process_from_forking(last, obstacle, tmp_path):
    script = f"""
        import sqlite3
        from mutgate.worker.running.resources import ForkCheck
        check, database = ForkCheck(), sqlite3.connect("orders.db")
        database.execute("begin immediate")
        database.execute({last!r})
        print(check.obstacle())
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == f"{obstacle}\n"
