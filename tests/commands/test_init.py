import subprocess
import sys

import pytest
import yaml
from projects import SHOP

from mutgate.commands.init.install import Install, choose_install
from mutgate.commands.init.steps import run_init
from mutgate.commands.init.workflow import Workflow, public_origin
from mutgate.errors import CannotCheck
from mutgate.project.config import load_config

WORKFLOW = ".github/workflows/mutgate.yml"
GPU = {
    "src/shop/kernel.py": "import cupy\n",
    "tests/test_kernel.py": "import pytest\n\npytestmark = pytest.mark.cuda\n",
}


def steps(text):
    return {step.get("name"): step for step in yaml.safe_load(text)["jobs"]["gates"]["steps"]}


def test_an_ordinary_project_gets_a_workflow_and_no_configuration(shop):
    out = shop.mutgate("init").out
    for found in ("src (2 modules)", "tests (1 file)", sys.executable, "mutgate ratchet --update"):
        assert found in out
    assert shop.git("status", "--short", "-uall") == f"?? {WORKFLOW}\n"
    assert "--cov=src --cov-branch" in steps(shop.read(WORKFLOW))["Coverage floors"]["run"]


def test_nothing_is_overwritten(shop):
    shop.write({**GPU, WORKFLOW: "mine"})
    shop.append("pyproject.toml", "[tool.mutgate]\n")
    shop.commit()
    assert "Looks GPU-bound: it imports cupy on line 1." in [
        each.message for each in run_init(shop.root, None).findings
    ]
    assert shop.git("status", "--short") == ""


def test_marked_gpu_tests_get_a_lane_and_the_file_keeps_its_bytes(shop):
    before = "\ufeff# caf\u00e9\r\n[tool.other]\r\nkey = 1  # why".encode()
    shop.write({**GPU, "pyproject.toml": before})
    run_init(shop.root, None)
    after, config = (shop.root / "pyproject.toml").read_bytes(), load_config(shop.root)
    assert after.startswith(before)
    assert after.count(b"\n") == after.count(b"\r\n")
    assert (config.gpu_marker, config.scopes["src/shop/kernel.py"].lane) == ("cuda", "gpu")
    assert "ratchet --lane cpu" in shop.read(WORKFLOW)


def test_a_gpu_module_with_no_marked_test_stays_in_the_cpu_lane(shop):
    shop.write({"src/shop/kernel.py": "import cupy\n"})
    run_init(shop.root, None)
    assert load_config(shop.root).scopes == {}


def test_a_file_that_cannot_take_a_table_is_left_whole(shop):
    shop.write({**GPU, "pyproject.toml": "tool = {}\n"})
    shop.commit()
    with pytest.raises(CannotCheck, match="Add the lines above"):
        run_init(shop.root, None)
    assert shop.git("status", "--short") == ""


def test_a_project_in_a_monorepo_gets_its_own_workflow_at_the_top(project):
    project.write({f"libs/a: b/{name}": text for name, text in SHOP.items()})
    run_init(project.root / "libs/a: b/src", None)
    job = yaml.safe_load(project.read(".github/workflows/mutgate-libs-a-b.yml"))["jobs"]["gates"]
    assert job["defaults"]["run"]["working-directory"] == "libs/a: b"


@pytest.mark.parametrize(
    ("source", "code"), [("", 2), ("mutgate", 2), ("git+https://host.invalid/m", 0), ("./m", 0)]
)
def test_the_workflow_never_installs_mutgate_by_name(source, code):
    step = steps(Workflow(".", (3, 10), Install(), (), False, None).text())["Install mutgate"]
    assert step["env"] == {"MUTGATE_SOURCE": ""}
    guard, install = step["run"].split("esac")
    assert install.split()[0] == "python3.11"
    assert install.endswith('pip install "$MUTGATE_SOURCE"\n')
    done = subprocess.run(
        ["/bin/sh", "-c", f"{guard}esac"], env={"MUTGATE_SOURCE": source}, capture_output=True
    )
    assert done.returncode == code


