"""The first unedited run of `diff`. Its tests are collected while the edits are found."""

import threading
import time
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor

from mutgate import log
from mutgate.errors import CannotCheck, NoTests
from mutgate.execution.pool import Stopped, WorkerPool
from mutgate.execution.requests import WarmUp
from mutgate.project.config import Runner
from mutgate.project.model import Suite
from mutgate.session.coverage_run import UNEDITED_RUN, EndOtherWork, run_with_coverage
from mutgate.session.resources import Session


class HeadStart:
    """It leaves each suite's run, or its error, in the session, where the trials find it."""

    def __init__(
        self, session: Session, measured: Mapping[Suite, Collection[str]], end_other_work: EndOtherWork
    ) -> None:
        self._session, self._end_other_work, self._thread = session, end_other_work, ThreadPoolExecutor(1)
        self._pool: WorkerPool | None = None
        self._is_closed, self._may_run = False, threading.Event()
        self._runs = [self._thread.submit(self._run, *each) for each in measured.items()]

    def wait(self) -> set[str] | None:
        """Has the tests run. Returns the keys of those that did, or None if that is not known."""
        self._may_run.set()
        found = [each.result() for each in self._runs]
        return None if None in found else set[str]().union(*filter(None, found))

    def close(self) -> None:
        self._is_closed = True
        self._may_run.set()
        if self._pool:
            self._pool.stop()
        self._thread.shutdown(cancel_futures=True)

    def _run(self, suite: Suite, measured: Collection[str]) -> set[str] | None:
        session, started = self._session, time.monotonic()
        try:
            if not (coverage := session.earlier_coverage(suite, measured)):
                with session.pool(suite, measured) as pool:
                    self._pool, for_forks = pool, suite.runner is Runner.FORK
                    if for_forks and not self._is_closed:
                        pool.workers[0].tell(WarmUp(to_record=True))
                    self._may_run.wait()  # a run that proved needless would be cut off with no teardown
                    if self._is_closed:
                        raise Stopped
                    coverage = run_with_coverage(
                        pool, for_forks=for_forks, end_other_work=self._end_other_work
                    )
                log.phase_event(UNEDITED_RUN, time.monotonic() - started)
        except CannotCheck as error:
            session.note_coverage(suite, measured, error)
            return set() if isinstance(error, NoTests) else None
        session.note_coverage(suite, measured, coverage)
        return {each.key for each in coverage.tests if not each.skipped}
