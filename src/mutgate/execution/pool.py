"""A pool of workers. One of them can pause the others while it repeats a doubtful test."""

import contextlib
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import IO, TypeVar

from mutgate import log
from mutgate.errors import CannotCheck, OwnError
from mutgate.execution.config import PoolConfig
from mutgate.execution.originals import OF_THIS_COMMAND
from mutgate.execution.requests import (
    Activity,
    Assignment,
    Command,
    Learnt,
    Notice,
    Request,
    RunResult,
    Setup,
    Status,
    StopServers,
    SuiteFacts,
)
from mutgate.workspace.environment import make_environment
from mutgate.workspace.scratch import short_path_to

Result = TypeVar("Result")

_SPARES = 4
_WAIT_THAT_REPAYS_A_SPARE = 0.5  # seconds: a spare must first make a worktree and collect the tests


class Stopped(Exception):
    """The pool was told to stop."""


class Worker:
    """The coordinator's end of a supervisor. Its worktree is made when it is first asked for something.

    That takes longer than a few tests, so a worker may go on from one pool to the next.
    """

    number: int
    _pool: "WorkerPool"

    def __init__(self) -> None:
        self.home: Path | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._assignment: Assignment | None = None
        self._facts: SuiteFacts | None = None
        self.accesses_known = 0  # how many of the learnt ones its supervisor has been told

    def join(self, pool: "WorkerPool", number: int) -> None:
        self.number, self._pool, self._facts = number, pool, None

    def run(self, request: Request, *, alone: bool = False) -> RunResult:
        self._prepare()
        with self._pool.turn(alone=alone):
            self._send(request)
            result = self._receive()
        if self._pool.is_stopped:  # a stop ends the tests, which would look like a crash
            raise Stopped
        self._pool.config.learnt.extend(result.learnt)
        if result.weakness:
            log.warn_once(result.weakness)
        if result.status is Status.OWN_ERROR and isinstance(request, Command):
            raise OwnError(result.detail)
        return result

    def tell(self, notice: Notice) -> None:
        self._prepare()
        self._send(notice)

    def _prepare(self) -> None:
        if self._process is None:
            self._start()
        if self._facts is None and (assignment := self._new_assignment()) != self._assignment:
            self._assignment = assignment
            self._send(assignment)
        if self._facts is not self._pool.facts:
            self._facts = self._pool.facts
            self._send(self._facts)
        if news := tuple(self._pool.config.learnt[self.accesses_known :]):
            self.accesses_known += len(news)
            self._send(Learnt(news))

    def _new_assignment(self) -> Assignment:
        config = self._pool.config
        environment = config.environment(self.number, self._setup.python, self._setup.root)
        return Assignment(environment, config.slots.table, config.settings)

    @contextlib.contextmanager
    def _pipes(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        assert self._process
        assert self._process.stdin
        assert self._process.stdout
        try:
            yield self._process.stdin, self._process.stdout
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
            if self._pool.is_stopped:
                raise Stopped from error
            remedy = "Run it again: finished verdicts are kept."
            raise CannotCheck("A worker was ended from outside.", remedy) from error

    def _send(self, message: Request | Notice) -> None:
        with self._pipes() as (requests, _):
            requests.write(pickle.dumps(message))
            requests.flush()

    def _receive(self) -> RunResult:
        with self._pipes() as (_, replies), contextlib.ExitStack() as idling:
            while isinstance(reply := pickle.load(replies), Activity):
                idling.close()
                if reply is Activity.IDLE:
                    idling.enter_context(self._pool.idling(self))
        if isinstance(reply, Exception):
            raise reply
        assert isinstance(reply, RunResult)
        return reply

    def _start(self) -> None:
        config = self._pool.config
        with self._pool.unless_stopped():
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "mutgate.execution.supervisor"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,  # it must outlive a signal to our group, to clean up after it
            )
        home, top = config.scratch.add_worktree()
        self.home, snapshot = home, config.scratch.snapshot
        python = make_environment(home, top, config.scratch, config.interpreter)
        config.slots.make_map(home)
        places = (home, short_path_to(home), top, top / snapshot.prefix, config.scratch.master)
        self._setup = Setup(*places, python, config.writable, OF_THIS_COMMAND.folder)
        self._send(self._setup)

    def dismiss(self) -> None:
        if self._process and self._process.stdin:
            with contextlib.suppress(OSError):
                self._process.stdin.close()

    def wait(self) -> None:
        if self._process and self._process.stdout:
            self._process.wait()
            self._process.stdout.close()


class WorkerPool:
    def __init__(self, config: PoolConfig, workers: Sequence[Worker]) -> None:
        self.config, self.workers, self.spares = config, list(workers), [Worker() for _ in range(_SPARES)]
        for number, worker in enumerate(self.workers + self.spares):
            worker.join(self, number)
        self.facts = SuiteFacts(config.settings)
        self.is_stopped = False
        self._changed = threading.Condition()
        self._running = 0
        self._wanting_to_be_alone = 0
        self._idle_since: dict[Worker, float] = {}

    @contextlib.contextmanager
    def turn(self, *, alone: bool) -> Iterator[None]:
        """Held while tests run. During a turn `alone`, no other worker runs a test."""
        with self._changed:
            self._wanting_to_be_alone += alone
            self._changed.wait_for(lambda: not (self._running if alone else self._wanting_to_be_alone))
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._wanting_to_be_alone -= alone
                self._changed.notify_all()

    @contextlib.contextmanager
    def idling(self, worker: Worker) -> Iterator[None]:
        """Held while the worker's test only waits, so that a spare can use its core."""
        self._idle_since[worker] = time.monotonic()
        try:
            yield
        finally:
            del self._idle_since[worker]

    @property
    def is_waiting(self) -> bool:
        """Whether some worker's test has done nothing else for a while."""
        return self.has_core_for(self.spares[0])

    def has_core_for(self, worker: Worker) -> bool:
        latest = time.monotonic() - (0 if worker.home else _WAIT_THAT_REPAYS_A_SPARE)
        idle = sum(since <= latest for since in list(self._idle_since.values()))
        return worker.number < self.config.jobs + idle

    @contextlib.contextmanager
    def unless_stopped(self) -> Iterator[None]:
        with self._changed:
            if self.is_stopped:
                raise Stopped
            yield

    def in_parallel(self, tasks: Sequence[Callable[[], Result]]) -> list[Result]:
        """Each task in a thread of its own. One error stops the pool."""

        def guarded(task: Callable[[], Result]) -> Result:
            try:
                return task()
            except BaseException:
                self.stop()
                raise

        with ThreadPoolExecutor(len(tasks) or 1) as threads:
            futures = [threads.submit(guarded, task) for task in tasks]
        for future in futures:
            if (error := future.exception()) and not isinstance(error, Stopped):
                raise error
        return [future.result() for future in futures]

    def stop(self) -> None:
        with self._changed:
            self.is_stopped = True
        for worker in self.workers + self.spares:
            worker.dismiss()

    def release(self) -> list[Worker]:
        """Returns the workers that another pool can use, which are then no longer this one's."""
        self.in_parallel(
            [partial(each.run, StopServers()) for each in self.workers + self.spares if each.home]
        )
        with self.unless_stopped():
            released, self.workers = self.workers, []
        return released

    def close(self) -> None:
        self.stop()
        end_workers(self.workers + self.spares)


def end_workers(workers: Collection[Worker]) -> None:
    for worker in workers:
        worker.dismiss()
    for worker in workers:
        worker.wait()
