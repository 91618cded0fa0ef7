"""What a command holds while it runs tests: the cache, the scratch folder and the worker pools."""

import contextlib
import sys
import threading
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from mutgate.cache.inputs import Inputs, code_version
from mutgate.cache.store import Store
from mutgate.cache.suite import SuiteCache
from mutgate.errors import CannotCheck, CannotRunTests
from mutgate.execution.config import PoolConfig
from mutgate.execution.devices import cores, require_posix, visible_devices
from mutgate.execution.originals import OF_THIS_COMMAND
from mutgate.execution.pool import Stopped, Worker, WorkerPool, end_workers
from mutgate.execution.slots import Slots
from mutgate.files import digest
from mutgate.project import django
from mutgate.project.config import Lane, Runner
from mutgate.project.model import Module, Suite
from mutgate.results.coverage import CoverageRun
from mutgate.worker.confining.allowance import Access
from mutgate.workspace.interpreter import Interpreter, choose_python, inspect_python
from mutgate.workspace.scratch import Scratch, open_scratch, remove_abandoned
from mutgate.workspace.snapshot import Snapshot
from mutgate.workspace.syntax import Parse, parse

# While one thread makes mutants, another that copies a worktree waits this long after each system call.
_SWITCH_SECONDS = 0.0002


class Pace(NamedTuple):
    """Of one run on this machine."""

    mutants: int  # that it tried
    fixed_seconds: float  # for the unedited run and the batches, which every shard has
    trial_seconds: float

    def seconds_for(self, mutants: int) -> float:
        return self.fixed_seconds + self.trial_seconds * mutants / self.mutants


@dataclass
class UneditedRuns:
    """What they have shown, which several commands on one snapshot can share."""

    probed: frozenset[str] = frozenset()  # modules that every run is to record, since a later one needs them
    coverage: list[tuple[Suite, frozenset[str], CoverageRun | CannotCheck]] = field(default_factory=list)
    learnt: list[Access] = field(default_factory=list)


