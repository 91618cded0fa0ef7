"""Wall time, CPU time and peak memory of one command."""

import contextlib
import os
import resource
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

_MOST_SECONDS = 1800
_MOST_ADDRESS_SPACE = 8 * 2**30  # for each process: not every tool caps a runaway mutant
_SAMPLE_SECONDS = 0.5


@dataclass(frozen=True)
class Timing:
    code: int
    wall: float
    cpu: float
    peak_mb: int  # resident, summed over its processes, so shared pages count more than once
    main_process_mb: int


def timed(folder: Path, *command: object) -> Timing:
    """Its output goes to a log beside the folder."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    environment["PATH"] = f"{Path(str(command[0])).parent}{os.pathsep}{environment['PATH']}"
    cpu_before, started, peak, main_peak = _cpu_seconds(), time.monotonic(), 0, 0
    with folder.with_name(f"{folder.name}.log").open("ab") as log:
        process = psutil.Popen(
            list(map(str, command)),
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (_MOST_ADDRESS_SPACE,) * 2),
        )
    while True:
        with contextlib.suppress(psutil.TimeoutExpired):
            code = process.wait(_SAMPLE_SECONDS)
            wall = time.monotonic() - started
            return Timing(
                int(code), round(wall, 2), round(_cpu_seconds() - cpu_before, 1), peak >> 20, main_peak >> 20
            )
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            main_peak = max(main_peak, process.memory_info().rss)
            peak = max(peak, sum(each.memory_info().rss for each in family))
            for each in family if time.monotonic() - started > _MOST_SECONDS else ():
                each.kill()


def _cpu_seconds() -> float:
    """The whole machine's, since a tool may leave processes that nobody waits for."""
    times = psutil.cpu_times()
    return times.user + times.nice + times.system
