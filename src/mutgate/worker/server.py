"""A process that waits, warm, and forks a child for each trial."""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import signal
import stat
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import PathFinder
from typing import Any

from . import current
from .coverage_map import PID, SPAWNED
from .loader import is_in_worktree
from .protocol import Expected, Order, Reply, decode, encode

_PR_SET_PDEATHSIG = 1
if sys.platform == "linux":
    import ctypes

    _prctl = ctypes.CDLL(None).prctl


def die_with_parent() -> None:
    if sys.platform == "linux":
        _prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))


def limit_files(order: Order) -> None:
    """A flood of output ends in an error rather than in a full disk. A crash leaves no core."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if order.largest_file:
            with contextlib.suppress(ValueError):  # the limit is lower already
                resource.setrlimit(resource.RLIMIT_FSIZE, (order.largest_file, order.largest_file))


class Server:
    def __init__(self, channel: int) -> None:
        self._channel = channel
        os.set_inheritable(channel, False)
        self._inherited = set(open_descriptors())
        self._files: list[tuple[int, int, int | None]] = []

    def reply(self, reply: Reply) -> None:
        os.write(self._channel, encode(reply))

    def receive(self, expected: type[Expected]) -> Expected:
        line = b""
        while not line.endswith(b"\n"):
            chunk = os.read(self._channel, 1 << 16)
            if not chunk:
                os._exit(0)
            line += chunk
        return decode(line, expected)

    def settle(self) -> str | None:
        """Gets ready to fork, or says why a fork of this process would not be like the process."""
        self._files.clear()
        for descriptor, status in open_descriptors().items():
            if descriptor in self._inherited and descriptor > 2:
                continue
            if stat.S_ISREG(status.st_mode):
                # pytest captures output in nameless files, which forks share.
                size = None if status.st_nlink else status.st_size
                self._files.append((descriptor, os.lseek(descriptor, 0, os.SEEK_CUR), size))
            elif not stat.S_ISCHR(status.st_mode):
                return "a socket, pipe or event loop is opened before the tests start"
            elif os.path.realpath(f"/dev/fd/{descriptor}").startswith(("/dev/nvidia", "/dev/kfd")):
                return "the GPU is initialised before the tests start"
        if _shares_memory():
            return "shared memory is made before the tests start"
        gc.collect()
        gc.freeze()  # the collector would otherwise copy every page in every child
        return None

    def fork(self, order: Order) -> bool:
        """True in the child. The server returns when the child has ended."""
        pid = os.fork()
        if pid == 0:
            current.coverage_map.slots[SPAWNED] = 0  # this fork is not the test's
            os.setsid()
            die_with_parent()
            limit_files(order)
            return True
        current.coverage_map.header[PID] = pid
        _, status = os.waitpid(pid, 0)
        self.rewind_files()
        self.reply(Reply(exit_code=os.waitstatus_to_exitcode(status)))
        return False

    def rewind_files(self) -> None:
        for descriptor, position, size in self._files:
            if size is not None and os.fstat(descriptor).st_size != size:
                os.ftruncate(descriptor, size)
            os.lseek(descriptor, position, os.SEEK_SET)


def open_descriptors() -> dict[int, os.stat_result]:
    found = {}
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):  # the listing's own
            found[descriptor] = os.fstat(descriptor)
    return found


def _shares_memory() -> bool:
    if sys.platform != "linux":
        return False
    with open("/proc/self/maps", "rb") as maps:
        return any(b" rw-s " in line and not line.endswith(b"/board\n") for line in maps)


class _KeepProjectOut:
    """While a library is preloaded, the project's own modules cannot be imported."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> None:
        spec = PathFinder.find_spec(name, path)
        if spec and is_in_worktree(spec.origin):
            raise RuntimeError(f"{name} must be imported by the tests")


def preload(names: Sequence[str]) -> None:
    """Imports, once, the libraries that each child would otherwise import for itself."""
    sys.meta_path.insert(0, _KeepProjectOut)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name in names:
            if name not in sys.modules:
                with contextlib.suppress(BaseException):
                    importlib.import_module(name)
    sys.meta_path.remove(_KeepProjectOut)
