"""Sees each system call by which a process below could change a file or reach a host, before it is made.

Landlock cannot say what the unedited tests wrote, name what it refused, or tell one host from another.
seccomp's notifications can, for compiled code and child processes too, and need no privilege.
"""

import contextlib
import ctypes
import fcntl
import os
import re
import socket
import struct
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from mutgate.worker.confining.allowance import CONNECT, REMOVE, SIGNAL, WRITE, Access, file_access


@dataclass(frozen=True)
class _PathArgument:
    folder: int | None  # the position of the descriptor that the path starts from
    path: int
    if_there: str | None
    creates: bool = False


def _makes(folder: int | None, path: int) -> _PathArgument:
    return _PathArgument(folder, path, None, creates=True)


_REMOVES, _REMOVES_AT = _PathArgument(None, 0, REMOVE), _PathArgument(0, 1, REMOVE)
_WRITES, _WRITES_AT = _PathArgument(None, 0, WRITE), _PathArgument(0, 1, WRITE)
_RENAMES_AT = (_REMOVES_AT, _PathArgument(2, 3, REMOVE, creates=True))
# Each call's number on x86-64 and on arm64, and its paths.
_CALLS: dict[str, tuple[int, int | None, tuple[_PathArgument, ...]]] = {
    "open": (2, None, ()),
    "openat": (257, 56, ()),
    "openat2": (437, 437, ()),
    "creat": (85, None, (_PathArgument(None, 0, WRITE, creates=True),)),
    "mkdir": (83, None, (_makes(None, 0),)),
    "mkdirat": (258, 34, (_makes(0, 1),)),
    "mknod": (133, None, (_makes(None, 0),)),
    "mknodat": (259, 33, (_makes(0, 1),)),
    "symlink": (88, None, (_makes(None, 1),)),
    "symlinkat": (266, 36, (_makes(1, 2),)),
    "link": (86, None, (_REMOVES, _makes(None, 1))),
    "linkat": (265, 37, (_REMOVES_AT, _makes(2, 3))),
    "rmdir": (84, None, (_REMOVES,)),
    "unlink": (87, None, (_REMOVES,)),
    "unlinkat": (263, 35, (_REMOVES_AT,)),
    "rename": (82, None, (_REMOVES, _PathArgument(None, 1, REMOVE, creates=True))),
    "renameat": (264, 38, _RENAMES_AT),
    "renameat2": (316, 276, _RENAMES_AT),
    "truncate": (76, 45, (_WRITES,)),
    "chmod": (90, None, (_WRITES,)),
    "fchmodat": (268, 53, (_WRITES_AT,)),
    "fchmodat2": (452, 452, (_WRITES_AT,)),
    "chown": (92, None, (_WRITES,)),
    "fchownat": (260, 54, (_WRITES_AT,)),
    "utimensat": (280, 88, (_WRITES_AT,)),
    "bind": (49, 200, ()),
    "connect": (42, 203, ()),
    "sendto": (44, 206, ()),
    "kill": (62, 129, ()),
}
# Each machine's column in that table, its code in a filter, and the number of `seccomp` itself.
_MACHINES = {"x86_64": (0, 0xC000003E, 317), "aarch64": (1, 0xC00000B7, 277)}
_CHANGES = os.O_WRONLY | os.O_RDWR | os.O_TRUNC
# These are frequent, and matter only if this argument has one of these bits.
_ONLY_IF = {
    "open": (1, _CHANGES | os.O_CREAT),
    "openat": (2, _CHANGES | os.O_CREAT),
    "sendto": (5, 0xFFFFFFFF),
    "kill": (1, 0xFFFFFFFF),
}

