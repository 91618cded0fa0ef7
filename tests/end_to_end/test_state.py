"""What a test leaves behind is seen, and seen alike by every worker."""

import json

import pytest

pytestmark = pytest.mark.unmeasured


def test_something_built_on_first_use_does_not_tie_tests_together(shop, tmp_path):
    """With two workers it is built in two worktrees. Were the tests tied, `other` would meet edits."""
    trace = tmp_path / "trace"
    lazy = (
        "_made = {}\ndef made():  # pragma: no mutate block\n    return _made.setdefault('home', __file__)\n"
    )
    tests = """
        import pytest
        from shop.calc import made, weak
        @pytest.mark.parametrize("case", range(40))
        def test_other(case):
            made()
        def test_weak():
            made(), weak(2, 3)
    """
    shop.append("src/shop/calc.py", lazy)
    shop.write({"tests/test_calc.py": tests})
    shop.mutgate("run", "--jobs", 2, "--mutants", "stock", "--trace", trace)
    (survivor,) = (
        e for e in map(json.loads, trace.read_text().splitlines()) if e.get("verdict") == "survived"
    )
    assert (survivor["tests"], survivor["whole_suite"]) == (["tests/test_calc.py::test_weak"], False)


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


def test_in_a_large_project_state_is_seen_in_the_variables_that_code_names(shop):
    """The edit is noticed only by a test that never runs it."""
    store = "".join(f"V{number} = None\n" for number in range(1_000)) + "LOG = []\nclass Box: ...\n"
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


def test_a_file_that_waits_for_the_garbage_collector_is_no_state(shop):
    """Only with the edit is one still open between the two tests."""
    tests = """
        import os
        from shop.calc import weak
        def test_one():
            cycle = [open(os.devnull)]
            cycle.append(cycle if weak(2, 3) != 6 else None)
        def test_two():
            weak(2, 3)
    """
    shop.write({"tests/test_calc.py": tests})
    assert "slower" not in shop.mutgate("run").out
    assert shop.statuses()["weak"] == {"Survived"}


def test_a_table_that_each_garbage_collection_changes_can_be_watched(shop):
    """Weak references' callbacks do that, and Python 3.11 collects wherever it allocates."""
    tests = """
        import gc, sys
        def add_module(_phase, _info):
            sys.modules[f"made_{len(sys.modules)}"] = sys
        def test_imports():
            sys.modules.update((f"filler_{number}", sys) for number in range(5_000))
            gc.callbacks.append(add_module)
            import shop.late
    """
    shop.write({"src/shop/late.py": "", "tests/test_zlast.py": tests})
    assert "own code" not in shop.mutgate("run", "--mutants", "stock").out
    assert shop.statuses()["weak"] == {"Survived"}


def test_an_error_in_watching_state_is_not_blamed_on_the_tests(shop):
    tests = """
        import logging
        def test_spoils():
            logging.getLogger("odd").filters = None
    """
    shop.write({"tests/test_zlast.py": tests})
    failed = shop.mutgate("run", "--mutants", "stock", expect=2, is_bug=True)
    assert "A bug in mutgate: TypeError" in failed.err
    shop.mutgate("run", "--mutants", "stock", "--runner", "plain")
    assert shop.statuses()["weak"] == {"Survived"}


def test_the_fresh_route_collects_only_the_functions_that_it_runs(shop, tmp_path):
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
    assert set((tmp_path / "made").read_text().split()) == {"test_flag"}
