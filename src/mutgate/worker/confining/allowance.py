"""What a mutant may do outside its worker's folder: what the unedited tests were seen to do."""

from __future__ import annotations

import errno
import re
import stat
from collections.abc import Iterable, Iterator
from os import lstat  # bound now: a test may replace it in `os`
from os.path import basename, dirname, isdir, join, realpath
from typing import NamedTuple

CREATE, WRITE, REMOVE, CONNECT, SIGNAL = "create", "write to", "delete or move", "connect to", "signal"
# The system picks a free port from here upwards, so such a port differs in every run.
_FIRST_FREE_PORT = 32768
_OF_A_PROCESS = re.compile(r"/proc/\d+/")
_BYTECODE = re.compile(r"/__pycache__(/[^/]+\.pyc(\.\d+)?)?$")


class Access(NamedTuple):
    kind: str
    target: str  # a real path, a host or a process
    port: int = 0

    def __str__(self) -> str:
        return f"{self.kind} {self.target}{f' port {self.port}' if self.port else ''}"

    @property
    def error(self) -> int:
        """The errno of its refusal. Code that copes with a server being down should cope with this too."""
        return errno.ECONNREFUSED if self.kind == CONNECT else errno.EACCES


def file_access(path: str, if_there: str | None, *, creates: bool) -> Access | None:
    """`if_there` is what the call does to a file that exists. None if the call can change nothing."""
    path = path.rstrip("/") or "/"
    is_entry = if_there in (REMOVE, None) and basename(path) not in (".", "..")
    path = join(realpath(dirname(path)), basename(path)) if is_entry else realpath(path)
    try:
        mode = lstat(path).st_mode
    except OSError:
        is_possible = creates and isdir(dirname(path)) and not path.startswith("/proc/")
        return Access(CREATE, path) if is_possible else None
    is_device = stat.S_ISCHR(mode) or _OF_A_PROCESS.match(path)
    return None if if_there is None or (if_there == WRITE and is_device) else Access(if_there, path)


def upwards(path: str) -> Iterator[str]:
    while path != "/":
        yield path
        path = dirname(path)
    yield path


class Allowance:
    """It learns from runs of unedited code, and holds the others to what it has learnt."""

    def __init__(
        self, folders: Iterable[str], open_to_new_files: Iterable[str] = (), originals: str = ""
    ) -> None:
        self.originals = originals  # the folder for copies of the user's files
        self.is_enforced = False
        self.learnt: list[Access] = []
        self.refused: list[tuple[int, Access]] = []  # with the test that was running
        self.made: set[str] = set()  # by a confined run, under names that the unedited tests did not use
        self._free = set(folders)  # with all that is in them
        self._above_free = {up for folder in self._free for up in upwards(folder)}
        self._open_to_new_files = set(open_to_new_files)
        self._not_users = self._free | self._open_to_new_files
        self._known: set[Access] = set()
        self._ports: dict[str, set[int]] = {}

    def add(self, access: Access) -> None:
        self._known.add(access)
        if access.kind == CREATE:
            self._free.add(access.target)
            self._open_to_new_files.add(dirname(access.target))
        elif access.kind == CONNECT:
            self._ports.setdefault(access.target, set()).add(min(access.port, _FIRST_FREE_PORT))

    def allows(self, access: Access, test: int) -> bool:
        if self._is_known(access):
            return True
        if _BYTECODE.search(access.target):  # Python goes on without it
            return not self.is_enforced
        if not self.is_enforced:
            self.add(access)
            self.learnt.append(access)
        elif access.kind == CREATE and dirname(access.target) in self._open_to_new_files:
            self.made.add(access.target)
        else:
            self.refused += [] if (test, access) in self.refused[-1:] else [(test, access)]
            return False
        return True

    def is_to_users_file(self, access: Access) -> bool:
        is_of_file = access.kind in (CREATE, WRITE, REMOVE) and not _BYTECODE.search(access.target)
        return is_of_file and self._not_users.isdisjoint(upwards(access.target))

    def _is_known(self, access: Access) -> bool:
        kind, target, port = access
        if kind == SIGNAL:
            return access in self._known
        if kind == CONNECT and not target.startswith("/"):
            ports = self._ports.get(target, ())
            return len(ports) > 1 or min(port, _FIRST_FREE_PORT) in ports
        return (
            any(up in self._free or up in self.made for up in upwards(target))
            or not self._known.isdisjoint((access, Access(REMOVE, target)))
            or (kind == CREATE and target in self._above_free)
        )
