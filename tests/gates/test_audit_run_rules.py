"""The audit's rules that read a run of the tests."""

from dataclasses import replace

import pytest

from mutgate.gates.audit.hollow import asserts_nothing, dead_assertions, only_mocked
from mutgate.gates.audit.markers import quiet_markers
from mutgate.gates.audit.observed import Case, Function, Observed

TEST = "t.py::T::test_a"
BODY = Function("t.py", "T.test_a", first_line=4, line=5, last_line=9)


def case(parameters="", **changes):
    return replace(Case(TEST + parameters, "t.py", 4), **changes)


def found(rule, findings):
    findings = list(findings)
    for each in findings:
        assert (each.rule, each.level) == (rule, "failure")
        assert each.message
        assert each.remedy
    return [(each.subject, each.place) for each in findings]


@pytest.mark.parametrize(
    ("changes", "place"),
    [
        ({}, ("t.py", 5)),
        ({"line": 9}, ("t.py", 5)),
        ({"line": 3}, ("t.py", 3)),
        ({"line": 10}, ("t.py", 10)),
        ({"path": "library.py"}, ("t.py", 1)),
        ({"id": "heir.py::test_a"}, ("t.py", 5)),
    ],
)
def test_a_test_is_placed_at_its_def_or_else_in_its_own_file(changes, place):
    assert Observed(functions=[BODY]).place(case(**changes)) == place


def test_brackets_in_a_path_or_colons_in_a_parameter_do_not_split_a_test():
    assert Case("[a]/t.py::test_a[b::c[0]]", "", 1).test == "[a]/t.py::test_a"


@pytest.mark.parametrize(
    ("cases", "functions", "place"),
    [
        ([case(checked=False)], [BODY], "t.py:5"),
        ([case("[1]", checked=False, passed=False), case("[2]", checked=False)], [BODY], "t.py:5"),
        ([case(checked=False, path="library.py")], [BODY], "t.py:1"),
        ([case(checked=False, path="base.py")], [replace(BODY, path="base.py")], "base.py:5"),
        ([case(checked=False)], [replace(BODY, path="other.py")], None),
        ([case("[1]", checked=False), case("[2]")], [BODY], None),
        ([case(checked=False, passed=False)], [BODY], None),
        ([case(checked=False, is_function=False)], [BODY], None),
    ],
)
def test_a_watched_test_that_passes_with_no_check_in_any_case_asserts_nothing(cases, functions, place):
    findings = asserts_nothing(Observed(cases, functions))
    assert found("asserts-nothing", findings) == ([(TEST, place)] if place else [])


def test_an_assertion_is_dead_only_if_every_case_that_shares_it_passed():
    def dead(*cases):
        body = replace(BODY, unrun=[(6, "a" * 100), (8, "b" * 101)])
        return found("dead-assertion", dead_assertions(Observed(cases, [body])))

    expected = [(f"{TEST} {'a' * 100}", "t.py:6"), (f"{TEST} {'b' * 100}...", "t.py:8")]
    assert dead(case()) == dead(case(), case(id="t.py::test_b", line=20, passed=False)) == expected
    assert dead(case(), case(id="heir.py::test_a", passed=False)) == dead(case(line=20)) == []


def test_an_assertion_that_could_not_have_failed_is_dead_too():
    (finding,) = dead_assertions(Observed([case()], [replace(BODY, in_vain=[(6, "assert (a, 'b')")])]))
    assert (finding.subject, finding.line) == (f"{TEST} assert (a, 'b')", 6)
    assert "is always true" in finding.message


def test_a_function_of_the_sources_that_is_replaced_and_never_run_is_only_mocked():
    mocked = Function("a.py", "f", 1, 2, 3, ran=False, mocked_by=TEST)
    functions = [
        mocked,
        replace(mocked, name="at_import", mocked_by=""),
        replace(mocked, name="also_run", ran=True),
        replace(mocked, name="unreached", mocked_by=None),
        replace(mocked, path="t.py"),
    ]
    findings = list(only_mocked(Observed(functions=functions), {"a.py": "shop.a"}))
    assert found("only-mocked", findings) == [("shop.a:f", "a.py:2"), ("shop.a:at_import", "a.py:2")]
    assert TEST in findings[0].message


def test_a_lax_xfail_and_an_unregistered_marker_are_quiet():
    cases = [
        case("[1]", markers=["slow", "slwo"]),
        case("[2]", has_lax_xfail=True),
        case(id="t.py::test_b", line=20, markers=["slwo"]),
    ]
    observed = Observed(cases, [BODY], registered=["slow", "skip"], own_markers=["slow"])
    assert found("quiet-marker", quiet_markers(observed, {})) == [
        (f"{TEST} xfail", "t.py:5"),
        ("unregistered slwo", "t.py:5"),
    ]


@pytest.mark.parametrize(
    ("texts", "place"),
    [
        ({}, "tox.ini:1"),
        ({"t.py": "\n@pytest.mark.db\ndef test_a(): ..."}, None),
        ({"conftest.py": "item.add_marker('db')"}, None),
        ({"t.py": "# @pytest.mark.db\n@pytest.mark.dbs", "notes.txt": "pytest.mark.db"}, "tox.ini:1"),
        ({"tox.ini": "\nenvlist = 'db'\nmarkers =\n  dbs\n  db: x\nno_markers = 1"}, "tox.ini:5"),
        ({"tox.ini": "[pytest]\r\nmarkers = db\r\n"}, "tox.ini:2"),
        ({"a.py": "'db'", "conftest.py": "\n\nconfig.addinivalue_line('markers', 'db: x')"}, "conftest.py:3"),
    ],
)
def test_a_marker_that_no_file_uses_is_reported_where_it_is_registered(texts, place):
    findings = quiet_markers(Observed(own_markers=["db"], settings_file="tox.ini"), texts)
    assert found("quiet-marker", findings) == ([("unused db", place)] if place else [])


def test_with_no_settings_file_an_unused_marker_is_reported_in_pyproject():
    assert [each.place for each in quiet_markers(Observed(own_markers=["db"]), {})] == ["pyproject.toml:1"]
