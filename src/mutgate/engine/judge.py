"""Takes one mutant down the routes, fastest first, until one of them can be trusted with its verdict."""

from collections.abc import Callable
from dataclasses import replace

from mutgate.cache.verdicts import Decision, Hints
from mutgate.engine.context import SuiteContext
from mutgate.engine.fresh_route import FreshRoute
from mutgate.engine.kill_check import Detection, FailsUnedited
from mutgate.engine.mutant_context import MutantContext, Survival
from mutgate.engine.runs import Run, StartAgain, Steps, TakeSlowerRoute
from mutgate.engine.swap_route import SwapRoute
from mutgate.errors import CannotCheck
from mutgate.mutants.model import Mutant
from mutgate.results.causes import Cause
from mutgate.results.verdict import Judgement, Route, Verdict
from mutgate.worker.coverage_map import NO_TEST, RAN_OTHER_PROGRAM

_EXTRA_RESTARTS = 12  # besides those that each teach something about one test

# A route, with either chosen tests or the whole suite.
Strategy = Callable[[], Steps[Detection | Survival]]


def first_route(context: SuiteContext, mutant: Mutant) -> tuple[Route, int] | None:
    """The queue in which its trial begins: a route and a test. None if no test needs to run."""
    covering = context.covering(mutant)
    if context.only_plain:
        return Route.PLAIN, 0
    if covering.runs_outside_tests:
        return Route.FRESH, 0
    if covering.tests:
        return Route.SWAP, covering.tests[0]
    return (Route.PLAIN, 0) if context.coverage.fail_with_probes else None


class Judge:
    def __init__(self, context: SuiteContext, mutant: Mutant, hints: Hints) -> None:
        self._context, self._mutant = context, mutant
        self._target = MutantContext(context, mutant, hints)
        self._check, self._covering = self._target.check, self._target.covering
        self.causes: list[str] = []  # why it left each faster strategy

    def decide(self) -> Steps[Decision]:
        strategies = self._strategies()
        for _ in range(_EXTRA_RESTARTS + 4 * len(self._context.coverage.tests)):
            if NO_TEST in self._check.unclear:
                break
            try:
                found = yield from strategies[0]()
                if isinstance(found, Survival):
                    found = yield from self._try_remaining_tests(found)
                return self._decision(found)
            except FailsUnedited as failure:
                if slower := self._learn_from(failure):
                    self._slow_down(strategies, slower)
            except TakeSlowerRoute as slower:
                self._slow_down(strategies, slower)
            except StartAgain:
                pass
        unclear = Judgement(Verdict.INCONCLUSIVE, reason="the tests kept giving different answers")
        return Decision(
            self._with_facts(next(iter(self._check.unclear.values()), unclear)), frozenset(), None
        )

    def _strategies(self) -> list[Strategy]:
        if self._context.only_plain:
            return [self._whole_plain]
        slower: list[Strategy] = [FreshRoute(self._target).judge, self._whole_fresh, self._whole_plain]
        if not self._covering.runs_outside_tests:
            return [SwapRoute(self._target).judge, *slower]
        self.causes.append(
            (Cause.AT_IMPORT if self._covering.at_import else Cause.IN_HOOK).naming(self._target.line)
        )
        return slower

    def _slow_down(self, strategies: list[Strategy], slower: TakeSlowerRoute) -> None:
        self.causes.append(str(slower))
        if len(strategies) > 1:
            del strategies[0]
        if slower.needs_whole_suite:
            strategies[:] = [
                strategy for strategy in strategies if strategy in (self._whole_fresh, self._whole_plain)
            ]

    def _whole_fresh(self) -> Steps[Detection | Survival]:
        return self._whole(Route.FRESH)

    def _whole_plain(self) -> Steps[Detection | Survival]:
        return self._whole(Route.PLAIN)

    def _whole(self, route: Route) -> Steps[Detection | Survival]:
        result = yield from self._check.attempt(Run(route))
        if isinstance(result, Detection):
            return result
        failed = set(result.report.tolerated)
        if (
            not self._covering.runs_outside_tests
        ):  # the edit cannot have failed a test before the first to reach it
            failed = {test for test in failed if test in self._covering.tests}
        return Survival(route, frozenset(failed), None)

    def _try_remaining_tests(self, survival: Survival) -> Steps[Detection | Survival]:
        """Those that the route left out: flaky tests, and tests that pass only without probes."""
        reliability, fail_with_probes = self._context.reliability, self._context.coverage.fail_with_probes
        if survival.route is not Route.PLAIN and (
            tests := self._target.usable(sorted(fail_with_probes), Route.PLAIN)
        ):
            self.causes.append(Cause.PROBES.naming(self._context.test_id(tests[0])))
            if isinstance(result := (yield from self._check.attempt(Run(Route.PLAIN, tests))), Detection):
                return result
            survival = replace(survival, rests_on=None)
            self._check.entries.add(RAN_OTHER_PROGRAM)  # without probes, nothing shows what they used
        for test in sorted(survival.tests & reliability.flaky_or_broken - self._check.unclear.keys()):
            if detection := (
                yield from self._check.try_flaky_or_broken(
                    self._target.with_true_state(survival.route, test), test
                )
            ):
                return replace(detection, witness=Run(survival.route), test=NO_TEST)
        return survival

    def _learn_from(self, failure: FailsUnedited) -> TakeSlowerRoute | None:
        """Notes what a test that fails unedited needs. Returns why to take a slower route, if that is all."""
        run, test, reliability = failure.run, failure.control.test, self._context.reliability
        slower = TakeSlowerRoute(Cause.FAILS_UNEDITED, reliability.name(failure.control))
        if run.route is Route.PLAIN and run.tests is None:
            if test == NO_TEST:
                cause = f"The tests passed at the start and now fail with no edit: {failure.control.detail}."
                raise CannotCheck(
                    cause, "A mutant may have changed something outside the worktree. Undo that."
                )
            reliability.broken.add(test)
        elif run.tests is None or test == NO_TEST or run.route is Route.PLAIN:
            return slower
        elif run.route is Route.SWAP and run.start < test and test not in reliability.needs_own_fork:
            reliability.ordered.add(test)
            reliability.needs_own_fork.add(test)
        elif not (run.route is Route.SWAP and self._context.earlier.run_all_before(test)):
            reliability.unusable[run.route].add(test)
        return None

    def _decision(self, found: Detection | Survival) -> Decision:
        entries = frozenset(self._check.entries)
        if isinstance(found, Detection):
            self._context.prioritiser.note_kill(self._mutant, found.judgement.test)
            if found.is_at_collection:  # its entries have every file that was imported up to the error
                return Decision(self._with_facts(found.judgement), entries, ())
            if found.test == NO_TEST:  # anything can be the cause, so any change voids the verdict
                entries |= {RAN_OTHER_PROGRAM}
            return Decision(
                self._with_facts(found.judgement), entries, found.witness.tests, killer=found.test
            )
        verdict = Verdict.SURVIVED if self._covering.is_reached else Verdict.UNREACHED
        judgement = self._with_facts(
            replace(next(iter(self._check.unclear.values()), Judgement(verdict)), route=found.route)
        )
        if found.rests_on is None or found.places is not None:
            return Decision(judgement, entries, found.rests_on, places=found.places)
        return Decision(judgement, found.further_entries, found.rests_on, passed=found.tests)

    def _with_facts(self, judgement: Judgement) -> Judgement:
        return replace(
            judgement, slower_because=self.causes[-1] if self.causes else "", covered_by=self._covering.ids
        )
