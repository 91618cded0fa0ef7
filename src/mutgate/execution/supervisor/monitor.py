"""Watches the time and memory that a run's processes use."""

import contextlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cache

import psutil

from mutgate.execution.requests import COMPUTING, WAITING, Activity, Limits, SuiteFacts, TimeLimit
from mutgate.worker.coverage_map import (
    MODE,
    NO_PROBES,
    NO_TEST,
    PID,
    SPAWNED,
    STEP,
    TEST,
    WATCHED_CALLS,
    CoverageMap,
)

_POLL_SECONDS = 0.05
_POLLS_PER_SEARCH = 10
_MOST_LONG_WAITS = 5


@cache
def _status_tells() -> bool:
    """On macOS and Windows psutil calls every process running, so there only processor time counts."""
    statuses = (process.info["status"] for process in psutil.process_iter(["status"]))
    return any(status not in (psutil.STATUS_RUNNING, None) for status in statuses)


@dataclass
class _Clock:
    """Of one step of a run, such as a test."""

    step: int
    first_wakings: int
    wakings: int
    computed: float = 0
    waited: float = 0
    this_wait: float = 0

    def count(self, cpu: float, is_runnable: bool, wakings: int) -> None:
        idle = 0 if is_runnable else max(_POLL_SECONDS - cpu, 0)
        self.computed += min(cpu, _POLL_SECONDS * 2)  # many threads do not make time pass faster
        self.waited += idle
        self.this_wait = self.this_wait + idle if wakings == self.wakings else 0
        self.wakings = wakings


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
        clock, cpu_by_pid = None, dict[int, float]()
        while not ended(_POLL_SECONDS):
            cpu, memory, runnable = self._sample(cpu_by_pid)
            self.peak_memory = max(self.peak_memory, memory)
            activity = Activity.BUSY if runnable or cpu > _POLL_SECONDS / 2 else Activity.IDLE
            if activity is not self._activity:
                self._activity = activity
                self.tell(activity)
            step, wakings = self.coverage_map.header[STEP], self._wakings()
            if clock and clock.step == step:
                clock.count(cpu, runnable, wakings)
            else:
                clock = _Clock(step, wakings, wakings)
            self.over_memory = memory > self.limits.memory
            self.hung = self._hang(clock, self.limits.time) if self.limits.time else ""
            if self.hung or self.over_memory:
                return False
        return True

    def _hang(self, clock: _Clock, limit: TimeLimit) -> str:
        test, facts = self.coverage_map.header[TEST], self.facts
        seconds, waits = (facts.startup_seconds, 0) if test == NO_TEST else facts.usual[test]
        if clock.computed > limit.computing + limit.factor * seconds:
            return COMPUTING
        # A test that waits about as often as usual, only longer, is on its way to its end. A busy machine
        # adds a few waits of its own, as for a page of memory.
        is_finite = clock.wakings - clock.first_wakings <= 2 * waits + 1
        waited = max(clock.this_wait, clock.waited / _MOST_LONG_WAITS) if is_finite else clock.waited
        return WAITING if waited > limit.waiting + limit.factor * seconds else ""

    def _wakings(self) -> int:
        header = self.coverage_map.header
        with contextlib.suppress(psutil.Error):
            return psutil.Process(header[PID]).num_ctx_switches().voluntary - header[WATCHED_CALLS]
        return 0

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
