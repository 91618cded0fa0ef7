"""Choosing the fastest route that can be trusted for a mutant, and giving its verdict."""

from dataclasses import dataclass, replace

from mutgate.cache.verdicts import Decision, Hints
from mutgate.engine.edits import edit_for
from mutgate.engine.flaky_tests import FlakyTests, Tests
from mutgate.engine.kill_check import Detection, KillCheck, StartAgain, TakeSlowerRoute
from mutgate.engine.prioritiser import TestPrioritiser
from mutgate.execution.pool import Worker, WorkerPool
from mutgate.execution.requests import RunResult
from mutgate.mutants.model import Mutant, Source
from mutgate.results.coverage import CoverageRun
from mutgate.results.covering_tests import CoveringTests
from mutgate.results.verdict import Judgement, Route, Verdict
from mutgate.worker.coverage_map import NO_TEST, RAN_OTHER_PROGRAM

_MOST_RESTARTS = 12


@dataclass(frozen=True)
class SuiteContext:
    """What is shared by all of a suite's mutants."""

    pool: WorkerPool
    coverage_run: CoverageRun
    flaky_tests: FlakyTests
    coverage: TestPrioritiser
    only_plain: bool
    hazard: str | None  # why nothing can be swapped


def judge(context: SuiteContext, worker: Worker, mutant: Mutant, source: Source, hints: Hints) -> Decision:
    reach = context.coverage.reach(mutant)
    is_certainly_unreached = not (reach.direct or reach.outside_tests or context.coverage_run.unwatchable)
    if is_certainly_unreached and not context.only_plain:
        return Decision(Judgement(Verdict.UNREACHED), frozenset(), ())
    decision = _MutantRun(context, worker, mutant, source, reach, hints).rule()
    context.coverage.note_kill(mutant, decision.judgement.test)
    return replace(decision, judgement=replace(decision.judgement, covered_by=reach.covered_by))


