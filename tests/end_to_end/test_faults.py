"""Mutants that misbehave, tests that cannot be believed, and runs that are cut short."""

import signal
import time

import psutil
import pytest
from projects import SHOP


def build(project, source, tests, settings=""):
    project.write({**SHOP, "src/shop/calc.py": source, "tests/test_calc.py": tests})
    project.append("pyproject.toml", f"[tool.mutgate]\n{settings}\n")
    project.commit()


def processes_in(folder):
    found = []
    for process in psutil.process_iter(["cwd", "environ"]):
        places = (process.info["cwd"], (process.info["environ"] or {}).get("TMPDIR"))
        if any(str(place).startswith(str(folder)) for place in places):
            found.append(process)
    return found


def eventually(condition):
    while not condition():  # the test's time limit ends this
        time.sleep(0.02)


@pytest.mark.supervisor
def test_each_fault_costs_one_mutant(project):
    faults = {
        "spins": "while True: pass",
        "waits": "threading.Event().wait()",
        "hoards": "hoard = [bytearray(b'x') * 10**7 for _ in range(10**3)]",
        "segfaults": "ctypes.string_at(0)",
        "exits": "os._exit(0)",
        "floods": "while True: print('x' * 10**6)",
        "reads": "input()",
        "kills_its_server": "os.kill(os.getppid(), 9); time.sleep(60)",
        "strays": "subprocess.Popen(['sleep', '600'], start_new_session=True)",
        "vandalises": "shutil.rmtree('src'); open('tests/test_calc.py', 'w').close()",
    }
    source = "".join(f"def {name}(a, b):\n    return a + b\n" for name in (*faults, "weak"))
    tests = "import ctypes, os, shutil, subprocess, threading, time\nfrom shop import calc\n"
    for name, fault in {**faults, "weak": "pass"}.items():
        tests += f"def test_{name}():\n    if calc.{name}(2, 3) != 5:\n        {fault}\n"
    build(project, source, tests, 'memory-limit = "300MB"\ntimeout = 1')

    project.mutgate("run", "--jobs", 2)

    statuses = {name: status for name, (status,) in project.statuses().items()}
    assert statuses.pop("floods") in ("Killed", "Timeout")
    assert statuses == {
        **dict.fromkeys(("spins", "waits"), "Timeout"),
        **dict.fromkeys(("hoards", "segfaults", "exits", "reads", "kills_its_server"), "Killed"),
        **dict.fromkeys(("strays", "vandalises", "weak"), "Survived"),
    }
    assert processes_in(project.scratch) == []


@pytest.mark.supervisor
def test_a_slow_mutant_is_not_a_timeout(project):
    source = "def pause(a, b):\n    return a / b\n"
    build(
        project,
        source,
        "import time\nfrom shop.calc import pause\ndef test_a():\n    time.sleep(pause(0.1, 15))\n",
    )
    project.mutgate("run")
    assert project.statuses() == {"pause": {"Survived"}}


@pytest.mark.unmeasured
def test_a_mutant_that_pollutes_a_library_does_not_kill_the_next(project):
    source = "".join(f"def {name}(a, b):\n    return a + b\n" for name in ("first", "second", "third"))
    tests = """
        import string

        from shop import calc


        def test_all():
            assert not hasattr(string, "polluted")
            if calc.first(2, 3) != 5:
                string.polluted = True
            calc.second(2, 3), calc.third(2, 3)
    """
    build(project, source, tests)
    project.mutgate("run", "--jobs", 1)
    assert project.statuses() == {name: {"Survived"} for name in ("first", "second", "third")}


@pytest.mark.parametrize("fails_on", ["runs % 2 == 0", "runs % 5 == 1"])
def test_a_flaky_test_is_named_and_kills_nothing(shop, tmp_path, fails_on):
    flaky = f"""

        def test_flaky():
            with open({str(tmp_path / "runs")!r}, "a") as counter:
                counter.write("x")
                runs = counter.tell()
            weak(2, 3), strong(2, 3)
            assert not ({fails_on})
    """
    # The quickest test is tried first, and it has to be the flaky one for its failures to be met.
    shop.edit("tests/test_calc.py", "():\n", "():\n    __import__('time').sleep(0.05)\n")
    shop.append("tests/test_calc.py", flaky)
    result = shop.mutgate("run", "--jobs", 1)
    assert shop.statuses() == {"strong": {"Killed"}, "weak": {"Survived"}, "unreached": {"NoCoverage"}}
    assert "tests/test_calc.py::test_flaky is flaky" in result.out


