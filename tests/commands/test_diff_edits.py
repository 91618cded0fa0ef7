"""Undone edits, gaps that the old code had, and what a push is judged by."""

import pytest

CALC = "src/shop/calc.py"


def diff(project, *arguments, expect):
    report = project.mutgate("diff", "--format", "json", *arguments, expect=expect).json()
    return report, [each for each in report["findings"] if each["level"] in ("failure", "warning")]


def test_a_fix_without_its_test_is_not_pinned_and_its_undo_is_a_mutant_like_any_other(shop):
    shop.edit(CALC, "a + b", "a + int(b)")
    report, (finding,) = diff(shop, expect=1)
    assert (finding["rule"], finding["line"]) == ("not-pinned", 2)
    assert finding["remedy"].startswith("In tests/test_calc.py::test_strong, add a case that the old code")
    assert [(each["function"], each["kind"], each["outcome"]) for each in report["edits"]] == [
        ("strong", "added", "finding")
    ]
    undo = finding["subject"]
    assert "return a + b" in shop.mutgate("show", undo, "--explain").out
    shop.append("tests/test_calc.py", "def test_text():\n    assert strong(1, '2') == 3\n")
    assert "killed" in shop.mutgate("run", undo).out
    assert [each["outcome"] for each in diff(shop, expect=0)[0]["edits"]] == ["tested"]


def test_a_refactoring_costs_at_most_one_command(shop):
    shop.edit(CALC, "a + b", "a - -b")
    assert [each["rule"] for each in diff(shop, expect=1)[1]] == ["not-pinned"]
    report, findings = diff(shop, "--accept", "change", "the signs cancel", expect=0)
    assert (findings, {each["outcome"] for each in report["edits"]}) == ([], {"accepted", "tested"})


def test_a_gap_that_the_old_code_had_is_no_failure_but_a_new_one_is(shop):
    shop.append(CALC, "def count(a):\n    return sum(1 for x in a if x > 5)\n")
    test = "def test_count():\n    from shop.calc import count\n    assert count([1, 9, 9]) == 2\n"
    shop.append("tests/test_calc.py", test)
    shop.commit()
    shop.edit(CALC, "sum(1 for x in a if x > 5)", "sum(map(lambda each: 6 <= each, a))")
    assert {each["rule"] for each in diff(shop, expect=0)[1]} == {"old-gap", "not-pinned"}
    shop.edit(CALC, "each, a))", "each, filter(None, a[:100])))\ndef more(a):\n    return -a")
    assert "new-survivor" in {each["rule"] for each in diff(shop, expect=1)[1]}


def test_a_look_at_the_old_codes_gaps_that_runs_out_of_time_is_named(shop):
    shop.append(CALC, "def count(a):\n    return sum(1 for x in a if x > 5)\n")
    test = """
        def test_count():
            from shop import calc
            if "x > 6" in (text := open(calc.__file__).read()) or "x >= 5" in text:
                __import__("time").sleep(600)
            assert calc.count([1, 9, 9]) == 2
    """
    shop.append("tests/test_calc.py", test)
    shop.append("pyproject.toml", "[tool.mutgate]\ntimeout = 600\n")
    shop.commit()
    shop.edit(CALC, "sum(1 for x in a if x > 5)", "sum(map(lambda each: 6 <= each, a))")
    assert "the time limit was reached" in shop.mutgate("diff", "--time-limit", 6, expect=None).out


@pytest.mark.parametrize("checked_out", ["main", "topic"])
def test_the_push_hook_judges_what_is_pushed_whatever_is_checked_out(shop, checked_out):
    base = shop.git("rev-parse", "HEAD").strip()
    shop.git("switch", "-q", "-c", "topic")
    shop.append(CALC, "def more(a):\n    return -a\n")
    shop.commit()
    shop.env |= {"PRE_COMMIT_FROM_REF": base, "PRE_COMMIT_TO_REF": shop.git("rev-parse", "HEAD").strip()}
    shop.git("switch", "-q", checked_out)
    shop.append(CALC, "def not_pushed(a):\n    return -a\n")
    assert [each["function"] for each in diff(shop, expect=1)[0]["edits"]] == ["more"]


def test_on_the_default_branch_commits_that_origin_lacks_are_part_of_the_change(shop):
    shop.git("update-ref", "refs/remotes/origin/main", "HEAD")
    shop.append(CALC, "def more(a):\n    return -a\n")
    shop.commit()
    assert diff(shop, expect=1)[0]["summary"].startswith("Since origin/main: 1 edit (1 with a finding)")
