"""From observed values to sentences, with no test run."""

from dataclasses import replace

import pytest
from measurements import module_with

from mutgate.commands.explain.differences import find_differences
from mutgate.commands.explain.sentences import describe
from mutgate.worker.explain.messages import Observations, Sighting, Sightings, Watched

((MUTANT, _),) = module_with("a.py", "def f(a, b):\n    return a + b\n", None).verdicts
PLAIN = [Watched("a", 0), Watched("g(a)", 0)]
EITHER = [Watched("a", 0), Watched("a or b", 0, ["or"])]


def observed(watched, seen):
    """Each list holds a value's text, or a function's parts, for each evaluation."""
    by_key = {
        key: Sightings(
            [Sighting({"": each}, ["1"]) if key.isdigit() else Sighting(each) for each in values],
            depth=None if key.isdigit() else 1,
        )
        for key, values in seen.items()
    }
    return Observations(watched, {"t.py::test": by_key}, [])


@pytest.mark.parametrize(
    ("watched", "before", "after", "answer", "said"),
    [
        (
            PLAIN,
            {"f": [{"return": "1"}]},
            {"f": [{"raise": "OSError"}]},
            "unchecked",
            "returned 1, and raised",
        ),
        (
            PLAIN,
            {"f": [{"return.x": "1"}]},
            {"f": [{"return.x": "2"}]},
            "unchecked",
            "`f` returned, `.x` was 1",
        ),
        (PLAIN, {"f": [{}]}, {"f": [{}, {}]}, "unchecked", "`f` ran 1 time, and 2 with the edit"),
        (
            PLAIN,
            {"0": ["1"], "1": ["3"]},
            {"0": ["2"], "1": ["3"]},
            "unchecked",
            "No difference was seen in what `f`",
        ),
        (PLAIN, {"0": ["x" * 99 + "1"]}, {"0": ["x" * 99 + "2"]}, "unchecked", f"was ...{'x' * 15}1, and"),
        (
            EITHER,
            {"0": ["1"], "1": ["3"]},
            {"0": ["2"], "1": ["3"]},
            "same",
            "It saw 1 or .... Try a case in which",
        ),
        (PLAIN, {"0": ["1"]}, {"0": ["1"]}, "same", "`a` never differed in 1 evaluation."),
        ([Watched("", 0)], {"0": ["None"]}, {"0": ["None"]}, "same", "the code after it changes the result"),
        ([Watched("", 0)], {"0": ["None"]}, {"0": ["None"] * 2}, "unchecked", "The statement ran 1 time"),
    ],
)
def test_it_says_how_far_a_difference_got(watched, before, after, answer, said):
    unedited = observed(watched, before)
    explanation = describe(
        MUTANT, unedited, find_differences(unedited, observed(watched, after), unedited), []
    )
    assert explanation.answer == answer
    assert said in " ".join(explanation.sentences)


def test_what_differs_without_the_edit_too_is_no_difference():
    unedited, edited, control = (observed(PLAIN, {"0": [clock]}) for clock in "123")
    assert find_differences(unedited, edited, control) == []
    forced = replace(MUTANT, operator="if_expression")
    assert describe(forced, unedited, [], []).sentences[-1] == "Try a case that takes the other branch."
