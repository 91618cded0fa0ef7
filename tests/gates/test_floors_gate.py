import json
from dataclasses import replace
from unittest.mock import ANY

import pytest

from mutgate.errors import CannotCheck
from mutgate.gates.findings import Finding, GateResult, Level, Table
from mutgate.gates.floors.against import loosenings
from mutgate.gates.floors.baseline import Floors, Metric, load_floors, parse_floors, save_floors
from mutgate.gates.floors.check import check, percent
from mutgate.gates.floors.paths import locate
from mutgate.gates.floors.places import packages, place_of
from mutgate.gates.floors.report import FileCoverage, Share, parse_report
from mutgate.gates.floors.update import updated
from mutgate.gates.naming import some
from mutgate.project.layout import Layout
from mutgate.project.pytest_settings import Naming

PATH = "baselines/floors.json"
REMEDY = "Make it with `pytest --cov --cov-branch --cov-report=json`, and run mutgate after pytest has ended."
MEND = "Mend it, restore it from git, or delete it and run `mutgate floors REPORT --update`."
RENAME = f"Mend its name in {PATH}, or take it out if its code is gone."
FILES = ("src/shop/__init__.py", "src/shop/cli/main.py", "src/shop/client.py", "tests/cli/test_main.py")


def file(covered, total, **rest):
    return FileCoverage(Share(9, 10), Share(covered, total), **rest)


def gate(percents, coverage, metric=Metric.BRANCH):
    return check(Floors(percents, metric), {name: place_of(name, coverage) for name in percents}, coverage)


def refusal(function, *arguments):
    with pytest.raises(CannotCheck) as caught:
        function(*arguments)
    return caught.value.cause, caught.value.remedy


def test_a_failure_names_the_floor_the_shortfall_and_the_missed_branches():
    coverage = {
        "a/x.py": file(1, 3, missed_lines=(1,), missed_branches=((9, -1), (4, 6))),
        "a/y.py": file(3, 3),
    }
    message = "66.66% is under the floor of 90%: 4 of 6 branches ran."
    assert gate({"a": 90}, coverage) == GateResult(
        "floors",
        "1 of 1 package under its branch coverage floor.",
        (
            Finding("under-floor", Level.FAILURE, message, "a", None, "a", "Add tests that run 2 more."),
            Finding("missed", Level.WARNING, "Misses 2 of 3 branches: 4->6, 9->exit.", "a/x.py", 4, "a/x.py"),
        ),
        Table(
            ("package", "metric", "covered", "total", "percent", "floor", "status"),
            (("a", "branch", 4, 6, 66.66, 90.0, "under"),),
        ),
    )


@pytest.mark.parametrize(
    ("covered", "total", "floor", "code"),
    [
        (29, 100, 29, 0),
        (28, 100, 29, 1),
        (84_999, 100_000, 85, 1),
        (1, 1000, 0.1, 0),
        (0, 2, 0, 0),
        (2, 2, 100, 0),
    ],
)
def test_the_comparison_is_exact(covered, total, floor, code):
    assert gate({"a": floor}, {"a/x.py": file(covered, total)}).exit_code == code


def test_a_percentage_never_rounds_to_0_or_100():
    assert [percent(Share(covered, 10**6)) for covered in (0, 2, 10**6 - 1, 10**6)] == [0, 0.01, 99.99, 100]


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (Metric.LINE, "Misses 1 of 10 lines: 12."),
        (Metric.COMBINED, "Misses 2 of 12 lines and branches: 4->12, 12."),
    ],
)
def test_other_metrics_count_lines(metric, message):
    coverage = {"a/x.py": file(1, 2, missed_lines=(12,), missed_branches=((4, 12),))}
    assert gate({"a": 91}, coverage, metric).findings[1].message == message