def test_only_a_git_url_with_no_credentials_is_written_down():
    def origin(url, **rest):
        return public_origin({"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc"}, **rest})

    found = origin("https://host.invalid/m", subdirectory="s")
    assert found == "git+https://host.invalid/m@abc#subdirectory=s"
    step = steps(Workflow(".", (3, 12), Install(), (), False, found).text())["Install mutgate"]
    assert step["env"] == {"MUTGATE_SOURCE": found}
    unfit = (
        "https://token@host.invalid/m",
        "https://host.invalid/m?key=1",
        "file:///m",
        "ssh://host.invalid/m",
    )
    assert [*map(origin, unfit), origin("https://host.invalid/m.whl", vcs_info=None)] == [None] * 5


@pytest.mark.parametrize(
    ("pyproject", "files", "arguments"),
    [
        ("", [], ""),
        ("build-system = {}\nproject.optional-dependencies = {dev = [], test = []}", [], "-e .[test]"),
        ("build-system = {}\ndependency-groups.dev = []", [], "-e . --group dev"),
        ("project = {dependencies = ['a'], optional-dependencies.test = ['b']}", [], "a b"),
        ("", ["requirements.txt", "requirements/tests.txt"], "-r requirements.txt -r requirements/tests.txt"),
    ],
)
def test_what_the_tests_need_is_guessed_from_the_usual_places(tmp_path, pyproject, files, arguments):
    (tmp_path / "pyproject.toml").write_text(pyproject)
    assert choose_install(tmp_path, tmp_path, files) == Install((*arguments.split(), "pytest", "pytest-cov"))


@pytest.mark.parametrize(
    ("pyproject", "lock", "command"),
    [
        ("dependency-groups.test = []", "uv.lock", "uv sync --active --inexact --locked --group=test"),
        (
            "project.optional-dependencies.dev = []",
            "../uv.lock",
            "uv sync --active --inexact --locked --extra=dev",
        ),
        ("tool.uv.workspace.members = []", "other", "uv sync --active --inexact --all-packages"),
        (
            "tool.poetry = {group.test = {}, extras.dev = []}",
            "other",
            "poetry install --with=test --extras=dev",
        ),
        ("dependency-groups.dev = []", "poetry.lock", "poetry install --with=dev"),
    ],
)
def test_a_project_is_installed_by_its_own_tool(project, pyproject, lock, command):
    project.write({"app/pyproject.toml": pyproject, f"app/{lock}": "", "app/shop.py": ""})
    run_init(project.root / "app", None)
    step = steps(project.read(".github/workflows/mutgate-app.yml"))[
        "Install the project and what its tests need"
    ]
    assert f"/installer/bin/{command}\n" in step["run"]


@pytest.mark.parametrize(
    ("event", "edited", "runs"), [("push", "", 1), ("pull_request", "a", 0), ("merge_group", "survivors", 1)]
)
def test_the_job_is_never_skipped_and_a_change_to_the_baseline_meets_the_ratchet(shop, event, edited, runs):
    shop.git("branch", "-m", "trunk")
    run_init(shop.root, None)
    workflow = yaml.safe_load(shop.read(WORKFLOW))
    assert (workflow[True]["push"], "if" in workflow["jobs"]["gates"]) == ({"branches": ["trunk"]}, False)
    shop.write({f"baselines/{edited}.json": "{}", "tool/mutgate/bin/mutgate": "echo $@"})
    (shop.root / "tool/mutgate/bin/mutgate").chmod(0o755)
    shop.commit()
    variables = {**shop.environment(), "GITHUB_EVENT_NAME": event, "AGAINST": "HEAD~1", "RUNNER_TEMP": "tool"}
    script = steps(shop.read(WORKFLOW))["Survivor ratchet"]["run"]
    said = subprocess.check_output(["bash", "-ec", script], cwd=shop.root, env=variables, text=True)
    assert said.count("--against HEAD~1") == runs


def test_the_shell_completes_options_and_formats(project):
    project.env |= {
        "_MUTGATE_COMPLETE": "bash_complete",
        "COMP_WORDS": "mutgate floors --format g",
        "COMP_CWORD": "3",
    }
    assert project.mutgate().out.split() == ["plain,github", "plain,gitlab"]
