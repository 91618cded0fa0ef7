"""Layouts, scopes and configuration."""

from types import SimpleNamespace

import pytest

from mutgate.commands.init.steps import _propose_kinds
from mutgate.errors import CannotCheck
from mutgate.project.config import Lane, load_config
from mutgate.project.model import load_project
from mutgate.project.scopes import resolve_scope

MODULES = ["src/shop/__init__.py", "src/shop/store/db.py", "src/shop/cache/db.py", "src/shop/client.py"]


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ("src/shop/a.py tests/helper.py docs/conf.py setup.py", ["shop.a"]),
        ("shop/__init__.py shop/test_a.py shop/tests/util.py examples/b.py app.py", ["app", "shop"]),
        (
            "acme/billing/a.py integration/test_a.py integration/test_b.py integration/util.py",
            ["acme.billing.a"],
        ),
        ("src/__init__.py src/a.py", ["src", "src.a"]),
        ("lib/shop/a.py plugin/pyproject.toml plugin/b.py", ["shop.a"]),
    ],
)
def test_sources_are_found_from_the_layout(tmp_path, files, names):
    project = load_project(tmp_path, load_config(tmp_path), files.split())
    assert [module.name for module in project.modules] == names


@pytest.mark.parametrize(
    "name", ["store.db", "shop.store.db", "src/shop/store/db.py", "./src\\shop\\store\\db.py"]
)
def test_a_module_has_several_names(name):
    assert resolve_scope(name, MODULES) == "src/shop/store/db.py"


@pytest.mark.parametrize(
    ("name", "said"), [("cli", "Did you mean client"), ("db", "src/shop/cache/db.py, src/shop/store/db.py")]
)
def test_an_unknown_or_ambiguous_scope_offers_the_near_ones(name, said):
    with pytest.raises(CannotCheck, match=said):
        resolve_scope(name, MODULES)


def test_inner_scopes_override_outer_ones_in_a_file_saved_on_windows(tmp_path):
    text = """
        [tool.mutmut]
        do_not_mutate = ["*/client.py"]
        pytest_add_cli_args = ["-q"]
        [tool.mutgate]
        memory-limit = "1.5 GB"
        [tool.mutgate.scopes."store.db"]
        tests = ["inner"]
        [tool.mutgate.scopes.store]
        tests = ["outer"]
        lane = "gpu"
    """
    (tmp_path / "pyproject.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    project = load_project(tmp_path, load_config(tmp_path), MODULES)
    modules = {module.name: module for module in project.modules}
    assert (modules["shop.store.db"].suite.tests, modules["shop.store.db"].suite.lane) == (
        ("-q", "inner"),
        Lane.GPU,
    )
    assert modules["shop.client"].excluded == "in mutmut's do_not_mutate"
    assert project.config.memory_limit == 3 * 2**29


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[tool.mutgate]\ntests = 'tests'", "a list of strings"),
        ("[tool.mutgate]\nmemory-limit = 4", "a size such as"),
        ("[tool.mutgate.scopes.a]\nlane = 'tpu'", "one of cpu, gpu"),
        ("[tool.mutgate.scopes.a]\njobs = 0", "above zero"),
        ("[tool.mutgate.scopes.a]\nexclude = true", "a string"),
        ("[tool.mutgate.scopes.a]\nlanes = 'gpu'", "Did you mean lane"),
        ("[tool.mutmut]\ndo_not_mutate_patterns = ['(']", "not a regular expression"),
        ("[tool.mutgate", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, said):
    (tmp_path / "pyproject.toml").write_text(text)
    with pytest.raises(CannotCheck, match=said):
        load_config(tmp_path)


@pytest.mark.parametrize(
    ("key", "baseline", "kinds"),
    [
        ("", None, 7),
        ("", "{}", 0),
        ("", "damaged", 0),
        ("", '{"skip": ["typing"]}', 1),
        ('skip = ["typing", "exports"]', '{"skip": ["typing"]}', 2),
        ("skip = []", None, 0),
    ],
)
def test_the_kinds_in_force_are_the_keys_or_the_baselines_or_all(project, key, baseline, kinds):
    project.write(
        {
            "pyproject.toml": f"[tool.mutgate]\n{key}",
            **({"baselines/survivors.json": baseline} if baseline else {}),
        }
    )
    assert len(load_config(project.root).filters.skip) == kinds
    proposal = _propose_kinds(SimpleNamespace(config=load_config(project.root)))
    assert ("--restamp" in proposal.remedy) == (not kinds)


def test_an_unknown_kind_is_refused(project):
    project.write({"pyproject.toml": '[tool.mutgate]\nskip = ["mesages"]'})
    with pytest.raises(CannotCheck, match="mesages") as refusal:
        load_config(project.root)
    assert "messages" in refusal.value.remedy


def project_with(tmp_path, settings, files):
    (tmp_path / "pyproject.toml").write_text(settings)
    return load_project(tmp_path, load_config(tmp_path), files.split())


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ('[tool.mutgate]\nsource = ["./tools"]', ["tools.b"]),
        ('[tool.setuptools.packages.find]\nwhere = ["python"]', ["shop.a"]),
    ],
)
def test_settings_say_where_the_sources_are(tmp_path, settings, names):
    project = project_with(tmp_path, settings, "python/shop/a.py tools/b.py")
    assert [module.name for module in project.modules] == names


@pytest.mark.parametrize(
    ("settings", "said"),
    [('[tool.mutgate]\nsource = ["shop"]', "'shop' holds no Python file"), ("", "Found no Python sources")],
)
def test_a_project_without_sources_cannot_be_checked(tmp_path, settings, said):
    with pytest.raises(CannotCheck, match=said):
        project_with(tmp_path, settings, "tests/test_a.py shop/notes.txt")


def test_a_module_outside_only_mutate_is_excluded_with_that_reason(tmp_path):
    project = project_with(tmp_path, '[tool.mutmut]\nonly_mutate = ["*/a.py"]', "src/shop/a.py src/shop/b.py")
    assert [module.excluded for module in project.modules] == [None, "outside mutmut's only_mutate"]


@pytest.mark.parametrize(
    ("files", "left"),
    [
        ({"pytest.ini": "[pytest]\npython_files = *_tests.py", "shop/a_tests.py": "def test_a(): ..."}, []),
        ({"pytest.ini": "[pytest]\npython_files = *.py", "shop/a.py": "class TestA: ..."}, []),
        (
            {"pytest.ini": "[pytest]\npython_files = *.py\ntestpaths = t", "shop/a.py": "def test(): ..."},
            ["a"],
        ),
        ({"shop/test/test_a.py": "", "shop/test/a.py": ""}, []),
        ({"shop/a.py": "from django.test import TestCase", "shop/tests.py": "from .a import Base"}, []),
        ({"shop/factories.py": "", "conftest.py": "pytest_plugins = ['shop.factories']"}, []),
        ({"shop/factories.py": ""}, ["factories"]),
        (
            {"shop/a.py": "import pytest", "shop/b.py": "from . import a", "shop/tests.py": "import shop.a"},
            ["a", "b"],
        ),
        ({"shop/a.py": "import pytest", "setup.py": "'pytest11'", "shop/tests.py": "import shop.a"}, ["a"]),
    ],
)
def test_a_file_that_holds_tests_or_only_serves_them_is_no_module(tmp_path, files, left):
    files = {"shop/calc.py": "def add(): ...", **files}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    modules = load_project(tmp_path, load_config(tmp_path), files).modules
    assert {each.name.removeprefix("shop.") for each in modules} == {"calc", *left}
