"""What the merge base's tests killed, of those that a change edits, skips or deletes."""

import contextlib
import threading
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from mutgate.commands.diff.module_mutants import ModuleMutants
from mutgate.commands.diff.old_kills import Lead, OldKills, Request
from mutgate.commands.diff.pushed import checked_out
from mutgate.commands.measuring import narrowed
from mutgate.engine.red_suite import failed_tests
from mutgate.errors import CannotCheck
from mutgate.execution.pool import Stopped, WorkerPool
from mutgate.gates.naming import some
from mutgate.mutants.model import Mutant
from mutgate.project.model import Suite
from mutgate.project.tables import read_toml
from mutgate.results.coverage import CoverageRun
from mutgate.selection.change import Change
from mutgate.selection.choose import choose
from mutgate.session.coverage_run import record_once, startup_seconds_of, tell_workers
from mutgate.session.resources import Session
from mutgate.session.task import Task
from mutgate.wording import counted
from mutgate.worker.node_id import NodeId

_NO_TESTS = 5


class OldTests:
    """The merge base stays checked out until `close`, so that a loss can be proved there."""

    def __init__(self, session: Session, request: Request) -> None:
        self._session, self._request, self._held = session, request, contextlib.ExitStack()
        self._base: Session | None = None
        self._is_stopped = False
        self._searches: list[OldKills] = []
        self.not_checked: list[str] = []
        self._has_recorded = threading.Event()

    @property
    def leads(self) -> dict[Mutant, Lead]:
        """By the change's mutant. None is sure to be a kill until it has been through `prove`."""
        return {new: lead for each in self._searches for new, lead in each.leads.items()}

    @contextlib.contextmanager
    def searching(self) -> Iterator[None]:
        """It searches during the block if it has a worker of its own, and else afterwards."""
        with ThreadPoolExecutor(1) as thread:
            search = thread.submit(self._search) if self._request.worker else None
            try:
                yield
                search.result() if search else self._search()
            except BaseException:
                self._session.stop()
                self.stop()
                raise

    def wait_for_recording(self) -> bool:
        """It then runs no test until the change's tests have run. Returns whether it had begun."""
        return bool(self._request.worker) and self._has_recorded.wait()

    def _search(self) -> None:
        try:
            recorded = list(self._record_each_suite())
        finally:
            self._has_recorded.set()
        for suite, pool, coverage, mutants in recorded:
            self._searches.append(search := OldKills(self._session, self._request, pool, coverage, mutants))
            self.not_checked += search.search(suite)

    def _record_each_suite(self) -> Iterator[tuple[Suite, WorkerPool, CoverageRun, ModuleMutants]]:
        request = self._request
        try:
            base, task = self._open()
        except CannotCheck as error:
            self.not_checked.append(f"the merge base cannot be measured ({error.cause.removesuffix('.')})")
            return
        only = tuple(sorted(request.exposure.files))
        for suite in base.usable_suites(task.chosen.modules):
            paths = {each.path for each in task.chosen.modules if each.suite.tests == suite.tests}
            of_files = replace(suite, only=only, tests=_without_new_files(suite.tests, request.change))
            pool = self._held.enter_context(base.pool(of_files, paths, jobs=1, first_number=request.worker))
            if coverage := self._record(pool):
                yield suite, pool, coverage, ModuleMutants(base, narrowed(task, paths))

    def prove(self, lost: Collection[Mutant]) -> None:
        """A lost mutant is out of `leads` until the old tests have killed it in their true places."""
        for each, leads in [(each, each.take(lost)) for each in self._searches]:
            each.prove(leads)

    def forget(self, lost: Collection[Mutant]) -> None:
        for each in self._searches:
            each.take(lost)

    def stop(self) -> None:
        self._is_stopped = True
        if self._base:
            self._base.stop()

    def close(self) -> None:
        self._has_recorded.set()
        with contextlib.suppress(Stopped):
            self._held.close()

    def _open(self) -> tuple[Session, Task]:
        change, selection = self._request.change, self._request.task.selection
        snapshot = self._held.enter_context(checked_out(change.snapshot, change.base, selection.python))
        # The first settings for mutgate say which tests it may run, and take none away.
        if "mutgate" not in read_toml(snapshot.project.root / "pyproject.toml").table("tool").values:
            present = {each.path: each.suite for each in change.snapshot.project.modules}
            modules = tuple(
                replace(
                    each,
                    suite=replace(present[each.path], python=present[each.path].python or each.suite.python),
                )
                for each in snapshot.project.modules
                if each.path in present
            )
            snapshot = replace(snapshot, project=replace(snapshot.project, modules=modules))
        self._base = self._held.enter_context(Session(snapshot))
        if self._is_stopped:
            self._base.stop()
        return self._base, Task(choose(snapshot, selection), selection)

    def _record(self, pool: WorkerPool) -> CoverageRun | None:
        """A test that fails there kills nothing, and the others are still worth asking."""
        result, _ = record_once(pool, for_forks=True, most_failures=None)
        if not ((recording := result.report.recording) and recording.tests):
            if result.exit_code not in (0, _NO_TESTS):
                self.not_checked.append(
                    f"pytest cannot run the merge base's tests, with that commit's settings ({result.detail})"
                )
            return None
        failed = failed_tests(recording)
        coverage = CoverageRun(
            recording, peak_memory=result.peak_memory, startup_seconds=startup_seconds_of(result, recording)
        )
        tell_workers(pool, coverage)
        if failed:
            names = some([recording.tests[each].id for each in sorted(failed)])
            self.not_checked.append(
                f"at the merge base, {counted(len(failed), 'test fails', 'tests fail')} here: {names}"
            )
        return coverage


def _without_new_files(arguments: Sequence[str], change: Change) -> tuple[str, ...]:
    """pytest refuses a path that does not exist."""
    return tuple(
        each
        for each in arguments
        if (path := NodeId.of(each).file) not in change.own_files or change.before(path) is not None
    )
