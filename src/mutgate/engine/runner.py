"""The `fork` and `plain` runners: one procedure, with or without the fast routes."""

import threading
from collections.abc import Sequence
from functools import partial

from mutgate.cache.verdicts import Hints, VerdictCache
from mutgate.engine.controls import can_use_spares, check_for_collisions, check_killers
from mutgate.engine.flaky_tests import FlakyTests
from mutgate.engine.isolation import Isolation, isolate
from mutgate.engine.job import Job
from mutgate.engine.judge import SuiteContext, judge
from mutgate.engine.prioritiser import TestPrioritiser
from mutgate.execution.pool import Worker, WorkerPool
from mutgate.mutants.model import Mutant
from mutgate.results.coverage import CoverageRun
from mutgate.results.verdict import DETECTED


class SuiteRunner:
    def __init__(self, job: Job, pool: WorkerPool, coverage_run: CoverageRun, *, only_plain: bool) -> None:
        self._job = job
        self._memory = VerdictCache(job.suite_cache, coverage_run, pool.config.slots)
        flaky_tests = FlakyTests(pool, coverage_run)
        with job.phase("looking for state between tests"):
            isolation = Isolation() if only_plain else isolate(pool, coverage_run, flaky_tests, self._memory)
        coverage = TestPrioritiser(coverage_run, isolation, pool.config.slots, job.sources)
        self._context = SuiteContext(pool, coverage_run, flaky_tests, coverage, only_plain, isolation.hazard)
        self._hints: dict[str, Hints] = {}
        self._believed: dict[int, list[Mutant]] = {}  # this run's kills, by the test that made them
        self._lock = threading.Lock()

    def run(self, mutants: Sequence[Mutant]) -> None:
        context, job = self._context, self._job
        todo = [mutant for mutant in mutants if not self._recall(mutant)]
        # Slow routes last, when the most is known about which tests kill.
        todo.sort(key=lambda mutant: context.coverage.reach(mutant).outside_tests)
        self._memory.begin()
        if todo:
            with job.phase("checking for collisions"):
                check_for_collisions(context)
        while todo:
            with job.phase("trying mutants"):
                context.pool.share(self._judge, todo, with_spares=can_use_spares(context))
            with job.phase("checking the killers again"):
                check_killers(context, self._believed.keys() - context.flaky_tests.doubted)
            todo = [mutant for test in context.flaky_tests.doubted for mutant in self._believed.pop(test, ())]
            job.withdraw(todo)
        job.notes += context.flaky_tests.notes()
        self._memory.finish(context.flaky_tests.notes())

    def _recall(self, mutant: Mutant) -> bool:
        context = self._context
        found = self._memory.recall(mutant, context.coverage.reach(mutant), partial(self._can_stand, mutant))
        if mutant.id in self._job.forced:
            found = Hints(found.last_killer if isinstance(found, Hints) else found.test)
        if isinstance(found, Hints):
            self._hints[mutant.id] = found
            return False
        if found.verdict in DETECTED:
            context.coverage.note_kill(mutant, found.test)
        self._job.record(mutant, found, reused=True)
        return True

    def _can_stand(self, mutant: Mutant, witness: list[int]) -> bool:
        """Its tests are still believed, and no new test leaves state for them."""
        doubted = self._context.flaky_tests.doubted
        earlier = {
            each for test in witness[-1:] for each in self._context.coverage.must_precede(mutant, test)
        }
        return earlier - doubted <= set(witness) and not doubted.intersection(witness)

    def _judge(self, worker: Worker, mutant: Mutant) -> None:
        context = self._context
        doubted = context.flaky_tests.doubted
        decision = judge(
            context, worker, mutant, self._job.sources[mutant.path], self._hints.pop(mutant.id, Hints())
        )
        with self._lock:
            self._memory.keep(mutant, decision)
            if decision.judgement.verdict in DETECTED and decision.believed is not None:
                self._believed.setdefault(decision.believed, []).append(mutant)
            for test in context.flaky_tests.doubted - doubted:  # at once, in case the run is killed
                self._job.suite_cache.forget(self._believed.get(test, ()))
        self._job.record(mutant, decision.judgement)
