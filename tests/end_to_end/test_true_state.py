"""Verdicts that depend on the state, the age or the surroundings of the process that runs the test."""

import hashlib
import json
import shutil
from itertools import count

import pytest
from test_trace import events_in

pytestmark = pytest.mark.unmeasured

STATE = """
    import uuid
    BIG = [[number] for number in range(210_000)]  # pragma: no mutate
    def strong_noisy(rows, name):
        rows.append((uuid.uuid4().hex, name.lower()))
    def strong_written(a, b):
        return a + b
    def strong_in_big(a, b):
        return a + b
"""
STATE_TESTS = """
    import pytest
    from shop import calc
    @pytest.fixture(scope="module")
    def rows():
        return []
    @pytest.fixture(scope="module")
    def folder(tmp_path_factory):
        return tmp_path_factory.mktemp("shared")
    def test_adds(rows):
        calc.strong_noisy(rows, "Al")
    def test_writes(folder):
        (folder / "sum").write_text(str(calc.strong_written(2, 3)))
    def test_changes_much():
        calc.BIG[-1][0] = calc.strong_in_big(2, 3)
    def test_reads_rows(rows):
        assert [name for _, name in rows] == ["al"]
    def test_reads_folder(folder):
        assert (folder / "sum").read_text() == "5"
    def test_reads_much():
        assert calc.BIG[-1] == [5]
"""


def test_state_that_is_noisy_or_large_or_in_a_folder(shop):
    shop.write({"src/shop/calc.py": STATE, "tests/test_calc.py": STATE_TESTS})
    shop.mutgate("run", "--mutants", "stock")
    statuses = shop.statuses()
    assert statuses["strong_noisy"] == statuses["strong_written"] == statuses["strong_in_big"] == {"Killed"}


TRAPS = """
    LEFT = []  # pragma: no mutate
    def weak_deselected(n):
        return n > 100
    def weak_rendered():
        return 5
    def weak_shrinks(a):
        b = dict(
            a=a,
        )
        return a
    def shown():
        pass
    def strong_released(pool):
        pool.append(-1)
    def strong_leaks(a, b):
        if a + b != 5:
            LEFT.append(None)  # pragma: no mutate
    def strong_elsewhere():
        from shop import settings
        settings.LEVEL = 3
    def strong_as_default():
        return 30
    def connect(timeout=strong_as_default()):
        return timeout
    def strong_as_range(n):
        return range(-n)
    PORTS = strong_as_range(-2)  # pragma: no mutate
"""
TRAP_TESTS = """
    import inspect, pathlib, time, pytest
    from shop.calc import *
    @pytest.mark.parametrize("n", [1, pytest.param(100, marks=pytest.mark.slow)])
    def test_some_cases_are_deselected(n):
        assert not weak_deselected(n)
    def test_exports():
        time.sleep(0.03)
        pathlib.Path("export.txt").write_text(str(weak_rendered()))
    def test_matches_the_export():
        assert pathlib.Path("export.txt").read_text() == str(weak_rendered())
    def test_source():
        weak_shrinks(1)
        assert inspect.getsource(shown).startswith("def shown")
    @pytest.fixture(scope="module")
    def pool():
        yield (taken := [1])
        assert sum(taken) == 0
    def test_releases(pool):
        strong_released(pool)
    def test_leaks():
        strong_leaks(2, 3)
    def test_nothing_is_left():
        assert not LEFT
    def test_leaks_and_cleans_up():
        strong_leaks(2, 3), LEFT.clear()
    def test_sets_elsewhere():
        strong_elsewhere()
    def test_values_made_at_import():
        assert (connect(), list(PORTS)) == (30, [0, 1])
"""


def test_what_only_the_order_of_a_plain_run_shows(shop):
    later = "from shop import settings\ndef test_level():\n    assert settings.LEVEL == 3\n"
    files = {
        "src/shop/calc.py": TRAPS,
        "src/shop/settings.py": "LEVEL = 0  # pragma: no mutate\n",
        "export.txt": "5",
    }
    shop.write({**files, "tests/test_calc.py": TRAP_TESTS, "tests/test_later.py": later})
    shop.append("pyproject.toml", """markers = ["slow"]\naddopts = "-m 'not slow'"\n""")
    shop.mutgate("run")
    for name, statuses in shop.statuses().items():
        expected = {"weak": {"Survived"}, "strong": {"Killed"}}.get(name.partition("_")[0])
        assert expected in (None, statuses - {"Ignored"}), name