def test_floors_nest_and_match_whole_components():
    coverage = {"shop/cli/main.py": file(0, 2), "shop/client.py": file(8, 8)}
    result = gate({"shop": 80, "cli": 1, "shop.client": 100}, coverage)
    assert [(row[0], *row[2:4], row[6]) for row in result.table.rows] == [
        ("cli", 0, 2, "under"),
        ("shop", 8, 10, "holds"),
        ("shop.client", 8, 8, "holds"),
    ]
    assert [each.rule for each in result.findings] == ["under-floor", "missed"]


def test_a_file_under_two_failing_floors_is_named_once():
    result = gate({"a": 50, "a/b": 50}, {"a/b/x.py": file(0, 2)})
    assert [(each.place, each.rule) for each in result.findings] == [
        ("a", "under-floor"),
        ("a/b/x.py", "missed"),
        ("a/b", "under-floor"),
    ]
    assert result.findings[1].message == "Misses 2 of 2 branches."
    assert result.summary == "2 of 2 packages under their branch coverage floor."


def test_only_the_costliest_files_and_their_first_misses_are_named():
    missed = tuple((line, 99) for line in range(1, 14))
    coverage = {f"a/{n}.py": file(0, n, missed_branches=missed[:n]) for n in range(7, 14)}
    findings = gate({"a": 1}, coverage).findings[1:]
    assert [each.path for each in findings] == ["a/13.py", "a/12.py", "a/11.py", "a/10.py", "a/9.py"]
    assert findings[0].message.endswith(", 12->99 and 1 more.")
    assert findings[1].message.endswith(", 12->99.")


def test_a_package_with_no_branches_is_judged_by_its_lines():
    assert gate({"a": 50}, {"a/x.py": FileCoverage(Share(0, 4))}).findings[0].message == (
        "0% is under the floor of 50%: 0 of 4 lines ran. It has no branches, so its lines count."
    )
    assert gate({"a": 100}, {"a/x.py": FileCoverage(Share(4, 4))}).findings == ()


def test_an_absent_file_counts_as_uncovered_and_is_named():
    absent, empty = (
        FileCoverage(Share(0, 5), Share(0, 2), is_absent=True),
        FileCoverage(Share(), is_absent=True),
    )
    result = gate({"a": 51}, {"a/x.py": file(2, 2), "a/y.py": absent, "a/z.py": empty})
    message = "Not in the report, so its 5 lines and 2 branches count as uncovered."
    remedy = "Test it, or omit it in coverage's configuration."
    assert result.exit_code == 1
    assert result.findings[1:] == (
        Finding("absent", Level.WARNING, message, "a/y.py", None, "a/y.py", remedy),
    )


def test_floors_that_can_be_raised_get_a_hint():
    remedy = "Keep the gain with `mutgate floors REPORT --update`."
    assert gate({"a": 49, "b": 49, "c": 50}, {f"{name}/x.py": file(1, 2) for name in "abc"}).findings == (
        Finding("above-floor", Level.NOTE, "2 of 3 floors can be raised.", remedy=remedy),
    )


def test_a_floor_on_nothing_cannot_be_checked():
    cause = "The floor 'a' matches no file with code to cover."
    assert refusal(gate, {"a": 1}, {"a/__init__.py": FileCoverage(Share())}) == (cause, RENAME)
    assert refusal(place_of, "a", FILES) == (cause, RENAME)
    assert refusal(place_of, "clients", FILES)[1] == f"Did you mean client or cli? {RENAME}"
    assert refusal(place_of, "x", ["a/x.py", "b/x.py"]) == (
        f"In {PATH}: The scope 'x' is ambiguous.",
        "Name one of a/x.py, b/x.py.",
    )


def test_a_floor_is_named_by_path_or_dotted_name():
    names = ("cli", "shop.cli", "src\\shop\\cli\\", "./src/shop/cli", "tests/cli", ".")
    assert [place_of(name, FILES) for name in names] == [*["src/shop/cli"] * 4, "tests/cli", "."]


