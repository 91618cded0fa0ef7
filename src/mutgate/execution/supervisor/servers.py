"""The supervisor's end of a fork server."""

import contextlib
import select
import socket
from collections.abc import Mapping
from pathlib import Path

import psutil

from mutgate.execution.supervisor import processes
from mutgate.worker.protocol import Advance, Preload, PytestRequest, Reply, decode, encode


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
        self.is_preloaded = False
        self.staying: int | None = None  # the process id of a child that waits for another request
        self.tests_run: tuple[int, ...] = ()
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

    def dismiss_child(self) -> None:
        if self.staying:
            processes.end_group(self.staying)
            self.staying = None
            self.reply()

    def stop(self) -> None:
        processes.end_group(self.pid)
        self._process.wait()
        self._replies.close()
        self._socket.close()
