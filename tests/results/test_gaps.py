from measurements import module_with

from mutgate.results.gaps import Gap
from mutgate.results.verdict import Judgement, Verdict

SURVIVED, UNREACHED, KILLED, SKIPPED = (
    Judgement(each) for each in (Verdict.SURVIVED, Verdict.UNREACHED, Verdict.KILLED, Verdict.SKIPPED)
)
FOUR = "def f(a):\n    g(a)\n    h(a)\n    i(a)\n    j(a)\n"


def gaps(text, *judgements):
    module = module_with("a.py", text, *judgements)
    return [
        (gap.lines, gap.unreached) if (gap := module.gaps.get(each.id)) else None
        for each, _ in module.verdicts
    ]


def test_the_survivors_of_a_statement_share_a_gap_but_each_boundary_has_its_own():
    module = module_with("a.py", "def f(a, b):\n    return g(a < b,\n        a > b)\n", SURVIVED)
    call, *others, less, greater = (module.gaps[each.id] for each, _ in module.verdicts)
    assert call == Gap(min(each.start for each, _ in module.verdicts), "2-3")
    assert set(others) == {call}
    assert [less.lines, greater.lines] == ["2", "3"]
    assert len({call, less, greater}) == 3


def test_the_two_ends_of_a_range_are_two_gaps():
    module = module_with("a.py", "def f(a):\n    return 1 <= a < 9\n", SURVIVED)
    by_edit = {
        module.source.edited(each).split("return ")[1]: module.gaps[each.id] for each, _ in module.verdicts
    }
    assert by_edit["2 <= a < 9\n"] == by_edit["1 < a < 9\n"]
    assert by_edit["1 < a < 9\n"] != by_edit["1 <= a <= 9\n"] == by_edit["1 <= a < 10\n"]


def test_unreached_mutants_share_a_gap_as_far_as_the_next_reached_one():
    here = "this code in f"
    assert gaps(FOUR, UNREACHED, UNREACHED, KILLED, UNREACHED) == [
        ("2-3", here),
        ("2-3", here),
        None,
        ("5", here),
    ]
    assert gaps(FOUR, UNREACHED, SKIPPED, SKIPPED, UNREACHED) == [("2-5", here), None, None, ("2-5", here)]
    assert gaps("def f():\n    g(a)\nh(a)\n", UNREACHED) == [("2", here), ("3", "this code")]


def test_a_modules_swaps_of_one_false_value_for_another_share_a_gap():
    assert gaps("A = []\nB = c\nD = None\n", SURVIVED) == [("1-3", ""), ("2", ""), ("1-3", "")]
    assert gaps("A = []\nD = False\n", SURVIVED) == [("1", ""), ("2", ""), ("2", "")]
