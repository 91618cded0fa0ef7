"""A mutant changes nothing outside its worktree that the unedited tests leave alone."""

import os
import signal
import socket
import sys
import tempfile
import threading
from pathlib import Path

import pytest
from projects import make_venv

pytestmark = pytest.mark.unmeasured
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere only Python code is confined")

# In each, the one mutant turns `or` into `and`, and so takes the user's file in place of the test's.
HARMS = {
    "unlink": "os.unlink(path)",
    "overwrite": "open(path, 'w').close()",
    "rename": "os.rename(path, os.path.join(os.environ['TMPDIR'], 'taken'))",
    "chmod": "os.chmod(path, 0)",
    "sqlite": "sqlite3.connect(path).executescript('pragma journal_mode=wal')",
    "c_code": "assert not ctypes.CDLL(None).truncate(path.encode(), ctypes.c_long(0))",
    "shell": "subprocess.run(['sh', '-c', 'rm \"$0\"', path], check=True)",
}
OF_PYTHON = ["unlink", "overwrite", "rename", "chmod", "sqlite"]
# A filter that makes these system calls unknown is what a system without them looks like.
WITHOUT = """
    import ctypes, os, struct, sys
    steps = [(0x20, 0, 0, 0)]
    for number in {numbers}:
        steps += [(0x15, 0, 1, number), (6, 0, 0, 0x50000 | 38)]
    program = b"".join(struct.pack("HBBI", *each) for each in [*steps, (6, 0, 0, 0x7FFF0000)])
    held, libc = ctypes.create_string_buffer(program), ctypes.CDLL(None)
    libc.prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    assert not libc.prctl(22, 2, struct.pack("HP", len(program) // 8, ctypes.addressof(held)))
"""
SECCOMP, LANDLOCK = 317 if os.uname().machine == "x86_64" else 277, 444


@pytest.fixture
def outside():
    """Not under `tmp_path`, which may be in /dev/shm, where Landlock must let semaphores be made."""
    with tempfile.TemporaryDirectory() as parent:
        (folder := Path(parent, "home").resolve()).mkdir()
        (folder / "orders").write_text("orders")
        yield folder


def build(project, outside, functions, tests, settings=""):
    source = (
        "# pragma: no mutate start\nimport ctypes, os, socket, sqlite3, subprocess\n"
        f"HOME = {str(outside)!r}\nORDERS = HOME + '/orders'\n{functions}\n"
    )
    project.write(
        {
            "pyproject.toml": f"[tool.pytest.ini_options]\npythonpath = ['.']\n[tool.mutgate]\n{settings}",
            "app.py": source + "# pragma: no mutate end\n",
            "tests/test_app.py": f"import os, pathlib, subprocess, uuid\nimport app\n{tests}\n",
        }
    )


def choosing(name, statement, default="ORDERS"):
    return (
        f"def {name}(given):\n    path = pick_{name}(given)\n    {statement}\n# pragma: no mutate end\n"
        f"def pick_{name}(given):\n    return given or {default}\n# pragma: no mutate start\n"
    )


def with_harms(project, outside, names, settings=""):
    test = "def test_{0}(tmp_path):\n    (tmp_path / 'a').touch()\n    app.{0}(str(tmp_path / 'a'))\n"
    functions = "".join(choosing(name, HARMS[name]) for name in names)
    build(project, outside, functions, "".join(map(test.format, names)), settings)


def tried(project):
    mutants = project.report()["files"]["app.py"]["mutants"]
    return [(each["status"], each.get("statusReason", "")) for each in mutants if each["status"] != "Ignored"]


def is_whole(outside):
    file = outside / "orders"
    return os.listdir(outside) == ["orders"] and file.stat().st_mode & 0o400 and file.read_text() == "orders"


def lacking(project, tmp_path, *numbers):
    python = make_venv(tmp_path / "lacking", {"sitecustomize.py": WITHOUT.format(numbers=numbers)})
    project.env["PYTHONPATH"] = str(next(python.parent.parent.glob("lib/*/site-packages")))


@linux_only
@pytest.mark.supervisor
@pytest.mark.parametrize(("runner", "names"), [("fork", list(HARMS)), ("plain", ["shell"])])
def test_a_refusal_that_fails_a_test_is_a_kill_that_names_the_path(project, outside, runner, names):
    with_harms(project, outside, names)
    project.mutgate("run", "--runner", runner)
    assert is_whole(outside)
    assert [status for status, _ in tried(project)] == ["Killed"] * len(names)
    assert all("not allowed to" in why and f"{outside}/orders" in why for _, why in tried(project))


@linux_only
def test_code_that_runs_at_import_is_confined(project, outside):
    removal = choosing("clear", "subprocess.run(['rm', '-f', path])") + "clear('absent')"
    build(project, outside, removal, "def test_imports(): assert app")
    project.mutgate("run")
    assert is_whole(outside)
    assert [status for status, _ in tried(project)] == ["Survived"]


@linux_only
def test_every_command_that_runs_wrong_code_confines_it(project, outside):
    guard = """
        [tool.mutgate.guards.own]
        claim = "Only the given file is removed"
        target = "app:pick_shell"
        stubs = ["return ORDERS"]
        tests = ["tests"]
    """
    with_harms(project, outside, ["shell"], guard)
    project.edit("app.py", ", check=True)", ")")
    project.append("tests/test_app.py", "def test_value(): assert app.pick_shell('a')\n")
    project.mutgate("run", "--runner", "mutmut")
    project.mutgate("run")
    assert "Why" in project.mutgate("show", "app.py:1-99", "--explain").out
    project.mutgate("verify")
    project.mutgate("guard", expect=1)
    assert is_whole(outside)


