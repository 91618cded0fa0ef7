import json
import subprocess
import sys
import time

import pytest


def until(condition):
    while not (found := condition()):
        time.sleep(0.05)
    return found


@pytest.fixture
def cluster(shop, tmp_path):
    """A scheduler's address and its two worker processes, all on loopback."""
    file, processes = tmp_path / "scheduler.json", []

    def start(kind, *arguments):
        common = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *common, "--scheduler-file", file]
        with (log := tmp_path / f"{len(processes)}.log").open("w") as errors:
            processes.append(subprocess.Popen([*command, *arguments], env=shop.environment(), stderr=errors))
        return log

    try:
        start("scheduler", "--port", "0")
        logs = [start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        until(lambda: all("Registered to" in log.read_text() for log in logs))
        yield json.loads(file.read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_verdicts_though_a_worker_is_killed_in_mid_run(shop, cluster):
    address, workers = cluster
    with shop.start("run", "--scheduler", address) as run:
        until(lambda: len(list(shop.scratch.glob("mutgate-shard-*"))) == 2 or run.poll() is not None)
        workers[0].kill()
        out, err = run.communicate()
    assert run.returncode == 0, out + err
    remote = shop.verdicts()
    shop.mutgate("run")
    assert remote == shop.verdicts()
    assert not list(shop.scratch.glob("mutgate-shard-*"))
    shop.append("pyproject.toml", '[tool.mutgate.scopes.calc]\nlane = "gpu"\n')
    assert (
        "no worker for the gpu lane"
        in shop.mutgate("ratchet", "--update", "--scheduler", address, expect=2).err
    )
