"""Choosing the fastest route that can be trusted for a mutant, and giving its verdict."""

from dataclasses import dataclass, replace

from mutgate.mutants.model import Mutant, Source
from mutgate.results.verdict import Judgement, Route, Verdict
from mutgate.runners.coverage import Coverage
from mutgate.runners.crew import Crew, Worker
from mutgate.runners.edits import edit_for
from mutgate.runners.hearing import Detection, Hearing, StartAgain, TakeSlowerRoute
from mutgate.runners.memory import Hints, Ruling
from mutgate.runners.reach import Reach
from mutgate.runners.survey import Survey
from mutgate.runners.trials import Outcome
from mutgate.runners.trust import Tests, Trust
from mutgate.worker.board import NO_TEST, RAN_OTHER_PROGRAM

_MOST_RESTARTS = 12


@dataclass(frozen=True)
class Court:
    """What is shared by all of a suite's mutants."""

    crew: Crew
    survey: Survey
    trust: Trust
    coverage: Coverage
    only_plain: bool
    hazard: str | None  # why nothing can be swapped


def judge(court: Court, worker: Worker, mutant: Mutant, source: Source, hints: Hints) -> Ruling:
    reach = court.coverage.reach(mutant)
    is_certainly_unreached = not (reach.direct or reach.outside_tests or court.survey.unwatchable)
    if is_certainly_unreached and not court.only_plain:
        return Ruling(Judgement(Verdict.UNREACHED), frozenset(), ())
    ruling = _Case(court, worker, mutant, source, reach, hints).rule()
    court.coverage.note_kill(mutant, ruling.judgement.test)
    return replace(ruling, judgement=replace(ruling.judgement, covered_by=reach.covered_by))


