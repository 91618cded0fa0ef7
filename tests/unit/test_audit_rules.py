import ast

import pytest

from mutgate.errors import CannotCheck
from mutgate.gates.accepted import load_reasons, save_reasons, sift
from mutgate.gates.audit.callers import Code, no_caller
from mutgate.gates.audit.discovery import written_tests
from mutgate.gates.audit.junit import Record, read_junit
from mutgate.gates.audit.lanes import in_no_lane
from mutgate.gates.audit.observed import Case, Naming, Observed
from mutgate.gates.audit.settings import Rule, read_settings
from mutgate.gates.audit.verdict import conclude
from mutgate.project.tables import Table

NEW = "def rekey(): ...\n"
METHOD = "\n  def rekey(self): ...\n"


def uncalled(text, other="", *, path="shop/other.py", was="", **declared):
    product = {"shop/align.py": ast.parse(text), path: ast.parse(other)}
    before = {"shop/align.py": None, path: ast.parse(other + was)}
    code = Code(product, {}, {"shop/align.py": "shop.align"}, before, **declared)
    return [finding.subject.removeprefix("shop.align:") for finding in no_caller(code)]


@pytest.mark.parametrize(
    ("text", "other", "expected"),
    [
        (NEW, "", ["rekey"]),
        (NEW, "from shop.align import rekey", ["rekey"]),
        (NEW, "rekey = 1; print(rekey)", ["rekey"]),
        ("@cache\ndef rekey(): rekey(), aid()\ndef aid(): ...", "", ["rekey", "aid"]),
        (f"class B: ...\nclass A(B):{METHOD}", "", ["A.rekey"]),
        ("def rekey(): aid()\ndef aid(): ...", "from shop.align import rekey as r; r()", []),
        (NEW, "align.rekey()", []),
        (NEW, "load('shop.align:rekey')", []),
        (f"__all__ = ['A']\nclass A:{METHOD}", "", []),
        (f"@app.route('/')\n{NEW}", "", []),
        (f"class A(Library):{METHOD}", "", []),
        (f"class A(B):{METHOD}", f"class B:{METHOD}", []),
        (f"class _Handler:{METHOD}", "", []),
        ("def on_key(): ...", "name = f'on_{kind}'; getattr(align, name)", []),
        ("class A:\n  def __len__(self): ...", "", []),
    ],
)
def test_a_new_function_needs_a_caller_that_is_itself_in_use(text, other, expected):
    assert uncalled(text, other) == expected


@pytest.mark.parametrize(
    "excuse",
    [
        {"other": "from .align import rekey", "path": "shop/__init__.py"},
        {"other": "from .align import *", "path": "shop/__init__.py"},
        {"was": NEW},
        {"configured": {"rekey"}},
        {"public": ["shop.align:*"]},
        {"documented": {"shop.align"}},
    ],
)
def test_public_moved_and_configured_functions_need_no_caller(excuse):
    assert uncalled(NEW, **excuse) == []


def test_tests_are_found_by_reading_as_pytest_would_collect_them():
    lines = (
        "def test_a(): ...",
        "@pytest.fixture\ndef test_data(): ...",
        "class Mixin:\n  def test_b(self): ...",
        "class Old(Mixin, unittest.TestCase): ...",
        "class TestOff:\n  __test__ = False\n  def test_c(self): ...",
        "class TestInit:\n  def __init__(self): ...\n  def test_d(self): ...",
    )
    assert written_tests("t.py", ast.parse("\n".join(lines)), Naming()) == {
        "t.py::test_a": 1,
        "t.py::Old::test_b": 5,
    }


@pytest.mark.parametrize("module", ["tests.test_a", "test_a", "packages.shop.tests.test_a"])
def test_a_test_or_marked_case_is_in_a_lane_if_any_job_ran_it(module):
    file = "tests/test_a.py"
    observed = Observed([Case(f"{file}::test_p[big]", file, 9, has_own_marks=True)])
    records = [
        *(Record(f"{module}.test_ran", skipped=why) for why in ("later", None)),
        *(Record(f"{module}.test_skip", skipped=why) for why in ("no gpu", "no db", "no db")),
        Record(f"{module}.test_p", "[small]"),
    ]
    written = {f"{file}::test_{name}": 1 for name in ("ran", "skip", "lost")}
    assert [finding.message for finding in in_no_lane(observed, written, records)] == [
        f"{file}::test_lost ran in no CI job.",
        f"{file}::test_p[big] ran in no CI job.",
        f"{file}::test_skip is skipped in every CI job that has it: no gpu; no db.",
    ]


def test_another_projects_junit_file_is_refused():
    with pytest.raises(CannotCheck, match="is one of this project's"):
        list(in_no_lane(Observed(), {"test_a.py::test_a": 1}, [Record("test_b.test_b")]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_xfail_ran_and_a_skip_did_not(tmp_path, encoding):
    (tmp_path / "j.xml").write_text(
        '<testsuite>\r\n<testcase classname="t" name="a[x@y]@db"><skipped type="pytest.xfail"/></testcase>'
        '<testcase classname="t" name="b"><skipped message="é"/></testcase></testsuite>',
        encoding=encoding,
    )
    assert read_junit(tmp_path / "j.xml") == [Record("t.a", "[x@y]"), Record("t.b", skipped="é")]


@pytest.mark.parametrize(("text", "cause"), [("<testsuite>", "cut short"), ("<coverage/>", "not a JUnit")])
def test_a_torn_or_foreign_junit_file_is_refused(tmp_path, text, cause):
    (tmp_path / "j.xml").write_text(text)
    with pytest.raises(CannotCheck, match=cause):
        read_junit(tmp_path / "j.xml")


def test_update_keeps_reasons_and_drops_only_what_was_checked_and_is_gone(tmp_path):
    findings = [Rule.QUIET_MARKER.finding(name, "", "a.py", 1, "") for name in ("old", "new")]
    kept = {
        ("quiet-marker", "old"): "why",
        ("no-caller", "f"): "",
        ("stub", "s"): "",
        ("dead-assertion", "t x"): "",
    }
    reasons = {**kept, ("quiet-marker", "gone"): ""}
    result, record = conclude(findings, {Rule.NO_CALLER: "x"}, {"t"}, reasons, update=False)
    assert [(f.level, f.subject) for f in result.findings] == [
        ("failure", "new"),
        ("warning", "gone"),
        ("note", "no-caller"),
    ]
    assert (result.summary, record) == ("1 new finding, 1 accepted; 5 of 6 rules checked.", None)
    result, record = conclude(findings, {Rule.NO_CALLER: "x"}, {"t"}, reasons, update=True)
    assert (result.exit_code, record) == (0, {**kept, ("quiet-marker", "new"): ""})
    save_reasons(tmp_path, record)
    assert sift(findings, load_reasons(tmp_path), lambda key: False, update=False).findings == ()


@pytest.mark.parametrize("findings", ["[]", '{"stub": []}', '{"stub": {"a": {"reason": 1}}}'])
def test_a_damaged_audit_baseline_is_refused(tmp_path, findings):
    save_reasons(tmp_path, {})
    (tmp_path / "baselines/audit.json").write_text(f'{{"format": 1, "findings": {findings}}}')
    with pytest.raises(CannotCheck, match="damaged"):
        load_reasons(tmp_path)


def test_a_misspelt_rule_cannot_be_disabled():
    with pytest.raises(CannotCheck, match="a list of rules"):
        read_settings(Table("audit", {"disable": ["only_mocked"]}))