@pytest.mark.unmeasured
def test_damage_in_a_writable_folder_makes_no_false_kills(project, tmp_path):
    source = "".join(f"def {name}(a, b):\n    return a + b\n" for name in ("harmful", "later", "strong"))
    tests = f"""
        import os

        from shop import calc

        MARK = {str(tmp_path / "mark")!r}


        def test_harms():
            if calc.harmful(2, 3) != 5:
                os.mkdir(MARK)


        def test_suffers():
            calc.later(2, 3), calc.strong(2, 3)
            assert not os.path.exists(MARK)


        def test_strong():
            assert calc.strong(2, 3) == 5
    """
    build(project, source, tests, f"writable = [{str(tmp_path)!r}]")
    result = project.mutgate("run", "--jobs", 1)
    statuses = project.statuses()
    assert (statuses["later"], statuses["strong"]) == ({"RuntimeError"}, {"Killed"})
    assert "test_suffers passed at the start and now fails" in result.out


@pytest.mark.parametrize(("name", "collides"), [("'lock'", True), ("os.environ['MUTGATE_WORKER']", False)])
def test_tests_that_collide_fall_back_to_one_worker(shop, tmp_path, name, collides):
    test = f"""

        def test_shared():
            import os, time

            lock = os.path.join({str(tmp_path)!r}, {name})
            os.mkdir(lock)
            time.sleep(0.3)
            os.rmdir(lock)
            weak(2, 3)
    """
    shop.append("tests/test_calc.py", test)
    assert ("fell back to one worker" in shop.mutgate("run", "--jobs", 2).out) == collides
    assert shop.statuses()["weak"] == {"Survived"}


@pytest.fixture
def stalling(project, tmp_path):
    """Its last mutant touches `stalled`, then waits for as long as `hold` exists."""
    source = "".join(f"def {name}(a, b):\n    return a + b\n" for name in ("strong", "weak", "stalls"))
    tests = f"""
        import os, subprocess, time

        from shop import calc


        def test_quick():
            calc.weak(2, 3)
            assert calc.strong(2, 3) == 5


        def test_stalls():
            if calc.stalls(2, 3) != 5 and os.path.exists({str(tmp_path / "hold")!r}):
                subprocess.Popen(["sleep", "600"], start_new_session=True)
                open({str(tmp_path / "stalled")!r}, "w").close()
                time.sleep(600)
    """
    build(project, source, tests, f"timeout = 600\nwritable = [{str(tmp_path)!r}]")
    (tmp_path / "hold").touch()
    return project


