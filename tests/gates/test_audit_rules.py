import ast

import pytest

from mutgate.errors import CannotCheck
from mutgate.gates.accepted import PATH, load_reasons, save_reasons, without_accepted
from mutgate.gates.audit.callers import Code, no_caller
from mutgate.gates.audit.discovery import base_classes, never_collected, written_tests
from mutgate.gates.audit.junit import Record, read_junit
from mutgate.gates.audit.lanes import in_no_lane
from mutgate.gates.audit.observed import Case, Function, Observed
from mutgate.gates.audit.verdict import conclude
from mutgate.gates.audit_settings import Rule, Settings, read_settings
from mutgate.gates.findings import Finding, Level
from mutgate.project.pytest_settings import Naming
from mutgate.project.tables import Table

NEW = "def rekey(): ...\n"
METHOD = "\n  def rekey(self): ...\n"


def uncalled(text, other="", *, path="shop/other.py", was="", level="failure", **declared):
    product = {"shop/align.py": ast.parse(text), path: ast.parse(other)}
    before = {"shop/align.py": None, path: ast.parse(other + was)}
    code = Code(product, {}, {"shop/align.py": "shop.align"}, before, **declared)
    return [
        finding.subject.removeprefix("shop.align:") for finding in no_caller(code) if finding.level == level
    ]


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
        (NEW, "from shop.align import *; rekey()", []),
        (f"@functools.lru_cache(1)\n{NEW}", "", ["rekey"]),
        (f"class A(typing.Generic[T]):{METHOD}", "", ["A.rekey"]),
        (f"class A(B):{METHOD}", f"class C:{METHOD}class B(C): ...", []),
        (f"class A(B):{METHOD}", "class C: ...\nclass B(C): ...", ["A.rekey"]),
        ("class _A:\n  def _aid(self): ...", "", ["_A._aid"]),
        ("__all__ = ['A']\nclass A:\n  def _aid(self): ...", "", ["A._aid"]),
        ("__all__ += ['_aid']\ndef _aid(): ...", "", []),
        (f"names[0] = 'the rekey'\n{NEW}", "", ["rekey"]),
        ("def on_key(): ...", "globals()['on_{}'.format(kind)]", []),
        ("def on_key(): ...", "getattr(align, 'on_' + kind + 'y')", []),
        ("def on_key(): ...", "name = f'on_{kind}'", ["on_key"]),
        (NEW, "load('shop.align:rekey')", []),
        (f"__all__ = ['A']\nclass A:{METHOD}", "", []),
        (f"@app.route('/')\n{NEW}", "", []),
        (f"class A(Library):{METHOD}", "", []),
        (f"class A(B):{METHOD}", f"class B:{METHOD}", []),
        (f"class _Handler:{METHOD}", "", []),
        (f"class A:\n  def __getattr__(self, name): ...{METHOD}", "", []),
        ("class A:\n  def __getattr__(self, name): ...\n  def _aid(self): ...", "", ["A._aid"]),
        (f"from library import other as rekey\n{NEW}rekey()", "", []),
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


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("def _aid(): ...", {"other": "from shop.align import *", "path": "shop/__init__.py"}),
        ("def _aid(): ...", {"documented": {"shop.align"}}),
        ("def aid(): ...", {"other": "from shop.align import other", "path": "shop/__init__.py"}),
        ("def aid(): ...", {"other": "def aid(): ..."}),
    ],
)
def test_a_public_module_or_a_namesake_that_stayed_is_no_excuse(text, keys):
    assert uncalled(text, **keys) == [ast.parse(text).body[0].name]


@pytest.mark.parametrize(
    ("text", "keys", "named"),
    [
        (NEW, {"other": "from .align import rekey\n__all__ = ['rekey']"}, ["rekey"]),
        (NEW, {"other": "from .align import *"}, ["rekey"]),
        (NEW, {"other": "from .align import rekey\nrekey()"}, []),
        (NEW, {"other": "from .align import rekey", "public": ["*:rekey"]}, []),
        (f"__all__ = ['rekey']\n{NEW}", {}, []),
        (f"class A:{METHOD}", {"other": "from .align import A"}, []),
        ("def rekey(): aid()\ndef aid(): ...", {"other": "from .align import rekey"}, ["rekey"]),
    ],
)
def test_a_new_function_that_is_only_passed_on_gets_a_warning(text, keys, named):
    assert uncalled(text, path="shop/__init__.py", level="warning", **keys) == named
    assert uncalled(text, path="shop/__init__.py", **keys) == []


