"""The workers of one suite, and the rule that lets one of them have the machine to itself."""

import contextlib
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, TypeVar

from mutgate.errors import CannotCheck
from mutgate.execution.config import PoolConfig, SuiteFacts
from mutgate.execution.requests import (
    Activity,
    Command,
    Request,
    RunRequest,
    RunResult,
    Setup,
    StartServer,
    UsualTimes,
)
from mutgate.results.verdict import Route
from mutgate.worker.protocol import encode
from mutgate.workspace.environment import make_environment

Item = TypeVar("Item")
Result = TypeVar("Result")

_SPARES = 4
_WAIT_THAT_REPAYS_A_SPARE = 0.5  # seconds: it must make a worktree and collect the tests


class Stopped(Exception):
    """The crew was told to stop."""


class Worker:
    """The coordinator's end of a supervisor. Its worktree is made when it is first asked for something."""

    def __init__(self, number: int, pool: "WorkerPool") -> None:
        self.number, self._pool = number, pool
        self.home: Path | None = None
        self.has_waiting_process = False
        self._process: subprocess.Popen[bytes] | None = None
        self._suite_facts: SuiteFacts | None = None
        self._hazards: dict[Route, str | None] = {}

    def run(self, request: RunRequest | Command) -> RunResult:
        if isinstance(request, RunRequest) and request.route is not Route.PLAIN:
            self.hazard(request.route)
        with self._pool.turn():
            outcome: RunResult = self._ask(request)
        self.has_waiting_process = outcome.stayed
        return outcome

    def warm_up(self) -> None:
        """Collects the tests while the survey is still running."""
        if hazard := self._ask(StartServer(Route.SWAP)):
            self._hazards[Route.SWAP] = hazard

    def hazard(self, route: Route) -> str | None:
        """Why this worker cannot take the route, if it cannot."""
        if route not in self._hazards:
            self._hazards[route] = self._ask(
                StartServer(route, self._pool.suite_facts.preloads.get(route, ()))
            )
        return self._hazards[route]

    def _ask(self, request: Request) -> Any:
        if self._process is None:
            self._start()
        if self._suite_facts is not self._pool.suite_facts:
            self._brief(self._pool.suite_facts)
        return self._exchange(request)

    def _exchange(self, request: Request | Setup) -> Any:
        assert self._process
        assert self._process.stdin
        assert self._process.stdout
        try:
            self._process.stdin.write(pickle.dumps(request))
            self._process.stdin.flush()
            reply = None if isinstance(request, Setup) else self._reply(self._process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
            if self._pool.is_stopped:
                raise Stopped from error
            raise CannotCheck(
                "A worker was ended from outside.", "Run it again: finished verdicts are kept."
            ) from error
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _reply(self, pipe: IO[bytes]) -> Any:
        with contextlib.ExitStack() as idling:
            while isinstance(message := pickle.load(pipe), Activity):
                idling.close()
                if message is Activity.IDLE:
                    idling.enter_context(self._pool.idling())
            return message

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
        python = make_environment(home, top, snapshot, config.interpreter)
        config.slots.install(home)
        root = top / snapshot.prefix
        self._exchange(
            Setup(
                home, top, root, config.scratch.master, python, config.environment(self.number, python, root)
            )
        )

    def _brief(self, suite_facts: SuiteFacts) -> None:
        assert self.home
        (self.home / "suite.json").write_bytes(encode(self._pool.config.settings(suite_facts)))
        self._exchange(suite_facts.usual_times)
        self._suite_facts = suite_facts

    def dismiss(self) -> None:
        if self._process and self._process.stdin:
            with contextlib.suppress(OSError):
                self._process.stdin.close()

    def wait(self) -> None:
        if self._process and self._process.stdout:
            self._process.wait()
            self._process.stdout.close()


class WorkerPool:
    def __init__(self, config: PoolConfig) -> None:
        self.config = config
        self.workers = [Worker(number, self) for number in range(config.jobs)]
        self._spares = [Worker(config.jobs + number, self) for number in range(_SPARES)]
        self.suite_facts = SuiteFacts(UsualTimes((), 0), {})
        self.is_stopped = False
        self.is_solo = config.jobs == 1
        self._changed = threading.Condition()
        self._running = 0
        self._idling = 0
        self._waiting_to_be_alone = 0
        self._alone: int | None = None  # a thread's identifier

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Held while tests run."""
        if self._alone == threading.get_ident():
            yield
            return
        with self._changed:
            self._changed.wait_for(
                lambda: not self._waiting_to_be_alone and not (self.is_solo and self._running)
            )
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        """No other worker runs a test meanwhile."""
        if self._alone == threading.get_ident():
            yield
            return
        with self._changed:
            self._waiting_to_be_alone += 1
            self._changed.wait_for(lambda: not self._running and self._alone is None)
            self._alone = threading.get_ident()
        try:
            yield
        finally:
            with self._changed:
                self._alone = None
                self._waiting_to_be_alone -= 1
                self._changed.notify_all()

    @contextlib.contextmanager
    def idling(self) -> Iterator[None]:
        """Held while a test only waits, so that a spare can use the core."""
        with self._changed:
            self._idling += 1
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._idling -= 1
                self._changed.notify_all()

    @contextlib.contextmanager
    def unless_stopped(self) -> Iterator[None]:
        with self._changed:
            if self.is_stopped:
                raise Stopped
            yield

    def together(self, *tasks: Callable[[Worker], Result]) -> list[Result]:
        """Each task on a worker of its own, all at once. One error stops the crew."""
        return self._all_at_once(list(zip(tasks, self.workers, strict=False)))

    def _all_at_once(self, pairs: Sequence[tuple[Callable[[Worker], Result], Worker]]) -> list[Result]:
        def guarded(task: Callable[[Worker], Result], worker: Worker) -> Result:
            try:
                return task(worker)
            except BaseException:
                self.stop()
                raise

        with ThreadPoolExecutor(len(pairs) or 1) as threads:
            futures = [threads.submit(guarded, *pair) for pair in pairs]
        for future in futures:
            if (error := future.exception()) and not isinstance(error, Stopped):
                raise error
        return [future.result() for future in futures]

    def share(
        self, task: Callable[[Worker, Item], None], items: Sequence[Item], *, with_spares: bool = False
    ) -> None:
        """The items in order, each on the next free worker."""
        queue = deque(items)

        def take(worker: Worker) -> list[Item]:
            def may_go() -> bool:
                return worker.number < self.config.jobs + self._idling or not queue or self.is_stopped

            with self._changed:
                self._changed.wait_for(may_go)
                while worker in self._spares and not worker.home and queue:
                    if not self._changed.wait_for(lambda: not may_go(), _WAIT_THAT_REPAYS_A_SPARE):
                        break
                    self._changed.wait_for(may_go)
                if self.is_stopped:
                    raise Stopped
                taken = [queue.popleft()] if queue and not (self.is_solo and worker.number) else []
                if not queue:
                    self._changed.notify_all()
                return taken

        def work(worker: Worker) -> None:
            while taken := take(worker):
                task(worker, *taken)

        # A worker costs a worktree and a collection, which a few items would not repay.
        workers = self.workers[: min(len(items), max(2, len(items) // 8))]
        self._all_at_once([(work, worker) for worker in workers + (self._spares if with_spares else [])])

    def stop(self) -> None:
        with self._changed:
            self.is_stopped = True
            self._changed.notify_all()
        for worker in self.workers + self._spares:
            worker.dismiss()

    def close(self) -> None:
        self.stop()
        for worker in self.workers + self._spares:
            worker.wait()
