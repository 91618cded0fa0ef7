"""Running tests against one edit until a failure is either proven to be the edit's doing, or not."""

from dataclasses import dataclass, replace

from mutgate.engine.flaky_tests import FlakyTests, Tests
from mutgate.execution.limits import QUICK
from mutgate.execution.pool import Worker, WorkerPool
from mutgate.execution.requests import Edit, RunResult, Status
from mutgate.results.covering_tests import CoveringTests
from mutgate.results.verdict import Judgement, Route, Verdict
from mutgate.worker.coverage_map import NO_TEST, WENT_OUTSIDE

_RETRIES = 6
_RETRIES_OF_FLAKY = 12
_OTHER_CHANCES = 8


class TakeSlowerRoute(Exception):
    """This route cannot settle the mutant; the argument says why."""


class StartAgain(Exception):
    """Something was learnt about a test, which changes what to run."""


@dataclass(frozen=True)
class Detection:
    judgement: Judgement
    witness: Tests  # the tests that were run to see it
    test: int


class KillCheck:
    def __init__(
        self, worker: Worker, pool: WorkerPool, flaky_tests: FlakyTests, edit: Edit, reach: CoveringTests
    ) -> None:
        self._worker, self._pool, self._flaky_tests, self._edit, self._reach = (
            worker,
            pool,
            flaky_tests,
            edit,
            reach,
        )
        self.entries: set[int] = set()
        self.waiters: set[int] = set()
        self.unclear: dict[int, Judgement] = {}  # tests that gave no clear answer for this edit

    def _run(
        self,
        route: Route,
        tests: Tests,
        *,
        quick: bool = False,
        control: bool = False,
        reuse: bool = False,
        compare_state: bool = False,
    ) -> RunResult:
        trial = self._flaky_tests.trial(route, tests)
        tolerate = (*trial.tolerate, *self.unclear.keys() - {NO_TEST}) if tests is None else ()
        trial = replace(
            trial,
            edit=self._edit,
            tolerate=tolerate,
            control=control,
            reuse=reuse,
            compare_state=compare_state,
        )
        outcome = self._worker.run(replace(trial, time_limit=QUICK, repeat=True) if quick else trial)
        if outcome.status is Status.REFUSED:
            raise TakeSlowerRoute(outcome.detail)
        self.entries.update(outcome.entries)
        if outcome.waited:
            self.waiters.add(outcome.test)
        return outcome

    def try_in_waiting_process(self, tests: tuple[int, ...]) -> Detection | None:
        """Spares a fork. It can only prove a kill: a survivor must survive in a process of its own."""
        outcome = self._run(Route.SWAP, tests, quick=True, control=True, reuse=True)
        return self._proven_in_place(outcome)

    def _proven_in_place(self, outcome: RunResult) -> Detection | None:
        """In one process the test failed, passed without the edit, failed with it, and left no trace."""
        if outcome.stayed and outcome.report.failed_again and outcome.test in self._reach.direct:
            return self._detection(Route.SWAP, (outcome.test,), outcome)
        return None

    def attempt(
        self, route: Route, tests: Tests, *, any_order: bool = False, in_place: bool = False
    ) -> Detection | RunResult:
        """A detection, or the outcome of the tests all passing."""
        compare_state = route is Route.SWAP
        outcome = self._run(route, tests, quick=True, control=in_place, compare_state=compare_state)
        if detection := self._proven_in_place(outcome):
            return detection
        if outcome.status is Status.HUNG:
            if any_order and tests and (detection := self._kill_by_others(route, tests, outcome)):
                return detection
            outcome = self._run(route, tests, compare_state=compare_state)
            if not outcome.passed:  # it has now gone wrong twice
                witness = _up_to(tests, outcome.test) if any_order else tests
                return self._controlled(route, witness, outcome)
        return outcome if outcome.passed else self._vouch(route, tests, outcome, any_order=any_order)

    def _kill_by_others(self, route: Route, tests: tuple[int, ...], hang: RunResult) -> Detection | None:
        """Where one test waits for ever another often fails at once, which spares the long wait."""
        for _ in range(_OTHER_CHANCES):
            if hang.status is not Status.HUNG or not hang.waited or hang.test not in tests[:-1]:
                break
            tests = tests[tests.index(hang.test) + 1 :]
            hang = self._run(route, tests, quick=True)
            if hang.status is Status.FAILED:
                return self._vouch(route, tests, hang, any_order=True)
        return None

    def _vouch(self, route: Route, tests: Tests, failure: RunResult, *, any_order: bool) -> Detection:
        """A failure counts when it comes twice, in conditions that plain pytest would also give it."""
        witness, test = tests, failure.test
        if any_order and tests and test != NO_TEST:
            if test not in self._reach.direct and not self._reach.outside_tests:
                raise TakeSlowerRoute("a test meets it only through what earlier tests leave")
            witness = (test,)
        failed_again = failure.report.failed_again if witness == _up_to(tests, test) else None
        if failed_again is None:
            again = self._run(route, witness)
            if again.passed and witness != _up_to(tests, test):
                raise TakeSlowerRoute("a test fails only after others")
            failed_again = not again.passed
            failure = failure if again.passed else again
        elif not failed_again:  # its first run may have changed the process; being alone stalls the others
            failed_again = not any(self._run(route, witness).passed for _ in range(_RETRIES))
        if not failed_again:
            return self._retry_alone(route, witness, failure, _RETRIES)
        return self._controlled(route, witness, failure)

    def _controlled(self, route: Route, witness: Tests, failure: RunResult) -> Detection:
        # Outside its worktree a test can collide with another worker's, or meet a mutant's damage.
        if WENT_OUTSIDE in failure.entries or not self._flaky_tests.has_control(self._worker, route, witness):
            return self._retry_alone(route, witness, failure, 1)
        return self._detection(route, witness, failure)

    def _retry_alone(self, route: Route, witness: Tests, failure: RunResult, retries: int) -> Detection:
        with self._pool.alone():
            outcomes = [self._run(route, witness) for _ in range(retries)]
            if any(outcome.passed for outcome in outcomes):
                outcomes += [self._run(route, witness) for _ in range(_RETRIES - retries)]
            failures = [outcome for outcome in outcomes if not outcome.passed]
            control = self._worker.run(self._flaky_tests.trial(route, witness))
            if not control.passed:
                self._explain_failed_control(route, witness, control)
            elif len(failures) == len(outcomes):
                return self._detection(route, witness, failures[-1])
            elif not failures:
                self._flaky_tests.note_fluke(failure)
            else:
                self._blame_test_or_edit(route, witness, failures[-1])
        raise StartAgain

    def _explain_failed_control(self, route: Route, witness: Tests, control: RunResult) -> None:
        if self._flaky_tests.examine(self._worker, route, witness, control):
            return
        if route is not Route.PLAIN:
            raise TakeSlowerRoute("its tests do not pass by a faster route, even unedited")
        self._flaky_tests.call_broken(control.test)
        if control.test == NO_TEST:
            self._call_unclear(control, "the tests now fail with no edit")

    def _blame_test_or_edit(self, route: Route, witness: Tests, failure: RunResult) -> None:
        controls = (
            self._worker.run(self._flaky_tests.trial(route, witness)) for _ in range(_RETRIES_OF_FLAKY)
        )
        if failed := next((control for control in controls if not control.passed), None):
            self._flaky_tests.call_flaky(failed.test)
        else:
            self._call_unclear(failure, "with the edit the test sometimes fails and sometimes passes")

    def try_doubted(self, route: Route, test: int) -> Detection | None:
        """A flaky test kills only if it never passes with the edit, yet does without."""
        with self._pool.alone():
            failure = RunResult(Status.FAILED, test)
            if test not in self._flaky_tests.broken:
                for _ in range(_RETRIES_OF_FLAKY):
                    failure = self._run(route, (test,))
                    if failure.passed:
                        return None
                controls = [
                    self._worker.run(self._flaky_tests.trial(route, (test,)))
                    for _ in range(_RETRIES_OF_FLAKY)
                ]
                if sum(control.passed for control in controls) >= _RETRIES_OF_FLAKY // 4:
                    return self._detection(route, (test,), failure)
        self._call_unclear(replace(failure, test=test), "the test fails without the edit too")
        return None

    def _call_unclear(self, failure: RunResult, reason: str) -> None:
        self.unclear[failure.test] = Judgement(Verdict.INCONCLUSIVE, self._flaky_tests.name(failure), reason)

    def _detection(self, route: Route, witness: Tests, failure: RunResult) -> Detection:
        verdict = Verdict.TIMEOUT if failure.status is Status.HUNG else Verdict.KILLED
        if failure.test != NO_TEST:
            name, reason = (
                self._flaky_tests.name(failure),
                "" if failure.status is Status.FAILED else failure.detail,
            )
        elif failure.report.failed:
            name, reason = failure.detail, "" if "::" in failure.detail else "collection error"
        else:
            name, reason = None, failure.detail
        return Detection(Judgement(verdict, name, reason, route), witness, failure.test)


def _up_to(tests: Tests, last: int) -> Tests:
    return tests[: tests.index(last) + 1] if tests and last in tests else tests
