"""`mutgate diff`, on real changes."""

import json
import subprocess
import sys
from collections import Counter

FEE = """
    def fee(amount):
        return 5 if amount > 100 else 0
"""
TESTS = """
    import pytest
    from shop import calc
    def test_fee():
        assert [calc.fee(500), calc.fee(100)] == [5, 0]
    def test_smoke():
        calc.fee(1)
    def test_compares_with_itself():
        total = calc.strong(1, 2)
        assert total == total
    class TestOld:
        @pytest.mark.parametrize("n", [1, 2])
        def test_strong(self, n):
            assert calc.strong(n, 2) == n + 2
    def test_runs_nothing():
        pass
    @pytest.mark.skip
    def test_skipped():
        calc.fee(1)
"""


def diff(project, *arguments, expect):
    result = project.mutgate("diff", "--format", "json", *arguments, expect=expect).json()
    found = {}
    for finding in result["findings"]:
        found.setdefault(finding["rule"], []).append(finding)
    return found, result["summary"]


def names(findings):
    return [each["subject"].partition("::")[2] for each in findings]


def test_it_fails_on_the_changes_survivors_and_hollow_tests_until_they_are_accepted(shop):
    shop.mutgate("ratchet", "--update")
    shop.commit()
    shop.git("switch", "-q", "-c", "topic")
    shop.append("src/shop/calc.py", FEE + "    LIMIT = 3  # pragma: no mutate\n")
    shop.write({"tests/test_fee.py": TESTS})
    shop.commit()
    found, summary = diff(shop, "--jobs", 2, expect=1)
    (survivor,) = found["new-survivor"]
    assert "amount > 101" in survivor["diff"]
    assert "Confirmed with plain pytest" in survivor["message"]
    assert names(found["cannot-fail"]) == ["test_smoke", "test_compares_with_itself", "test_runs_nothing"]
    assert "TestOld::test_strong" in names(found["passes-without-change"])
    assert "test_fee" not in names(found["passes-without-change"])
    assert [each["message"] for each in found["new-pragma"]] == ["A pragma now suppresses 2 mutants here."]
    assert "test_skipped" in found["not-checked"][0]["message"]
    assert summary.startswith(
        "Since main: 2 edits (1 with a finding, 1 skipped), 9 new mutants (6 killed, 1 survived"
    )
    assert "each side of the limit" in shop.mutgate("show", survivor["subject"], "--explain").out

    shop.edit("src/shop/calc.py", "LIMIT = 3  # pragma: no mutate", "")
    subjects = [each["subject"] for each in (survivor, *found["cannot-fail"])]
    accepting = shop.mutgate("diff", *(word for each in subjects for word in ("--accept", each, "fine")))
    assert "recorded 4 acceptances in baselines/audit.json" in accepting.err
    shop.mutgate("ratchet")
    shop.edit("src/shop/calc.py", "def fee(amount):", "def fee(amount, _=None):")
    shop.mutgate("ratchet", expect=1)


def test_moving_renaming_and_reformatting_make_no_mutants_but_a_copy_does(shop):
    shop.append("src/shop/calc.py", "def sized(a=1):\n    b = a\n")
    shop.commit()
    shop.edit("src/shop/calc.py", "def sized(a=1):\n    b = a\n", "")
    moved = "def weak(a, b):\n    return (a*b)  # moved\n"
    shop.edit("src/shop/calc.py", "def weak(a, b):\n    return a * b", "from shop.other import weak")
    shop.edit("src/shop/calc.py", "unreached", "renamed")
    shop.append("src/shop/calc.py", "def sized(a: 'Size' = 1) -> int:\n    b: int = a\n")
    shop.edit("tests/test_calc.py", "test_weak():", 'test_renamed():\n    """Documented."""')
    shop.write({"src/shop/other.py": moved})
    found, summary = diff(shop, expect=0)
    assert summary == "In the uncommitted work: 1 edit (1 skipped), 0 new mutants and 0 new or changed tests."
    assert found == {}
    shop.write({"src/shop/third.py": moved})
    assert {each["path"] for each in diff(shop, expect=1)[0]["new-survivor"]} == {"src/shop/third.py"}
    assert "is no survivor" in shop.mutgate("diff", "--accept", "t.py::test", "why", expect=2).err


