"""Watches the time and memory that a run's processes use."""

import contextlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cache

import psutil

from mutgate.execution.requests import COMPUTING, WAITING, Activity, Limits, SuiteFacts
from mutgate.worker.coverage_map import MODE, NO_PROBES, NO_TEST, PID, SPAWNED, STEP, TEST, CoverageMap

_POLL_SECONDS = 0.05
_POLLS_PER_SEARCH = 10


@cache
def _status_tells() -> bool:
    """On macOS and Windows psutil calls every process running, so there only processor time counts."""
    statuses = (process.info["status"] for process in psutil.process_iter(["status"]))
    return any(status not in (psutil.STATUS_RUNNING, None) for status in statuses)


@dataclass
class LimitMonitor:
    """Holds one run to its limits.

    Time spent waiting for a core counts as neither computing nor waiting, so a busy machine does
    not make a test look hung.
    """

    coverage_map: CoverageMap
    facts: SuiteFacts
    limits: Limits
    protected_pids: Collection[int]  # the servers
    tell: Callable[[Activity], None]
    peak_memory: int = 0
    hung: str = ""  # COMPUTING or WAITING
    over_memory: bool = False
    _polls: int = 0
    _activity: Activity = Activity.BUSY
    _found: set[int] = field(default_factory=set)

    def until(self, ended: Callable[[float], bool]) -> bool:
        """False if a limit was passed first."""
        step, cpu_by_pid, computed, waited = None, dict[int, float](), 0.0, 0.0
        while not ended(_POLL_SECONDS):
            cpu, memory, runnable = self._sample(cpu_by_pid)
            self.peak_memory = max(self.peak_memory, memory)
            activity = Activity.BUSY if runnable or cpu > _POLL_SECONDS / 2 else Activity.IDLE
            if activity is not self._activity:
                self._activity = activity
                self.tell(activity)
            if step != self.coverage_map.header[STEP]:
                step, computed, waited = self.coverage_map.header[STEP], 0.0, 0.0
            else:
                computed += min(cpu, _POLL_SECONDS * 2)  # many threads do not make time pass faster
                waited += 0 if runnable else max(_POLL_SECONDS - cpu, 0)
            self.over_memory = memory > self.limits.memory
            if self.limits.time:
                usual = self.limits.time.factor * self._usual_seconds()
                if computed > self.limits.time.computing + usual:
                    self.hung = COMPUTING
                elif waited > self.limits.time.waiting + usual:
                    self.hung = WAITING
            if self.hung or self.over_memory:
                return False
        return True

    def _usual_seconds(self) -> float:
        test = self.coverage_map.header[TEST]
        return self.facts.startup_seconds if test == NO_TEST else self.facts.test_seconds[test]

    def _sample(self, cpu_by_pid: dict[int, float]) -> tuple[float, int, bool]:
        cpu, memory, runnable = 0.0, 0, False
        for pid in self._pids():
            with contextlib.suppress(psutil.Error), (process := psutil.Process(pid)).oneshot():
                used = sum(process.cpu_times()[:4])
                cpu += max(used - cpu_by_pid.get(pid, 0), 0)
                cpu_by_pid[pid] = used
                memory += process.memory_info().rss
                runnable |= process.status() == psutil.STATUS_RUNNING
        return cpu, memory, runnable and _status_tells()

    def _pids(self) -> set[int]:
        """Finding descendants reads every process on the machine, so it is done sparingly."""
        self._polls += 1
        own = self.coverage_map.header[PID]
        is_watched = self.coverage_map.header[MODE] != NO_PROBES
        if (
            not (own and is_watched)
            or self.coverage_map.slots[SPAWNED]
            or not self._polls % _POLLS_PER_SEARCH
        ):
            self._found = {child.pid for child in psutil.Process().children(recursive=True)}
        return (self._found | {own}) - {0, *self.protected_pids}
