import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, field

import pytest
from projects import NO_COVERAGE, Project

import mutgate

GPU_MODULE = '[tool.mutgate.scopes.model]\nlane = "gpu"\ntests = ["tests/test_model.py"]\n'


def until(condition):
    while not (found := condition()):
        time.sleep(0.05)
    return found


@dataclass
class Cluster:
    """A scheduler and its workers: real processes on loopback, which speak only TLS."""

    home: Project
    held: contextlib.ExitStack
    logs: list = field(default_factory=list)

    @property
    def address(self):
        return json.loads((self.home.root / "scheduler.json").read_text())["address"]

    def start(self, kind, *arguments, **variables):
        common = ("--host", "127.0.0.1", "--protocol", "tls", "--scheduler-file", "scheduler.json")
        no_dashboard = ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *common, *no_dashboard, *arguments]
        environment = {**self.home.environment(), **variables}
        self.logs.append(self.home.root / f"{len(self.logs)}.log")
        with self.logs[-1].open("w") as log:
            process = subprocess.Popen(command, cwd=self.home.root, env=environment, stderr=log)
        self.held.enter_context(process)
        self.held.callback(process.kill)
        return process

    def add_worker(self, *arguments, **variables):
        process = self.start("worker", "--no-nanny", "--nthreads", "1", *arguments, **variables)
        until(lambda: "Registered to" in self.logs[-1].read_text() or process.poll() is not None)
        assert process.poll() is None, self.logs[-1].read_text()
        return process

    def shards(self):
        return list(self.home.scratch.glob("mutgate-shard-*"))


def tls_settings(folder):
    """Dask's variables for a new self-signed certificate, which every party presents and trusts."""
    key, certificate = str(folder / "key.pem"), str(folder / "certificate.pem")
    kind = ("-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost")
    subprocess.run(
        ["openssl", "req", *kind, "-keyout", key, "-out", certificate], capture_output=True, check=True
    )
    settings = {"CA_FILE": certificate}
    for role in ("CLIENT", "SCHEDULER", "WORKER"):
        settings |= {f"{role}__KEY": key, f"{role}__CERT": certificate}
    return {f"DASK_DISTRIBUTED__COMM__TLS__{name}": value for name, value in settings.items()}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """With one worker, which has no GPU resource."""
    home = Project.create(tmp_path_factory.mktemp("cluster"))
    home.env |= tls_settings(home.root)
    with contextlib.ExitStack() as held:
        cluster = Cluster(home, held)
        cluster.start("scheduler", "--port", "0", **NO_COVERAGE)
        # The seed is the one that a nanny would give it.
        cluster.add_worker(MACHINE="plain", PYTHONHASHSEED="6640", **NO_COVERAGE)
        yield cluster


@pytest.fixture
def client(shop, cluster):
    shop.env |= cluster.home.env
    return shop


def test_a_cluster_records_the_local_baseline_though_a_worker_is_killed_in_mid_run(client, cluster):
    doomed = cluster.add_worker(**NO_COVERAGE)
    with client.start("ratchet", "--update", "--scheduler", cluster.address) as run:
        until(lambda: len(cluster.shards()) == 2 or run.poll() is not None)
        doomed.kill()
        out, err = run.communicate()
    assert run.returncode == 0, out + err
    remote = client.verdicts(), client.read("baselines/survivors.json")
    (client.root / "baselines/survivors.json").unlink()
    client.env |= NO_COVERAGE
    client.mutgate("ratchet", "--update")
    assert remote == (client.verdicts(), client.read("baselines/survivors.json"))
    assert not cluster.shards()


def test_stubs_are_judged_on_a_cluster_in_a_folder_and_with_a_seed_like_those_at_home(client, cluster):
    client.append(
        "tests/test_calc.py",
        f"""
        import os
        assert os.path.basename(os.getcwd()) == {client.root.name!r}
        assert os.environ["PYTHONHASHSEED"] == "0"
        """,
    )
    client.env |= NO_COVERAGE
    result = client.mutgate("stubs", "--scheduler", cluster.address, "--format", "json", expect=1).json()
    assert [each["subject"] for each in result["findings"]] == [
        f"shop.calc:weak return {value}" for value in ("None", "a", "b")
    ]


def test_what_stops_a_shard_on_its_worker_is_told_to_the_client(client, cluster):
    options = ("--scheduler", cluster.address, "--python", "/no/python")
    assert "There is no Python at /no/python" in client.mutgate("run", *options, expect=2).err


def test_a_client_with_another_certificate_is_refused(client, cluster, tmp_path):
    client.env |= tls_settings(tmp_path)
    assert "TLS certificate" in client.mutgate("run", "--scheduler", cluster.address, expect=2).err


def test_a_worker_with_another_mutgate_is_refused(client, cluster, tmp_path):
    shutil.copytree(mutgate.__path__[0], tmp_path / "other/mutgate")
    (tmp_path / "other/mutgate/newer.py").touch()
    client.env |= {"PYTHONPATH": str(tmp_path / "other"), **NO_COVERAGE}
    result = client.mutgate("run", "--scheduler", cluster.address, expect=2, forked=False)
    assert "has another mutgate" in result.err


def test_a_shard_is_stopped_on_its_worker_when_time_runs_out(client, cluster):
    client.append("tests/test_calc.py", "def test_long():\n    import time\n    time.sleep(3600)\n")
    result = client.mutgate("run", "--scheduler", cluster.address, "--time-limit", 2, expect=2)
    assert "the time limit was reached" in result.text
    until(lambda: not cluster.shards())


def test_a_gpu_shard_goes_only_to_a_worker_with_the_resource(client, cluster, tmp_path):
    log, script = tmp_path / "seen", tmp_path / "nvidia-smi"
    script.write_text('#!/bin/sh\necho "GPU 0: Stand-in (UUID: GPU-a0)"\n')
    script.chmod(0o755)
    client.append("pyproject.toml", GPU_MODULE)
    client.write(
        {
            "src/shop/model.py": "def scale(x):\n    return x + x\n",
            "tests/test_model.py": "from shop.model import scale\ndef test():\n    assert scale(3) == 6\n",
            "tests/conftest.py": f"""
                import os
                def pytest_runtest_call():
                    with open({str(log)!r}, "a") as log:
                        log.write("{{MACHINE}}={{CUDA_VISIBLE_DEVICES}} ".format(**os.environ))
            """,
        }
    )
    refusal = client.mutgate("run", "--scheduler", cluster.address, expect=2).err
    assert "no worker for the gpu lane" in refusal
    assert not log.exists()
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    worker = cluster.add_worker("--resources", "GPU=1", MACHINE="device", PATH=path)
    client.env |= NO_COVERAGE
    client.mutgate("run", "--scheduler", cluster.address)
    worker.terminate()
    worker.wait()
    assert set(log.read_text().split()) == {"plain=", "device=0"}
    assert client.statuses()["scale"] == {"Killed"}