@pytest.mark.parametrize(
    ("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
@pytest.mark.unmeasured
def test_a_run_that_is_cut_short_leaves_no_worker_and_resumes(stalling, tmp_path, sent, code):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    with stalling.start("ratchet", "--update", "--jobs", 1) as run:
        signal.signal(signal.SIGINT, previous)
        eventually((tmp_path / "stalled").exists)
        run.send_signal(sent)
        run.communicate()
    assert run.returncode == code
    eventually(lambda: not processes_in(stalling.scratch))
    assert not (stalling.root / "baselines").exists()

    (tmp_path / "hold").unlink()
    assert "1 verdict came from the cache" in stalling.mutgate("run").out
    assert stalling.statuses() == {"strong": {"Killed"}, "weak": {"Survived"}, "stalls": {"Survived"}}
    assert list(stalling.scratch.iterdir()) == []


def test_a_time_limit_keeps_what_is_known_and_leaves_the_rest_pending(stalling, tmp_path):
    (tmp_path / "hold").unlink()
    stalling.mutgate("run")
    stalling.edit(
        "src/shop/calc.py", "def stalls(a, b):\n    return a + b", "def stalls(a, b):\n    return b + a"
    )
    (tmp_path / "hold").touch()
    assert "time limit" in stalling.mutgate("run", "--time-limit", 6, expect=2).out
    assert stalling.statuses() == {"strong": {"Killed"}, "weak": {"Pending"}, "stalls": {"Pending"}}


def test_an_interrupted_diff_reports_what_it_has(stalling, tmp_path):
    stalling.git("rm", "-q", "--cached", "--ignore-unmatch", "src/shop/calc.py")
    stalling.git("commit", "-q", "--allow-empty", "-m", "without")
    with stalling.start("diff", "--jobs", 1) as run:
        eventually((tmp_path / "stalled").exists)
        run.terminate()
        out, _ = run.communicate()
    assert run.returncode == 130
    assert "it was interrupted" in out
    assert "(1 tested, 2 not checked)" in out


def test_the_time_limit_holds_while_new_tests_are_judged(shop):
    shop.append("tests/test_calc.py", "def test_slow():\n    __import__('time').sleep(600)\n")
    assert "the time limit was reached" in shop.mutgate("diff", "--time-limit", 2, expect=2).out


def test_a_diff_whose_time_ends_among_the_nearby_tests_reports_what_it_has(stalling):
    stalling.write({"tests/test_far.py": "def test_far(): ...\n" + "#" * 200_000})
    stalling.git("add", "tests")
    stalling.git("rm", "-q", "--cached", "--ignore-unmatch", "src/shop/calc.py")
    stalling.git("commit", "-q", "-m", "without")
    out = stalling.mutgate("diff", "--time-limit", 6, expect=2).out
    assert "the time limit was reached" in out
    assert "(1 tested, 2 not checked)" in out


def test_a_red_suite_is_named_before_the_later_tests_run(shop, tmp_path):
    later = f"def test_later():\n    open({str(tmp_path / 'ran')!r}, 'w')\n"
    shop.append("tests/test_calc.py", f"def test_red():\n    assert 0\n{later}")
    assert "no edit at all: tests/test_calc.py::test_red" in shop.mutgate("run", expect=2).err
    assert not (tmp_path / "ran").exists()


@pytest.mark.supervisor
def test_waits_that_are_only_longer_are_no_hang(project):
    source = """
        import time
        def retry(delay=0):
            for _ in range(4):  # pragma: no mutate
                time.sleep(delay / 2 + 0.001)  # pragma: no mutate
    """
    build(project, source, "from shop.calc import retry\ndef test():\n    retry()\n", "timeout = 1")
    project.mutgate("run", "--mutants", "stock")
    assert project.statuses()["retry"] == {"Survived", "Ignored"}


@pytest.mark.unmeasured
def test_two_runs_at_once_do_not_disturb_each_other(shop):
    with shop.start("run", "-j1") as first, shop.start("run", "-j1") as second:
        outputs = [run.communicate()[0] for run in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0)
    assert all("1 killed, 1 survived, 1 unreached" in output for output in outputs)


def test_a_test_that_fails_at_once_spares_the_wait_for_one_that_hangs(project):
    tests = """
        import threading
        import time

        from shop.calc import add


        def test_waits():
            if add(2, 3) != 5:
                threading.Event().wait()


        def test_fails():
            time.sleep(0.05)
            assert add(2, 3) == 5
    """
    build(project, "def add(a, b):\n    return a + b\n", tests, "timeout = 600")
    project.mutgate("run")
    (mutant,) = project.report()["files"]["src/shop/calc.py"]["mutants"]
    assert mutant["killedBy"] == ["tests/test_calc.py::test_fails"]


def test_a_failure_that_comes_and_goes_with_the_edit_is_inconclusive(shop, tmp_path):
    check = f"""
        def test_sometimes():
            if weak(2, 3) != 6:
                with open({str(tmp_path / "runs")!r}, "a") as counter:
                    counter.write("x")
                    assert counter.tell() % 2 == 0
    """
    shop.append("tests/test_calc.py", check)
    shop.allow_writes(tmp_path)
    assert "sometimes fails and sometimes passes" in shop.mutgate("run", "--jobs", 1).out
    assert shop.statuses()["weak"] == {"RuntimeError"}


def test_a_suite_that_is_red_only_in_its_own_order_is_still_red(shop):
    tests = "SEEN = []\ndef test_a():\n    SEEN.append(1)\ndef test_b():\n    assert not SEEN\n"
    shop.write({"tests/test_order.py": tests})
    assert "no edit at all: tests/test_order.py::test_b" in shop.mutgate("run", expect=2).err


def test_a_memory_limit_that_the_unedited_tests_exceed_is_refused(shop):
    shop.append("pyproject.toml", '[tool.mutgate]\nmemory-limit = "1MB"\n')
    assert "over memory-limit" in shop.mutgate("run", expect=2).err


@pytest.mark.unmeasured
def test_an_edit_that_makes_a_test_random_gets_the_same_verdict_each_time(shop):
    """Each function has one such edit, so unseeded two runs would agree once in 4,000 times."""
    function = "def pick_{0}():\n    return first([0, 1], choice=min)\n"
    first = "import random\ndef first(items, choice=random.choice):  # pragma: no mutate block\n"
    source = first + "    return choice(items)\n" + "".join(map(function.format, range(12)))
    tests = "".join(f"def test_{n}():\n    assert pick_{n}() == 0\n" for n in range(12))
    shop.write({"src/shop/calc.py": source, "tests/test_calc.py": f"from shop.calc import *\n{tests}"})
    shop.mutgate("run", "--mutants", "stock")
    mutants = [each for file in shop.report()["files"].values() for each in file["mutants"]]
    by_chance = [
        each for each in mutants if each["replacement"] == "" and each["location"]["start"]["column"] > 20
    ]
    assert len(by_chance) == 12
    assert {each["status"] for each in by_chance} == {"Killed", "Survived"}
    first = shop.verdicts()
    shop.mutgate("run", "--mutants", "stock", "--no-cache")
    assert shop.verdicts() == first
    shop.mutgate("verify", by_chance[0]["id"], by_chance[1]["id"])


@pytest.mark.unmeasured
def test_tests_that_draw_random_values_get_new_ones_in_each_run(shop, tmp_path):
    log = tmp_path / "log"
    tests = f"""
        import os, random, pytest
        from shop.calc import *
        LOG = os.open({str(log)!r}, os.O_CREAT | os.O_WRONLY | os.O_APPEND)  # unseen, as a driver would be
        def draw():
            os.write(LOG, b"%f\\n" % (random.random() * 1e9))
        @pytest.fixture(scope="session")
        def name():
            draw()
        def test_first_user(name):
            pass
        def test_second_user(name):
            weak(2, 3)
        def test_itself():
            draw(), strong(2, 3)
    """
    shop.write({"tests/test_calc.py": tests})
    shop.mutgate("run", "--jobs", 1)
    drawn = log.read_text().split()
    assert len(set(drawn)) == len(drawn) > 3


@pytest.mark.supervisor
def test_a_spare_worker_goes_on_while_tests_only_wait(project, tmp_path):
    """Two mutants wait until a later one has been tried, which takes a third worker."""
    signal_file = tmp_path / "tried"
    tests = f"""
        import os, time
        from shop.calc import *
        def wait(value):
            while value != 5 and not os.path.exists({str(signal_file)!r}):
                time.sleep(0.02)
        def test_one():
            wait(one(2, 3))
        def test_two():
            wait(two(2, 3))
        def test_last():
            if last(2, 3) != 5:
                open({str(signal_file)!r}, "w").close()
    """
    source = "".join(f"def {name}(a, b):\n    return a + b\n" for name in ("one", "two", "last"))
    project.write({**SHOP, "src/shop/calc.py": source, "tests/test_calc.py": tests})
    project.allow_writes(signal_file)
    project.mutgate("run", "--jobs", 2)
    assert project.statuses() == {"one": {"Survived"}, "two": {"Survived"}, "last": {"Survived"}}
