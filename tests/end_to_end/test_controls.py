"""What happens when the tests, or the machine, turn out not to be what the coverage run saw."""

import pytest
from projects import SHOP, make_venv

SOURCE = "def first(a, b):\n    return a + b\n\n\ndef harms(a, b):\n    return a * b\n"


@pytest.fixture
def mark(tmp_path):
    return tmp_path / "mark"


@pytest.fixture
def harmed(project, mark):
    """Its last mutant makes a folder outside the worktree, by a call that no audit hook sees."""
    tests = f"""
        import ctypes, os
        from shop.calc import *
        def test_first():
            assert first(2, 3) == 5 and not os.path.exists({str(mark)!r})
        def test_harms():
            if harms(2, 3) != 6:
                ctypes.CDLL(None).mkdir({bytes(mark)!r}, 0o700)
    """
    project.write({**SHOP, "src/shop/calc.py": SOURCE, "tests/test_calc.py": tests})
    project.allow_writes(mark)
    return project


@pytest.mark.supervisor
def test_a_failure_after_damage_that_no_event_shows_is_no_kill(harmed):
    harmed.edit("tests/test_calc.py", "first(2, 3) == 5 and", "first(2, 3) and")
    harmed.append("tests/test_calc.py", "test_later = test_first\ndel test_first\n")
    assert "test_later passed at the start and now fails with no edit" in harmed.mutgate("run").out
    assert harmed.statuses()["first"] == {"RuntimeError"}


def test_damage_that_stops_pytest_from_starting_is_an_error(harmed, mark):
    conftest = f"""
        import os
        from shop.size import SIZE
        assert not os.path.exists({str(mark)!r})
        if SIZE == 2:
            __import__("ctypes").CDLL(None).mkdir({bytes(mark)!r}, 0o700)
        assert SIZE == 1
    """
    harmed.write({"src/shop/size.py": "SIZE = 1\n", "tests/conftest.py": conftest})
    harmed.edit("tests/test_calc.py", "!= 6", "is None")
    assert "now fail with no edit" in harmed.mutgate("run", "--jobs", 1, expect=2).err
    assert "fail with no edit at all" in harmed.mutgate("run", expect=2).err


def test_a_flaky_test_kills_what_it_fails_on_every_time(shop, mark):
    flaky = f"""
        def test_flaky():
            with open({str(mark)!r}, "a") as counter:
                counter.write("x")
                assert (weak(2, 3), counter.tell() > 1) == (6, True)
    """
    shop.append("tests/test_calc.py", flaky)
    assert "test_flaky is flaky" in shop.mutgate("run", "--jobs", 1).out
    assert shop.statuses()["weak"] == {"Killed"}


def test_a_worker_that_is_ended_from_outside_is_no_verdict(shop):
    end = "weak(2, 3) == 6 or __import__('psutil').Process().parent().parent().kill()"
    shop.edit("tests/test_calc.py", "    weak(2, 3)", f"    {end}")
    shop.allow_writes("/")
    assert "A worker was ended from outside" in shop.mutgate("run", "--jobs", 1, expect=2).err


@pytest.mark.supervisor
def test_plain_pytest_is_held_to_the_timeout(shop):
    shop.edit("tests/test_calc.py", "    weak(2, 3)", "    while weak(2, 3) != 6:\n        pass")
    shop.append("pyproject.toml", "[tool.mutgate]\ntimeout = 1\n")
    shop.mutgate("run", "--runner", "plain")
    assert shop.statuses()["weak"] == {"Timeout"}


@pytest.mark.supervisor
def test_a_library_that_starts_a_thread_is_left_for_the_tests_to_import(shop, tmp_path):
    library = "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()\n"
    python = make_venv(tmp_path / "env", {"busy.py": library})
    shop.edit("tests/test_calc.py", "    weak(2, 3)", "    import busy\n    weak(2, 3)")
    assert "slower route" not in shop.mutgate("run", "--python", python).out
    assert shop.statuses() == {"strong": {"Killed"}, "weak": {"Survived"}, "unreached": {"NoCoverage"}}


@pytest.mark.supervisor
@pytest.mark.parametrize(
    "fault", ["threading.Thread(target=threading.Event().wait, daemon=True).start()", "os._exit(0)"]
)
def test_the_server_leaves_out_an_earlier_test_that_stops_it_from_forking(shop, fault):
    """Its files are part of the state of later tests, but not of a new import."""
    earlier = f"""
        import os, pathlib, sys, threading
        from shop.calc import LIMIT
        SERVER = os.getpid() if "swap" in sys.orig_argv else None
        assert not os.path.exists("left")
        def test_writes():
            pathlib.Path("left").touch()
        def test_fault():
            if os.getpid() == SERVER:
                {fault}
        def test_limit():
            assert LIMIT == 1
    """
    shop.write({"tests/test_a.py": earlier})
    shop.append("src/shop/calc.py", "LIMIT = 1\n")
    assert "will not run tests/test_a.py::test_fault" in shop.mutgate("run", "--verbose").err
    mutants = shop.report()["files"]["src/shop/calc.py"]["mutants"]
    assert [(each["status"], each.get("route")) for each in mutants] == [
        *(("Killed", "swap"), ("Survived", "swap"), ("NoCoverage", None)),
        *[("Killed", "fresh")] * 2,
    ]


def test_a_lane_with_none_of_its_own_tests_to_run_is_not_measured(shop):
    shop.append("pyproject.toml", 'markers = ["gpu"]\n')
    shop.append("tests/test_calc.py", "import pytest\npytestmark = [pytest.mark.gpu, pytest.mark.skip]\n")
    assert "has only GPU tests" in shop.mutgate("run", expect=2).err


def test_tests_see_the_repositorys_tags(shop):
    shop.git("tag", "v1.2")
    described = "__import__('subprocess').check_output(['git', 'describe', '--tags'])"
    shop.append("tests/test_calc.py", f"def test_version():\n    assert {described} == b'v1.2\\n'\n")
    assert "1 killed" in shop.mutgate("run", "--scope", "calc").out