def test_a_new_test_that_reads_a_cache_voids_its_survivor(shop):
    source = "import functools\n@functools.cache\ndef rate():\n    return 5\n"
    shop.write(
        {
            "src/shop/calc.py": source,
            "tests/test_calc.py": "from shop.calc import *\ndef test_a():\n    rate()\n",
        }
    )
    for test, status in (("", "Survived"), ("def test_b():\n    assert rate() == 5\n", "Killed")):
        shop.append("tests/test_calc.py", test)
        shop.mutgate("run")
        assert shop.statuses()["rate"] == {status}


def test_a_test_module_that_is_only_imported_can_hide_an_edit_at_import(shop):
    files = {
        "src/shop/calc.py": "SETTINGS = {0: 1}  # pragma: no mutate\ndef start(a):\n    SETTINGS[0] = -a\n",
        "tests/test_calc.py": "from shop.calc import *\nstart(1)\ndef test():\n    assert SETTINGS[0] < 0\n",
        "tests/test_z.py": "from shop.calc import *\nSETTINGS[0] = -1\ndef test_z():\n    pass\n",
    }
    shop.write(files)
    shop.mutgate("run", "--mutants", "stock")
    assert shop.statuses()["start"] == {"Survived"}


def test_a_test_that_fails_in_an_old_server_kills_nothing(shop):
    """The token expires in any process that was forked after collection."""
    token = (
        "import os\nTOKEN = os.getpid()\ndef test_weak():\n    weak(2, 3)\n    assert TOKEN == os.getpid()\n"
    )
    shop.append("tests/test_calc.py", token)
    out = shop.mutgate("run").out
    assert shop.statuses() == {"strong": {"Killed"}, "weak": {"Survived"}, "unreached": {"NoCoverage"}}
    assert "even unedited (tests/test_calc.py::test_weak)" in out
    assert "flaky" not in out


def test_unrelated_tests_run_once_for_all_survivors(shop, tmp_path):
    """Despite a dependent test, a call at collection, and a folder and a thread that a plugin makes."""
    log = tmp_path / "log"
    plugin = "import os, threading\ndef pytest_configure():\n    os.makedirs('.made', exist_ok=True)\n"
    plugin += "    threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
    (tmp_path / "busy.py").write_text(plugin)
    shop.env |= {"PYTHONPATH": str(tmp_path), "PYTEST_PLUGINS": "busy"}
    others = f"""
        import logging, pytest
        from shop.calc import unreached
        @pytest.mark.parametrize("case", [unreached(2, 3)])
        def test_collected(case):
            pass
        def test_sets():
            logging.getLogger("z").setLevel(5)
            open({str(log)!r}, "a").write("x")
        def test_needs():
            assert logging.getLogger("z").level == 5
    """
    shop.write({"tests/test_others.py": others})
    shop.mutgate("run")
    mutants = shop.report()["files"]["src/shop/calc.py"]["mutants"]
    assert [(each["status"], each["route"]) for each in mutants] == [
        ("Killed", "swap"),
        ("Survived", "swap"),
        ("Survived", "fresh"),
    ]
    assert log.read_text() == "xx"


@pytest.mark.skipif(not shutil.which("grep"), reason="needs grep")
def test_a_program_that_reads_the_source_is_a_covering_test(shop):
    shop.append(
        "tests/test_calc.py",
        "import os\ndef test_grep():\n    assert not os.system('grep -q \"a - b\" src/shop/calc.py')\n",
    )
    shop.mutgate("run")
    assert shop.statuses()["unreached"] == {"Killed"}


def test_so_is_compiled_code_that_reads_it(shop):
    test = """
        import ctypes
        def test_native():
            libc, text = ctypes.CDLL(None), ctypes.create_string_buffer(1000)
            libc.read(libc.open(b"src/shop/calc.py", 0), text, 1000)
            assert b"a - b" in text.value
    """
    shop.append("tests/test_calc.py", test)
    shop.mutgate("run")
    assert shop.statuses()["unreached"] == {"Killed"}


