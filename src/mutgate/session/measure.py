"""From chosen modules to a measurement: mutants are made while the unedited tests run."""

import _thread
import contextlib
import signal
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from functools import partial

from mutgate import log
from mutgate.cache.mutants import MadeMutants
from mutgate.engine.job import Job
from mutgate.errors import CannotCheck, NoTests
from mutgate.execution.devices import cores
from mutgate.execution.pool import Stopped
from mutgate.mutants.model import Mutant
from mutgate.project.config import Lane, Runner
from mutgate.project.model import Module, Suite
from mutgate.results.measurement import NO_DEVICE, Measurement, ModuleResult
from mutgate.results.verdict import Verdict
from mutgate.selection.options import stamp
from mutgate.session.resources import Pace, Session
from mutgate.session.suite import measure_suite
from mutgate.session.task import INTERRUPTED, OUT_OF_TIME, Task, list_mutants, module_result, mutant_requests

_REFRESH_SECONDS = 0.1


def measure_locally(session: Session, task: Task) -> Measurement:
    return _Measuring(session, task).run()


class _Measuring:
    def __init__(self, session: Session, task: Task) -> None:
        self._session, self._task = session, task
        self._requests = mutant_requests(session, task)
        self._mutants: Future[MadeMutants] = Future()
        self._unfinished: str | None = None
        self._is_out_of_time = False
        suites: dict[Suite, list[Module]] = defaultdict(list)
        for module in task.chosen.modules:
            suites[module.suite].append(module)
        self._jobs = {
            suite: self._job(suite, modules)
            for suite, modules in suites.items()
            if suite.lane is Lane.CPU or session.devices
        }

    def _job(self, suite: Suite, modules: list[Module]) -> Job:
        session, task = self._session, self._task
        if suite.runner is Runner.MUTMUT:
            session.interpreter(suite).require("mutmut")
        return Job(
            {module.path: self._requests[module.path].source for module in modules},
            session.cache(suite),
            forced=(task.only or ()) if task.force else (),
            on_record=task.on_record,
            changed=task.chosen.changed,
            new_tests=task.new_tests,
            old_killers=task.old_killers,
            passes=task.passes,
            most_batches=task.most_batches,
            on_verdict=task.on_verdict,
        )

    def _wanted(self, paths: Collection[str]) -> list[Mutant]:
        mutants = self._mutants.result().by_path
        return [mutant for path in paths for mutant in mutants[path] if self._task.wants(mutant)]

    def run(self) -> Measurement:
        started, generating = time.monotonic(), 0.0
        if self._task.mutants:  # before the clock can stop this, since an earlier step may have used the time
            self._mutants.set_result(list_mutants(self._session, self._task))
        with ThreadPoolExecutor(len(Lane)) as threads:
            lanes = [threads.submit(self._run_lane, lane) for lane in Lane]
            try:
                with self._on_time():
                    if self._jobs:
                        with contextlib.suppress(Stopped):
                            self._session.copy_tree()
                    if not self._mutants.done():
                        self._mutants.set_result(list_mutants(self._session, self._task))
                    generating = time.monotonic() - started
                    log.phase_event("making mutants", generating)
                    self._follow(lanes)
            except KeyboardInterrupt:
                self._unfinished = OUT_OF_TIME if self._is_out_of_time else INTERRUPTED
                if not self._mutants.done():
                    if self._is_out_of_time:
                        raise CannotCheck(
                            "Time ran out before the mutants were made.", "Raise --time-limit."
                        ) from None
                    raise
            finally:
                self._mutants.cancel()
                if not all(lane.done() for lane in lanes):
                    self._session.stop()
        return self._measurement({"making mutants": generating, "all": time.monotonic() - started})

    @contextlib.contextmanager
    def _on_time(self) -> Iterator[None]:
        def expire() -> None:
            self._is_out_of_time = True
            _thread.interrupt_main(signal.SIGTERM)

        deadline = self._task.deadline
        if deadline and deadline <= time.monotonic():  # the lanes of a stopped session could outrun a timer
            self._is_out_of_time = True
            raise KeyboardInterrupt
        timer = threading.Timer((deadline or 0) - time.monotonic(), expire)
        if deadline:
            timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def _follow(self, lanes: Sequence[Future[None]]) -> None:
        jobs = self._jobs.values()
        total = sum(len(self._wanted(job.sources)) for job in jobs)
        for path in self._session.unannounced_interpreters(self._jobs):
            self._task.progress(f"using the interpreter {path}", 0, 0, 0)
        while True:
            finished, running = wait(lanes, _REFRESH_SECONDS)
            for lane in finished:
                lane.result()
            if not running:
                return
            doing = next((job.doing for job in jobs if job.doing), "finishing")
            self._task.progress(doing, sum(job.done for job in jobs), sum(job.reused for job in jobs), total)

    def _run_lane(self, lane: Lane) -> None:
        with contextlib.suppress(Stopped, CancelledError):
            for suite, job in self._jobs.items():
                if suite.lane is lane:
                    try:
                        self._run_suite(suite, job)
                    except NoTests:  # as for an empty __init__.py in the cpu lane of a package for the GPU
                        if self._wanted(job.sources):
                            raise
                    job.doing = ""

    def _run_suite(self, suite: Suite, job: Job) -> None:
        if self._task.only is not None and not self._wanted(job.sources):
            return
        # The lanes run side by side, so they share the cores and must not share a MUTGATE_WORKER.
        on_devices = max(
            (self._session.jobs(each) for each in self._jobs if each.lane is Lane.GPU), default=0
        )
        taken = on_devices if suite.lane is Lane.CPU else 0
        jobs = self._session.jobs(suite) if suite.jobs or not taken else max(cores() - taken, 1)
        with self._session.pool(suite, job.sources, jobs=jobs, first_number=taken) as pool:
            coverage = measure_suite(
                job,
                pool,
                suite.runner,
                partial(self._wanted, job.sources),
                end_other_work=self._task.end_other_work,
                coverage=self._session.earlier_coverage(suite, job.sources),
            )
        self._session.note_coverage(suite, job.sources, coverage)
        if not (self._task.stubs or self._task.mutants):  # these are no sample of the modules' mutants
            tried = sum(each.verdict is not Verdict.PENDING for each in job.verdicts.values()) - job.reused
            trying = job.seconds.get("trying mutants", 0)
            self._session.keep_pace(suite, Pace(tried, sum(job.seconds.values()) - trying, trying))

    def _measurement(self, seconds: dict[str, float]) -> Measurement:
        task, snapshot, jobs = self._task, self._session.snapshot, self._jobs.values()
        without_device = [module.path for module in task.chosen.modules if module.suite not in self._jobs]
        phases: Counter[str] = Counter()
        for job in jobs:
            phases.update(job.seconds)
        unreadable = self._mutants.result().unreadable
        return Measurement(
            tree=snapshot.identity,
            modules=tuple(
                self._module_result(each) for each in task.chosen.modules if each.path not in unreadable
            ),
            unreadable=unreadable,
            left_out=task.chosen.left_out,
            notes=tuple(dict.fromkeys([*task.chosen.notes, *(note for job in jobs for note in job.notes)])),
            unfinished=self._unfinished or (NO_DEVICE if self._wanted(without_device) else None),
            shard=task.shard,
            reused=sum(job.reused for job in jobs),
            python=task.selection.python,
            seconds={name: round(value, 3) for name, value in {**phases, **seconds}.items()},
        )

    def _module_result(self, module: Module) -> ModuleResult:
        job = self._jobs.get(module.suite)
        return module_result(
            module,
            self._requests[module.path].source,
            self._mutants.result().by_path[module.path],
            job.verdicts if job else {},
            stamp=stamp(module, self._task.selection, self._session.snapshot.project.config),
            platform=self._session.interpreter(module.suite).label if job else "",
        )
