import json
import subprocess
import sys

BASE = {
    "pyproject.toml": """
        [tool.pytest.ini_options]
        testpaths = ["tests"]
        markers = ["slow: takes minutes"]
    """,
    "shop/__init__.py": "",
    "shop/align.py": """
        def fetch():
            return {"A": 1}


        def align():
            assert True
            return fetch()
    """,
    "tests/test_align.py": """
        from shop.align import align


        def test_align():
            assert align() == {"A": 1}
    """,
}


def audit(project, *arguments, expect):
    findings = project.mutgate("audit", "--format", "json", *arguments, expect=expect).json()["findings"]
    return {(each["rule"], each["subject"]): each for each in findings if each["level"] != "note"}


def ci_job(project, name, *arguments):
    report = project.scratch / f"{name}.xml"
    command = [
        sys.executable,
        "-B",
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        f"--junitxml={report}",
        *arguments,
    ]
    subprocess.run(command, cwd=project.root, env=project.environment(), capture_output=True, check=True)
    return "--junit", report


def test_an_uncalled_fix_slow_tests_in_no_job_and_a_dead_assertion_are_caught_and_pass_once_mended(project):
    project.write(BASE)
    project.commit()
    project.append(
        "shop/align.py", "\ndef rekey(table):\n    return {k.upper(): v for k, v in table.items()}\n"
    )
    project.write(
        {
            "tests/test_rekey.py": """
                import pytest
                from shop.align import rekey

                def test_rekey():
                    table = rekey({"a": 1})
                    assert table
                    if "a" in table:
                        assert table["A"] == 1

                def test_parts(subtests):
                    assert rekey({}) == {}
                    with subtests.test():
                        pytest.skip("only this part")

                @pytest.mark.slow
                @pytest.mark.parametrize("size", range(40))
                def test_big(size):
                    assert len(rekey({str(n): n for n in range(size)})) == size
            """,
            "tests/test_export.py": """
                import pytest
                pytest.importorskip("absent")
                def test_export(): assert pytest.__version__
            """,
            "integration/test_all.py": "def test_all(): assert 1\n",
        }
    )
    quick = ci_job(project, "quick", "-m", "not slow")
    found = audit(project, *quick, "--since", "main", expect=1)
    assert {key: (each["path"], each["line"]) for key, each in found.items()} == {
        ("no-caller", "shop.align:rekey"): ("shop/align.py", 9),
        ("in-no-lane", "tests/test_rekey.py::test_big"): ("tests/test_rekey.py", 17),
        ("in-no-lane", "integration/test_all.py::test_all"): ("integration/test_all.py", 1),
        ("in-no-lane", "tests/test_export.py"): ("tests/test_export.py", 1),
        ("dead-assertion", 'tests/test_rekey.py::test_rekey assert table["A"] == 1'): (
            "tests/test_rekey.py",
            8,
        ),
    }
    assert "could not import 'absent'" in found["in-no-lane", "tests/test_export.py"]["message"]

    project.edit("shop/align.py", "return fetch()", "return rekey(fetch())")
    project.edit("tests/test_rekey.py", 'if "a" in', 'if "A" in')
    project.edit("tests/test_export.py", "absent", "json")
    rest = ci_job(project, "rest", "tests", "integration", "-k", "big or all or export")
    assert audit(project, *quick, *rest, "--since", "main", expect=0) == {}