class _Case:
    def __init__(
        self,
        court: Court,
        worker: Worker,
        mutant: Mutant,
        source: Source,
        reach: Reach,
        hints: Hints,
    ) -> None:
        self._court, self._worker, self._mutant, self._reach = court, worker, mutant, reach
        self._hints = hints
        edit = edit_for(mutant, source, court.crew.post)
        self._hearing = Hearing(worker, court.crew, court.trust, edit, reach)
        self._slower_because = ""
        self._steps = [self._swap, self._hunches, self._fresh, self._plain]
        if court.only_plain:
            self._steps = [self._plain]
        elif reach.outside_tests:
            self._slow_down("it runs at import or collection")
        elif court.hazard or not edit.swap:
            self._slow_down(court.hazard or "it is outside any function")

    def _slow_down(self, reason: str) -> None:
        self._slower_because = self._slower_because or reason
        del self._steps[0]

    def rule(self) -> Ruling:
        for _ in range(_MOST_RESTARTS):
            if NO_TEST in self._hearing.unclear:
                break
            try:
                return self._steps[0]()
            except TakeSlowerRoute as slower:
                self._slow_down(str(slower))
            except StartAgain:
                pass
        unclear = Judgement(Verdict.INCONCLUSIVE, reason="the tests kept giving different answers")
        return self._ruling(next(iter(self._hearing.unclear.values()), unclear), None)

    def _steady(self, tests: list[int] | tuple[int, ...]) -> tuple[int, ...]:
        unsteady = self._court.trust.doubted.union(self._hearing.unclear)
        return tuple(test for test in tests if test not in unsteady) if unsteady else tuple(tests)

    def _swap(self) -> Ruling:
        reach, coverage = self._reach, self._court.coverage
        ranked = coverage.ranked(self._mutant, self._hints.last_killer)
        alone = self._steady([test for test in ranked if test not in self._hints.passed])
        # A process that is used again may hold state which the unedited code built.
        # On a device it may also hold an earlier mutant's memory, which no checksum shows.
        needs_own_process = reach.builds_state or self._court.crew.post.devices
        quick = () if needs_own_process else coverage.quicker_than_a_fork(alone)
        can_reuse = quick and self._worker.has_waiting_process
        if can_reuse and (detection := self._hearing.try_in_waiting_process(quick)):
            return self._detected(detection)
        passed = []
        for tests, any_order in ((alone, True), (self._steady(reach.in_order), False)):
            if tests:
                in_place = any_order and bool(quick)
                result = self._hearing.attempt(Route.SWAP, tests, any_order=any_order, in_place=in_place)
                if isinstance(result, Detection):
                    return self._detected(result)
                passed.append((tests, result))
        return self._survived_swap(passed)

    def _survived_swap(self, passed: list[tuple[tuple[int, ...], Outcome]]) -> Ruling:
        reach, trust = self._reach, self._court.trust
        if self._court.survey.unwatchable:
            raise TakeSlowerRoute("a test passes only without probes")
        if reach.needs_whole:
            raise TakeSlowerRoute(reach.needs_whole)
        if not all(trust.leaves_usual_state(self._worker, tests, result.state) for tests, result in passed):
            raise TakeSlowerRoute("it changes state that later tests could see")
        reaching = frozenset((*reach.direct, *reach.alone, *reach.in_order))
        if doubted := trust.doubted & reaching:
            return self._undetected(Route.SWAP, doubted, tuple(reaching))
        return replace(
            self._undetected(Route.SWAP, doubted, reach.in_order),
            entries=frozenset().union(*(self._court.coverage.beyond_survey(run) for _, run in passed)),
            passed=reaching.difference(reach.in_order),
        )

    def _hunches(self) -> Ruling:
        hunches = self._steady(self._court.coverage.hunches(self._mutant, self._hints.last_killer))
        # Collection is most of the cost, and the first hunch alone needs the least.
        for tests in filter(None, (hunches[:1], hunches[1:])):
            result = self._hearing.attempt(Route.FRESH, tests, any_order=True)
            if isinstance(result, Detection):
                return self._detected(result)
        raise TakeSlowerRoute("")

    def _fresh(self) -> Ruling:
        if self._court.survey.unwatchable:
            raise TakeSlowerRoute("a test passes only without probes")
        return self._whole(Route.FRESH)

    def _plain(self) -> Ruling:
        return self._whole(Route.PLAIN)

    def _whole(self, route: Route) -> Ruling:
        result = self._hearing.attempt(route, None)
        if isinstance(result, Detection):
            return self._detected(result)
        failed = frozenset(result.report["tolerated"]) & self._court.trust.doubted
        if not self._reach.outside_tests:  # nothing was edited yet for tests before the first to reach it
            failed = frozenset(
                test for test in failed if test in self._reach.direct or test in self._reach.alone
            )
        return self._undetected(route, failed, None)

    def _undetected(self, route: Route, doubted: frozenset[int], rests_on: Tests) -> Ruling:
        for test in sorted(doubted - self._hearing.unclear.keys()):
            if detection := self._hearing.try_doubted(route, test):
                return self._ruling(detection.judgement, rests_on)
        verdict = Verdict.SURVIVED if self._reach.is_reached else Verdict.UNREACHED
        judgement = next(iter(self._hearing.unclear.values()), Judgement(verdict))
        return self._ruling(replace(judgement, route=route), rests_on)

    def _detected(self, detection: Detection) -> Ruling:
        coverage, route, test = self._court.coverage, detection.judgement.route, detection.test
        assert route
        if test == NO_TEST:  # whatever is collected can be the cause, so any change must void the verdict
            self._hearing.entries.add(RAN_OTHER_PROGRAM)
        elif detection.witness:
            earlier = self._steady(coverage.must_precede(self._mutant, test))
            if not set(earlier) <= set(detection.witness):
                in_order = self._hearing.attempt(route, (*earlier, test))
                if not isinstance(in_order, Detection):
                    raise TakeSlowerRoute("its tests depend on earlier ones")
                detection = in_order
        self._hearing.entries |= coverage.only_alone(test)
        return replace(self._ruling(detection.judgement, detection.witness), believed=detection.test)

    def _ruling(self, judgement: Judgement, rests_on: Tests) -> Ruling:
        self._court.coverage.waiters |= self._hearing.waiters
        judgement = replace(judgement, slower_because=self._slower_because)
        return Ruling(judgement, frozenset(self._hearing.entries), rests_on)
