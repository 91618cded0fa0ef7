"""Proves survivors: plain pytest runs the whole suite with many of their edits on disk at once.

If it passes, no test noticed any of them, through whatever state. If it fails, the tests that failed
sort out which edits to blame, and the rest go into smaller batches.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import filterfalse

from mutgate.engine.blame import Blame, Kill, kill_in
from mutgate.engine.context import SuiteContext
from mutgate.engine.runs import Run, Steps
from mutgate.engine.trial import Trial
from mutgate.execution.requests import RunResult
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST

Batch = list[Trial]
_WHOLE_SUITE = Run(Route.PLAIN)
# Edits that lie close together are spread over this many batches, since one may cancel another.
_BATCHES_FOR_A_LINE, _BATCHES_FOR_A_FUNCTION = 4, 2
_MOST_FAILURES = 20  # each is a lead, and each costs pytest a traceback


def pack(trials: Sequence[Trial]) -> list[Batch]:
    """Few batches, in which no two edits overlap. A mutant that had no trial gets its own."""
    batches: list[Batch] = []
    ends: dict[str, list[int]] = defaultdict(list)  # of the last edit to each file, in each batch
    together: Counter[tuple[int, object]] = Counter()  # the edits of a line or a function, in a batch
    shared = (each for each in trials if each.route is not Route.PLAIN)
    for trial in sorted(shared, key=lambda each: each.mutant.start):
        mutant, taken = trial.mutant, ends[trial.mutant.path]
        line, home = (mutant.path, mutant.line), _home(trial)
        free = [n for n, end in enumerate(taken) if end <= mutant.start]
        is_line_everywhere = all(together[n, line] for n in free)
        if not free or len(taken) < (_BATCHES_FOR_A_LINE if is_line_everywhere else _BATCHES_FOR_A_FUNCTION):
            free.append(len(taken))
        index = min((together[n, line], together[n, home], n) for n in free)[-1]
        taken[index : index + 1] = [mutant.end]
        together.update([(index, line), (index, home)])
        batches += [[]] * (index == len(batches))
        batches[index].append(trial)
    return [*batches, *([each] for each in trials if each.route is Route.PLAIN)]


def _halves(batch: Batch) -> list[Batch]:
    return [batch[: len(batch) // 2], batch[len(batch) // 2 :]]


def _home(trial: Trial) -> object:
    return trial.mutant.path, trial.mutant.function or (trial.mutant.reach_line,)


class Batches:
    def __init__(
        self, suite: SuiteContext, decide: Callable[[Trial, Kill | None], None], trials: Sequence[Trial]
    ) -> None:
        """`decide` is given no kill for a survivor."""
        self._suite, self._decide, self._waiting = suite, decide, pack(trials)
        self.passed: Batch = []  # in company, and waiting for `finish`
        self._killing: dict[object, tuple[Run, ...]] = defaultdict(tuple)  # the runs, by function

    @property
    def has_killed(self) -> bool:
        return any(self._killing.values())

    def take(self, most: int | None) -> list[Batch]:
        """A mutant that had no trial is always taken."""
        tried = [batch for batch in self._waiting if batch[0].route is not Route.PLAIN]
        taken = [*tried[:most], *(batch for batch in self._waiting if batch[0].route is Route.PLAIN)]
        self._waiting = [] if most is None else tried[most:]
        return taken

    def finish(self, trial: Trial) -> Steps[None]:
        """Whatever has caught an edit of the same function is tried on this one alone."""
        for run in self._killing[_home(trial)]:
            if run.tests is None:
                return (yield from self._settle_alone(trial))
            if kill := (yield from self._follow_leads(trial, run)):
                return self._decide(trial, kill)
        return self._decide(trial, (yield from trial.try_flaky_tests()))

    def _kill(self, trial: Trial, kill: Kill) -> None:
        known = self._killing[_home(trial)]
        if not any(run == kill.run or run.is_as_far_as(kill.run) for run in known):
            self._killing[_home(trial)] = (*filterfalse(kill.run.is_as_far_as, known), kill.run)
        self._decide(trial, kill)

    def settle(self, batch: Batch) -> Steps[None]:
        """Whatever it leaves waiting is smaller than this batch, so it ends."""
        if len(batch) == 1:
            return (yield from self._settle_alone(batch[0]))
        result = yield from self._run(batch, replace(_WHOLE_SUITE, most_failures=_MOST_FAILURES))
        if result.passed:
            self.passed += batch
            return None
        failed = sorted({result.test, *(each.test for each in result.report.failed)} - {NO_TEST})
        harmless, suspects = list[Trial](), list[Trial]()
        for leads in (Run(Route.FRESH, tuple(failed)), self._suite.order.with_neighbours(failed)):
            if not (yield from self._run(batch, leads)).passed and (yield from self._run([], leads)).passed:
                yield from self._sort_out(batch, leads, harmless, suspects)
                break
        left = []
        for trial in suspects:
            if kill := (yield from self._follow_leads(trial, leads)):
                self._kill(trial, kill)
            else:  # it does harm only together with another edit
                left.append(trial)
        if not suspects:
            harmless, left = [], batch
        self._waiting += filter(None, (harmless, *(_halves(left) if len(left) > len(harmless) else [left])))
        return None

    def _run(self, batch: Batch, run: Run) -> Steps[RunResult]:
        return Blame(self._suite, tuple(each.mutant for each in batch)).edited(run)

    def _sort_out(self, failing: Batch, leads: Run, harmless: Batch, suspects: Batch) -> Steps[None]:
        """The leads fail with the `failing` edits added to the `harmless` ones. Each joins one list."""
        if len(failing) == 1:
            suspects += failing
            return
        for half in _halves(failing):
            if (yield from self._run([*harmless, *half], replace(leads, quick=True))).passed:
                harmless += half
            else:
                yield from self._sort_out(half, leads, harmless, suspects)

    def _follow_leads(self, trial: Trial, leads: Run) -> Steps[Kill | None]:
        result = yield from trial.blame.edited(replace(leads, quick=True))
        if result.passed or result.is_refused or result.test == NO_TEST:
            return None
        return kill_in((yield from trial.prove(result.test, result, leads)))

    def _prove_quickly(self, trial: Trial, result: RunResult) -> Steps[Kill | None]:
        """To spare two more runs of the suite. A covering test has passed the trial, so it needs those."""
        is_new = result.test not in (NO_TEST, *self._suite.covering(trial.mutant).tests)
        if is_new and trial.route is not Route.PLAIN and not result.is_refused:
            return kill_in((yield from trial.prove(result.test, result)))
        return None

    def _settle_alone(self, trial: Trial) -> Steps[None]:
        """A failure that is not the edit's sets its test aside, so each further run tolerates one more."""
        blame, tests, known = trial.blame, self._suite.reliability, -1
        while (now_known := len(tests.set_aside) + len(tests.colliding) + len(blame.unclear)) > known:
            known, result = now_known, (yield from blame.edited(_WHOLE_SUITE))
            kill = yield from self._prove_quickly(trial, result)
            if kill := kill or kill_in((yield from blame.judge(_WHOLE_SUITE, result))):
                return self._kill(trial, kill)
            if result.passed or NO_TEST in blame.unclear:
                break
        else:
            blame.call_unclear(result, "the tests kept giving different answers")
        return self._decide(trial, (yield from trial.try_flaky_tests()))