CHECKS = """
    import multiprocessing, subprocess, sys, unittest, warnings
    from unittest import mock
    import pytest
    from helpers import same
    from shop.align import align

    @pytest.fixture(autouse=True)
    def tidy():
        yield
        assert True

    @pytest.fixture
    def verified():
        yield
        assert align()

    def test_hollow():
        "Only the product's own assert runs."
        align()

    def test_empty_loop():
        for each in []:
            assert each

    def test_after_the_raise():
        with pytest.raises(ZeroDivisionError):
            1 / 0
            assert align()

    def test_in_vain():
        assert (align(), "why")
        try:
            assert not align()
        except AssertionError:
            pass
        half = __import__("fractions").Fraction(1, 2)
        assert half == half

    class Forgotten:
        def test_method(self): assert align()

    OLD = False

    def test_flag():
        has_more = hasattr(ValueError, "more")
        if has_more:
            assert align()
        if OLD:
            assert align()

    def test_second_chance():
        try:
            assert align()
        except AssertionError:
            assert align()

    def test_operands_are_held_as_by_pytest():
        assert id(object()) != id(object())

    def test_callback():
        def never_called():
            assert align()
        assert callable(never_called)

    @pytest.mark.parametrize("n", [0, 1])
    def test_one_case_reaches_it(n):
        if n:
            assert n

    @pytest.mark.parametrize("n", [0, pytest.param(1, marks=pytest.mark.skip)])
    def test_a_skipped_case_may_reach_it(n):
        assert n < 2
        if n:
            assert n

    def test_helper(): same(1, 1)
    def test_fixture(verified): pass
    def test_mock(): mock.Mock().assert_not_called()

    def test_warns():
        with pytest.warns(UserWarning):
            warnings.warn("x")

    def test_fail():
        if not align():
            pytest.fail("empty")

    def test_unreachable():
        try:
            1 / 0
            assert False
        except ZeroDivisionError:
            pass

    def test_platform():
        assert align()
        if sys.platform == "plan9":
            assert align()

    def test_fork():
        def child():
            assert align()
        process = multiprocessing.get_context("fork").Process(target=child)
        process.start()
        process.join()

    class Old(unittest.TestCase):
        def setUp(self): super().setUp()
        def test_hollow(self): align()
        def test_alias(self):
            equal = self.assertEqual
            equal(1, 1)

    @pytest.mark.xfail
    def test_lax(): assert False

    @pytest.mark.xfail(strict=True)
    def test_strict(): assert False

    @pytest.mark.slwo
    def test_misspelt(): assert align()

    @mock.patch("shop.io.send")
    @mock.patch("shop.io.launch")
    @mock.patch("shop.align.fetch")
    def test_mocks(fetch, launch, send, monkeypatch):
        monkeypatch.setattr("shop.io.Store.load", None)
        subprocess.run([sys.executable, "-c", "import shop.io; shop.io.launch()"], check=True)
"""
CHECKS_FOUND = {
    "asserts-nothing": ["::Old::test_hollow", "::test_empty_loop", "::test_hollow"],
    "dead-assertion": [
        "::test_after_the_raise assert align()",
        "::test_callback assert align()",
        "::test_empty_loop assert each",
        '::test_in_vain assert (align(), "why")',
        "::test_in_vain assert not align()",
    ],
    "only-mocked": ["shop.io:Store.load", "shop.io:send"],
    "quiet-marker": ["::test_lax xfail", "unregistered slwo", "unused slow"],
}


def test_checks_are_seen_as_they_run_and_an_old_project_fails_only_on_new_findings(project):
    project.write(
        {
            **BASE,
            "shop/io.py": """
                def send(): ...
                def launch(): ...
                class Store:
                    @staticmethod
                    def load(): ...
            """,
            "tests/helpers.py": "def same(a, b):\n    assert a == b\n",
            "tests/test_checks.py": CHECKS,
        }
    )
    result = project.mutgate("audit", "--update")
    assert "in-no-lane was not checked" in result.out
    assert "pytest never runs test_method" in result.out
    assert "no-caller was not checked" in result.out
    recorded = json.loads(project.read("baselines/audit.json"))["findings"]
    short = {
        rule: [s.removeprefix("tests/test_checks.py") for s in subjects]
        for rule, subjects in recorded.items()
    }
    assert short == CHECKS_FOUND

    project.edit("tests/test_checks.py", "def test_hollow():", "def test_renamed():")
    project.append("tests/test_checks.py", "def test_second(): ...\n")
    assert set(audit(project, expect=1)) == {
        ("asserts-nothing", "tests/test_checks.py::test_second"),
        ("in-no-lane", "test_method"),
    }


def test_a_red_suite_is_not_audited(project):
    project.write({**BASE, "tests/test_red.py": "def test_red(): assert False\n"})
    assert "tests/test_red.py::test_red" in project.mutgate("audit", "--update", expect=2).err
    assert not (project.root / "baselines").exists()
