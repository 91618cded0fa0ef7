"""The supervisor's end of a fork server."""

import contextlib
import select
import socket
from collections.abc import Mapping
from pathlib import Path

import psutil

from mutgate.execution.supervisor import processes
from mutgate.worker.protocol import Advance, Preload, PytestRequest, Reply, decode, encode

_SECONDS_TO_TEAR_DOWN = 20


class ServerHandle:
    def __init__(
        self, arguments: list[str], folder: Path, environment: Mapping[str, str], log: Path, ruleset: int
    ) -> None:
        """The server's children need `ruleset`. The server itself runs only unedited code."""
        self._socket, theirs = socket.socketpair()
        with theirs:
            arguments = [*arguments, str(theirs.fileno())]
            self._process = processes.start(
                arguments, folder, environment, log, [*filter(None, (theirs.fileno(), ruleset))]
            )
        self.pid = self._process.pid
        self.is_preloaded, self.seconds_to_start = False, 0.0
        self.place = (0, 0)  # the test that comes next, and how many of its fixtures are set up
        self._replies = self._socket.makefile("rb")

    def send(self, message: Advance | PytestRequest | Preload) -> None:
        with contextlib.suppress(OSError):  # its death shows in the reply
            self._socket.sendall(encode(message))

    def has_replied(self, seconds: float) -> bool:
        return bool(select.select([self._socket], [], [], seconds)[0])

    def reply(self) -> Reply | None:
        """None if the server has died."""
        try:
            return decode(self._replies.readline(), Reply)
        except (OSError, ValueError):
            return None

    def holds_processes(self) -> bool:
        return bool(psutil.Process(self.pid).children())

    def memory(self) -> int:
        return psutil.Process(self.pid).memory_info().rss

    def kill(self) -> None:
        processes.end_group(self.pid)

    def stop(self) -> None:
        """Its fixtures may hold something outside the worktree, so it gets the time to tear them down."""
        if self.place > (0, 0):
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_WR)
            self.has_replied(_SECONDS_TO_TEAR_DOWN)
        self.kill()
        self._process.wait()
        self._replies.close()
        self._socket.close()
