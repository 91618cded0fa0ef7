"""The `fork` and `plain` runners: reuse what the cache holds, and have the other mutants judged."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

from mutgate.cache.verdicts import Hints, VerdictCache
from mutgate.engine.batches import Batch, Batches
from mutgate.engine.blame import Kill
from mutgate.engine.collisions import check_for_collisions
from mutgate.engine.context import SuiteContext
from mutgate.engine.job import Job, Pass
from mutgate.engine.runs import Executor, Run, Steps
from mutgate.engine.scheduler import Observer, Scheduler
from mutgate.engine.trace import Trace
from mutgate.engine.trial import Trial
from mutgate.execution.requests import RunResult
from mutgate.mutants.model import Mutant
from mutgate.results.verdict import DETECTED, UNCONFIRMED, Judgement, Route, Verdict

_MUTANTS_WORTH_A_PASS = 200  # a second pass through the suite restarts every server


@dataclass(frozen=True)
class Workers:
    executors: Sequence[Executor]  # the first has collected the tests already
    spares: Sequence[Executor]  # they have no device and no MUTGATE_WORKER of their own
    in_parallel: Callable[[Sequence[Callable[[], Any]]], list[Any]]

    def carry_out(self, context: SuiteContext, work: Iterable[tuple[Run, Steps[None], Observer]]) -> None:
        """Each piece of work begins when a worker is where its run would be."""
        scheduler = Scheduler(context.order, context.coverage.restart_seconds)
        for each in work:
            scheduler.add(*each)
        executors = [*self.executors, *self.spares]
        self.in_parallel(
            [partial(scheduler.serve, each, is_first=each is executors[0]) for each in executors]
        )


class SuiteRunner:
    def __init__(self, job: Job, context: SuiteContext, cache: VerdictCache, workers: Workers) -> None:
        self._job, self._context, self._cache, self._workers = job, context, cache, workers
        self._trace = Trace(context)
        self._hints: dict[str, Hints] = {}
        self._uncaught: list[Trial] = []  # waiting for a batch
        self._kills: dict[str | None, list[Mutant]] = defaultdict(list)  # of this run, by the test's id
        self._withdrawn: list[Mutant] = []

    def run(self, mutants: Sequence[Mutant]) -> None:
        context, job = self._context, self._job
        context.order.favoured = [n for each in job.new_tests for n in context.coverage.cases_of(each)]
        with job.phase("looking in the cache"):
            todo = [mutant for mutant in mutants if not self._recall(mutant)]
            covering = set[int]().union(*(each.tests for each in set(map(context.covering, todo))))
        with job.phase("checking for collisions"):
            covering = covering if todo[1:] else set()  # one mutant keeps only one worker busy
            check_for_collisions(context, covering, self._workers.executors, self._workers.in_parallel)
        if "variable:MUTGATE_WORKER" in context.coverage.lookups or context.coverage.outgoing:
            self._workers = replace(self._workers, spares=())
        for mutants_of_pass in self._passes(todo):
            self._judge(mutants_of_pass)
        while self._withdrawn:
            todo, self._withdrawn = self._withdrawn, []
            self._judge(todo)
        job.notes += context.reliability.notes()

    def _passes(self, todo: Sequence[Mutant]) -> list[list[Mutant]]:
        """Changed code first. A mutant that outlasts every time limit must not keep the others waiting."""
        changed = {each.id for each in todo if each.path in self._job.changed}
        is_worth_a_pass = len(todo) - len(changed) > _MUTANTS_WORTH_A_PASS

        def turn(mutant: Mutant) -> tuple[int, bool]:
            return self._job.cache.times_cut_short(mutant), is_worth_a_pass and mutant.id not in changed

        return [list(group) for _, group in groupby(sorted(todo, key=turn), turn)]

    def _recall(self, mutant: Mutant) -> bool:
        covering = self._context.covering(mutant)
        found = self._cache.recall(mutant, covering, partial(self._context.order.fresh_proof, mutant))
        if mutant.id in self._job.forced:
            found = Hints(found.last_killer if isinstance(found, Hints) else found.test)
        if isinstance(found, Judgement):
            self._context.order.note_likely_killer(mutant, found.test if found.verdict in DETECTED else None)
            self._job.reuse(mutant, found)
        elif mutant.id in self._job.on_record and covering.is_reached:
            self._job.leave_on_record(mutant)
        else:
            self._hints[mutant.id] = found
        return mutant.id not in self._hints

    def _judge(self, mutants: Sequence[Mutant]) -> None:
        trials = []
        for mutant in mutants:
            hints = self._hints.pop(mutant.id, Hints())
            killer = hints.last_killer or self._job.old_killers.get(mutant.id)
            trial = Trial(self._context, mutant, self._job.cache.leads.get(mutant.id, killer))
            if not self._context.needs_trial(mutant):
                self._record(mutant, Judgement(Verdict.UNREACHED))
            elif trial.route is Route.PLAIN or hints.passed_by:
                trial.route = hints.passed_by or trial.route
                self._uncaught.append(trial)
            elif earlier := self._earlier_pass(trial):
                trial.blame.entries |= earlier.entries
                self._uncaught.append(trial)
            else:
                trials.append(trial)
        with self._job.phase("trying mutants"):
            self._try_all(trials)
        uncaught, self._uncaught = self._uncaught, []
        if uncaught:
            with self._job.phase("running the whole suite on what is left"):
                self._settle(uncaught)

    def _earlier_pass(self, trial: Trial) -> Pass | None:
        """With one more test to try, all are tried again, since they may leave state for it."""
        earlier = (self._job.passes or {}).get(trial.mutant.id)
        if not earlier or trial.route is not Route.SWAP or self._context.coverage.fail_with_probes:
            return None
        return earlier if self._covering_ids(trial) <= earlier.tests else None

    def _covering_ids(self, trial: Trial) -> frozenset[str]:
        return frozenset(map(self._context.test_id, self._context.covering(trial.mutant).tests))

    def _try_all(self, trials: Sequence[Trial]) -> None:
        def observe(mutant: Mutant, run: Run, result: RunResult, share: float) -> None:
            self._job.tried.add(mutant.id)
            self._trace.observe([mutant], run, result, share)

        first_run = self._context.order.first_run
        work = ((first_run(t.mutant, t.route), self._try(t), partial(observe, t.mutant)) for t in trials)
        try:
            self._workers.carry_out(self._context, work)
        except Exception:
            undecided = (each for each in trials if each.mutant.id in self._job.tried)
            self._job.cache.note_leads({each.mutant.id: each.proving for each in undecided if each.proving})
            raise
        self._job.tried.clear()

    def _settle(self, trials: Sequence[Trial]) -> None:
        """In rounds, since a batch that fails leaves smaller ones."""
        batches, room = Batches(self._context, self._decide, trials), self._job.most_batches()
        while waiting := batches.take(None if batches.has_killed else room):
            room = room and max(room - len(waiting), 0)
            self._in_parallel(Run(Route.PLAIN), [(batches.settle(each), each) for each in waiting])
        self._in_parallel(Run(Route.SWAP), [(batches.finish(each), [each]) for each in batches.passed])
        for trial in (trial for batch in batches.take(None) for trial in batch):
            self._record(trial.mutant, self._judgement(trial, None, UNCONFIRMED))

    def _in_parallel(self, first: Run, work: Sequence[tuple[Steps[None], Batch]]) -> None:
        observe = self._trace.observe
        self._workers.carry_out(
            self._context,
            ((first, steps, partial(observe, [each.mutant for each in trials])) for steps, trials in work),
        )

    def _try(self, trial: Trial) -> Steps[None]:
        try:
            kill = yield from trial.run()
        except Exception:
            self._job.cache.note_cut_short(trial.mutant)
            raise
        if kill:
            self._decide(trial, kill)
            return
        if trial.route is not Route.PLAIN and not trial.blame.unclear:
            self._keep_pass(trial)
        self._uncaught.append(trial)

    def _keep_pass(self, trial: Trial) -> None:
        mutant, entries = trial.mutant, trial.blame.entries
        self._cache.keep_pass(mutant, trial.route, self._context.covering(mutant), entries)
        if self._job.passes is not None and trial.route is Route.SWAP:
            self._job.passes[mutant.id] = Pass(self._covering_ids(trial), frozenset(entries))

    def _judgement(self, trial: Trial, kill: Kill | None, reason: str = "") -> Judgement:
        covering = self._context.covering(trial.mutant)
        survival = Judgement(Verdict.SURVIVED if covering.is_reached else Verdict.UNREACHED, reason=reason)
        found = (
            kill.judgement
            if kill
            else replace(next(iter(trial.blame.unclear.values()), survival), route=trial.route)
        )
        return replace(found, slower_because=trial.blame.slower_because, covered_by=covering.ids)

    def _decide(self, trial: Trial, kill: Kill | None) -> None:
        mutant, judgement = trial.mutant, self._judgement(trial, kill)
        last_test, entries = (kill.last_test, kill.entries) if kill else (None, trial.blame.entries)
        proof = kill.run.all_tests if kill and kill.run.route is Route.FRESH else None
        if kill:
            self._context.order.note_likely_killer(mutant, judgement.test)
            is_proved = any(judgement.test == self._context.test_id(each) for each in trial.blame.tried_flaky)
            self._kills[None if is_proved else judgement.test].append(mutant)
        self._cache.keep(mutant, judgement, last_test, entries, proof)
        self._record(mutant, judgement, last_test)
        # A flaky test may have killed by chance. One that broke later passed its controls until then.
        for test in self._kills.keys() & map(self._context.test_id, self._context.reliability.flaky):
            self._job.withdraw(self._kills[test])
            self._withdrawn += self._kills.pop(test)

    def _record(self, mutant: Mutant, judgement: Judgement, killer: int | None = None) -> None:
        self._job.tried.discard(mutant.id)
        self._job.verdicts[mutant.id] = judgement
        self._job.on_verdict(mutant, judgement)
        self._trace.finish(mutant, judgement, killer)
