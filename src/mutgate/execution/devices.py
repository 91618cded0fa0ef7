"""The cores and GPUs that workers may use. GPUs are found without initialising CUDA."""

import os
import re
import subprocess
from itertools import takewhile

import psutil


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else psutil.cpu_count() or 1


def visible_devices() -> tuple[str, ...]:
    """Each as CUDA_VISIBLE_DEVICES would name it."""
    try:
        listing = subprocess.run(
            ["nvidia-smi", "-L"], capture_output=True, text=True, timeout=60, check=True
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return ()
    indexes = re.findall(r"^GPU (\d+):", listing, re.MULTILINE)
    uuids = re.findall(r"UUID: ([^)\s]+)", listing)
    given = os.environ.get("CUDA_VISIBLE_DEVICES")
    if given is None:
        return tuple(indexes)

    def exists(name: str) -> bool:
        return name in indexes or (len(name) > len("GPU-") and any(uuid.startswith(name) for uuid in uuids))

    # CUDA ignores everything from the first name that it does not know.
    return tuple(takewhile(exists, (name.strip() for name in given.split(","))))
