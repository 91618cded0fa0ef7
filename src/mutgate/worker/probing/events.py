"""Notes in the coverage map what a test does besides running statements, through Python's audit events."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from functools import cache
from types import CodeType, FrameType, FunctionType
from typing import Any

from .. import current
from ..coverage_map import (
    ENTRY,
    MODE,
    RAN_OTHER_PROGRAM,
    RAN_OTHER_PYTHON,
    READ,
    READ_LEFTOVER,
    RECORDED,
    SPAWNED,
    WENT_OUTSIDE,
)
from . import loader
from .environment import note_environment_reads

_WRITES = os.O_WRONLY | os.O_RDWR
# These read a file only to show it, to pick constants from it, or for pytest's settings. FastAPI reads one
# for the number of an endpoint's line.
_BROWSERS = ("linecache", "hypothesis", "coverage", "_pytest", "iniconfig", "fastapi")
# In a worker's folder: the worktree and each route's temporary folder.
_SHARED_BY_TESTS = re.compile(r"/(tree|\w)/(?!.*\.pytest_cache)")
_TEMPORARY = os.path.join(os.environ.get("TMPDIR", ""), "")  # it may be a link, to keep sockets' paths short
_REAL_TEMPORARY = _TEMPORARY and os.path.join(os.path.realpath(_TEMPORARY), "")
_own_ports = False
_written: set[str] = set()  # by the running test, in the worktree or the temporary folder
_left_over: set[str] = set()
_opened_files: set[int] = set()
resources_started = 0  # threads and sockets
project_started_resource = False


def start() -> None:
    loader.install()
    handler_for = _HANDLERS.get

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        handler = handler_for(event)
        if handler:
            try:
                handler(*arguments)
            except Exception:
                # Tests pass odd things and fake `os`. What the call touched is unknown, as with a program.
                current.coverage_map.slots[RAN_OTHER_PROGRAM] = ENTRY

    sys.addaudithook(audit)
    if current.coverage_map.header[MODE] == RECORDED:
        note_environment_reads()


def note_cached_source_reads() -> None:
    """`inspect.getsource` opens no file that a traceback has already shown."""
    import linecache

    original = linecache.getlines

    def getlines(filename: str, module_globals: Any = None) -> list[str]:
        caller = sys._getframe(1)
        if caller.f_back and caller.f_back.f_code.co_name == "getsourcelines":
            file = loader.find(filename)
            if file and not _is_only_browsing(caller):
                _mark(file.offset + READ)
        return original(filename, module_globals)

    linecache.getlines = getlines


def end_test() -> None:
    _left_over.update(_written)
    _written.clear()


def take_opened() -> set[int]:
    """The offsets of the project's files that Python code has opened since the last call."""
    opened = set(_opened_files)
    _opened_files.clear()
    return opened


def _mark(slot: int) -> None:
    current.coverage_map.slots[slot] = ENTRY


def _opened(path: Any, mode: Any, flags: int) -> None:
    if isinstance(path, int):
        return
    path, caller = os.fsdecode(path), sys._getframe(2)
    if caller.f_globals is vars(loader):
        return
    if flags & _WRITES:
        _changed(path)
    elif _left_over and (whole := _resolved(path)) in _left_over and whole not in _written:
        _mark(READ_LEFTOVER)
    file = loader.find(path)
    _opened_files.update([file.offset] if file else ())
    if file and not _is_only_browsing(caller):
        _mark(file.offset + READ)


def _is_only_browsing(frame: FrameType | None) -> bool:
    readers: list[str] = []
    while frame and not loader.is_in_worktree(frame.f_code.co_filename):
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if frame.f_code.co_name == "getsourcelines":
            readers.clear()  # whoever asked for the source decides, not linecache
        elif package not in ("tokenize", "inspect", "pathlib", "io"):
            readers.append(package)
        frame = frame.f_back
    return bool(readers) and readers[0] in _BROWSERS


def _resolved(path: str) -> str:
    path = loader.absolute(path)
    return _REAL_TEMPORARY + path[len(_TEMPORARY) :] if path.startswith(_TEMPORARY) else path


