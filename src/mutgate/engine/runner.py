"""The `fork` and `plain` runners: reuse what the cache holds, and have the other mutants judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

from mutgate.cache.verdicts import Decision, Hints, VerdictCache
from mutgate.engine.collisions import check_for_collisions
from mutgate.engine.context import SuiteContext
from mutgate.engine.fresh_route import tests_that_may_undo
from mutgate.engine.job import Job
from mutgate.engine.judge import Judge, first_route
from mutgate.engine.runs import Executor, Steps
from mutgate.engine.scheduler import Scheduler
from mutgate.engine.trace import MutantTrace
from mutgate.mutants.model import Mutant
from mutgate.results.verdict import DETECTED, Judgement, Verdict
from mutgate.worker.coverage_map import NO_TEST

_MUTANTS_WORTH_A_PASS = 200  # a second pass through the suite restarts every server
_SECONDS_FOR_GAINS, _SECONDS_PER_RUN = 1.0, 0.03


@dataclass(frozen=True)
class Workers:
    executors: Sequence[Executor]  # the first has collected the tests already
    spares: Sequence[Executor]  # they have no device and no MUTGATE_WORKER of their own
    in_parallel: Callable[[Sequence[Callable[[], Any]]], list[Any]]


class SuiteRunner:
    def __init__(self, job: Job, context: SuiteContext, cache: VerdictCache, workers: Workers) -> None:
        self._job, self._context, self._cache, self._workers = job, context, cache, workers
        self._hints: dict[str, Hints] = {}
        self._kills: dict[int, list[Mutant]] = {}  # of this run, by the test that made them
        self._withdrawn: list[Mutant] = []
        self._seconds_for_gains = _SECONDS_FOR_GAINS

    def run(self, mutants: Sequence[Mutant]) -> None:
        context, job = self._context, self._job
        with job.phase("looking for state between tests"):
            todo = [mutant for mutant in mutants if not self._recall(mutant)]
            covering = set[int]().union(*(each.tests for each in set(map(context.covering, todo))))
            context.earlier.plan(covering, len(todo))
        with job.phase("checking for collisions"):
            check_for_collisions(context, covering, self._workers.executors, self._workers.in_parallel)
        may_share = (
            "variable:MUTGATE_WORKER" in context.coverage.lookups or covering & context.coverage.outgoing
        )
        with job.phase("trying mutants"):
            for batch in self._batches(todo):
                self._judge_all(batch, () if may_share else self._workers.spares)
        with job.phase("checking the killers again"):
            while self._withdrawn:
                todo, self._withdrawn = self._withdrawn, []
                self._judge_all(todo, ())
        job.notes += context.reliability.notes()

    def _batches(self, todo: Sequence[Mutant]) -> list[list[Mutant]]:
        """Changed code first. A mutant that outlasts every time limit must not keep the others waiting."""
        changed = {each.id for each in todo if not self._hints[each.id].was_judged}
        if len(changed) == len(todo):
            changed = {each.id for each in todo if each.path in self._job.changed}
        is_worth_a_pass = len(todo) - len(changed) > _MUTANTS_WORTH_A_PASS

        def turn(mutant: Mutant) -> tuple[int, bool]:
            return self._job.cache.times_cut_short(mutant), is_worth_a_pass and mutant.id not in changed

        return [list(batch) for _, batch in groupby(sorted(todo, key=turn), turn)]

    def _recall(self, mutant: Mutant) -> bool:
        found = self._cache.recall(mutant, self._context.covering(mutant), partial(self._can_stand, mutant))
        if mutant.id in self._job.forced:
            found = Hints(found.last_killer if isinstance(found, Hints) else found.test)
        if isinstance(found, Hints) and self._can_stay_on_record(mutant, found):
            self._job.leave_on_record(mutant)
            return True
        if isinstance(found, Hints):
            self._hints[mutant.id] = found
            return False
        if found.verdict in DETECTED:
            self._context.prioritiser.note_kill(mutant, found.test)
        self._job.reuse(mutant, found)
        return True

    def _can_stay_on_record(self, mutant: Mutant, hints: Hints) -> bool:
        """A test that was just written may kill it, and that is worth a little time to find out."""
        covering = self._context.covering(mutant)
        if mutant.id not in self._job.on_record or not covering.is_reached:
            return False
        if hints.meets_edited_test and not covering.runs_outside_tests:
            seconds = _SECONDS_PER_RUN + self._context.coverage.seconds(set(covering.tests) - hints.passed)
            if seconds <= self._seconds_for_gains:
                self._seconds_for_gains -= seconds
                return False
        return True

    def _can_stand(self, mutant: Mutant, witness: list[int]) -> bool:
        """A cached kill's tests are still believed, and no new test can hide the edit from them."""
        flaky_or_broken = self._context.reliability.flaky_or_broken
        earlier = {each for test in witness[-1:] for each in tests_that_may_undo(self._context, mutant, test)}
        return earlier - flaky_or_broken <= set(witness) and flaky_or_broken.isdisjoint(witness)

    def _judge_all(self, mutants: Sequence[Mutant], spares: Sequence[Executor]) -> None:
        scheduler = Scheduler(self._context.earlier, self._context.coverage.startup_seconds)
        scheduled = 0
        for mutant in mutants:
            trace = MutantTrace()
            if start := first_route(self._context, mutant):
                scheduler.add(*start, self._judge(mutant, trace), trace.observe)
                scheduled += 1
            else:
                self._record(mutant, Decision(Judgement(Verdict.UNREACHED), frozenset(), ()), trace, ())
        executors = [*self._workers.executors, *spares][:scheduled]
        self._workers.in_parallel(
            [partial(scheduler.serve, each, is_first=each is executors[0]) for each in executors]
        )

    def _judge(self, mutant: Mutant, trace: MutantTrace) -> Steps[None]:
        judge = Judge(self._context, mutant, self._hints.pop(mutant.id, Hints()))
        try:
            decision = yield from judge.decide()
        except Exception:
            self._job.cache.note_cut_short(mutant)
            raise
        self._record(mutant, decision, trace, judge.causes)

    def _record(self, mutant: Mutant, decision: Decision, trace: MutantTrace, causes: Sequence[str]) -> None:
        self._cache.keep(mutant, decision, self._context.covering(mutant))
        self._job.verdicts[mutant.id] = decision.judgement
        self._job.on_verdict(mutant, decision.judgement)
        trace.finish(self._context, mutant, decision.judgement, decision.killer, causes)
        if decision.killer != NO_TEST:
            self._kills.setdefault(decision.killer, []).append(mutant)
        # A flaky test may have killed by chance. One that broke later passed its controls until then.
        for test in self._context.reliability.flaky & self._kills.keys():
            self._job.withdraw(self._kills[test])
            self._withdrawn += self._kills.pop(test)
