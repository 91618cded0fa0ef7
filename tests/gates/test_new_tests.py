"""What `diff` makes of a new test's run."""

from dataclasses import replace

import pytest

from mutgate.gates.audit.observed import Case, Function, Observed
from mutgate.gates.findings import Finding, Level
from mutgate.gates.new_tests import NewTest, judge, not_collected
from mutgate.results.catches import Checks, Search

TEST = "t.py::test_a"
BODY = Function("t.py", "test_a", 3, 3, 9)
NOTHING, CAUGHT = Search(Checks.CAUGHT_NOTHING, 2), Search(Checks.CAN_FAIL, 1)


def made(*cases, body=BODY, is_self_contained=False, had_no_check=False):
    observed = Observed([Case(f"{TEST}[{n}]", "t.py", 3, **each) for n, each in enumerate(cases)], [body])
    return NewTest.of(observed, TEST, "t.py", 3, True, is_self_contained, had_no_check)


def said(test, search=None):
    findings = list(judge(test, search if test.needs_a_search else None))
    assert all((each.place, each.subject) == ("t.py:3", TEST) for each in findings)
    return "; ".join(f"{each.level} {each.rule}: {each.message.replace(TEST, 'T')}" for each in findings)


UNCHECKED, XFAILED = {"checked": False}, {"passed": False, "xfailed": True}
DOUBT = "warning not-decided: Not known whether T can fail: "
HOLLOW = "failure cannot-fail: T "


@pytest.mark.parametrize(
    ("test", "search", "expected"),
    [
        (made({}), CAUGHT, ""),
        (made({}, UNCHECKED), CAUGHT, ""),
        (made({}), NOTHING, f"{DOUBT}its checks caught none of 2 edits to the code."),
        (made({}), replace(NOTHING, tried=0), f"{DOUBT}it runs no code to edit."),
        (made({}), Search(Checks.NEEDS_OTHER_TESTS, 1), f"{DOUBT}it fails when it is run by itself."),
        (made(UNCHECKED), NOTHING, f"{HOLLOW}passed without executing a check."),
        (made(UNCHECKED), CAUGHT, ""),
        (made(UNCHECKED, is_self_contained=True), CAUGHT, f"{HOLLOW}passed without executing a check."),
        (made(UNCHECKED, body=replace(BODY, path="other.py")), CAUGHT, ""),
        (made(UNCHECKED, body=replace(BODY, path="other.py")), NOTHING, DOUBT),
        (
            made({**UNCHECKED, "checked_in_vain": True}),
            NOTHING,
            f"{HOLLOW}has only checks that are always true",
        ),
        (
            made(UNCHECKED, body=replace(BODY, ran=False)),
            NOTHING,
            f"{HOLLOW}passed without its body being run",
        ),
        (made({}, is_self_contained=True), CAUGHT, f"{HOLLOW}uses only what its own file defines"),
        (made({"calls_only_mocks": True}), NOTHING, f"{HOLLOW}calls its own mock"),
        (made({"calls_only_mocks": True}, {}), NOTHING, DOUBT),
        (made(UNCHECKED, had_no_check=True), NOTHING, f"{DOUBT}it has no check, and had none before"),
        (made({}, had_no_check=True), CAUGHT, ""),
        (made(XFAILED), NOTHING, ""),
        (made({**XFAILED, "has_lax_xfail": True}), NOTHING, f"{DOUBT}it is marked xfail without strict."),
        (made({"is_function": False}), NOTHING, ""),
        (made({"is_function": False, **UNCHECKED}), NOTHING, f"{DOUBT}its examples show no output."),
    ],
)
def test_what_a_run_and_a_search_show(test, search, expected):
    assert said(test, search).startswith(expected)
    assert bool(said(test, search)) == bool(expected)
    assert test.has_run


def test_a_skipped_test_has_not_run():
    assert not made({"passed": False}).has_run


@pytest.mark.parametrize(
    ("earlier", "expected"),
    [
        ([{"passed": False, "caught_a_fault": True}, {}], ""),
        ([{"passed": False}], HOLLOW),
        ([{**XFAILED, "caught_a_fault": True}], HOLLOW),
        ([], HOLLOW),
    ],
)
def test_only_a_catch_on_the_merge_base_excuses_a_test_without_a_check(earlier, expected):
    test = made(UNCHECKED).with_earlier_outcome([Case(TEST, "t.py", 3, **each) for each in earlier])
    assert said(test, NOTHING)[: len(HOLLOW)] == expected
    assert test.needs_a_search == bool(expected)


def test_a_new_test_that_passes_on_the_merge_base_gets_a_note():
    test = made({}).with_earlier_outcome([Case(TEST, "t.py", 3)])
    assert said(test, CAUGHT).startswith("note passes-without-change: T also passes")
    assert said(replace(test, is_new=False), CAUGHT) == said(made({}).with_earlier_outcome([]), CAUGHT) == ""


def test_a_dropped_test_is_named_with_its_file():
    finding = not_collected(Finding("in-no-lane", Level.WARNING, "why", "t.py", 3, "test_a"))
    assert (finding.rule, finding.subject) == ("not-collected", TEST)