def test_a_star_import_exports_a_module_however_deep_it_lies():
    product = {"a/b/c.py": ast.parse(NEW), "a/__init__.py": ast.parse("from a.b.c import *")}
    (finding,) = no_caller(Code(product, {}, {"a/b/c.py": "a.b.c"}, {"a/b/c.py": None}))
    assert (finding.level, finding.place, "only re-exported" in finding.message) == (
        "warning",
        "a/b/c.py:1",
        True,
    )


def test_only_a_new_function_is_reported_and_a_test_is_no_caller():
    product = {"a.py": ast.parse("def old(): ...\ndef tested(): ...\ndef unused(): ...")}
    before = {"a.py": ast.parse("def old(): ..."), "gone.py": ast.parse("")}
    tests = {"t.py": ast.parse("a.tested()")}
    findings = list(no_caller(Code(product, tests, {"a.py": "a", "gone.py": "gone"}, before)))
    assert [(each.subject, each.place, "only tests" in each.message) for each in findings] == [
        ("a:tested", "a.py:2", True),
        ("a:unused", "a.py:3", False),
    ]
    assert "__all__" in findings[0].remedy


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


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("class Suite:\n  def check_a(s): ...\n  def test_b(s): ...", ["Suite::check_a"]),
        ("class Old(TestCase):\n  def check_a(s): ...\n  def test_b(s): ...", ["Old::test_b"]),
        ("class Suite(Suite):\n  @slow\n  def check_a(s): ...", ["Suite::check_a"]),
        ("class Suite:\n  @abc.abstractmethod\n  def check_a(s): ...", []),
        ("@mark.usefixtures('db')\ndef check_a(): ...", ["check_a"]),
        ("@pytest.fixture(scope='module')\ndef check_a(): ...", []),
        ("@mark.skip('no fixture')\ndef check_a(): ...", ["check_a"]),
        ("__test__ = True\n__test__ = False\ndef check_a(): ...", []),
        ("__test__ = False\n__test__ = True\ndef check_a(): ...", ["check_a"]),
    ],
)
def test_reading_follows_the_projects_names_for_tests(text, names):
    naming = Naming(classes=["Suite"], functions=["check_*"])
    assert list(written_tests("t.py", ast.parse(text), naming)) == [f"t.py::{name}" for name in names]


def test_tests_that_pytest_drops_are_warned_of():
    init, test = "\n  def __init__(self): ...", "\n  def test_b(self): ..."
    lines = (
        "def test_a(): ...\ndef test_a(): ...\ndef __init__(): ...\ndef __init__(): ...",
        f"class TestInit:{init}{test}",
        f"class Helper:{init}{test}",
        f"class TestOld(TestCase):{init}{test}",
        f"class TestOff:\n  __test__ = False{init}{test}",
    )
    found = never_collected("t.py", ast.parse("\n".join(lines)), Observed(), ())
    assert [(each.rule, each.level, each.place, each.subject, each.message) for each in found] == [
        (
            "in-no-lane",
            "warning",
            "t.py:1",
            "test_a",
            "pytest never runs test_a: a later one has the same name.",
        ),
        (
            "in-no-lane",
            "warning",
            "t.py:7",
            "test_b",
            "pytest never runs test_b: its class has an `__init__`.",
        ),
    ]


METHOD_WITH_CHECK = "\n  def test_b(self): assert f()"


@pytest.mark.parametrize(
    ("text", "cases", "why"),
    [
        (f"class Cart:{METHOD_WITH_CHECK}", [], "its class is not named as a test, and no test inherits it"),
        (f"class Cart:{METHOD_WITH_CHECK}", [Case("heir.py::TestA::test_b", "t.py", 2)], None),
        (f"class Cart(Base):{METHOD_WITH_CHECK}", [Case("t.py::Cart::test_c", "t.py", 9)], None),
        (f"class Cart(unittest.TestCase):{METHOD_WITH_CHECK}", [], None),
        (f"class Cart:{METHOD_WITH_CHECK}\nclass TestFar(t.Cart[int]): ...", [], None),
        ("class Fake:\n  def test_b(self): return True", [], None),
        ("def test_b(): ...", [], "its name does not match python_functions"),
        ("def test_b(): ...", [Case("t.py::test_b", "t.py", 1)], None),
        ("def should_a():\n  def test_b(): ...", [], "it is inside another"),
        ("def should_a():\n  def test_b(): ...\n  test_b()", [], None),
        ("def should_a():\n  @app.route\n  def test_b(): ...\n  def aid(): ...", [], None),
    ],
)
def test_a_test_that_an_imported_file_does_not_yield_is_warned_of(text, cases, why):
    tree, functions = ast.parse(text), [Function("t.py", "test_b", 2, 2, 2)]
    observed = Observed(cases, functions, naming=Naming(functions=["should"]))
    found = never_collected("t.py", tree, observed, base_classes([tree]))
    assert [each.message for each in found] == [f"pytest never runs test_b: {why}."] * bool(why)
    assert "inside" in str(why) or not list(never_collected("other.py", tree, observed, ()))


