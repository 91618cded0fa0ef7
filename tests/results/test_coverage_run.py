"""What the engine asks of the unedited run."""

from mutgate.results.coverage import CoverageRun
from mutgate.worker.coverage_map import WENT_OUTSIDE
from mutgate.worker.protocol import RecordedTest, Recording, WideFixture


def recorded(*tests, fixtures=(), **facts):
    recording = Recording(tests, [[], [WENT_OUTSIDE]], [], [], [], dict(fixtures), [], "start", (), {})
    return CoverageRun(recording, **facts)


def case(key, slots=0, **facts):
    return RecordedTest(key, key, 0, slots, **facts)


def test_the_cases_of_a_test_are_those_of_its_own_file_that_ran():
    keys = ("a.py::test_x#0", "b.py::test_x#0", "a.py::test_y#0", "a.py::test_x#1")
    run = recorded(*map(case, keys), case("a.py::test_x#2", skipped=True))
    assert [run.cases_of(f"tests/a.py::test_{name}") for name in "xyz"] == [[0, 3], [2], []]


def test_a_test_that_waits_or_goes_outside_may_share_something():
    assert recorded(case("a"), case("b", waits=1), case("c", slots=1)).may_share == {1, 2}


def test_a_new_server_pays_for_the_sessions_fixtures():
    fixtures = {"database": WideFixture([], 4, is_for_session=True), "rows": WideFixture([], 2)}
    assert recorded(fixtures=fixtures, startup_seconds=1).restart_seconds == 5