def test_a_skipped_test_is_named(shop):
    shop.append("tests/test_calc.py", "import pytest\ndef test_sample():\n    pytest.skip('no sample')\n")
    for _ in ("measured", "from the cache"):
        assert "tests/test_calc.py::test_sample (no sample)" in shop.mutgate("run").out


def test_a_gpu_marker_is_matched_by_its_arguments(shop):
    shop.append("pyproject.toml", """markers = ["on"]\n[tool.mutgate]\ngpu-marker = "on(kind='cuda')"\n""")
    for test, kind in (("strong", "cpu"), ("weak", "cuda")):
        shop.edit(
            "tests/test_calc.py",
            f"def test_{test}",
            f"@__import__('pytest').mark.on(kind='{kind}')\ndef test_{test}",
        )
    shop.mutgate("run")
    assert shop.statuses() == {"strong": {"Killed"}, "weak": {"NoCoverage"}, "unreached": {"NoCoverage"}}


def test_hypothesis_follows_the_seed_in_ci_too(shop):
    test = "import hypothesis\ndef test_seeded():\n    assert not hypothesis.settings().derandomize\n"
    shop.append("tests/test_calc.py", test)
    shop.env |= {"CI": "true", "PYTEST_PLUGINS": "_hypothesis_pytestplugin"}
    assert "1 killed" in shop.mutgate("run").out


def test_modules_whose_paths_have_one_digest_share_no_id(shop):
    seen = {}
    for number in count():
        path = f"src/shop/m{number}.py"
        digest = hashlib.sha256(ascii((path,)).encode()).hexdigest()[:6]
        if seen.setdefault(digest, path) != path:
            break
    common = "def common(a):\n    return -a\n"
    shop.write(
        {name: common + f"def own_{name[10:-3]}(a):\n    return -a\n" for name in (path, seen[digest])}
    )
    shop.mutgate("run")
    ids = [each["id"] for name in (path, seen[digest]) for each in shop.report()["files"][name]["mutants"]]
    assert len(set(ids)) == 4
    assert sum(each.endswith(digest) for each in ids) == 3


def test_a_test_that_runs_only_for_its_state_is_named_when_it_is_the_killer(project):
    """Its failure changes pytest's exit code, which must not pass for a failure outside the tests."""
    project.write(
        {
            "pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['.']\n",
            "app.py": "LIMIT = 1\ndef limit():  # pragma: no mutate block\n    return LIMIT\n",
            "tests/conftest.py": "import app\n",
            "tests/test_app.py": "import app\ndef test_a():\n    assert vars(app)['LIM' + 'IT'] == 1\n"
            "def test_b():\n    app.limit()\n",
        }
    )
    assert (
        "slower-route] 2 mutants took a slower route: it runs at"
        in project.mutgate("run", "--trace", "t").out
    )
    events = [json.loads(line) for line in project.read("t").splitlines()]
    assert {run["failed"] for each in events for run in each.get("runs", ())} == {
        "",
        "tests/test_app.py::test_a",
    }


ENDPOINTS = """
    from fastapi import FastAPI
    app = FastAPI()
    @app.get("/one")
    async def one():
        return 1
    @app.get("/two")
    async def two():
        return 2
"""
ENDPOINT_TESTS = """
    import asyncio
    from shop.calc import app
    def test_one():
        sent = []
        async def send(message):
            sent.append(message)
        request = {"type": "http", "method": "GET", "path": "/one", "headers": [], "query_string": b""}
        asyncio.run(app(request, None, send))
        assert sent[1]["body"] == b"1"
"""


def test_a_request_to_one_fastapi_endpoint_does_not_cover_the_others(shop):
    """FastAPI reads the file of each endpoint that it calls, to learn the number of its line."""
    shop.write({"src/shop/calc.py": ENDPOINTS, "tests/test_calc.py": ENDPOINT_TESTS})
    shop.mutgate("run", "src/shop/calc.py:8", "--trace", trace := shop.scratch.parent / "trace")
    (event,) = events_in(trace, "mutant")
    assert (event["verdict"], event["tests"]) == ("unreached", [])
