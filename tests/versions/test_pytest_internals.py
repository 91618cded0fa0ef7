"""One test for each private name of pytest's that mutgate uses. They need nothing but pytest."""

import ast
import sys

import pytest

from mutgate.worker import pytest_internals as internals

TESTS = """
    import unittest
    import pytest

    EVENTS, BUILT = [], []

    @pytest.fixture(scope="session")
    def widest():
        BUILT.append("set up")
        yield
        BUILT.append("torn down")
    @pytest.fixture
    def late(): ...
    @pytest.fixture(scope="module")
    def wide():
        yield
        EVENTS.append("torn down")

    def test_first(widest, wide, request):
        request.getfixturevalue("late")
        print("printed")
    def test_fails():
        raise KeyError
    class TestPlain:
        def test_self(self):
            assert not vars(self)
            self.seen = True
    class Old(unittest.TestCase):
        def test_self(self):
            assert not hasattr(self, "seen")
            self.seen = True
"""


@pytest.fixture
def in_session(pytester, monkeypatch):
    """Calls a function in place of pytest's loop over the collected tests, and returns the reports."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(test_a=TESTS)

    def call(function, *arguments, plugins=()):
        class Loop:
            def pytest_runtestloop(self, session):
                function(session)
                return True

        recorded = pytester.inline_run("--assert=plain", *arguments, plugins=[Loop(), *plugins])
        assert [each.excinfo.value for each in recorded.getcalls("pytest_internalerror")] == []
        return [each for each in recorded.getreports("pytest_runtest_logreport") if each.when == "call"]

    return call


def run(item, next_item=None):
    item.config.hook.pytest_runtest_protocol(item=item, nextitem=next_item)


def test_the_fixtures_that_a_test_used_are_listed(in_session):
    used = []

    class Watch:
        @pytest.hookimpl(tryfirst=True)
        def pytest_runtest_teardown(self, item):
            used.extend(internals.used_fixtures(item))

    in_session(lambda session: run(session.items[0]), plugins=[Watch()])
    assert {"late", "wide"} <= set(used)


def test_an_autouse_fixture_is_known_as_it_is_set_up(in_session, pytester):
    pytester.makeconftest("import pytest\n@pytest.fixture(autouse=True)\ndef unasked(): ...")
    found = {}

    class Watch:
        @pytest.hookimpl(tryfirst=True)
        def pytest_fixture_setup(self, request):
            found[request.fixturename] = internals.is_autouse(request)

    in_session(lambda session: run(session.items[0]), plugins=[Watch()])
    assert (found["unasked"], found["wide"], found["late"]) == (True, False, False)


def test_a_session_fixture_is_set_up_early_and_kept(in_session):
    def steps(session):
        first = session.items[0]
        internals.set_up_early(first, ["widest"])
        assert first.module.BUILT == ["set up"]
        internals.keep_session_fixtures(session)
        run(first)
        assert (first.module.BUILT, first.module.EVENTS) == (["set up"], ["torn down"])

    assert [each.outcome for each in in_session(steps)] == ["passed"]


def test_a_fixture_that_was_set_up_early_and_torn_down_is_set_up_again(in_session):
    def steps(session):
        first = session.items[0]
        internals.set_up_early(first, ["widest"])
        internals.tear_down_for(session, None)
        run(first)
        assert first.module.BUILT == ["set up", "torn down"] * 2

    assert len(in_session(steps)) == 1


def test_an_assertion_is_rewritten():
    module = ast.parse(source := b"assert 1 == 2")
    internals.rewrite_assertions(module, source, "a.py")
    with pytest.raises(AssertionError, match="1 == 2"):
        exec(compile(module, "a.py", "exec"), {})


def test_a_wide_fixture_is_torn_down_early(in_session):
    def steps(session):
        first, second = session.items[:2]
        run(first, second)
        internals.tear_down_for(session, second)
        assert first.module.EVENTS == []
        internals.tear_down_for(session, None)
        assert first.module.EVENTS == ["torn down"]

    assert len(in_session(steps)) == 1


def test_a_method_that_runs_again_gets_a_new_self(in_session):
    def steps(session):
        for item in session.items[2:] * 2:
            internals.forget_last_run(item)
            run(item)

    assert [each.outcome for each in in_session(steps)] == ["passed"] * 4


def test_a_failure_is_only_named(in_session):
    def steps(session):
        internals.shorten_failures(session.items[1])
        run(session.items[1])

    assert [each.longrepr for each in in_session(steps)] == ["KeyError"]


def test_markers_match_as_on_the_command_line():
    matches = internals.marker_matcher("gpu and not skip")
    gpu, skip = pytest.Mark("gpu", (), {}, _ispytest=True), pytest.mark.skip.mark
    assert [matches(marks) for marks in ([gpu], [gpu, skip], [])] == [True, False, False]


def test_what_monkeypatch_replaced_is_known(monkeypatch):
    original = sys.getsizeof
    monkeypatch.setattr(sys, "getsizeof", len)
    assert internals.last_replaced(monkeypatch) is original


def test_one_hook_of_a_plugin_is_removed(in_session):
    def steps(session):
        for _ in range(2):
            internals.remove_hook(session.config, "terminalreporter", "pytest_runtest_logreport")
        run(session.items[0])
        assert "passed" not in session.config.pluginmanager.get_plugin("terminalreporter").stats

    assert len(in_session(steps)) == 1


def test_output_is_captured_and_not_read(in_session, capfd):
    def steps(session):
        internals.capture_once_for_each_test(session.config)
        run(session.items[0])
        assert (
            "printed" in session.config.pluginmanager.get_plugin("capturemanager").read_global_capture().out
        )

    assert [each.sections for each in in_session(steps)] == [[]]


def test_the_temporary_folder_is_made_in_advance(in_session, tmp_path):
    in_session(lambda session: internals.make_temporary_folder(session.config), f"--basetemp={tmp_path}/a")
    assert (tmp_path / "a").is_dir()


def test_hooks_are_looked_up_once(in_session):
    def steps(session):
        internals.cache_hook_lookups(session)
        hits = session.gethookproxy.cache_info().hits
        run(session.items[0])
        assert session.gethookproxy.cache_info().hits > hits

    assert len(in_session(steps)) == 1


def test_fixtures_work_with_empty_signatures_skipped(in_session, monkeypatch):
    fixtures = sys.modules["_pytest.fixtures"]
    monkeypatch.setattr(fixtures, "getfuncargnames", fixtures.getfuncargnames)
    internals.skip_empty_signatures()
    assert [each.outcome for each in in_session(lambda session: run(session.items[0]))] == ["passed"]