def test_each_package_and_each_lone_module_is_a_place_for_a_floor():
    layout = Layout(
        ("src",), ("src", "."), (*FILES[:3], "src/lone.py", "top.py"), frozenset(), frozenset(), Naming()
    )
    assert packages(layout) == ["src/lone.py", "src/shop", "src/shop/cli", "top.py"]


def test_an_update_rounds_down_raises_and_never_lowers():
    coverage = {f"{name}/x.py": file(2, 3) for name in "abcd"} | {"e/x.py": FileCoverage(Share())}
    floors = updated(Floors({"a": 10, "b": 90, "c": 66.5}), {name: name for name in "abcde"}, coverage)
    assert floors == Floors({"a": 66, "b": 90, "c": 66.5, "d": 66})


def loosened(earlier, present):
    places = {name: place_of(name, FILES) for name in present.percents}
    return list(loosenings(earlier, present, places, FILES, "main"))


@pytest.mark.parametrize(
    ("present", "subject", "message"),
    [
        (Floors({"shop.cli": 79.9}), "cli", "The floor on cli was lowered from 80% to 79.9%"),
        (Floors({"shop": 99}), "cli", "The floor of 80% on cli was removed"),
        (Floors({"cli": 80}, Metric.LINE), "metric", "The metric was changed from branch to line"),
    ],
)
def test_loosening_the_floors_fails(present, subject, message):
    assert loosened(Floors({"cli": 80}), present) == [
        Finding("loosened", Level.FAILURE, f"{message} since main.", PATH, None, subject, ANY)
    ]


def test_respelling_a_floor_or_deleting_its_code_does_not_fail():
    message = "The floor of 5% on old is gone since main, and so is its code."
    assert loosened(Floors({"cli": 80, "old": 5}), Floors({"src/shop/cli": 80, "shop.cli": 1})) == [
        Finding("removed", Level.WARNING, message, PATH, subject="old")
    ]
    assert loosened(None, Floors()) == [
        Finding("against", Level.NOTE, "The merge base with main has no floors to compare with.")
    ]


@pytest.mark.parametrize(
    "start",
    [
        *(
            "",
            "./",
            "/repo/app/",
            "app/",
            "repo/app/",
            "/home/ci/work/",
            "D:/a/w/",
            "c:/w/",
            "../",
            "//host/share/",
        ),
    ],
)
@pytest.mark.parametrize("slash", ["/", "\\"])
def test_paths_are_found_wherever_the_report_was_made(start, slash):
    keys = {path: (start + path).replace("/", slash) for path in FILES}
    foreign = ["/opt/other/src/shop/client.py", "/env/site-packages/other/client.py"]
    assert locate([*foreign, *keys.values()], "/repo/app", FILES, ["src", "."]) == keys


def test_an_installed_copy_stands_for_its_source():
    key = ".tox/py/lib/site-packages/shop/client.py"
    assert locate([key], "/repo", FILES, ["src", "."]) == {"src/shop/client.py": key}


def test_a_sibling_project_with_the_same_files_is_not_taken_for_this_one():
    assert locate(["/ci/b/x.py", "/ci/a/x.py"], "/repo/a", ["x.py"], ["."]) == {"x.py": "/ci/a/x.py"}
    assert locate(["b/x.py"], "/repo/a", ["x.py"], ["."]) == {"b/x.py": "b/x.py"}


def test_a_namesake_elsewhere_does_not_displace_the_projects_own_file():
    def found(*keys):
        return list(locate(keys, "/work/repo/a", ["x.py", "y.py", "a/x.py"], ["."]).items())

    assert found("x.py", "b/x.py", "a/y.py", "a/x.py", "a/a/x.py") == [
        ("y.py", "a/y.py"),
        ("x.py", "a/x.py"),
        ("a/x.py", "a/a/x.py"),
    ]
    assert found("a/x.py") == [("a/x.py", "a/x.py")]
    assert found("y.py", "/other/x.py", "/other/y.py") == [("y.py", "y.py")]
    assert found("/work/repo/a/y.py", "/other/x.py", "/other/y.py") == [("y.py", "/work/repo/a/y.py")]
    assert found("/ci/b/y.py", "/ci/a/y.py") == [("y.py", "/ci/a/y.py")]
    assert found("/ci/sub/y.py", "/ci/y.py") == [("sub/y.py", "/ci/sub/y.py"), ("y.py", "/ci/y.py")]


