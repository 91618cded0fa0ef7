import os

import pytest
from projects import NO_COVERAGE, make_venv

from mutgate.execution.devices import visible_devices

TORCH = os.environ.get("MUTGATE_TORCH_PYTHON")


@pytest.fixture
def lanes(shop, tmp_path):
    """With a stand-in for nvidia-smi that lists three devices. Each test logs the devices that it sees."""
    log = tmp_path / "seen"
    shop.append("pyproject.toml", 'markers = ["gpu"]\n[tool.mutgate.scopes.model]\nlane = "gpu"\n')
    shop.append("pyproject.toml", 'tests = ["tests/test_model.py"]\n')
    shop.write(
        {
            "src/shop/model.py": "def scale(x):\n    return x * 2 + 1\n",
            "tests/test_model.py": "import pytest\nfrom shop.model import scale\n"
            "@pytest.mark.gpu\ndef test_scale():\n    assert scale(3) == 7\n",
            "tests/conftest.py": f"""
                import os
                def pytest_runtest_call(item):
                    with open({str(log)!r}, "a") as log:
                        log.write(item.name + "=" + os.environ["CUDA_VISIBLE_DEVICES"] + " ")
            """,
        }
    )
    script = tmp_path / "nvidia-smi"
    script.write_text('#!/bin/sh\nfor n in 0 1 2; do echo "GPU $n: Stand-in (UUID: GPU-a$n)"; done\n')
    script.chmod(0o755)
    shop.env["PATH"] = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    return log


def test_workers_are_pinned_to_the_given_devices_and_the_cpu_lane_sees_none(shop, lanes):
    shop.env["CUDA_VISIBLE_DEVICES"] = "2,GPU-a1"
    shop.mutgate("run", "--lane", "all")
    assert shop.statuses()["scale"] == {"Killed"}
    assert set(lanes.read_text().split()) == {
        "test_strong=",
        "test_weak=",
        "test_scale=2",
        "test_scale=GPU-a1",
    }


def test_a_lane_with_no_mutant_needs_no_test(shop, lanes):
    (shop.root / "src/shop/calc.py").unlink()
    (shop.root / "tests/test_calc.py").unlink()
    assert "4 mutants: 4 killed" in shop.mutgate("run", "--mutants", "stock").out


def test_workers_per_device_seats_that_many_on_each(shop, lanes):
    shop.env |= {"CUDA_VISIBLE_DEVICES": "1", **NO_COVERAGE}
    shop.append("pyproject.toml", "[tool.mutgate]\nworkers-per-device = 2\n")
    shop.edit("tests/conftest.py", "item.name", 'os.environ["MUTGATE_WORKER"]')
    shop.mutgate("run", "--lane", "gpu")
    assert set(lanes.read_text().split()) == {"0=1", "1=1"}


def test_a_mutant_that_fills_the_device_does_not_affect_the_next(shop, lanes, tmp_path):
    device = """
        held = [0]
        def keep(n):
            held[0] += n or 0
            return n
        def use(n):
            assert held[0] + n <= 10, "out of memory"
    """
    python = make_venv(tmp_path / "env", {"device.py": device})
    (shop.root / "tests/conftest.py").unlink()
    shop.env |= {"CUDA_VISIBLE_DEVICES": "0", **NO_COVERAGE}
    shop.write(
        {
            "src/shop/model.py": "import device\ndef leaks():\n    return device.keep(0)\n"
            "def works():\n    device.use(8)\n",
            "tests/test_model.py": "from shop import model\ndef test_works():\n    model.works()\n"
            "def test_leaks():\n    assert model.leaks() == 0\n",
        }
    )
    shop.mutgate("run", "--lane", "gpu", "--python", python)
    assert shop.statuses() == {"leaks": {"Killed"}, "works": {"Killed", "Survived"}}


