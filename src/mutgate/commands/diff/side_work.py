"""What `diff` does on one more worker, since a coverage run leaves a core idle."""

import contextlib
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace

from mutgate.commands.diff.new_tests import Judged
from mutgate.engine.runs import Run
from mutgate.execution.limits import mutant_limits
from mutgate.execution.pool import Stopped, WorkerPool
from mutgate.mutants.model import Mutant
from mutgate.project.model import Suite
from mutgate.results.verdict import Route
from mutgate.selection.options import read_source
from mutgate.session.coverage_run import EndOtherWork
from mutgate.session.executor import WorkerExecutor
from mutgate.session.resources import Session
from mutgate.session.task import Progress

_ASSUMED_MEMORY = 2**30
_POLL_SECONDS = 0.05
# With a suite that takes longer, one confirmed survivor ends the check, since the exit code is settled.
LONG_SUITE_SECONDS = 20
JUDGING_TESTS, CONFIRMING = "judging the new tests", "confirming a survivor with plain pytest"


class SideWork:
    """It judges the new tests, then replays a likely survivor with plain pytest."""

    def __init__(self, session: Session, number: int, progress: Progress) -> None:
        """`number` is its worker's."""
        self._session, self._number, self._started = session, number, time.monotonic()
        self._progress = progress
        self._thread, self._give_up = ThreadPoolExecutor(1), threading.Event()
        self._of_tests: Future[Judged] | None = None
        self._replayed: Future[None] | None = None
        self._pool: WorkerPool | None = None
        self._allowed = 0  # how many accesses were known to the replay
        self.confirmed: Mutant | None = None
        self.has_stopped_session = False
        self.awaited = ""  # what the other work is waiting for, if it is

    def judge_tests(self, judge: Callable[[int], Judged]) -> None:
        self._of_tests = self._thread.submit(judge, self._number)

    def replay(self, suite: Suite, mutant: Mutant, *, is_a_failure: bool) -> None:
        """`is_a_failure` if it fails the gate by surviving."""
        self._started = time.monotonic()
        self._replayed = self._thread.submit(self._replay, suite, mutant, is_a_failure)

    @property
    def ending(self) -> EndOtherWork:
        is_busy = any(each and not each.done() for each in (self._of_tests, self._replayed))
        return self.finish if is_busy else None

    def finish(self) -> bool:
        """Before any test is run that it could get in the way of. Returns whether there was any work."""
        while wait(filter(None, [self._of_tests]), _POLL_SECONDS).not_done:
            self._keep_waiting(JUDGING_TESTS)
        # The replay spares a batch, which would take about as long as the coverage run has.
        until = 2 * time.monotonic() - self._started
        while wait(filter(None, [self._replayed]), _POLL_SECONDS).not_done and time.monotonic() < until:
            self._keep_waiting(CONFIRMING)
            # It began before the coverage run showed what is allowed, so a refusal may keep it waiting.
            pool = self._pool
            if pool and pool.is_waiting and len(pool.config.learnt) > self._allowed:
                break
        if self._replayed:
            self.close()
        self.awaited = ""
        return bool(self._of_tests or self._replayed)

    def _keep_waiting(self, awaited: str) -> None:
        self.awaited = awaited
        self._progress(awaited, 0, 0, 0)

    def close(self) -> None:
        self._give_up.set()
        self._thread.shutdown()

    def judged(self) -> Judged | None:
        """None if the tests are still to be judged."""
        return self._of_tests.result() if self._of_tests and not self._of_tests.exception() else None

    def _replay(self, suite: Suite, mutant: Mutant, is_a_failure: bool) -> None:
        """Only a pass proves anything, since there is no control. The suite's time is not yet known."""
        session, snapshot = self._session, self._session.snapshot
        limits = replace(mutant_limits(snapshot.project.config, _ASSUMED_MEMORY, 2), time=None)
        with (
            contextlib.suppress(Stopped),
            session.pool(suite, [mutant.path], jobs=1, first_number=self._number) as pool,
        ):

            def stop_when_asked() -> None:
                self._give_up.wait()
                pool.stop()

            self._pool, self._allowed = pool, len(pool.config.learnt)
            threading.Thread(target=stop_when_asked, daemon=True).start()
            sources = {mutant.path: read_source(snapshot, mutant.path)}
            result = WorkerExecutor(pool, pool.workers[0], sources, limits).run_once(
                Run(Route.PLAIN, mutants=(mutant,))
            )
            self.confirmed = mutant if result.passed and not result.refused else None
            if (
                self.confirmed
                and is_a_failure
                and result.seconds > LONG_SUITE_SECONDS
                and (self.judged() or not self._of_tests)
            ):
                self.has_stopped_session = True
                session.stop()