class Session:
    def __init__(
        self,
        snapshot: Snapshot,
        *,
        no_cache: bool = False,
        keep: bool = False,
        runs: UneditedRuns | None = None,
    ) -> None:
        self.snapshot = snapshot
        self.store = Store(snapshot.project.root, read=not no_cache)
        self._keep = keep
        self._scratch: Scratch | None = None
        self._inputs: dict[str, Inputs] = {}
        self._pools: list[WorkerPool] = []
        self._idle: dict[tuple[str, int], Worker] = {}  # by interpreter and MUTGATE_WORKER
        self._runs = runs or UneditedRuns()
        self._announced: set[str] = set()
        self._is_stopped = False
        self._lock = threading.RLock()
        self._held = contextlib.ExitStack()
        self._held.callback(self.store.close)
        remove_abandoned()
        sys.setswitchinterval(_SWITCH_SECONDS)

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self.stop()
        end_workers(self._idle.values())
        self._held.close()
        if isinstance(error, CannotRunTests) and (
            plainer := django.explain(self.snapshot.project.root, error)
        ):
            raise plainer from error

    @cached_property
    def devices(self) -> tuple[str, ...]:
        return visible_devices()

    @property
    def worktrees(self) -> list[Path]:
        return self._scratch.worktrees if self._scratch else []

    def interpreter(self, suite: Suite) -> Interpreter:
        return inspect_python(choose_python(suite.python, self.snapshot.project.root))

    def parser(self, suite: Suite) -> Parse:
        return partial(parse, choose_python(suite.python, self.snapshot.project.root))

    def unannounced_interpreters(self, suites: Iterable[Suite]) -> list[str]:
        """Those of the suites that this session has not been asked about before."""
        new = sorted({self.interpreter(suite).path for suite in suites} - self._announced)
        self._announced.update(new)
        return new

    def inputs(self, suite: Suite) -> Inputs:
        interpreter = self.interpreter(suite)
        return self._inputs.setdefault(interpreter.path, Inputs(self.snapshot, interpreter, self.store))

    def pace(self, suite: Suite) -> Pace | None:
        """It needs no interpreter, since the job that plans may not have the project's."""
        return Pace(*kept) if (kept := self.store.get(f"pace:{digest(self._context(suite))}")) else None

    def keep_pace(self, suite: Suite, pace: Pace) -> None:
        """Unless an earlier run has tried many more mutants."""
        if pace.mutants and pace.mutants * 2 >= (self.pace(suite) or pace).mutants:
            self.store.put(f"pace:{digest(self._context(suite))}", pace)

    def cache(self, suite: Suite) -> SuiteCache:
        """To seal a verdict means to parse all that is imported, which a few files do not repay."""
        context = (code_version(), *self._context(suite))
        return SuiteCache(self.store, self.inputs(suite), *context, keeps_verdicts=not suite.only)

    def _context(self, suite: Suite) -> tuple[object, ...]:
        config = self.snapshot.project.config
        settings = (config.memory_limit, config.timeout, config.gpu_marker, config.writable)
        return suite.tests, suite.only, suite.lane, suite.runner, settings, self.snapshot.prefix

    def note_coverage(
        self, suite: Suite, measured: Collection[str], coverage: CoverageRun | CannotCheck
    ) -> None:
        self._runs.coverage.append((suite, self._runs.probed.union(measured), coverage))

    def earlier_coverage(self, suite: Suite, measured: Collection[str]) -> CoverageRun | None:
        """So that a second look at some mutants, by any runner that it serves, needs no coverage run.

        If that run failed, this raises its error again.
        """
        coverage = self._earlier(suite, measured)[1]
        if isinstance(coverage, CannotCheck):
            raise coverage
        return coverage

    def _earlier(
        self, suite: Suite, measured: Collection[str]
    ) -> tuple[frozenset[str], CoverageRun | CannotCheck | None]:
        """Also the modules to probe. With the same as that run's, a pool can take over its servers."""
        for earlier, paths, coverage in self._runs.coverage:
            if suite in (earlier, replace(earlier, runner=Runner.PLAIN)) and paths.issuperset(measured):
                return paths, coverage
        return self._runs.probed.union(measured), None

    def usable_suites(self, modules: Iterable[Module]) -> list[Suite]:
        """Those that can run here, with the fork runner. The one that judges most modules is first."""
        counts = Counter(replace(module.suite, runner=Runner.FORK) for module in modules)
        return [suite for suite, _ in counts.most_common() if suite.lane is Lane.CPU or self.devices]

    def jobs(self, suite: Suite) -> int:
        if suite.lane is Lane.CPU:
            return suite.jobs or cores()
        seats = len(self.devices) * self.snapshot.project.config.workers_per_device
        return min(seats, suite.jobs or seats)

    def copy_tree(self) -> Scratch:
        """Once. Beside a thread that makes mutants it takes several times as long, so call it first."""
        require_posix()
        with self._lock:
            if self._is_stopped:
                raise Stopped
            if self._scratch is None:
                self._held.enter_context(OF_THIS_COMMAND.in_use())
                self._scratch = self._held.enter_context(open_scratch(self.snapshot, keep=self._keep))
            return self._scratch

    @contextlib.contextmanager
    def pool(
        self, suite: Suite, measured: Collection[str] = (), *, jobs: int | None = None, first_number: int = 0
    ) -> Iterator[WorkerPool]:
        with self._lock:
            scratch = self.copy_tree()
            config = PoolConfig(
                scratch=scratch,
                slots=Slots(scratch.lengths, self.snapshot.prefix, self._earlier(suite, measured)[0]),
                interpreter=self.interpreter(suite),
                arguments=suite.tests,
                only=suite.only,
                devices=self.devices if suite.lane is Lane.GPU else (),
                jobs=jobs or self.jobs(suite),
                first_number=first_number,
                learnt=self._runs.learnt,
            )
            seats = [(config.interpreter.path, first_number + each) for each in range(config.jobs)]
            self._pools.append(pool := WorkerPool(config, [self._idle.pop(each, Worker()) for each in seats]))
        try:
            yield pool
            for seat, worker in zip(seats, pool.release(), strict=True):
                if self._idle.setdefault(seat, worker) is not worker:
                    end_workers([worker])
        finally:
            pool.close()

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
        for pool in self._pools:
            pool.stop()