def test_a_machine_with_no_driver_has_no_device(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert visible_devices() == ()


DIVIDED = """GPU 0: A100 (UUID: GPU-aa)
  MIG 1g.5gb      Device  0: (UUID: MIG-b1)
  MIG 1g.5gb      Device  1: (UUID: MIG-b2)
GPU 1: A100 (UUID: GPU-cc)"""


@pytest.mark.parametrize(
    ("given", "found"),
    [
        (None, ("MIG-b1", "MIG-b2", "1")),
        ("MIG-GPU-aa/1/0,MIG-b2", ("MIG-GPU-aa/1/0", "MIG-b2")),
        ("1,MIG-GPU-dd/1/0,0", ("1",)),
    ],
)
def test_a_divided_card_is_used_through_its_slices_by_either_name(monkeypatch, tmp_path, given, found):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{DIVIDED}'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if given:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", given)
    assert visible_devices() == found


def test_the_cpu_lane_keeps_jax_off_the_gpu_and_names_code_that_only_gpu_tests_reach(shop):
    model = (
        "class Net:\n    def forward(self, x):\n        return scale(x)\ndef scale(x):\n    return x * 2\n"
    )
    tests = """
        import os, pytest
        from shop import model
        @pytest.fixture
        def net():
            return model.Net()
        @pytest.mark.gpu
        def test_net(net):
            assert net(3) == 6
        def test_jax():
            assert os.environ["JAX_PLATFORMS"] == "cpu"
    """
    shop.write({"src/shop/model.py": model, "tests/test_model.py": tests})
    shop.env["JAX_PLATFORMS"] = "cuda"
    said = shop.mutgate("run").out
    assert "only GPU tests seem to reach code in Net.forward, scale, and" in said
    assert 'lane = "gpu" under [tool.mutgate.scopes."shop.model"]' in said
    assert "unreached in scale (only GPU tests seem to reach it)" in said
    assert "unreached in unreached." in said


def test_with_no_device_the_gpu_lane_never_passes_and_keeps_its_entry(shop, lanes):
    shop.mutgate("ratchet", "--update")
    recorded = shop.read("baselines/survivors.json")
    shop.env["CUDA_VISIBLE_DEVICES"] = ""
    assert "no device" in shop.mutgate("ratchet", expect=2).out
    assert shop.statuses()["scale"] == {"Pending"}
    assert "gpu lane: src/shop/model.py" in shop.mutgate("ratchet", "--lane", "cpu", "--update").out
    assert shop.read("baselines/survivors.json") == recorded


@pytest.mark.skipif(not TORCH, reason="MUTGATE_TORCH_PYTHON names no interpreter with torch")
def test_a_project_that_uses_torchs_thread_pool_at_import_gets_the_verdicts_of_plain_pytest(project):
    project.write(
        {
            "conftest.py": "import torch\ntorch.set_num_threads(2)\ntorch.ones(10**6).exp().sum()\n",
            "net.py": "def strong(x):\n    return x + x\ndef weak(x):\n    return x * x\n",
            "test_net.py": "import net, torch\ndef test_net():\n    x = torch.ones(10**6)\n"
            "    net.weak(x)\n    assert net.strong(x).sum() == 2 * 10**6\n",
        }
    )
    project.mutgate("run", "--python", TORCH)
    assert project.statuses() == {"strong": {"Killed"}, "weak": {"Survived"}}
    forked = project.verdicts()
    project.mutgate("run", "--python", TORCH, "--runner", "plain", "--no-cache")
    assert project.verdicts() == forked


def test_a_device_on_which_the_tests_skip_is_refused(shop, lanes):
    skip = """
        import os
        pytestmark = pytest.mark.skipif(os.environ["CUDA_VISIBLE_DEVICES"] == "1", reason="no GPU")
    """
    shop.append("tests/test_model.py", skip)
    shop.env["CUDA_VISIBLE_DEVICES"] = "0,0,1"
    said = shop.mutgate("run", "--lane", "gpu", expect=2).err
    assert "On the device 1, with no edit, tests/test_model.py::test_scale skips (no GPU)" in said


@pytest.mark.unmeasured
def test_mutmut_gets_one_device_for_each_module(shop, lanes):
    shop.write({"src/shop/calc.py": "def strong(a):\n    return -a\n", "tests/test_calc.py": ""})
    shop.append(
        "tests/test_model.py", "from shop.calc import strong\ndef test():\n    assert strong(1) == -1\n"
    )
    shop.edit("pyproject.toml", "scopes.model", "scopes.shop")
    shop.edit("tests/conftest.py", "item.name", 'os.environ.get("MUTANT_UNDER_TEST", "").rpartition(".")[0]')
    shop.env["CUDA_VISIBLE_DEVICES"] = "0,1"
    shop.mutgate("run", "--lane", "gpu", "--runner", "mutmut")
    assert sorted(each[-1] for each in set(lanes.read_text().split()) if each[0] != "=") == ["0", "1"]