@linux_only
def test_what_the_unedited_tests_write_stays_open_and_its_neighbours_do_not(project, outside):
    (outside / "log").write_text("")
    tests = """
def test_writes_outside():
    name = uuid.uuid4().hex
    script = 'echo a >> log && mkdir -p "$0/deep" && touch "$0/deep/a" "w$MUTGATE_WORKER" && rm -r "$0"'
    subprocess.run(['sh', '-c', script, name], cwd=app.HOME, check=True)
    app.clear(os.path.join(app.HOME, 'absent'))
    app.fill(os.devnull)
    app.weak(1)
"""
    functions = choosing("clear", "subprocess.run(['rm', '-f', path], check=True)")
    functions += choosing("fill", "open(path, 'w').close()", "NEW") + "NEW = HOME + '/new'\n"
    build(project, outside, functions, tests)
    project.append("app.py", "def weak(a):\n    return a + 1, a - 2, a * 3\n")
    (outside / "w1").touch()  # as an earlier run leaves it
    project.mutgate("run", "--jobs", 2)
    statuses = project.statuses()
    assert (statuses["pick_clear"], statuses["pick_fill"]) == ({"Killed"}, {"Survived"})
    assert statuses["weak"] == {"Survived"}
    assert set(os.listdir(outside)) - {"w0", "w1"} == {"log", "orders"}


def test_a_writable_folder_is_open_to_mutants(project, outside):
    with_harms(project, outside, ["overwrite"], "writable = ['~/home']")
    project.env["HOME"] = str(outside.parent)
    project.mutgate("run")
    assert tried(project) == [("Survived", "")]
    assert (outside / "orders").read_text() == ""


@pytest.mark.supervisor
def test_a_writable_root_turns_confinement_off(project, outside):
    with_harms(project, outside, ["overwrite"], "writable = ['/']")
    project.mutgate("run")
    assert (outside / "orders").read_text() == ""


@pytest.mark.enable_socket
@linux_only
@pytest.mark.supervisor
def test_it_reaches_only_the_hosts_that_the_unedited_tests_do(project, outside):
    with socket.create_server(("127.0.0.1", 0)) as ours, socket.create_server(("127.0.0.2", 0)) as theirs:
        connect = choosing("call", "socket.create_connection(path).close()", "THEIRS")
        test = f"def test_call(): app.call({ours.getsockname()})"
        build(project, outside, f"THEIRS = {theirs.getsockname()}\n{connect}", test)
        project.mutgate("run")
        theirs.setblocking(False)
        with pytest.raises(BlockingIOError):
            theirs.accept()
    [(status, why)] = tried(project)
    assert (status, "connect to 127.0.0.2" in why) == ("Killed", True)


@linux_only
@pytest.mark.supervisor
def test_it_signals_only_processes_of_its_own(project, outside):
    received = threading.Event()
    usual = signal.signal(signal.SIGURG, lambda *_: received.set())
    try:
        notify = choosing("notify", f"os.kill(path, {signal.SIGURG:d})", "OTHER")
        build(project, outside, f"OTHER = {os.getpid()}\n{notify}", "def test_it(): app.notify(os.getpid())")
        project.mutgate("run")
    finally:
        signal.signal(signal.SIGURG, usual)
    assert not received.is_set()
    assert [status for status, _ in tried(project)] == ["Killed"]


@linux_only
@pytest.mark.parametrize(
    ("missing", "names", "said"),
    [
        ([SECCOMP], ["unlink", "c_code", "shell"], "does not let mutgate watch system calls"),
        ([SECCOMP, LANDLOCK], OF_PYTHON, "confine only Python code"),
    ],
    ids=["only Landlock", "only audit events"],
)
@pytest.mark.supervisor
def test_a_system_that_offers_less_is_used_as_far_as_it_goes(
    project, outside, tmp_path, missing, names, said
):
    with_harms(project, outside, names)
    (cache := tmp_path / "cache").mkdir()
    writes = f"@pytest.fixture(autouse=True)\ndef cached(): open({str(cache / 'a')!r}, 'w').close()\n"
    project.write({"tests/conftest.py": f"import pytest\n{writes}"})
    lacking(project, tmp_path, *missing)
    assert said in project.mutgate("run", forked=False).err
    assert is_whole(outside)
    assert [status for status, _ in tried(project)] == ["Killed"] * len(names)
    assert f"{outside}/orders" in tried(project)[0][1]


@linux_only
@pytest.mark.supervisor
@pytest.mark.parametrize("missing", [[], [SECCOMP], [SECCOMP, LANDLOCK]], ids=["all", "Landlock", "events"])
def test_a_file_that_a_test_fails_to_restore_is_put_back_and_a_log_is_left_as_it_is(
    project, outside, tmp_path, missing
):
    """The mutant leaves the test before it has restored the files, as an interrupted run would."""
    for name in ("log", "keys"):
        (outside / name).write_text(name)
    test = """def test_with_other_files():
    orders, keys = (pathlib.Path(app.HOME, name) for name in ("orders", "keys"))
    texts = {each: each.read_text() for each in (orders, keys) if each.exists()}
    for each in texts:
        each.unlink()
    orders.write_text("for the test")
    pathlib.Path(app.HOME, "log").write_text("ran")
    assert app.pick_one("a") == "a"
    for each, text in texts.items():
        each.write_text(text)
"""
    build(project, outside, choosing("one", "pass"), test)
    if missing:
        lacking(project, tmp_path, *missing)
    project.mutgate("run", "--mutants", "stock", forked=not missing)
    left = {each.name: each.read_text() for each in outside.iterdir()}
    assert left == {"orders": "orders", "keys": "keys", "log": "ran"}
