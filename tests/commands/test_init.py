import subprocess
import sys

import pytest
import yaml
from projects import SHOP, make_venv

from mutgate.commands.init.install import Install, choose_install
from mutgate.commands.init.steps import run_init
from mutgate.commands.init.workflow import Workflow, public_origin
from mutgate.errors import CannotCheck
from mutgate.project.config import load_config
from mutgate.project.pytest_settings import pytest_settings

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
    assert "--cov=src --cov-branch" in steps(shop.read(WORKFLOW))["Measure coverage for the floors"]["run"]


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
    assert "check --lane cpu" in shop.read(WORKFLOW)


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
        (
            "",
            ["requirements/base.txt", "requirements/local.txt"],
            "-r requirements/base.txt -r requirements/local.txt",
        ),
        (
            "",
            ["docs/requirements.txt", "requirements-prod.txt", "tests/requirements.txt"],
            "-r tests/requirements.txt",
        ),
        ("project.dependencies = ['a']", ["src/shop.py"], "-e ."),
        ("dependency-groups = {dev = ['ruff'], qa = ['pytest-mock']}", [], "--group qa"),
    ],
)
def test_what_the_tests_need_is_guessed_from_the_usual_places(tmp_path, pyproject, files, arguments):
    for name, text in {"pyproject.toml": pyproject, **dict.fromkeys(files, "")}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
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
    assert ("pip install pip" in step["run"]) == command.startswith("uv")


def test_the_job_and_its_check_are_never_skipped(shop):
    shop.git("branch", "-m", "trunk")
    run_init(shop.root, None)
    workflow, step = yaml.safe_load(shop.read(WORKFLOW)), steps(shop.read(WORKFLOW))["Check"]
    assert workflow[True]["push"] == {"branches": ["trunk"]}
    assert "if" not in {**workflow["jobs"]["gates"], **step}
    assert '/mutgate" check --python ' in step["run"]


DJANGO = {
    "manage.py": "import os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site_.settings')\n",
    "site_/__init__.py": "",
    "site_/settings.py": """
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}
        TEST_RUNNER = "site_.runner.Runner"
    """,
    "site_/runner.py": """
        from django.conf import settings
        from django.db import connection
        from django.test.runner import DiscoverRunner
        class Runner(DiscoverRunner):
            def setup_test_environment(self, **options):
                super().setup_test_environment(**options)
                settings.FEE = 2
            def setup_databases(self, **options):
                made = super().setup_databases(**options)
                connection.cursor().execute("create table fees(n)")
                return made
            def run_suite(self, suite): return super().run_suite(suite)
    """,
    "shop/__init__.py": "",
    "shop/fees.py": "from django.conf import settings\ndef fee(n):\n    return n * settings.FEE\n",
    "shop/tests.py": """
        from django.db import connection
        from django.test import TestCase
        from shop.fees import fee
        class Fees(TestCase):
            def test_fee(self):
                connection.cursor().execute("select n from fees")
                self.assertEqual(fee(3), 6)
    """,
}


def test_a_django_project_is_told_to_run_init_which_sets_pytest_up_with_its_own_runner(project):
    project.write(DJANGO)
    project.env["PYTEST_PLUGINS"] = "pytest_django.plugin"
    said = project.mutgate("run", expect=2).err
    assert "This is a Django project" in said
    assert "Traceback" not in said
    assert "overrides run_suite" in project.mutgate("init").out
    assert "pytest-django" in project.read(WORKFLOW)
    project.mutgate("run", "--scope", "fees")
    assert project.statuses() == {"fee": {"Killed"}}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "pyproject.toml",
            "\ufeff[tool.pytest.ini_options] # ours\r\npythonpath = ['lib']\r\n[tool.other]\r\n",
        ),
        ("setup.cfg", "[flake8]\n[tool:pytest]\npythonpath = lib"),
        ("pytest.ini", "[pytest]\npythonpath = lib\n"),
    ],
)
def test_djangos_settings_join_pytests_own_and_those_for_tests_are_preferred(project, name, text):
    project.write({**DJANGO, "site_/test_settings.py": "", "conftest.py": "# mine", name: text.encode()})
    findings = run_init(project.root, None).findings
    settings = {key.lower(): value for key, value in pytest_settings(project.root / name).items()}
    assert (settings["django_settings_module"], settings["pythonpath"]) in [
        ("site_.test_settings", each) for each in ("lib", ["lib"])
    ]
    assert project.read("conftest.py") == "# mine"
    assert any("get_runner" in each.detail for each in findings)
    assert not [each for each in run_init(project.root, None).findings if each.rule == "django"]


@pytest.mark.parametrize("runner", ["", "TEST_RUNNER = 'shop.Runner'"])
def test_settings_with_no_table_to_join_are_shown_and_a_plain_runner_needs_no_warning(project, runner):
    inline = "tool.pytest.ini_options = {addopts = '-q'}\n"
    project.write({**DJANGO, "site_/settings.py": runner, "pyproject.toml": inline})
    found = [each for each in run_init(project.root, None).findings if each.rule == "django"]
    assert 'DJANGO_SETTINGS_MODULE = "site_.settings"' in found[0].detail
    assert project.read("pyproject.toml") == inline
    assert [each.path for each in found[1:]] == ["conftest.py"] * bool(runner)


def test_an_environment_that_lacks_pytest_django_gets_the_command_that_installs_it(project, tmp_path):
    project.write(DJANGO)
    findings = run_init(project.root, str(make_venv(tmp_path / "env", {}))).findings
    assert next(each for each in findings if each.rule == "install").remedy.endswith(" pytest-django")


def test_the_shell_completes_options_and_formats(project):
    project.env |= {
        "_MUTGATE_COMPLETE": "bash_complete",
        "COMP_WORDS": "mutgate floors --format g",
        "COMP_CWORD": "3",
    }
    assert project.mutgate().out.split() == ["plain,github", "plain,gitlab"]