def _changed(path: Any, *_: Any) -> None:
    if isinstance(path, int):
        return
    path = _resolved(os.fsdecode(path))
    if "__pycache__" in path or path.startswith(("/dev/null", "/dev/fd", "/dev/std", "/dev/tty")):
        return
    if not path.startswith(current.home + os.sep):
        _mark(WENT_OUTSIDE)
    elif _SHARED_BY_TESTS.match(path, len(current.home)):
        _written.add(path)


def _made_folder(path: Any, *_: Any) -> None:
    if not os.path.isdir(path):
        _changed(path)


def _started_resource(*_: Any) -> None:
    global project_started_resource, resources_started
    resources_started += 1
    frame: FrameType | None = sys._getframe()
    while frame and not project_started_resource:
        project_started_resource, frame = loader.is_in_worktree(frame.f_code.co_filename), frame.f_back


def _moved(source: Any, target: Any, *_: Any) -> None:
    _changed(target)


def _opened_database(path: Any) -> None:
    name = os.fsdecode(path).removeprefix("file:").partition("?")[0]
    _changed(name)
    if file := loader.find(name):
        _mark(file.offset + READ)


def _bound(socket: Any, address: Any) -> None:
    global _own_ports
    if not isinstance(address, tuple):
        _changed(address)
    elif address[1]:
        _mark(WENT_OUTSIDE)
    else:
        _own_ports = True


def _connected(socket: Any, address: Any) -> None:
    if not isinstance(address, tuple):
        _changed(address)
    elif not _own_ports:
        _mark(WENT_OUTSIDE)


def _spawned(program: Any, arguments: Any, *_: Any) -> None:
    _mark(SPAWNED)
    if _is_asking_about_machine(sys._getframe(2)):
        return
    words = [
        os.fsdecode(word) for word in (arguments if isinstance(arguments, list | tuple) else [arguments])
    ]
    program = os.fsdecode(program or words[0])
    if not os.path.basename(program).startswith("python"):
        _mark(RAN_OTHER_PROGRAM)
    elif "-S" in words or not (program.startswith(current.home) or program in ("python", "python3")):
        _mark(RAN_OTHER_PYTHON)  # it will not run boot.py, so nothing shows what it runs


def _is_asking_about_machine(frame: FrameType | None) -> bool:
    """Many libraries have `ldconfig` or `uname` run at import, and those read nothing of the project."""
    while frame and frame.f_globals.get("__name__") == "subprocess":
        frame = frame.f_back
    return bool(frame and frame.f_globals.get("__name__") in ("ctypes.util", "platform", "uuid"))


def _ran_shell(command: Any) -> None:
    _spawned("sh", [command])


def _forked() -> None:
    _mark(SPAWNED)


@cache
def _def_slot(code: CodeType, path: str) -> int | None:
    file = loader.find(path)
    if not file or not file.is_source:
        return None
    return file.slot(loader.def_line(_lines(path), code))


@cache
def _lines(path: str) -> list[bytes]:
    return loader.read_source(path).splitlines()


def _inspected(target: Any, name: str, *_: Any) -> None:
    """Reading a function's defaults reaches them as surely as calling it does."""
    if type(target) is FunctionType and name in ("__defaults__", "__kwdefaults__"):
        if str(sys._getframe(2).f_globals.get("__package__")).startswith("mutgate_worker"):
            return
        code = target.__code__
        if loader.is_in_worktree(code.co_filename) and code.co_name != "<lambda>":
            slot = _def_slot(code, code.co_filename)
            if slot:
                _mark(slot)


_HANDLERS: dict[str, Callable[..., None]] = {
    "open": _opened,
    "exec": loader.notice_execution,
    "object.__getattr__": _inspected,
    "object.__setattr__": _inspected,
    "sqlite3.connect": _opened_database,
    "socket.bind": _bound,
    "socket.connect": _connected,
    "os.mkdir": _made_folder,
    **dict.fromkeys(
        ("_thread.start_new_thread", "_thread.start_joinable_thread", "socket.__new__"), _started_resource
    ),
    "os.system": _ran_shell,
    **dict.fromkeys(("os.fork", "os.forkpty"), _forked),
    **dict.fromkeys(("subprocess.Popen", "os.exec", "os.posix_spawn"), _spawned),
    **dict.fromkeys(("os.remove", "os.rmdir", "os.chmod", "os.truncate"), _changed),
    **dict.fromkeys(("os.rename", "os.link", "os.symlink"), _moved),
}