def test_the_metric_decides_which_files_cost_most_and_what_an_update_records():
    coverage = {"a/x.py": file(0, 4), "a/y.py": FileCoverage(Share(5, 10), Share(4, 4))}
    assert [each.path for each in gate({"a": 99}, coverage, Metric.LINE).findings] == [
        "a",
        "a/y.py",
        "a/x.py",
    ]
    assert updated(Floors({}, Metric.LINE), {"a": "a"}, coverage) == Floors({"a": 70}, Metric.LINE)


def test_a_floor_on_the_whole_project_cannot_be_removed():
    assert [each.rule for each in loosened(Floors({".": 80}), Floors({"shop": 80}))] == ["loosened"]


def test_a_floors_file_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / PATH).mkdir(parents=True)
    assert refusal(load_floors, tmp_path)[1] == MEND
    (tmp_path / PATH).rmdir()
    (tmp_path / PATH).touch()
    assert refusal(load_floors, tmp_path) == (f"{PATH} is empty.", MEND)


def test_a_report_with_two_copies_of_the_project_is_refused():
    remedy = "Merge them with `paths` in coverage's configuration, then make the report again."
    assert refusal(locate, ["/one/x.py", "C:\\two\\x.py"], "/repo", ["x.py"], ["."]) == (
        "The report has the project both in /one/ and in C:/two/.",
        remedy,
    )
    assert refusal(locate, ["x.py", "/repo/x.py"], "/repo", ["x.py"], ["."]) == (
        "The report lists x.py twice, as x.py and /repo/x.py.",
        remedy,
    )


def report(meta=None, **summary):
    counts = {"covered_lines": 3, "num_statements": 4, "covered_branches": 0, "num_branches": 2}
    entry = {"summary": counts | summary, "missing_lines": [7], "missing_branches": [[6, 7]]}
    return {"meta": {"branch_coverage": True, **(meta or {})}, "files": {"x.py": entry}}


@pytest.mark.parametrize("meta", [{}, {"format": 2}, {"format": 3}])
def test_every_format_of_report_is_read(meta):
    assert parse_report(report(meta), "r", Metric.BRANCH) == {
        "x.py": FileCoverage(Share(3, 4), Share(0, 2), (7,), ((6, 7),))
    }


def test_the_line_metric_needs_no_branch_data():
    document = {"meta": {}, "files": {"x.py": {"summary": {"covered_lines": 4, "num_statements": 4}}}}
    assert parse_report(document, "r", Metric.LINE) == {"x.py": FileCoverage(Share(4, 4))}


@pytest.mark.parametrize(
    ("document", "cause", "remedy"),
    [
        ({"files": {}}, "r is not a JSON report of coverage.py.", REMEDY),
        ({"meta": {}, "files": []}, "r is not a JSON report of coverage.py.", REMEDY),
        ({"meta": {}, "files": {}}, "r lists no file.", REMEDY),
        (report({"branch_coverage": False}), "r has no branch data.", REMEDY),
        (report({"format": "3"}), "r is damaged: its format is '3'.", REMEDY),
        (report({"format": 4}), "r has format 4; this mutgate reads 1 to 3.", "Upgrade mutgate."),
        (report(covered_lines=5), "r is damaged at x.py (ValueError('5 covered of 4')).", REMEDY),
        (report(covered_lines=-1), "r is damaged at x.py (ValueError('-1 covered of 4')).", REMEDY),
        (report(num_branches=2.5), "r is damaged at x.py (ValueError('0 covered of 2.5')).", REMEDY),
    ],
)
def test_an_unusable_report_is_refused(document, cause, remedy):
    assert refusal(parse_report, document, "r", Metric.COMBINED) == (cause, remedy)


