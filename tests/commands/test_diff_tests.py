"""`mutgate diff` on changes to the tests themselves."""

from test_diff import diff, names

MORE_CODE = """
    import warnings
    LAST = 1
    def announce(send, is_loud):
        if is_loud:
            send()
    def measure(n):
        if n > 10:
            warnings.warn("large")
    def cheapest(prices):
        return sorted(prices)[0]
    def check_even(n):
        assert n % 2 == 0
"""
NEW_TESTS = """
    import unittest, warnings
    from unittest import mock
    import pytest
    from shop import calc

    def same(a, b):
        assert a == b
    @pytest.fixture(autouse=True)
    def tidy():
        same(calc.strong(1, 1), 2)
        yield
        same(calc.strong(1, 1), 2)
    def copy(a, b):
        return a + b

    def should_hollow_true(): assert True
    def should_hollow_tuple(): assert (calc.strong(1, 2) == 4, "why")
    def should_hollow_uncalled(): assert calc.strong
    def should_hollow_crash(): calc.strong("a", "b").upper()
    def should_hollow_copy(): assert copy(1, 2) == 3
    def should_hollow_branch():
        if calc.strong(1, 2) == 4:
            assert calc.LAST
    def should_hollow_swallowed():
        try:
            same(calc.strong(1, 2), 4)
        except AssertionError:
            pass
    def should_hollow_mocked(monkeypatch):
        monkeypatch.setattr(calc, "weak", lambda *_: 5)
        assert calc.weak(1, 2) == 5
    class Shared:
        def should_hollow_inherited(self): calc.strong(1, 2)
    class TestHeir(Shared): ...
    class Old(unittest.TestCase):
        def test_hollow_order(self): self.assertTrue(4, calc.strong(1, 2))

    def should_not_call():
        calc.announce(send := mock.Mock(), False)
        send.assert_not_called()
    def should_not_warn():
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            calc.measure(10)
    def should_satisfy_the_projects_checker(): calc.check_even(calc.strong(1, 3))
    def should_pin_a_constant(): assert calc.LAST == 1
    @pytest.mark.xfail(strict=True)
    def should_round(): assert calc.strong(0.1, 0.2) == 0.3
    def should_doubt_leave_the_order():
        calc.cheapest(prices := [2, 1])
        assert prices == [2, 1]

    class Forgotten:
        def should_be_collected(self): assert calc.LAST
"""


def test_hollow_tests_fail_and_honest_ones_pass_whatever_pytest_takes_for_a_test(shop):
    settings = "python_functions = ['should', 'test']\npython_files = ['test_*.py', '*_tests.py']\n"
    shop.append("pyproject.toml", f"{settings}addopts = '--doctest-glob=*.rst'\n")
    shop.append("src/shop/calc.py", MORE_CODE)
    shop.commit()
    shop.write(
        {"src/shop/calc_tests.py": NEW_TESTS, "use.rst": ">>> from shop import calc\n>>> calc.LAST\n1\n"}
    )
    found, summary = diff(shop, "--jobs", 2, expect=1)
    hollow = names(found.pop("cannot-fail"))
    assert len(hollow) == NEW_TESTS.count("_hollow_") == sum("_hollow_" in each for each in hollow)
    assert {rule: names(each) for rule, each in found.items()} == {
        "not-decided": ["should_doubt_leave_the_order"],
        "not-collected": ["should_be_collected"],
    }
    assert "0 new mutants and 18 new or changed tests" in summary


def test_a_test_with_no_check_can_fail_if_it_does_on_the_merge_base(shop):
    shop.edit("src/shop/calc.py", "return a * b", "return a * (b or 1)")
    shop.append("src/shop/calc.py", "def added(): ...\n")
    tests = "from shop import calc\ndef test_none(): calc.weak(1, None)\ndef test_added(): calc.added()\n"
    shop.write({"tests/test_new.py": tests})
    assert names(diff(shop, expect=1)[0]["cannot-fail"]) == ["test_added"]


SIZES = """
    def size(n):
        return "large" if n > 10 else "small"
"""
SIZE_TESTS = """
    from shop.calc import size
    def test_small():
        assert size(1) == "small"
        assert size(10) == "small"
    def test_large():
        assert size(11) == "large"
"""


def sized(shop):
    shop.append("src/shop/calc.py", SIZES)
    shop.write({"tests/test_size.py": SIZE_TESTS})
    shop.commit()


def test_a_lost_assertion_is_named_until_it_is_accepted(shop):
    sized(shop)
    shop.edit("tests/test_size.py", '    assert size(10) == "small"\n', "")
    (loss,) = diff(shop, "--jobs", 2, expect=1)[0]["weakened"]
    assert "n >= 10" in loss["diff"]
    assert 'test_small killed it by `assert size(10) == "small"` (tests/test_size.py:4)' in loss["message"]
    assert "Confirmed with plain pytest" in loss["message"]
    shop.mutgate("diff", "--accept", "tests/test_size.py::test_small", "not a promise")
    assert "weakened" not in diff(shop, expect=0)[0]


