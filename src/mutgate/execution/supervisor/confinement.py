"""Keeps a worker's mutants from changing anything outside it that the unedited tests leave alone.

The allowance decides each call, to the single file and host. Landlock stands behind it, folder by
folder, for whatever the allowance is not asked about.
"""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import landlockpy
from landlockpy import AccessFS, AccessNet, Ruleset

from mutgate.execution.requests import RunResult, Setup
from mutgate.execution.supervisor import system_calls
from mutgate.worker.confining import audited_access
from mutgate.worker.confining.allowance import CREATE, REMOVE, WRITE, Access, Allowance, upwards
from mutgate.worker.confining.originals import keep_original
from mutgate.worker.coverage_map import TEST, WATCHED_CALLS, CoverageMap
from mutgate.workspace.restore import remove

Result = TypeVar("Result")

_FILE_RIGHTS = AccessFS.WRITE_FILE | AccessFS.TRUNCATE
_RIGHTS = (
    (_FILE_RIGHTS | AccessFS.REMOVE_DIR | AccessFS.REMOVE_FILE | AccessFS.REFER)
    | (AccessFS.MAKE_DIR | AccessFS.MAKE_REG | AccessFS.MAKE_SYM | AccessFS.MAKE_SOCK | AccessFS.MAKE_FIFO)
    | (AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK)
)
# The first version of Landlock forbids every move between folders, even inside the worktree.
_OLDEST_LANDLOCK = 2
_SEMAPHORES = "/dev/shm"
_ONLY_PYTHON = (
    "This system lets mutgate confine only Python code, which is weaker. A mutant can still change files"
    " and reach hosts through compiled code or another program."
)
_ONLY_LANDLOCK = (
    "This system does not let mutgate watch system calls, which is weaker. Name under writable the folders"
    " that the tests write to through compiled code or other programs. These can still reach any host."
)


class Confinement:
    def __init__(self, setup: Setup, coverage_map: CoverageMap, fail: Callable[[Exception], None]) -> None:
        """`fail` is told if the thread that answers system calls raises."""
        self._header, self._shared = coverage_map.header, setup.home / "allowance"
        folders = [os.path.realpath(each) for each in (setup.home, *setup.writable)]
        self._allowance = Allowance(folders, [_SEMAPHORES], str(setup.originals))
        self._lock = threading.Lock()
        # A filter holds for one thread and what it starts, so the supervisor's own calls stay unwatched.
        self._starter = ThreadPoolExecutor(1)
        self._ruleset: Ruleset | None = None
        self._weakness, self._is_audited = "", False
        if "/" in folders:
            return
        if (
            sys.platform == "linux"
            and landlockpy.supported()
            and landlockpy.abi_version() >= _OLDEST_LANDLOCK
        ):
            self._ruleset = Ruleset(handled_fs=_RIGHTS, handled_net=AccessNet.NONE)
            for folder in (*folders, *filter(os.path.isdir, [_SEMAPHORES])):
                self._grant(folder)
            for devices in ("/dev", "/proc"):
                self._ruleset.allow_path(devices, _FILE_RIGHTS)
        if (listener := self.in_starter(system_calls.watch_this_thread)) is not None:
            threading.Thread(target=self._serve, args=(listener, folders[0], fail), daemon=True).start()
        else:
            self._weakness, self._is_audited = _ONLY_LANDLOCK if self._ruleset else _ONLY_PYTHON, True
            setup.originals.mkdir(0o700, exist_ok=True)  # the tests' own processes must make the copies
            self._grant(str(setup.originals))
            self._shared.write_bytes(audited_access.save(self._allowance))

    @property
    def ruleset(self) -> int:
        """The descriptor of Landlock's rules, or 0."""
        return self._ruleset.fileno() if self._ruleset else 0

    def in_starter(self, start: Callable[[], Result]) -> Result:
        """Every process that runs the project's code must be started through this."""
        return self._starter.submit(start).result()

    def _serve(self, listener: int, home: str, fail: Callable[[Exception], None]) -> None:
        try:
            system_calls.serve(listener, home, self._refusal)
        except Exception as error:
            fail(error)

    def _refusal(self, accesses: Iterator[Access]) -> int:
        self._header[WATCHED_CALLS] = (self._header[WATCHED_CALLS] + 1) % 2**30
        with self._lock:
            test = self._header[TEST]
            for access in accesses:
                if not self._allowance.allows(access, test):
                    return access.error
                if self._allowance.is_to_users_file(access):
                    keep_original(self._allowance.originals, access)
            return 0

    def _grant(self, path: str) -> None:
        """A rule needs something that exists, so it may go to a folder above."""
        if self._ruleset:
            there = next(filter(os.path.exists, upwards(path)))
            with contextlib.suppress(FileNotFoundError):  # another worker's test has just removed it
                self._ruleset.allow_path(there, _RIGHTS if os.path.isdir(there) else _FILE_RIGHTS)

    @contextlib.contextmanager
    def _held(self) -> Iterator[Allowance]:
        with self._lock:
            if self._is_audited:
                self._allowance = audited_access.load(self._shared.read_bytes())
            yield self._allowance
            if self._is_audited:
                self._shared.write_bytes(audited_access.save(self._allowance))

    def learn(self, accesses: Iterable[Access]) -> None:
        """From the unedited runs of any worker."""
        with self._held() as allowance:
            for access in accesses:
                allowance.add(access)
                if access.kind in (CREATE, REMOVE):
                    self._grant(os.path.dirname(access.target))
                elif access.kind == WRITE:
                    self._grant(access.target)

    def begin(self, *, confined: bool) -> None:
        self.learn(self._allowance.learnt)  # what a server did as it started
        with self._held() as allowance:
            allowance.is_enforced = confined

    def end(self, result: RunResult) -> RunResult:
        """Removes what a confined run has made outside, which the next run would find in its way."""
        with self._held() as allowance:
            learnt, refused, made = allowance.learnt, allowance.refused, allowance.made
            allowance.is_enforced, allowance.learnt, allowance.refused, allowance.made = False, [], [], set()
        for path in made:
            remove(path)
        in_failed_test = (access for test, access in refused if test == result.test)
        reason = next(in_failed_test, refused[0][1]) if refused else None
        return replace(result, learnt=tuple(learnt), refused=reason, weakness=self._weakness)
