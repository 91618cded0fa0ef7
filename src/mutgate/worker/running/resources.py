"""What a process holds that a fork of it would lose, or would share with it."""

from __future__ import annotations

import contextlib
import gc
import mmap
import os
import stat
import sys
import threading
from collections.abc import Generator
from os import fstat, listdir  # bound now: a test may replace them
from resource import RUSAGE_SELF, getrusage
from time import sleep
from typing import Any

import pytest

from .. import current
from ..coverage_map import WATCHED_CALLS
from ..probing import events
from ..probing.loader import read_bytes

Resource = tuple[str, int]  # a description, and the thread's id or the descriptor
THREAD, CONNECTION = "a thread", "a socket, pipe or event loop"
_GPU, _LOCK = "the GPU", "a lock on a file"
_GPU_FILES = ("/dev/nvidia", "/dev/kfd", "/dev/dxg")  # the others are AMD's and WSL2's
_NULL_DEVICE = os.stat(os.devnull).st_rdev
_LOOKS_AT_ENDING_THREADS = 15  # a thread that was told to stop takes a moment to go


def open_descriptors() -> dict[int, os.stat_result]:
    found = {}
    for descriptor in map(int, listdir("/dev/fd")):
        with contextlib.suppress(OSError):  # the listing's own
            found[descriptor] = fstat(descriptor)
    return found


def held_resources() -> set[Resource]:
    held = {(THREAD, thread) for thread in _thread_ids()}
    for descriptor, status in open_descriptors().items():
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISCHR(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            held.add((CONNECTION, descriptor))
        elif stat.S_ISCHR(status.st_mode) and status.st_rdev != _NULL_DEVICE and _is_gpu(descriptor):
            held.add((_GPU, descriptor))
        elif stat.S_ISREG(status.st_mode) and _is_locked(descriptor):
            held.add((_LOCK, descriptor))
    return held


def _is_locked(descriptor: int) -> bool:
    """SQLite locks a file for the length of a transaction. `/proc/locks` takes 10 ms to say the same."""
    with contextlib.suppress(OSError):  # only Linux tells
        return b" POSIX " in read_bytes(f"/proc/self/fdinfo/{descriptor}")
    return False


def waits() -> int:
    """How many times this process has given up its core, other than to have a system call looked at."""
    return getrusage(RUSAGE_SELF).ru_nvcsw - current.coverage_map.header[WATCHED_CALLS]


def activity() -> tuple[int, int]:
    """It changes whenever a resource may have been started, and costs much less than a look."""
    return waits(), events.resources_started


def lasting_resources(known: set[Resource]) -> set[Resource]:
    """Those besides the known ones, without any thread that is just ending."""
    for _ in range(_LOOKS_AT_ENDING_THREADS):
        new = held_resources() - known
        if {description for description, _ in new} != {THREAD}:
            break
        sleep(0.002)
    return new


def _thread_ids() -> set[int]:
    if sys.platform != "linux":
        return {thread.native_id or 0 for thread in threading.enumerate()}
    return set(map(int, listdir("/proc/self/task")))


def _is_gpu(descriptor: int) -> bool:
    return os.path.realpath(f"/dev/fd/{descriptor}").startswith(_GPU_FILES)


def _shares_memory() -> bool:
    if sys.platform != "linux":
        return _holds_shared_object()
    maps = read_bytes("/proc/self/maps")
    return maps.count(b" rw-s ") > maps.count(b"/coverage-map\n")


def _holds_shared_object() -> bool:
    """With no list of mappings to read, it looks for maps, and for locks between processes."""
    lock = getattr(sys.modules.get("multiprocessing.synchronize"), "SemLock", mmap.mmap)
    was_frozen, own = gc.get_freeze_count(), getattr(getattr(current, "coverage_map", None), "slots", None)
    gc.unfreeze()
    found = [
        each for each in gc.get_objects() if issubclass(type(each), (mmap.mmap, lock)) and each is not own
    ]
    if was_frozen:
        gc.freeze()
    return any(
        not isinstance(each, mmap.mmap) or not (each.closed or memoryview(each).readonly) for each in found
    )


class ForkCheck:
    """A pytest plugin. What other plugins start for themselves is no obstacle, since no test asked for it."""

    def __init__(self) -> None:
        self._allowed = held_resources()
        self._after_conftests: set[Resource] = set()
        self.has_plugin_resources = False

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        self._allow(held_resources())
        yield
        self._after_conftests = held_resources()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self) -> Generator[None, Any, None]:
        self._allow(held_resources() - self._after_conftests)
        yield

    def _allow(self, resources: set[Resource]) -> None:
        if not events.project_started_resource:
            self.has_plugin_resources |= bool(resources - self._allowed)
            self._allowed |= {each for each in resources if each[0] != _GPU}

    def new_resource(self) -> str | None:
        held = lasting_resources(self._allowed)
        return min(held)[0] if held else None

    def obstacle(self) -> str | None:
        """Why a fork of this process would not be like the process."""
        return self.new_resource() or ("shared memory" if _shares_memory() else None)