def test_merged_and_parametrised_tests_are_as_strong_as_before(shop):
    sized(shop)
    merged = """
        import pytest
        from shop.calc import size
        @pytest.mark.parametrize("n, expected", [(1, "small"), (10, "small"), (11, "large")])
        def test_size(n, expected):
            assert size(n) == expected
    """
    (shop.root / "tests/test_size.py").unlink()
    shop.write({"tests/test_merged.py": merged})
    found, summary = diff(shop, "--search", 200, expect=0)
    assert found == {}
    assert "the new ones miss 0." in summary


def test_settings_that_leave_a_test_out_weaken_the_suite_and_a_failing_old_test_is_named(shop):
    shop.append("tests/test_calc.py", "def test_red():\n    assert strong(1, 1) == 3\n")
    sized(shop)
    shop.append("pyproject.toml", "addopts = '-k \"not large and not red\"'\n")
    found, _ = diff(shop, expect=1)
    assert all("test_large killed it" in each["message"] for each in found["weakened"])
    assert "1 test fails here: tests/test_calc.py::test_red" in found["not-checked"][0]["message"]


def test_a_regression_test_is_missed_though_it_alone_kills_only_the_undo_of_its_fix(shop):
    shop.append("src/shop/calc.py", "def first(text):\n    return text.split(' ')[0]\n")
    test = "from shop.calc import first\ndef test_{}():\n    assert first({!r}) == 'a'\n"
    shop.write({"tests/test_space.py": test.format("space", "a b")})
    shop.commit()
    shop.edit("src/shop/calc.py", "split(' ')", "split()")
    shop.write({"tests/test_tab.py": test.format("tab", "a\tb")})
    shop.commit()
    shop.edit("tests/test_tab.py", "def test", "import pytest\n@pytest.mark.skip\ndef test")
    (loss,) = diff(shop, expect=1)[0]["weakened"]
    assert "+    return text.split(' ')[0]" in loss["diff"]


def test_a_lost_word_leads_to_the_one_line_that_a_deleted_test_was_for(shop):
    events = ("opened", *(f"event{number}" for number in range(200)), "reopened")
    code = "import time\ntime.sleep(0.05)\n"  # so that there is no time to try every decorator
    code += "ROUTES = {}\ndef on(event):\n    return lambda function: ROUTES.setdefault(event, function)\n"
    code += "".join(f"@on({each!r})\n" for each in events) + "def handle():\n    return 1\n"
    test = "def test_{0}():\n    assert ROUTES['{0}']() == 1\n"
    kept = "from shop.hooks import ROUTES\n" + test.format("opened")
    shop.write({"src/shop/hooks.py": code, "tests/test_hooks.py": kept + test.format("reopened")})
    shop.git("add", "-A")
    shop.git("commit", "-q", "--amend", "-m", "No later commit shows what the test was for")
    shop.write({"tests/test_hooks.py": kept})
    found, _ = diff(shop, "--time-limit", 600, expect=1)
    assert all("reopened" in each["diff"] for each in found["weakened"])
    assert "no time for" in found["not-checked"][0]["message"]  # a limit is no leave to take longer


def test_the_search_is_as_long_as_is_asked(shop):
    steps = "".join(f"    a += {2**power}\n" for power in range(16))
    test = "from shop.total import total\ndef test_total():\n    assert total(1) == {}\n"
    shop.write(
        {
            "src/shop/total.py": f"def total(a):\n{steps}    return a\n",
            "tests/test_total.py": test.format(2**16),
        }
    )
    shop.git("add", "-A")
    shop.git("commit", "-q", "--amend", "-m", "No later commit shows what the test was for")
    shop.write({"tests/test_total.py": test.format("2**16")})
    assert "no time for" in diff(shop, "--search", 0.01, expect=0)[0]["not-checked"][0]["message"]
    assert diff(shop, "--search", 200, expect=0)[0] == {}


def test_a_merge_base_whose_tests_cannot_run_is_named_and_not_taken_for_fine(shop):
    shop.append("pyproject.toml", "addopts = '--no-such-option'\n[tool.mutgate]\nmutants = 'stock'\n")
    shop.commit()
    shop.edit("pyproject.toml", "--no-such-option", "-q")
    found, summary = diff(shop, expect=0)
    assert "pytest cannot run the merge base's tests" in found["not-checked"][0]["message"]
    assert summary.endswith("Weakened tests are not ruled out.")
