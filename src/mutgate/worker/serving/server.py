"""A process that waits, warm, and forks a child for each request."""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import stat
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib.machinery import PathFinder
from typing import Any

from .. import current
from ..confining.restraint import restrain
from ..coverage_map import PID, RULESET, SPAWNED
from ..probing.loader import is_in_worktree
from ..protocol import Expected, PytestRequest, Reply, decode, encode
from ..running.resources import ForkCheck, open_descriptors


class Server:
    def __init__(self, channel: int) -> None:
        self._channel = channel
        os.set_inheritable(channel, False)
        self.fork_check = ForkCheck()
        self._inherited = set(open_descriptors()) - {1, 2}
        self.on_end: Callable[[], None] = lambda: None
        self._files: list[tuple[int, int, int | None]] = []

    def reply(self, reply: Reply) -> None:
        os.write(self._channel, encode(reply))

    def receive(self, expected: type[Expected]) -> Expected:
        line = b""
        while not line.endswith(b"\n"):
            chunk = os.read(self._channel, 1 << 16)
            if not chunk:
                self.on_end()
                os._exit(0)
            line += chunk
        return decode(line, expected)

    def get_ready(self) -> None:
        """Prepares to fork, and replies with whatever stands in the way."""
        gc.collect()
        gc.freeze()  # the collector would otherwise copy every page in every child
        self.note_files()
        self.reply(Reply(refused=self.fork_check.obstacle()))

    def note_files(self) -> None:
        """A fork shares the position in each open file, which is put back when the fork has ended."""
        self._files = [
            # pytest captures output in nameless files, which forks share.
            (descriptor, os.lseek(descriptor, 0, os.SEEK_CUR), None if status.st_nlink else status.st_size)
            for descriptor, status in open_descriptors().items()
            if stat.S_ISREG(status.st_mode) and descriptor not in self._inherited
        ]

    def fork(self, request: PytestRequest) -> bool:
        """True in the child. The server returns when the child has ended."""
        with warnings.catch_warnings():
            # Python warns of a plugin's thread, and the project's filters may make that an error.
            warnings.simplefilter("ignore")
            pid = os.fork()
        if pid == 0:
            current.coverage_map.slots[SPAWNED] = 0  # this fork is not the test's
            os.setsid()
            restrain(request.largest_file, current.coverage_map.header[RULESET])
            return True
        current.coverage_map.header[PID] = pid
        _, status = os.waitpid(pid, 0)
        self._rewind_files()
        self.reply(Reply(exit_code=os.waitstatus_to_exitcode(status)))
        return False

    def _rewind_files(self) -> None:
        for descriptor, position, size in self._files:
            if size is not None and os.fstat(descriptor).st_size != size:
                os.ftruncate(descriptor, size)
            os.lseek(descriptor, position, os.SEEK_SET)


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
                # A test that needs the library will import it, and meet the same error.
                with contextlib.suppress(BaseException):
                    importlib.import_module(name)
    sys.meta_path.remove(_KeepProjectOut)
