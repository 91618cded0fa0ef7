import json

import pytest
from measurements import module_with

from mutgate.gates.mutants import summarise
from mutgate.reports.folding import folded
from mutgate.reports.formats import render
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import Judgement, Verdict

CODE = """\
def f(a, b):
    b.name = "Some"
    g(size=1)
    b.total += a
    if a is b:
        return a < b
"""
RESULT = summarise(
    Measurement(
        "tree",
        (
            module_with("a.py", CODE, Judgement(Verdict.SURVIVED)),
            module_with("b.py", CODE, Judgement(Verdict.UNREACHED)),
        ),
    )
)


def test_there_is_one_finding_for_each_gap_with_the_likeliest_bug_first():
    places = [finding.place for finding in folded(RESULT).findings]
    assert places == ["a.py:6", "b.py:6", "a.py:5", "a.py:4", "a.py:3", "a.py:2"]


@pytest.mark.parametrize("format_name", ["text", "markdown", "github", "html"])
def test_formats_for_people_are_folded_and_their_counts_whole(format_name):
    text = render(RESULT, format_name)
    assert text.count("unreached in f") == 1
    assert "which has 9 more mutants" in text
    assert "mutgate show b.py:2-6" in text
    assert "10 survived, 10 unreached" in text


def test_formats_for_programs_are_whole():
    assert (
        len(json.loads(render(RESULT, "json"))["findings"]) == len(json.loads(render(RESULT, "gitlab"))) == 20
    )