def test_in_a_large_suite_far_tests_run_only_for_what_the_nearby_ones_miss(shop):
    far = "from shop import calc\ndef test_far():\n    assert getattr(calc, 'f' + 'ee', abs)(101) != 0\n"
    shop.write({"tests/test_far.py": far + "#" * 200_000})
    shop.commit()
    shop.append("src/shop/calc.py", FEE)
    shop.append(
        "tests/test_calc.py", "def test_fee():\n    from shop.calc import fee\n    assert fee(500) == 5\n"
    )
    found, _ = diff(shop, "--jobs", 2, expect=1)
    assert found["nearby-tests"][0]["message"].endswith(
        "killed 3 mutants. The whole suite judged the other 4."
    )
    assert len(found["new-survivor"]) == 3
    assert any("Confirmed" in each["message"] for each in found["new-survivor"])

    shop.append(
        "tests/test_calc.py",
        "def test_limit():\n    from shop.calc import fee\n    assert [fee(100), fee(101)] == [0, 5]\n",
    )
    assert diff(shop, expect=0)[0]["nearby-tests"][0]["message"].endswith("The other tests were not run.")


def test_all_steps_share_the_workers_and_their_worktrees(shop, tmp_path):
    places = tmp_path / "places"
    note = f"import os\nwith open({str(places)!r}, 'a') as file:\n    print(os.getcwd(), file=file)\n"
    shop.write({"tests/conftest.py": note, "tests/test_far.py": "def test_far(): ...\n" + "#" * 200_000})
    shop.commit()
    shop.append("src/shop/calc.py", FEE)
    shop.append(
        "tests/test_calc.py", "def test_fee():\n    assert __import__('shop.calc').calc.fee(500) == 5\n"
    )
    diff(shop, "--jobs", 2, expect=1)
    starts = places.read_text().splitlines()
    assert len(starts) > 3 >= len(set(starts))


def test_a_change_with_nothing_to_try_runs_no_test(shop, tmp_path):
    shop.append(
        "tests/test_calc.py", f"def test_marks():\n    open({str(tmp_path / 'ran')!r}, 'w').close()\n"
    )
    shop.commit()
    shop.edit("src/shop/calc.py", "def strong(a, b):", 'def strong(a, b):\n    """Prose."""')
    assert diff(shop, expect=0)[0] == {}
    assert not (tmp_path / "ran").exists()


def test_a_removal_that_breaks_the_tests_is_not_green(shop):
    shop.edit("src/shop/calc.py", "def unreached(a, b):\n    return a - b\n", "")
    assert diff(shop, expect=0)[0] == {}
    shop.edit("src/shop/calc.py", "def weak(a, b):\n    return a * b\n", "")
    assert "tests/test_calc.py" in shop.mutgate("diff", expect=2).err


def test_a_new_test_may_need_an_earlier_one_and_a_red_one_stops_the_check(shop):
    shop.append("tests/test_calc.py", "SEEN = []\ndef test_first():\n    SEEN.append(2)\n")
    shop.commit()
    shop.append("tests/test_calc.py", "def test_second():\n    assert strong(SEEN[0], 3) == 5\n")
    assert diff(shop, expect=0)[0] == {}
    shop.edit("tests/test_calc.py", "3) == 5\n", "3) == 6\n")
    assert "fail with no edit" in shop.mutgate("diff", expect=2).err


def test_with_a_long_suite_one_confirmed_survivor_ends_the_check(shop):
    """The far test never ends in the coverage run, so the check must do without that."""
    far = (
        "import builtins, time\ndef test_far():\n    while hasattr(builtins, '__mutgate__'): time.sleep(1)\n"
    )
    shop.write({"tests/test_far.py": far + "#" * 200_000})
    shop.commit()
    shop.append("src/shop/calc.py", FEE)
    shop.append(
        "tests/test_calc.py", "def test_fee():\n    from shop.calc import fee\n    assert fee(500) == 5\n"
    )
    program = (
        "from mutgate import cli; from mutgate.commands.diff import side_work; "
        "import os; os.environ.pop('COVERAGE_PROCESS_CONFIG', None); "  # supervisors are not measured
        "side_work.LONG_SUITE_SECONDS = 0; cli.main()"
    )
    command = [sys.executable, "-c", program, "diff", "--jobs", "2", "--format", "json", "--time-limit", "90"]
    done = subprocess.run(command, cwd=shop.root, env=shop.environment(), capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    rules = Counter(each["rule"] for each in json.loads(done.stdout)["findings"])
    assert (rules["new-survivor"], rules["missed-nearby"]) == (1, 3)
    assert Counter(shop.verdicts().values())["Survived"] == 1
