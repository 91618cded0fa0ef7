"""Holds Python code to the allowance through audit events, where the supervisor cannot watch system calls.

The allowance is in a file, which every interpreter of the worker reads and writes in turn.
"""

from __future__ import annotations

import fcntl
import os
import pickle
import sys
from _io import FileIO  # `open` may be a mock
from collections.abc import Iterator
from os import fsdecode, getcwd, readlink, strerror  # bound now: a test may replace them in `os`
from os.path import exists, join, realpath
from typing import Any

from .. import current
from ..coverage_map import TEST
from .allowance import CONNECT, REMOVE, WRITE, Access, Allowance, file_access

_CHANGES = os.O_WRONLY | os.O_RDWR | os.O_TRUNC
# For each path of an event: its position, that of its folder's descriptor, what is done to a file that
# exists, and whether one is created.
_PATHS: dict[str, list[tuple[int, int | None, str | None, bool]]] = {
    "os.mkdir": [(0, 2, None, True)],
    "os.remove": [(0, 1, REMOVE, False)],
    "os.rmdir": [(0, 1, REMOVE, False)],
    "os.rename": [(0, 2, REMOVE, False), (1, 3, REMOVE, True)],
    "os.link": [(0, 2, REMOVE, False), (1, 3, None, True)],
    "os.symlink": [(1, 2, None, True)],
    "os.truncate": [(0, None, WRITE, False)],
    "os.chmod": [(0, 2, WRITE, False)],
    "os.chown": [(0, 3, WRITE, False)],
    "os.utime": [(0, 3, WRITE, False)],
}
_EVENTS = {*_PATHS, "open", "sqlite3.connect", "socket.connect", "socket.sendto"}


def save(allowance: Allowance) -> bytes:
    """Without its class, which has another name in the worker."""
    plain = dict(vars(allowance), refused=[(test, tuple(each)) for test, each in allowance.refused])
    return pickle.dumps(plain | {name: list(map(tuple, plain[name])) for name in ("learnt", "_known")}, 4)


def load(saved: bytes) -> Allowance:
    allowance, plain = Allowance(()), pickle.loads(saved)
    vars(allowance).update(
        plain,
        refused=[(test, Access(*each)) for test, each in plain["refused"]],
        learnt=[Access(*each) for each in plain["learnt"]],
        _known={Access(*each) for each in plain["_known"]},
    )
    return allowance


def start(file: str) -> None:
    with FileIO(file) as shared:
        fcntl.flock(shared, fcntl.LOCK_SH)
        own = (current.home + os.sep, load(shared.readall()).originals + os.sep)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS and not (event == "open" and arguments[0] is file):
            for access in _accesses(event, arguments):
                if access and not (access.target + os.sep).startswith(own):
                    _require(access, file)

    sys.addaudithook(audit)


def _require(access: Access, file: str) -> None:
    with FileIO(file, "r+") as shared:
        fcntl.flock(shared, fcntl.LOCK_EX)
        allowance = load(shared.readall())
        is_allowed = allowance.allows(access, current.coverage_map.header[TEST])
        shared.seek(0)
        shared.write(save(allowance))
    if not is_allowed:
        raise OSError(access.error, strerror(access.error), access.target)
    if allowance.is_to_users_file(access):
        from .originals import keep_original  # imported late, since every child process loads this file

        keep_original(allowance.originals, access)


def _accesses(event: str, arguments: tuple[Any, ...]) -> Iterator[Access | None]:
    if event == "open":
        path, _, flags = arguments
        if flags & (_CHANGES | os.O_CREAT):
            writes = flags & _CHANGES and not flags & os.O_EXCL
            yield _file(path, None, WRITE if writes else None, creates=bool(flags & os.O_CREAT))
    elif event == "sqlite3.connect":
        path, _, options = fsdecode(arguments[0]).removeprefix("file:").partition("?")
        if path not in ("", ":memory:") and "mode=ro" not in options and "mode=memory" not in options:
            yield _file(path, None, WRITE, creates=True)
    elif event in _PATHS:
        for path, folder, if_there, creates in _PATHS[event]:
            yield _file(arguments[path], folder and arguments[folder], if_there, creates=creates)
    elif isinstance(address := arguments[1], tuple):
        yield Access(CONNECT, str(address[0]), address[1] if type(address[1]) is int else 0)
    elif (path := fsdecode(address)).isprintable() and exists(path):
        yield Access(CONNECT, realpath(path))


def _file(path: Any, folder: int | None, if_there: str | None, *, creates: bool) -> Access | None:
    if isinstance(path, int) or "\0" in (name := fsdecode(path)):
        return None
    if not name.startswith("/"):
        name = join(getcwd() if folder is None or folder < 0 else _path_of(folder), name)
    return file_access(name, if_there, creates=creates)


def _path_of(descriptor: int) -> str:
    if hasattr(fcntl, "F_GETPATH"):
        return fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return readlink(f"/proc/self/fd/{descriptor}")