class _MutantRun:
    def __init__(
        self,
        context: SuiteContext,
        worker: Worker,
        mutant: Mutant,
        source: Source,
        reach: CoveringTests,
        hints: Hints,
    ) -> None:
        self._context, self._worker, self._mutant, self._reach = context, worker, mutant, reach
        self._hints = hints
        edit = edit_for(mutant, source, context.pool.config)
        self._kill_check = KillCheck(worker, context.pool, context.flaky_tests, edit, reach)
        self._slower_because = ""
        self._steps = [self._swap, self._try_likely_killers, self._fresh, self._plain]
        if context.only_plain:
            self._steps = [self._plain]
        elif reach.outside_tests:
            self._slow_down("it runs at import or collection")
        elif context.hazard or not edit.swap:
            self._slow_down(context.hazard or "it is outside any function")

    def _slow_down(self, reason: str) -> None:
        self._slower_because = self._slower_because or reason
        del self._steps[0]

    def rule(self) -> Decision:
        for _ in range(_MOST_RESTARTS):
            if NO_TEST in self._kill_check.unclear:
                break
            try:
                return self._steps[0]()
            except TakeSlowerRoute as slower:
                self._slow_down(str(slower))
            except StartAgain:
                pass
        unclear = Judgement(Verdict.INCONCLUSIVE, reason="the tests kept giving different answers")
        return self._decision(next(iter(self._kill_check.unclear.values()), unclear), None)

    def _steady(self, tests: list[int] | tuple[int, ...]) -> tuple[int, ...]:
        unsteady = self._context.flaky_tests.doubted.union(self._kill_check.unclear)
        return tuple(test for test in tests if test not in unsteady) if unsteady else tuple(tests)

    def _swap(self) -> Decision:
        reach, coverage = self._reach, self._context.coverage
        ranked = coverage.ranked(self._mutant, self._hints.last_killer)
        alone = self._steady([test for test in ranked if test not in self._hints.passed])
        # A process that is used again may hold state which the unedited code built.
        # On a device it may also hold an earlier mutant's memory, which no checksum shows.
        needs_own_process = reach.builds_state or self._context.pool.config.devices
        quick = () if needs_own_process else coverage.quicker_than_a_fork(alone)
        can_reuse = quick and self._worker.has_waiting_process
        if can_reuse and (detection := self._kill_check.try_in_waiting_process(quick)):
            return self._detected(detection)
        passed = []
        for tests, any_order in ((alone, True), (self._steady(reach.in_order), False)):
            if tests:
                in_place = any_order and bool(quick)
                result = self._kill_check.attempt(Route.SWAP, tests, any_order=any_order, in_place=in_place)
                if isinstance(result, Detection):
                    return self._detected(result)
                passed.append((tests, result))
        return self._survived_swap(passed)

    def _survived_swap(self, passed: list[tuple[tuple[int, ...], RunResult]]) -> Decision:
        reach, flaky_tests = self._reach, self._context.flaky_tests
        if self._context.coverage_run.unwatchable:
            raise TakeSlowerRoute("a test passes only without probes")
        if reach.needs_whole:
            raise TakeSlowerRoute(reach.needs_whole)
        if not all(
            flaky_tests.leaves_usual_state(self._worker, tests, result.state) for tests, result in passed
        ):
            raise TakeSlowerRoute("it changes state that later tests could see")
        reaching = frozenset((*reach.direct, *reach.alone, *reach.in_order))
        if doubted := flaky_tests.doubted & reaching:
            return self._undetected(Route.SWAP, doubted, tuple(reaching))
        return replace(
            self._undetected(Route.SWAP, doubted, reach.in_order),
            entries=frozenset().union(
                *(self._context.coverage.beyond_coverage_run(run) for _, run in passed)
            ),
            passed=reaching.difference(reach.in_order),
        )

    def _try_likely_killers(self) -> Decision:
        likely_killers = self._steady(
            self._context.coverage.likely_killers(self._mutant, self._hints.last_killer)
        )
        # Collection is most of the cost, and the first hunch alone needs the least.
        for tests in filter(None, (likely_killers[:1], likely_killers[1:])):
            result = self._kill_check.attempt(Route.FRESH, tests, any_order=True)
            if isinstance(result, Detection):
                return self._detected(result)
        raise TakeSlowerRoute("")

    def _fresh(self) -> Decision:
        if self._context.coverage_run.unwatchable:
            raise TakeSlowerRoute("a test passes only without probes")
        return self._whole(Route.FRESH)

    def _plain(self) -> Decision:
        return self._whole(Route.PLAIN)

    def _whole(self, route: Route) -> Decision:
        result = self._kill_check.attempt(route, None)
        if isinstance(result, Detection):
            return self._detected(result)
        failed = frozenset(result.report.tolerated) & self._context.flaky_tests.doubted
        if not self._reach.outside_tests:  # nothing was edited yet for tests before the first to reach it
            failed = frozenset(
                test for test in failed if test in self._reach.direct or test in self._reach.alone
            )
        return self._undetected(route, failed, None)

    def _undetected(self, route: Route, doubted: frozenset[int], rests_on: Tests) -> Decision:
        for test in sorted(doubted - self._kill_check.unclear.keys()):
            if detection := self._kill_check.try_doubted(route, test):
                return self._decision(detection.judgement, rests_on)
        verdict = Verdict.SURVIVED if self._reach.is_reached else Verdict.UNREACHED
        judgement = next(iter(self._kill_check.unclear.values()), Judgement(verdict))
        return self._decision(replace(judgement, route=route), rests_on)

    def _detected(self, detection: Detection) -> Decision:
        coverage, route, test = self._context.coverage, detection.judgement.route, detection.test
        assert route
        if test == NO_TEST:  # whatever is collected can be the cause, so any change must void the verdict
            self._kill_check.entries.add(RAN_OTHER_PROGRAM)
        elif detection.witness:
            earlier = self._steady(coverage.must_precede(self._mutant, test))
            if not set(earlier) <= set(detection.witness):
                in_order = self._kill_check.attempt(route, (*earlier, test))
                if not isinstance(in_order, Detection):
                    raise TakeSlowerRoute("its tests depend on earlier ones")
                detection = in_order
        self._kill_check.entries |= coverage.only_alone(test)
        return replace(self._decision(detection.judgement, detection.witness), believed=detection.test)

    def _decision(self, judgement: Judgement, rests_on: Tests) -> Decision:
        self._context.coverage.waiters |= self._kill_check.waiters
        judgement = replace(judgement, slower_because=self._slower_because)
        return Decision(judgement, frozenset(self._kill_check.entries), rests_on)
