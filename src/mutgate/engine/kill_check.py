"""Runs tests against one edit, until a failure is either proven to be the edit's doing or explained.

A kill is a failure that comes twice with the edit, followed by a control: the same tests pass
without the edit, by the same route and on the same worker.
"""

from dataclasses import dataclass, replace

from mutgate import log
from mutgate.engine.context import SuiteContext
from mutgate.engine.reliability import Diagnosis, diagnose
from mutgate.engine.runs import Run, StartAgain, Steps, TakeSlowerRoute
from mutgate.execution.requests import RunResult, Status
from mutgate.mutants.model import Mutant
from mutgate.results.causes import Cause
from mutgate.results.verdict import Judgement, Route, Verdict
from mutgate.worker.coverage_map import NO_TEST, WENT_OUTSIDE

_NOT_COLLECTED = (2, 4)  # pytest's exit codes for an error in a test module, and in a conftest.py
_REPEATS = 6
_MOST_UNEXPLAINED = 1
_REPEATS_OF_FLAKY = 12
_REPEATS_OF_WHOLE_CONTROL = 3


@dataclass(frozen=True)
class Detection:
    judgement: Judgement
    witness: Run  # that showed it
    test: int
    is_at_collection: bool = False


class FailsUnedited(Exception):
    """A test of this run never passes, even with no edit."""

    def __init__(self, run: Run, control: RunResult) -> None:
        self.run, self.control = run, control