def test_a_test_file_matches_one_of_pytests_patterns():
    paths = ("a/test_b.py", "a/b_test.py", "test_a/b.py")
    assert [Naming().is_file(path) for path in paths] == [True, True, False]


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


def test_a_file_that_is_skipped_whole_is_one_finding_unless_another_job_has_its_tests():
    written = {f"{name}.py::T::test_{line}": line for name in "ab" for line in (3, 4)}
    records = [Record("a", skipped="no db"), Record("b", skipped="no db"), Record("b.T.test_3")]
    findings = list(in_no_lane(Observed(), written, records))
    assert [(each.subject, each.place) for each in findings] == [
        ("a.py", "a.py:1"),
        ("b.py::T::test_4", "b.py:4"),
    ]
    assert "no db" in findings[0].message
    assert all("delete it" in each.remedy for each in findings)


def test_each_case_of_a_test_is_judged_by_its_own_records():
    observed = Observed([Case(f"t.py::test_p[{each}]", "t.py", 9, has_own_marks=True) for each in "ab"])
    records = [Record("t.test_p", "[a]"), Record("t.test_p", "[b]", "no gpu")]
    (finding,) = in_no_lane(observed, {}, records)
    assert (finding.subject, finding.place, "no gpu" in finding.message) == (
        "t.py::test_p[b]",
        "t.py:9",
        True,
    )


def test_a_record_counts_for_the_test_with_its_longest_name_and_for_none_if_it_is_ambiguous():
    written = dict.fromkeys(("a/t.py::test_x", "t.py::test_x", "a/u.py::test_x", "b/u.py::test_x"), 1)
    findings = in_no_lane(Observed(), written, [Record("a.t.test_x"), Record("u.test_x")])
    assert [each.subject for each in findings] == ["a/u.py::test_x", "b/u.py::test_x", "t.py::test_x"]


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


@pytest.mark.parametrize(
    ("inside", "skipped"),
    [
        ('<error message="collection failure"/>', "it fails to collect"),
        ('<error message="failed on setup"/>', None),
        ("<failure/>", None),
        ("<skipped/>", "no reason given"),
        ('<skipped type="pytest.xfail" message="[NOTRUN] crashes"/>', "[NOTRUN] crashes"),
        ("<skipped message='collection skipped'> ('t.py', 3, 'Skipped: no db') </skipped>", "no db"),
        ("<skipped message='collection skipped'/>", "collection skipped"),
        ("<skipped message='slow'>('t.py', 3, 'other')</skipped>", "slow"),
    ],
)
def test_a_junit_record_says_why_it_did_not_run(tmp_path, inside, skipped):
    case = f'<testcase name="tests.t">{inside}</testcase>'
    (tmp_path / "j.xml").write_text(f"<testsuites><testsuite>{case}</testsuite></testsuites>")
    assert read_junit(tmp_path / "j.xml") == [Record("tests.t", skipped=skipped)]


@pytest.mark.parametrize(
    ("text", "cause"), [("<testsuite>", "cut short"), ("<coverage/>", "not a JUnit"), (None, "Cannot read")]
)
def test_a_torn_foreign_or_missing_junit_file_is_refused(tmp_path, text, cause):
    if text:
        (tmp_path / "j.xml").write_text(text)
    with pytest.raises(CannotCheck, match=f"{cause}.* --junitxml"):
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
    assert load_reasons(tmp_path) == {}
    save_reasons(tmp_path, record)
    assert without_accepted(findings, load_reasons(tmp_path), lambda key: False, update=False).findings == ()


