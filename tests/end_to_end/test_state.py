"""What one test leaves behind counts for the tests after it."""

import pytest

pytestmark = pytest.mark.unmeasured


def test_a_value_that_a_test_leaves_counts_though_every_order_runs_the_same_lines(shop):
    source = """
        SETTINGS = {"extra": 0}  # pragma: no mutate
        def strong(a):
            return a + SETTINGS["extra"]
    """
    tests = """
        from shop.calc import SETTINGS, strong
        def test_sets():
            SETTINGS["extra"] = 3
        def test_reads():
            assert strong(2) == SETTINGS["extra"] + 2
    """
    shop.write({"src/shop/calc.py": source, "tests/test_calc.py": tests})
    shop.mutgate("run")
    assert shop.statuses()["strong"] == {"Killed"}


def test_an_initial_value_that_an_earlier_test_overwrites_is_not_killed_by_a_later_one(shop):
    """Unedited, the earlier test changes nothing, so it is not seen to leave state."""
    source = 'STATE = {"busy": False}\ndef rest():  # pragma: no mutate block\n    STATE["busy"] = False\n'
    reads = 'from shop.calc import *\ndef test_reads():\n    assert STATE["busy"] is False\n'
    shop.write({"src/shop/calc.py": source, "tests/test_calc.py": reads})
    shop.mutgate("run")
    assert shop.statuses()["<module>"] == {"Killed"}
    shop.edit("tests/test_calc.py", "def test_reads", "def test_rests():\n    rest()\ndef test_reads")
    for arguments in ((), ("--no-cache",)):
        shop.mutgate("run", *arguments)
        mutants = shop.report()["files"]["src/shop/calc.py"]["mutants"]
        assert [each["replacement"] for each in mutants if each["status"] == "Killed"] == ["None"]


def test_the_values_inside_an_assert_live_as_long_as_under_plain_pytest(shop):
    shop.append("tests/test_calc.py", "def test_addresses():\n    assert id(object()) != id(object())\n")
    assert "slower" not in shop.mutgate("run").out
    assert shop.statuses()["weak"] == {"Survived"}


def test_state_in_another_modules_variables_counts(shop):
    """The edit is noticed only by a test that never runs it."""
    store = "LOG = []\nclass Box: ...\n"
    source = """
        import shop.store
        def strong_item(a, b):
            shop.store.LOG.insert(False, a + b)  # pragma: no mutate
        def strong_value(a, b):
            strong_item(a + b, b)
        def strong_attribute(a, b):
            shop.store.Box.new = a + b
    """
    tests = """
        from shop import calc, store
        def test_item(): calc.strong_value(2, 3)
        def test_attribute(): calc.strong_attribute(2, 3)
        def test_reads_item(): assert store.LOG == [8]
        def test_reads_attribute(): assert store.Box.new == 5
    """
    shop.write({"src/shop/store.py": store, "src/shop/calc.py": source, "tests/test_calc.py": tests})
    shop.mutgate("run", "--scope", "calc")
    assert shop.statuses()["strong_value"] == shop.statuses()["strong_attribute"] == {"Killed"}


def test_an_assertion_has_pytests_wording_wherever_a_test_can_catch_it(shop):
    tests = """
        import pytest
        def check(keys):
            assert not keys
        def test_wording():
            with pytest.raises(AssertionError, match="assert not"):
                check(["old"])
            assert weak(2, 3) == 6
    """
    shop.append("tests/test_calc.py", tests)
    assert "slower" not in shop.mutgate("run").out
    assert shop.statuses()["weak"] == {"Killed"}


def test_a_wide_fixture_is_built_once_for_all_mutants_and_torn_down_at_the_end(shop, tmp_path):
    log = tmp_path / "log"
    tests = f"""
        import pytest
        from shop.calc import many
        @pytest.fixture(scope="session")
        def database():
            open({str(log)!r}, "a").write("(")
            yield
            open({str(log)!r}, "a").write(")")
        def test_many(database):
            assert many(1) == 15
    """
    source = "def many(a):\n    return a + 2 + 3 + 4 + 5\n"
    shop.write({"src/shop/calc.py": source, "tests/test_calc.py": tests})
    assert "8 killed" in shop.mutgate("run", "--mutants", "stock").out
    assert log.read_text() == "()()"


def test_a_transaction_on_a_file_is_begun_by_the_process_that_ends_it(shop):
    """A fork does not inherit the lock, so its commit would find the database locked."""
    tests = """
        import sqlite3, pytest
        @pytest.fixture(scope="module")
        def database():
            connection = sqlite3.connect("rows.db", timeout=0)
            connection.execute("create table rows(x)")
            connection.execute("insert into rows values (1)")
            return connection
        def test_commits(database):
            database.commit()
            assert weak(2, 3) == 6
    """
    shop.append("tests/test_calc.py", tests)
    assert "slower" not in shop.mutgate("run").out
    assert shop.statuses()["weak"] == {"Killed"}


def test_the_fresh_route_collects_no_function_after_the_killer(shop, tmp_path):
    conftest = f"""
        import pathlib
        def pytest_itemcollected(item):
            if "True" not in pathlib.Path("src/shop/flag.py").read_text():
                with open({str(tmp_path / "made")!r}, "a") as log:
                    print(item.name, file=log)
    """
    tests = """
        from shop import flag as settings
        def test_flag():
            assert settings.IS_ON is True
        def test_slow_neighbour():
            __import__("time").sleep(0.05)
    """
    shop.write({"src/shop/flag.py": "IS_ON = True\n", "tests/test_flag.py": tests})
    shop.write({"tests/conftest.py": conftest})
    shop.allow_writes(tmp_path / "made")
    shop.mutgate("run", "--scope", "shop.flag")
    assert shop.statuses()["<module>"] == {"Killed"}
    assert set((tmp_path / "made").read_text().split()) == {"test_strong", "test_weak", "test_flag"}