class KillCheck:
    def __init__(self, context: SuiteContext, mutant: Mutant) -> None:
        self._context, self._reliability, self._mutant = context, context.reliability, mutant
        self.entries: set[int] = set()  # all that ran with the edit
        self._unexplained = 0
        self._failed_beside_others: set[int] = set()  # tests whose latest failure was not in a run alone
        self._has_passed: set[int] = set()  # tests that failed with the edit, and then passed in that process
        self.unclear: dict[int, Judgement] = {}  # tests that gave no clear answer for this edit

    def edited(self, run: Run) -> Steps[RunResult]:
        result = yield from self._execute(replace(run, mutant=self._mutant))
        self.entries.update(result.entries)
        if result.report.failed_again is False:
            self._has_passed.add(result.test)
        if result.waited:
            self._context.prioritiser.waiters.add(result.test)
        return result

    def unedited(self, run: Run) -> Steps[RunResult]:
        return self._execute(replace(run, mutant=None))

    def _execute(self, run: Run) -> Steps[RunResult]:
        if self._reliability.must_run_alone(run.tests):
            run = replace(run, alone=True)
        if run.tests is None:
            fail_with_probes = () if run.route is Route.PLAIN else self._context.coverage.fail_with_probes
            run = replace(
                run,
                tolerate=tuple(
                    sorted({*self._reliability.flaky_or_broken, *self.unclear, *fail_with_probes} - {NO_TEST})
                ),
            )
        result = yield run
        if not result.passed:
            (self._failed_beside_others.discard if run.alone else self._failed_beside_others.add)(result.test)
        match result.status:
            case Status.CANNOT_FORK if result.test != NO_TEST:
                name = self._context.test_id(result.test)
                log.event("server", f"The swap server will not run {name}, which leaves {result.detail}.")
                self._context.earlier.bar_after_failure(result.test)
                raise StartAgain
            case Status.CANNOT_FORK:
                raise TakeSlowerRoute(Cause.CANNOT_FORK, result.detail)
            case Status.CANNOT_SWAP:
                raise TakeSlowerRoute(
                    Cause.CANNOT_SWAP, f"{self._mutant.path}:{self._mutant.line}: {result.detail}"
                )
            case Status.OWN_ERROR:
                log.event("error", result.detail, mutant=self._mutant.id)
                raise TakeSlowerRoute(Cause.OWN_ERROR, result.detail.strip().splitlines()[-1])
        return result

    def attempt(self, run: Run) -> Steps[Detection | RunResult]:
        """A detection, or the result of all the tests passing."""
        result = yield from self.edited(replace(run, quick=True, repeat=True))
        if result.status is Status.HUNG:  # only a suspicion, under the short limit
            result = yield from self.edited(run)
            return result if result.passed else (yield from self.confirm(run, result, came_twice=True))
        return result if result.passed else (yield from self.confirm(run, result))

    def confirm(self, run: Run, failure: RunResult, *, came_twice: bool = False) -> Steps[Detection]:
        witness = run.up_to(failure.test)
        # Outside its worktree a test can collide with another worker's, or meet another mutant's damage.
        if WENT_OUTSIDE in failure.entries or self._context.shares_devices:
            return (yield from self.examine(witness, failure, repeats=1))
        # A pass with the edit may mean only that an earlier run changed its process. New forks tell.
        is_repeated = came_twice or failure.report.failed_again
        # A hang has outlasted the full limit once, so the short one is enough to show that it recurs.
        repetition = replace(witness, quick=failure.status is Status.HUNG)
        for _ in range(_REPEATS if failure.test in self._has_passed else 0 if is_repeated else 1):
            if (yield from self.edited(repetition)).passed:
                return (yield from self.examine(witness, failure))
        yield from self.require_control(witness)
        return self.detection(witness, failure)

    def require_control(self, run: Run) -> Steps[None]:
        control = yield from self.unedited(replace(run, is_shared_control=True))
        if not control.passed:
            yield from self.examine(run, control, repeats=0)

    def examine(self, run: Run, failure: RunResult, repeats: int = _REPEATS) -> Steps[Detection]:
        """Repeats a doubtful failure alone. Unless the edit is its cause, this learns what is, and raises."""
        alone = replace(run, alone=True)
        edited = yield from self._repeat(alone, repeats, with_edit=True)
        if any(result.passed for result in edited):
            edited += yield from self._repeat(alone, _REPEATS - repeats, with_edit=True)
        is_mixed = len({result.passed for result in edited}) > 1
        controls = yield from self._repeat(alone, 1, with_edit=False)
        if is_mixed or not edited or not controls[0].passed:
            most = _REPEATS_OF_FLAKY if is_mixed else _REPEATS if run.tests else _REPEATS_OF_WHOLE_CONTROL
            controls += yield from self._repeat(alone, most - 1, with_edit=False)
        failures, failed_controls = (
            [each for each in results if not each.passed] for results in (edited, controls)
        )
        match diagnose([each.passed for each in edited], [each.passed for each in controls]):
            case Diagnosis.EDIT:
                return self.detection(run, failures[-1])
            case Diagnosis.FAILS_UNEDITED:
                raise FailsUnedited(run, failed_controls[0])
            case Diagnosis.FLAKY:
                self._reliability.note_flaky(each.test for each in failed_controls)
            case Diagnosis.PASSES_ALONE:
                self._reliability.note_passes_alone(
                    failure,
                    shares_device=self._context.shares_devices,
                    was_alone=failure.test not in self._failed_beside_others,
                )
                self._context.earlier.bar(self._reliability.colliding & self._context.coverage.outgoing)
            case Diagnosis.RANDOM_WITH_EDIT:
                self.call_unclear(failures[-1], "with the edit the test sometimes fails and sometimes passes")
        self._unexplained += failure.test == NO_TEST  # no test can be left out to be rid of it
        if self._unexplained > _MOST_UNEXPLAINED:
            self.call_unclear(failure, "pytest sometimes fails outside any test")
        raise StartAgain

    def _repeat(self, run: Run, times: int, *, with_edit: bool) -> Steps[list[RunResult]]:
        results = []
        for _ in range(times):
            results.append((yield from (self.edited if with_edit else self.unedited)(run)))
        return results

    def require_steady(self, run: Run, test: int) -> Steps[None]:
        """After a test has both failed and passed with the edit: raises if it does so by itself."""
        if test not in self._reliability.steady:
            results = yield from self._repeat(run, _REPEATS, with_edit=True)
            if failure := next((result for result in results if not result.passed), None):
                yield from self.examine(run, failure)
            self._reliability.steady.add(test)

    def try_flaky_or_broken(self, run: Run, test: int) -> Steps[Detection | None]:
        """A flaky test kills only if it never passes with the edit, and often does without."""
        run, failure = replace(run, alone=True), RunResult(Status.FAILED, test)
        if test not in self._reliability.broken:
            for _ in range(_REPEATS_OF_FLAKY):
                failure = yield from self.edited(run)
                if failure.passed:
                    return None
            controls = yield from self._repeat(run, _REPEATS_OF_FLAKY, with_edit=False)
            if sum(control.passed for control in controls) >= _REPEATS_OF_FLAKY // 4:
                return self.detection(run, failure)
        self.call_unclear(replace(failure, test=test), "the test fails without the edit too")
        return None

    def call_unclear(self, failure: RunResult, reason: str) -> None:
        self.unclear[failure.test] = Judgement(Verdict.INCONCLUSIVE, self._reliability.name(failure), reason)

    def detection(self, run: Run, failure: RunResult) -> Detection:
        verdict = Verdict.TIMEOUT if failure.status is Status.HUNG else Verdict.KILLED
        name: str | None = self._reliability.name(failure)
        if failure.test != NO_TEST:
            reason = "" if failure.status is Status.FAILED else failure.detail
        elif failure.report.failed:  # a test that only the edit creates, or a file
            reason = "" if "::" in failure.detail else "collection error"
        else:
            name, reason = None, failure.detail
        reason = "; ".join(filter(None, (reason, failure.refusal)))
        is_at_collection = (
            run.route is Route.FRESH and failure.test == NO_TEST and failure.exit_code in _NOT_COLLECTED
        )
        return Detection(Judgement(verdict, name, reason, run.route), run, failure.test, is_at_collection)