@pytest.mark.parametrize(
    ("update", "said"),
    [
        (False, [("stub", "failure", "a.py", "new"), ("stale-entry", "warning", PATH, "gone")]),
        (True, [("recorded", "note", PATH, "new"), ("stale-entry", "note", PATH, "gone")]),
    ],
)
def test_each_change_to_the_accepted_findings_is_said(update, said):
    new = Finding("stub", Level.FAILURE, "[stub] new", "a.py", subject="new")
    findings = without_accepted([new], {("stub", "gone"): ""}, lambda key: True, update=update).findings
    assert [(each.rule, each.level, each.place, each.subject) for each in findings] == said
    assert all(f"[stub] {each.subject}" in each.message for each in findings)
    assert ("dropped" in findings[1].message, "--update" in findings[1].remedy) == (update, not update)


def test_a_rule_that_was_cut_short_or_left_out_shows_as_not_checked_and_keeps_its_entries():
    findings = [
        *(Rule.QUIET_MARKER.finding(name, "", "a.py", 1, "") for name in "abc"),
        Finding(Rule.ONLY_MOCKED, Level.UNCHECKED, ""),
    ]
    kept = [("quiet-marker", "a"), ("only-mocked", "f"), ("dead-assertion", "t assert x")]
    reasons = dict.fromkeys([*kept, ("asserts-nothing", "u"), ("in-no-lane", "t")], "")
    result, _ = conclude(findings, {Rule.NO_CALLER: "no --since"}, {"t"}, reasons, update=False)
    assert [each.subject for each in result.findings if each.rule == "stale-entry"] == ["u", "t"]
    assert (result.gate, result.table.columns) == ("audit", ("rule", "status", "new", "accepted"))
    assert result.table.rows[2:] == (
        ("dead-assertion", "checked", 0, 0),
        ("only-mocked", "not checked", 0, 0),
        ("no-caller", "not checked", 0, 0),
        ("quiet-marker", "checked", 2, 1),
    )
    assert (result.findings[-1].rule, "no --since" in result.findings[-1].message) == ("not-checked", True)


@pytest.mark.parametrize("findings", ["[]", '{"stub": []}', '{"stub": {"a": {"reason": 1}}}', "{"])
def test_a_damaged_audit_baseline_is_refused(tmp_path, findings):
    save_reasons(tmp_path, {})
    (tmp_path / "baselines/audit.json").write_text(f'{{"format": 1, "findings": {findings}}}')
    with pytest.raises(CannotCheck, match=r"audit.json is (damaged|cut short).* restore it from git"):
        load_reasons(tmp_path)


def test_a_misspelt_rule_cannot_be_disabled():
    with pytest.raises(CannotCheck, match="a list of rules"):
        read_settings(Table("audit", {"disable": ["only_mocked"]}))


def test_every_setting_of_the_audit_is_read():
    keys = {"tests": ["t"], "disable": ["no-caller"], "checks": ["a.b.verify", "ok"], "public": ["a:*"]}
    assert read_settings(Table("audit", keys)) == Settings(
        ("t",), {Rule.NO_CALLER}, ("verify", "ok"), ("a:*",)
    )
    assert read_settings(Table("audit", {})) == Settings()


@pytest.mark.parametrize(("test", "count"), [("typing.TYPE_CHECKING", 1), ("CHECKING", 2)])
def test_what_only_a_type_checker_sees_needs_no_caller(test, count):
    assert len(uncalled(f"if {test}:\n    def typed(): ...\nelse:\n    def real(): ...")) == count


@pytest.mark.parametrize(("reason", "count"), [("a part", 0), ("the whole", 1)])
def test_a_skipped_subtest_is_no_skip_of_its_test(reason, count):
    observed = Observed([Case("t.py::test", "t.py", 1, skipped_subtests=["a part"])])
    assert len(list(in_no_lane(observed, {}, [Record("t.test", skipped=reason)]))) == count


@pytest.mark.parametrize(("present", "code"), [((), 0), (["t.py::old"], 1)])
def test_an_entry_follows_only_a_test_that_is_gone(present, code):
    found = [Rule.ASSERTS_NOTHING.finding("t.py::new", "", "t.py", 1, "")]
    reasons = {("asserts-nothing", "t.py::old"): "why"}
    assert conclude(found, {}, (), reasons, present, update=False)[0].exit_code == code
