"""Starting and ending the processes below a supervisor."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

import psutil

from mutgate.worker.confining.restraint import restrain

_PR_SET_CHILD_SUBREAPER = 36
_starting = threading.Lock()
_environments: set[str] = set()  # the virtual environments that processes were started in


def adopt_orphans() -> None:
    """A daemon that a test starts then stays our descendant, and can be found."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)


def start(
    arguments: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    log: Path,
    keep: Sequence[int] = (),
    largest_file: int | None = None,
    ruleset: int = 0,
) -> "subprocess.Popen[bytes]":
    _environments.add(environment["VIRTUAL_ENV"])
    with _starting, log.open("ab") as output:
        return subprocess.Popen(
            arguments,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=keep,
            start_new_session=True,
            preexec_fn=partial(restrain, largest_file, ruleset),
        )


def end_group(pid: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGKILL)


def end_descendants(protected_pids: Collection[int] = (), *, for_good: bool = False) -> None:
    if for_good:
        _starting.acquire()
    deadline = time.monotonic() + 10
    while time.monotonic() < deadline:
        found = {*psutil.Process().children(recursive=True), *_orphans()}
        strays = [each for each in found if each.pid not in protected_pids]
        if not strays:
            return
        for stray in strays:
            with contextlib.suppress(psutil.Error):
                stray.kill()
        psutil.wait_procs(strays, timeout=0.05)


def _orphans() -> list[psutil.Process]:
    """Only Linux lets us adopt them. Elsewhere they are known by the worker's own environment."""
    if sys.platform == "linux":
        return []
    everyone = psutil.process_iter(["environ"])
    return [each for each in everyone if (each.info["environ"] or {}).get("VIRTUAL_ENV") in _environments]
