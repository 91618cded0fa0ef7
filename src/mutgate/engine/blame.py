"""Runs tests with an edit, and finds out whether a failure is the edit's doing.

It is if it comes twice, and the same run then passes without the edit, on the same worker.
Any other failure is repeated while no other worker runs, until its cause is known.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from mutgate import log
from mutgate.engine.context import SuiteContext
from mutgate.engine.reliability import Diagnosis, diagnose
from mutgate.engine.runs import Run, Steps
from mutgate.errors import CannotCheck
from mutgate.execution.requests import RunResult, Status
from mutgate.mutants.model import Mutant
from mutgate.results.causes import Cause
from mutgate.results.verdict import Judgement, Route, Verdict
from mutgate.worker.coverage_map import NO_TEST, WENT_OUTSIDE
from mutgate.worker.node_id import NodeId

_REPEATS, _REPEATS_OF_FLAKY = 6, 12


@dataclass(frozen=True)
class Kill:
    judgement: Judgement
    run: Run  # that showed it
    last_test: int | None  # no later test has a part in it; None if any test may
    entries: tuple[int, ...]  # what that run ran


class Answer(Enum):
    NO_KILL = auto()  # the tests pass, or fail for some other cause than the edit
    CANNOT_TELL = auto()  # these tests cannot be run in this way


def kill_in(answer: Kill | Answer) -> Kill | None:
    return answer if isinstance(answer, Kill) else None


class Blame:
    def __init__(self, suite: SuiteContext, mutants: tuple[Mutant, ...]) -> None:
        self._suite, self._reliability, self._mutants = suite, suite.reliability, mutants
        self.entries: set[int] = set()  # all that ran with the edit
        self.unclear: dict[int, Judgement] = {}  # tests that gave no clear answer for this edit
        self.tried_flaky: set[int] = set()
        self.slower_because = ""
        self._was_alone = False

    def edited(self, run: Run) -> Steps[RunResult]:
        result = yield from self._execute(replace(run, mutants=self._mutants))
        self.entries.update(result.entries)
        if result.waited:
            self._reliability.waiting.add(result.test)
        return result

    def control(self, run: Run) -> Steps[RunResult]:
        return self._execute(replace(run, repeat=NO_TEST, is_shared=True))

    def _execute(self, run: Run) -> Steps[RunResult]:
        run = replace(run, alone=run.alone or self._reliability.must_run_alone(run.all_tests))
        if run.tests is None:
            run = replace(
                run, tolerate=tuple(sorted({*self._reliability.set_aside, *self.unclear} - {NO_TEST}))
            )
        result = self._suite.obstacles.get(run.route) or (yield run)
        while result.status is Status.CANNOT_FORK and result.test != NO_TEST:
            self._suite.order.keep_from_server(
                result.test, result.detail, run.fixtures if result.test == run.start else ()
            )
            result = yield (run := replace(run, fixtures=self._suite.order.allowed_fixtures(run.fixtures)))
        if result.status is Status.CANNOT_FORK:
            self._suite.obstacles[run.route] = result
        self._was_alone = run.alone
        if result.is_refused:
            self.slower_because = self._why_refused(result)
        return result

    def _why_refused(self, result: RunResult) -> str:
        if result.status is Status.OWN_ERROR:
            log.event("error", result.detail, mutant=" ".join(each.id for each in self._mutants))
            return Cause.OWN_ERROR.naming(result.detail.strip().splitlines()[-1])
        if result.status is Status.CANNOT_FORK:
            return Cause.CANNOT_FORK.naming(result.detail)
        place = "".join(f"{each.path}:{each.line}: " for each in self._mutants[:1])
        return Cause.CANNOT_SWAP.naming(place + result.detail)

    def judge(self, run: Run, result: RunResult, earlier: RunResult | None = None) -> Steps[Kill | Answer]:
        """`result` is the run's, with the edit. `earlier` is a failure of it in another process."""
        if result.passed or result.is_refused:
            return Answer.NO_KILL if result.passed else Answer.CANNOT_TELL
        run, was_alone = replace(run.up_to(result.test), repeat=NO_TEST), self._was_alone
        if run in self._reliability.failing_unedited:
            return self._cannot_tell(result)
        if result.report.failed_again is False:
            return (yield from self._examine(run, result, was_alone))
        # Outside its worktree a test can collide with another worker's, or meet another mutant's damage.
        may_lack_memory = result.status is not Status.FAILED or any(
            each.may_lack_memory for each in result.report.failed
        )
        if WENT_OUTSIDE in result.entries or (self._suite.shares_devices and may_lack_memory):
            return (yield from self._examine(run, result, was_alone, repeats=1))
        if not (result.report.failed_again or (earlier and earlier.test == result.test)):
            # A hang has outlasted the full limit once, so the short one is enough to show that it recurs.
            again = yield from self.edited(replace(run, quick=result.status is Status.HUNG))
            if again.passed or again.is_refused:
                return (yield from self._examine(run, result, was_alone))
        if (yield from self.control(run)).passed:
            return self._kill(run, result)
        return (yield from self._examine(run, result, was_alone, repeats=1))

    def look_for_chance(self, run: Run, test: int) -> Steps[Kill | Answer]:
        """For a test that has both failed and passed with the edit."""
        for _ in range(0 if test in self._reliability.steady else _REPEATS):
            if not (result := (yield from self.edited(run))).passed:
                return kill_in((yield from self._examine(run, result, self._was_alone))) or Answer.NO_KILL
        self._reliability.steady.add(test)
        return Answer.NO_KILL

    def _examine(
        self, run: Run, failure: RunResult, was_alone: bool, repeats: int = _REPEATS
    ) -> Steps[Kill | Answer]:
        if run in self._reliability.failing_unedited:  # another trial has just found that
            return self._cannot_tell(failure)
        edited = yield from self._repeat(run, repeats, with_edit=True)
        if any(result.passed for result in edited):
            edited += yield from self._repeat(run, _REPEATS - repeats, with_edit=True)
        is_mixed = len({result.passed for result in edited}) > 1
        controls = yield from self._repeat(run, 1, with_edit=False)
        if is_mixed or not controls[0].passed:
            times = _REPEATS_OF_FLAKY if is_mixed else _REPEATS
            controls += yield from self._repeat(run, times - 1, with_edit=False)
        if any(result.is_refused for result in (*edited, *controls)):
            return Answer.CANNOT_TELL
        failures, failed_controls = ([r for r in results if not r.passed] for results in (edited, controls))
        match diagnose([each.passed for each in edited], [each.passed for each in controls]):
            case Diagnosis.EDIT:
                return self._kill(run, failures[-1])
            case Diagnosis.FAILS_UNEDITED:
                return self._fails_unedited(run, failed_controls[0])
            case Diagnosis.FLAKY:
                self._reliability.note_flaky(each.test for each in failed_controls)
            case Diagnosis.PASSES_ALONE:
                self._reliability.note_passes_alone(failure, was_alone=was_alone)
            case Diagnosis.RANDOM_WITH_EDIT:
                self.call_unclear(failures[-1], "with the edit the test sometimes fails and sometimes passes")
        return Answer.NO_KILL

    def _repeat(self, run: Run, times: int, *, with_edit: bool) -> Steps[list[RunResult]]:
        results, alone = [], replace(run, alone=True)
        for _ in range(times):
            results.append((yield from (self.edited if with_edit else self._execute)(alone)))
        return results

    def _fails_unedited(self, run: Run, control: RunResult) -> Answer:
        if run.tests is not None:
            self._reliability.failing_unedited.add(run)
            return self._cannot_tell(control)
        if control.test == NO_TEST:
            cause = f"The tests passed at the start and now fail with no edit: {control.detail}."
            raise CannotCheck(cause, "A mutant may have changed something outside the worktree. Undo that.")
        self._reliability.broken.add(control.test)
        return Answer.NO_KILL

    def _cannot_tell(self, failure: RunResult) -> Answer:
        self.slower_because = Cause.FAILS_UNEDITED.naming(self._reliability.name(failure))
        return Answer.CANNOT_TELL

    def try_flaky(self, runs: Sequence[Run], test: int) -> Steps[Kill | None]:
        """A flaky test kills only if it never passes with the edit, and often does without.

        Of the `runs`, it takes the first that is not refused.
        """
        self.tried_flaky.add(test)
        failure = RunResult(Status.FAILED, test)
        for run in (replace(each, repeat=NO_TEST) for each in runs if test not in self._reliability.broken):
            for _ in range(_REPEATS_OF_FLAKY):
                failure = yield from self.edited(replace(run, alone=True))
                if failure.passed:
                    return None
                if failure.is_refused:
                    break
            else:
                controls = yield from self._repeat(run, _REPEATS_OF_FLAKY, with_edit=False)
                if sum(control.passed for control in controls) >= _REPEATS_OF_FLAKY // 4:
                    return replace(self._kill(run, failure), last_test=None)
                break
        self.call_unclear(replace(failure, test=test), "the test fails without the edit too")
        return None

    def call_unclear(self, failure: RunResult, reason: str) -> None:
        self.unclear[failure.test] = Judgement(Verdict.INCONCLUSIVE, self._reliability.name(failure), reason)

    def _kill(self, run: Run, failure: RunResult) -> Kill:
        verdict = Verdict.TIMEOUT if failure.status is Status.HUNG else Verdict.KILLED
        name: str | None = self._reliability.name(failure)
        if failure.test != NO_TEST:
            reason = "" if failure.status is Status.FAILED else failure.detail
        elif failure.report.failed:  # a test that only the edit creates, or a file
            reason = "" if NodeId.of(failure.detail).name else "collection error"
        else:
            name, reason = None, failure.detail
        judgement = Judgement(verdict, name, "; ".join(filter(None, (reason, failure.refusal))), run.route)
        is_known = run.tests and failure.test != NO_TEST and run.route is not Route.PLAIN
        return Kill(judgement, run, max(run.tests or ()) if is_known else None, failure.entries)
