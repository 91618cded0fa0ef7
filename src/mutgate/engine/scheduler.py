"""Gives runs to workers in the order of the suite, since a swap server can only go forward.

A run that lies behind every server costs a restart, so it waits until nothing lies ahead.
"""

import math
import threading
import time
from bisect import bisect_left, insort
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from mutgate.engine.order import TestOrder
from mutgate.engine.runs import Executor, Run, Steps
from mutgate.execution.requests import RunResult
from mutgate.results.verdict import Route

Position = tuple[int, int, int]  # the route's rank, the server's next test, and how many fixtures that has
_RANKS = {route: rank for rank, route in enumerate(Route)}
_SWAP = _RANKS[Route.SWAP]
_SECONDS_PER_TRIAL = 0.05
_SECONDS_NOT_WORTH_SHARING = 0.3  # of work at one position, since each worker that stops there must fork
_POLL_SECONDS = 0.05
# The least seconds between batches of controls. A kill that waits for one is lost if the run is stopped.
_CONTROL_DELAY = 2
_WORK_PER_CONTROL = 10  # slow controls wait longer, so that they stay a small share of the time

# Told of each run, its result, and the share of its time that falls on this trial.
Observer = Callable[[Run, RunResult, float], None]


def unobserved(_run: Run, _result: RunResult, _share: float) -> None:
    return None


@dataclass(eq=False, slots=True)
class _Trial:
    steps: Steps[None]
    observe: Observer
    run: Run | None = None  # None until it has begun


@dataclass(eq=False)
class _WorkerState:
    executor: Executor
    is_first: bool
    is_spare: bool
    position: Position = (_SWAP, 0, 0)
    last_seconds: float = math.inf  # of its latest run
    controls: dict[Run, list[_Trial]] = field(default_factory=dict)  # that failures here wait for
    controls_due: float = 0  # at once the first time, so that even a short run finishes some verdicts


class Scheduler:
    """Trials advance under one lock, so the engine's shared state needs no other."""

    def __init__(self, order: TestOrder, restart_seconds: float) -> None:
        self._order, self._restart_seconds = order, restart_seconds
        lock = threading.RLock()
        # A worker with no core waits apart, since waking it after every run would slow the others.
        self._changed, self._ended = threading.Condition(lock), threading.Condition(lock)
        self._queues: dict[Position, deque[_Trial]] = {}
        self._positions: list[Position] = []  # of the queues, sorted
        self._workers: list[_WorkerState] = []
        self._unfinished = 0
        self._has_failed = False

    def add(self, first: Run, steps: Steps[None], observe: Observer) -> None:
        """The steps begin when a worker is where the `first` run would be."""
        self._unfinished += 1
        self._queue_at(_position(first)).append(_Trial(steps, observe))

    def serve(self, executor: Executor, *, is_first: bool = True) -> None:
        """Runs tests on one executor until every trial is made. Each worker's thread calls this."""
        worker = _WorkerState(executor, is_first, is_spare=not executor.has_core())
        try:
            while (trial := self._next_trial(worker)) or worker.controls:
                if trial:
                    self._continue(worker, trial, None)
                else:
                    self._run_controls(worker)
        except BaseException:
            self._has_failed = True
            raise

    def _queue_at(self, position: Position) -> deque[_Trial]:
        if position not in self._queues:
            insort(self._positions, position)
        return self._queues.setdefault(position, deque())

    def _next_trial(self, worker: _WorkerState) -> _Trial | None:
        """None when the worker's controls come first, or when all is done."""
        idle_since = time.monotonic()
        with self._changed:
            while self._unfinished and not self._has_failed:
                position = self._choose(worker, time.monotonic() - idle_since)
                if worker.controls and (
                    position != worker.position or time.monotonic() >= worker.controls_due
                ):
                    return None
                if position:
                    return self._take(worker, position)
                (self._changed if worker.executor.has_core() else self._ended).wait(_POLL_SECONDS)
            self._ended.notify_all()
        worker.controls.clear()
        return None

    def _choose(self, worker: _WorkerState, idle_seconds: float) -> Position | None:
        if not self._positions or not worker.executor.has_core():
            return None
        if self._is_not_worth_starting(worker, idle_seconds):
            return None
        ahead = bisect_left(self._positions, worker.position)
        if worker.is_spare and self._positions[-1][0] != _SWAP:  # a slower route needs no earlier tests
            return self._positions[-1]
        if later := self._positions[ahead : ahead + len(self._workers) + 1]:
            return next((each for each in later if not self._is_nearly_done(each, worker)), later[0])
        first = self._positions[0]
        can_spare_restart = first[0] == _SWAP and any(each.position <= first for each in self._workers)
        return None if can_spare_restart and idle_seconds < self._restart_seconds else first

    def _is_not_worth_starting(self, worker: _WorkerState, idle_seconds: float) -> bool:
        """Whether the first worker should finish the few remaining swaps before this one could collect."""
        if worker.is_first or worker in self._workers or self._positions[-1][0] != _SWAP:
            return False
        return max(self._unfinished * _SECONDS_PER_TRIAL, idle_seconds) < self._restart_seconds

    def _is_nearly_done(self, position: Position, worker: _WorkerState) -> bool:
        """Whether another worker is at the position, and will soon have finished its runs."""
        others = (each for each in self._workers if each.position == position != worker.position)
        return any(
            len(self._queues[position]) * each.last_seconds < _SECONDS_NOT_WORTH_SHARING for each in others
        )

    def _take(self, worker: _WorkerState, position: Position) -> _Trial:
        if worker not in self._workers:
            self._workers.append(worker)
        worker.position = position
        trial = self._queues[position].popleft()
        if not self._queues[position]:
            del self._queues[position]
            self._positions.remove(position)
        return trial

    def _continue(self, worker: _WorkerState, trial: _Trial, result: RunResult | None) -> None:
        """Carries a trial on for as long as its runs are at the worker's position."""
        while run := self._next_run(worker, trial, result):
            try:
                result = self._execute(worker, run)
            except Exception as error:  # such as the pool stopping, which the trial may want to note
                trial.steps.throw(error)
                raise
            worker.last_seconds = result.seconds
            trial.observe(run, result, 1)

    def _next_run(self, worker: _WorkerState, trial: _Trial, result: RunResult | None) -> Run | None:
        with self._changed:
            try:
                run = trial.steps.send(result) if result else trial.run or next(trial.steps)
            except StopIteration:
                self._unfinished -= 1
                self._changed.notify_all()
                return None
            if run.is_shared:  # in the process that saw the failure, and after it
                worker.controls.setdefault(run, []).append(trial)
                return None
            if _position(run) == worker.position:
                return run
            trial.run = run
            self._queue_at(_position(run)).appendleft(trial)
            self._changed.notify_all()
            return None

    def _run_controls(self, worker: _WorkerState) -> None:
        controls, worker.controls, started = worker.controls, {}, time.monotonic()
        results = {run: self._execute(worker, run) for run in controls}
        ended = time.monotonic()
        worker.controls_due = ended + max(_CONTROL_DELAY, _WORK_PER_CONTROL * (ended - started))
        for run, trials in controls.items():
            for trial in trials:
                trial.observe(run, results[run], 1 / len(trials))
                self._continue(worker, trial, results[run])

    def _execute(self, worker: _WorkerState, run: Run) -> RunResult:
        return worker.executor.run(run, self._order.left_out)


def _position(run: Run) -> Position:
    return _RANKS[run.route], run.start, len(run.fixtures)