@pytest.mark.parametrize(
    ("keys", "cause", "remedy"),
    [
        ({"metrik": "line"}, "f has the unknown key 'metrik'.", "Did you mean metric?"),
        ({"zzz": 1}, "f has the unknown key 'zzz'.", MEND),
        ({"format": None}, 'f lacks "format": 1.', MEND),
        ({"metric": "lines"}, "f has the metric 'lines'.", "It must be one of branch, line, combined."),
        ({"floors": []}, 'f lacks the object "floors".', MEND),
        *(
            ({"floors": {"a": bad}}, f"The floor 'a' in f is {bad!r}.", "It must be a number from 0 to 100.")
            for bad in (-0.5, 100.5, "85", True, float("nan"))
        ),
    ],
)
def test_damaged_floors_are_refused(keys, cause, remedy):
    assert refusal(parse_floors, json.dumps({"format": 1, "floors": {}} | keys), "f") == (cause, remedy)


@pytest.mark.parametrize(("metric", "keys"), [(Metric.BRANCH, {}), (Metric.LINE, {"metric": "line"})])
def test_floors_are_read_as_they_were_written(tmp_path, metric, keys):
    assert load_floors(tmp_path) == Floors()
    floors = Floors({"a": 0, "b": 100.0}, metric)
    save_floors(tmp_path, floors)
    assert json.loads((tmp_path / PATH).read_text()) == {"format": 1, "floors": floors.percents, **keys}
    assert load_floors(tmp_path) == floors


def test_a_long_list_of_names_is_cut():
    assert some("abcdefgh") == "a, b, c, d, e, f, g, h"
    assert some("abcdefghi") == "a, b, c, d, e, f, g, h and 1 more"


def test_a_floor_keeps_the_basis_that_it_was_recorded_on():
    def status(floors, **files):
        return check(floors, {"a": "a"}, {f"a/{name}.py": file for name, file in files.items()}).status

    straight, half = FileCoverage(Share(4, 4)), FileCoverage(Share(1, 2), Share(1, 2))
    branching = FileCoverage(Share(1, 9), Share(2, 2))
    on_lines = updated(Floors(), {"a": "a"}, {"a/m.py": straight})
    assert (status(on_lines, m=branching), status(Floors({"a": 100}), m=branching)) == ("failed", "passed")
    mixed = {"a/m.py": half, "a/test_m.py": FileCoverage(Share(6, 6), Share(6, 6))}
    assert updated(Floors(), {"a": "a"}, mixed) == Floors({"a": 50}, without_tests={"a"})
    assert updated(Floors({"a": 80}), {"a": "a"}, mixed) == Floors({"a": 87})


def test_a_floor_is_lowered_only_with_a_new_reason_that_names_it():
    def rules(earlier, present):
        return [each.rule for each in loosenings(earlier, present, {"a": "a"}, ["a/m.py"], "main")]

    before, coverage = Floors({"a": 75.0}), {"a/m.py": FileCoverage(Share(1, 2), Share(1, 2))}
    assert updated(before, {"a": "a"}, coverage) == before
    lowered = updated(before, {"a": "a"}, coverage, "a move")
    assert lowered == Floors({"a": 50}, lowered={"a": "to 50%: a move"})
    assert rules(before, lowered) == []
    assert rules(before, replace(lowered, percents={"a": 49})) == ["loosened"]
    assert rules(replace(lowered, percents={"a": 75}), lowered) == ["loosened"]


def test_a_deleted_package_is_gone_though_a_module_elsewhere_has_its_name():
    found = loosenings(Floors({"a": 9}), Floors(), {}, ["b/a.py"], "main", ["a/m.py", "b/a.py"])
    assert [each.rule for each in found] == ["removed"]