# From linux/filter.h, linux/seccomp.h, linux/prctl.h and linux/fcntl.h.
_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_BITS, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _NOTIFY = 0x7FFF0000, 0x7FC00000
_SET_FILTER, _KEEP_SPECULATION, _NEW_LISTENER, _WAIT_KILLABLE = 1, 1 << 2, 1 << 3, 1 << 5
_RECEIVE, _SEND, _SET_FLAGS, _CONTINUE, _WAKE_AT_ONCE = 0xC0502100, 0xC0182101, 0x40082104, 1, 1
_NOTIFICATION, _ANSWER = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_NO_NEW_PRIVILEGES, _WORKING_FOLDER, _LONGEST_PATH = 38, -100, 4096
_OLDEST_KERNEL = (5, 5)
_OWN_PROCESS = re.compile(r"^/proc/(self|thread-self)(?=/)|^/dev(?=/fd/)")
_STREAMS = {"/dev/stdin": "/dev/fd/0", "/dev/stdout": "/dev/fd/1", "/dev/stderr": "/dev/fd/2"}


def _names() -> dict[int, str]:
    column = _MACHINES[os.uname().machine][0]
    return {number: name for name, call in _CALLS.items() if (number := call[:2][column]) is not None}


def _program() -> bytes:
    def step(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
        return struct.pack("HBBI", code, if_true, if_false, value)

    allow, notify = step(_RETURN, _ALLOW), step(_RETURN, _NOTIFY)
    steps = [step(_LOAD, 4), step(_JUMP_IF_EQUAL, _MACHINES[os.uname().machine][1], 1), allow, step(_LOAD, 0)]
    for number, name in _names().items():
        answer = [notify]
        if name in _ONLY_IF:
            argument, bits = _ONLY_IF[name]
            answer = [step(_LOAD, 16 + 8 * argument), step(_JUMP_IF_BITS, bits, 0, 1), notify, allow]
        steps += [step(_JUMP_IF_EQUAL, number, 0, len(answer)), *answer]
    return b"".join([*steps, allow])


def _can_watch() -> bool:
    if sys.platform != "linux" or os.uname().machine not in _MACHINES:
        return False
    # From this level on, a parent may not read its child's memory.
    yama, too_strict = Path("/proc/sys/kernel/yama/ptrace_scope"), 2 if os.geteuid() else 3
    kernel = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    return kernel >= _OLDEST_KERNEL and not (yama.exists() and int(yama.read_text()) >= too_strict)


def watch_this_thread() -> int | None:
    """And every process that it starts. Returns the descriptor to `serve`, or None if that cannot be had."""
    if not _can_watch():
        return None
    libc, program = ctypes.CDLL(None), _program()
    steps = ctypes.create_string_buffer(program)
    described = struct.pack("HP", len(program) // 8, ctypes.addressof(steps))
    libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    for newer in (_WAIT_KILLABLE, 0):
        flags = _NEW_LISTENER | _KEEP_SPECULATION | newer
        listener: int = libc.syscall(_MACHINES[os.uname().machine][2], _SET_FILTER, flags, described)
        if listener >= 0:
            with contextlib.suppress(OSError):  # it saves time, from Linux 6.6 on
                fcntl.ioctl(listener, _SET_FLAGS, _WAKE_AT_ONCE)
            return listener
    return None


def serve(listener: int, home: str, refusal: Callable[[Iterator[Access]], int]) -> None:
    """For ever. `refusal` gives a call's errno, or 0 to let it go on. It is told of no file in `home`."""
    names, inside = _names(), os.path.join(home, "")
    while True:
        try:
            fcntl.ioctl(listener, _RECEIVE, received := bytearray(_NOTIFICATION.size))
            cookie, thread, _, number, _, _, *arguments = _NOTIFICATION.unpack(received)
            error = refusal(_Call(thread, arguments, inside).accesses(names[number]))
            fcntl.ioctl(listener, _SEND, _ANSWER.pack(cookie, 0, -error, 0 if error else _CONTINUE))
        except (FileNotFoundError, InterruptedError):  # the caller has been killed
            continue


class _Call:
    def __init__(self, thread: int, arguments: list[int], home: str) -> None:
        self._process, self._arguments, self._home = f"/proc/{thread}", arguments, home

    def accesses(self, name: str) -> Iterator[Access]:
        try:
            yield from filter(None, self._decode(name))
        except (OSError, OverflowError, ValueError, struct.error):
            # A call with a bad pointer fails by itself, and Landlock holds a process that hides its memory.
            return

    def _decode(self, name: str) -> Iterator[Access | None]:
        if name.startswith("open"):
            at = int(name != "open")
            flags = self._arguments[at + 1]
            flags = struct.unpack("Q", self._read(flags, 8))[0] if name == "openat2" else flags
            if_there = WRITE if flags & _CHANGES and not flags & os.O_EXCL else None
            yield self._file(_PathArgument(0 if at else None, at, if_there, bool(flags & os.O_CREAT)))
        elif name == "kill":
            yield _signal(self._integer(0))
        elif name in ("bind", "connect", "sendto"):
            at = 4 if name == "sendto" else 1
            yield self._address(self._read(self._arguments[at], min(self._integer(at + 1), 128)), name)
        yield from map(self._file, _CALLS[name][2])

    def _integer(self, position: int) -> int:
        return ctypes.c_int(self._arguments[position]).value

    def _read(self, address: int, size: int) -> bytes:
        memory = os.open(f"{self._process}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, address)
        finally:
            os.close(memory)

    def _absolute(self, text: bytes, folder: int = _WORKING_FOLDER) -> str:
        """As this process must spell it."""
        path = os.fsdecode(text.partition(b"\0")[0])
        if path.startswith("/"):
            return (
                path
                if path.startswith(self._home)
                else _OWN_PROCESS.sub(self._process, _STREAMS.get(path, path))
            )
        start = "cwd" if folder == _WORKING_FOLDER else f"fd/{folder}"
        return os.path.join(os.readlink(f"{self._process}/{start}"), path)

    def _file(self, argument: _PathArgument) -> Access | None:
        folder = _WORKING_FOLDER if argument.folder is None else self._integer(argument.folder)
        path = self._absolute(self._read(self._arguments[argument.path], _LONGEST_PATH), folder)
        if self._is_at_home(path):
            return None
        return file_access(path, argument.if_there, creates=argument.creates)

    def _is_at_home(self, path: str) -> bool:
        """Nearly every call is, and the kernel resolves a path ten times as fast as `realpath` does."""
        try:
            found = os.open(path, os.O_PATH)
        except FileNotFoundError:
            return not os.path.islink(path) and self._is_at_home(os.path.dirname(path.rstrip("/")))
        try:
            is_inside = f"{os.readlink(f'/proc/self/fd/{found}')}/".startswith(self._home)
        finally:
            os.close(found)
        return is_inside and path.startswith(self._home) and ".." not in path

    def _address(self, address: bytes, name: str) -> Access | None:
        family, port = struct.unpack_from("H", address)[0], int.from_bytes(address[2:4])
        if family == socket.AF_UNIX and address[2:3].strip(b"\0"):
            path = self._absolute(address[2:])
            if name == "bind":
                return file_access(path, None, creates=True)
            return Access(CONNECT, os.path.realpath(path)) if os.path.exists(path) else None
        if name == "bind" or family not in (socket.AF_INET, socket.AF_INET6):
            return None
        host = socket.inet_ntop(family, address[4:8] if family == socket.AF_INET else address[8:24])
        return Access(CONNECT, host.removeprefix("::ffff:"), port)


def _signal(pid: int) -> Access | None:
    """0 is the caller's own group, -1 is every process, and any other negative number is a group."""
    with contextlib.suppress(psutil.NoSuchProcess):
        if pid == -1 or (pid and psutil.Process() not in psutil.Process(abs(pid)).parents()):
            return Access(SIGNAL, "a process that the tests did not start")
    return None
