"""The cores, memory and GPUs that workers may use. GPUs are found without initialising CUDA."""

import math
import os
import re
import shutil
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import psutil

from mutgate.errors import CannotCheck

_CGROUP = Path("/sys/fs/cgroup")
_CARD = re.compile(r"(?m)^GPU (\d+):.*UUID: ([^)\s]+).*((?:\n\s+MIG.*)*)")
_SLICE = re.compile(r"UUID: ([^)\s]+)")
_ON_WSL = "/usr/lib/wsl/lib/nvidia-smi"  # which is not on the PATH of a service or of sudo


def require_posix() -> None:
    """Windows has no fork, and its console scripts would run the unedited code."""
    if sys.platform == "win32":
        remedy = "Run it in WSL, on a clone inside WSL's own file system. `floors` and `report` work here."
        raise CannotCheck("mutgate cannot run tests on Windows.", remedy)


def cores(cgroup: Path = _CGROUP) -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else psutil.cpu_count() or 1
    quota = _limit(cgroup, "cpu.max") or _limit(cgroup, "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    return min(count, math.ceil(quota[0] / quota[1])) if quota else count


def memory(cgroup: Path = _CGROUP) -> int:
    limit = _limit(cgroup, "memory.max") or _limit(cgroup, "memory/memory.limit_in_bytes")
    return min([psutil.virtual_memory().total, *limit])


def _limit(cgroup: Path, *files: str) -> list[int]:
    """A container's numbers in these files. Empty if it sets no such limit."""
    try:
        numbers = [int(word) for file in files for word in (cgroup / file).read_text().split()]
    except (OSError, ValueError):  # `max` is no limit
        return []
    return numbers if min(numbers, default=0) > 0 else []


def visible_devices() -> tuple[str, ...]:
    """Each as CUDA_VISIBLE_DEVICES would name it."""
    try:
        listing = subprocess.run(
            [shutil.which("nvidia-smi") or _ON_WSL, "-L"],
            capture_output=True,
            text=True,
            timeout=60,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return ()
    cards = {index: (uuid, _SLICE.findall(rest)) for index, uuid, rest in _CARD.findall(listing)}
    given = os.environ.get("CUDA_VISIBLE_DEVICES")
    if given is None:  # a card that is divided can be used only through its slices
        return tuple(each for index, (_, slices) in cards.items() for each in slices or [index])
    uuids = [each for uuid, slices in cards.values() for each in (uuid, *slices)]

    def exists(name: str) -> bool:
        start = re.sub(r"^MIG-(GPU-[^/]+)/\d+/\d+$", r"\1", name)  # the older name of a slice
        return name in cards or (
            len(start) > len("GPU-") and any(each.startswith((start, name)) for each in uuids)
        )

    # CUDA ignores everything from the first name that it does not know.
    return tuple(dict.fromkeys(takewhile(exists, (name.strip() for name in given.split(",")))))
