"""Edits under which every test that runs them passes, and plain pytest fails all the same."""

import pytest
from projects import DETECTED

pytestmark = pytest.mark.unmeasured

WARNS = """
    import warnings
    def strong(a, old=False):
        if old:
            warnings.warn("old")  # pragma: no mutate
        return a
"""
USES_IT = "from shop.calc import strong\ndef test():\n    assert strong(3) == 3\n"
NO_WARNINGS = """
    def pytest_sessionfinish(session):
        if session.config.pluginmanager.get_plugin("terminalreporter").stats.get("warnings"):
            session.exitstatus = 1
"""
SNAPSHOTS = """
import pytest
unused = {0, 1}
@pytest.fixture
def snapshot():
    return unused.discard
def pytest_sessionfinish(session):
    session.exitstatus |= bool(unused)
"""


def test_a_thread_that_keeps_the_process_alive(shop):
    source = """
        import threading
        def strong(wait, daemon=True):
            threading.Thread(target=wait, daemon=daemon).start()  # pragma: no mutate
    """
    tests = (
        "import threading\nfrom shop.calc import strong\ndef test():\n    strong(threading.Event().wait)\n"
    )
    shop.write({"src/shop/calc.py": source, "tests/test_calc.py": tests})
    shop.append("pyproject.toml", "[tool.mutgate]\ntimeout = 1\n")
    shop.mutgate("run", "--mutants", "stock")
    assert shop.statuses()["strong"] == {"Timeout", "Ignored"}


@pytest.mark.parametrize(
    ("conftest", "option"), [(NO_WARNINGS, ""), ("", "max_warnings = 0\n")], ids=["hook", "option"]
)
def test_a_session_that_is_failed_at_its_end(shop, conftest, option):
    shop.write({"src/shop/calc.py": WARNS, "tests/test_calc.py": USES_IT, "tests/conftest.py": conftest})
    shop.append("pyproject.toml", option)
    shop.mutgate("run", "--mutants", "stock")
    assert shop.statuses()["strong"] - {"Ignored"} == {"Killed"}


def test_a_librarys_last_word_counts(shop, tmp_path):
    (tmp_path / "library").mkdir()
    (tmp_path / "library/snapshots.py").write_text(SNAPSHOTS)
    shop.env |= {"PYTHONPATH": str(tmp_path / "library"), "PYTEST_PLUGINS": "snapshots"}
    shop.write({"src/shop/pages.py": "def pages(count):\n    return [*range(count - 1)]\n"})
    test = "from shop.pages import *\ndef test(snapshot):\n    [*map(snapshot, pages(3))]\n"
    shop.write({"tests/test_pages.py": test})
    shop.mutgate("run", "--mutants", "stock", "--scope", "pages")
    assert shop.statuses()["pages"] == {"Killed", "Survived"}
    shop.mutgate("verify", "--sample", 100)


def test_source_that_is_read_after_a_traceback_has_shown_it(shop):
    tests = """
        import inspect, traceback
        from shop import calc
        def test_shows():
            try:
                calc.weak(None, None)
            except TypeError:
                traceback.format_exc()
        def test_reads():
            assert "a + b" in inspect.getsource(calc.strong)
    """
    source = "def weak(a, b):\n    return a * b\ndef strong(a, b):\n    return a + b\n"
    shop.write({"src/shop/calc.py": source, "tests/test_calc.py": tests})
    shop.mutgate("run", "--mutants", "stock")
    assert shop.statuses()["strong"] <= DETECTED


def test_an_edit_that_no_test_reaches_and_that_does_not_compile(shop):
    source = """
        def leaves(items):
            try:
                pass
            except* ValueError:
                for _ in items:
                    break
    """
    shop.append("src/shop/calc.py", source)
    shop.mutgate("run", "--mutants", "stock")
    assert shop.statuses()["leaves"] == {"Killed"}
