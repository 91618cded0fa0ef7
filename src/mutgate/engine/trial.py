"""The trial of one mutant: search its tests for one that fails, then prove that plain pytest would see that.

A test's *place* is the state that it has in a plain run, as closely as order.py can give it. The search runs
tests out of their places and under a short time limit, since a likely killer is then found at once. So a
failure there is only a *lead*. It becomes a kill when the test also fails in its place, and `blame` has
ruled out every cause but the edit.

A trial with no kill does not settle the verdict. Another test may read what the edit left behind, so the
mutant waits for a batch (batches.py), where plain pytest runs the whole suite and may still kill it.

Each `yield from` waits for runs on a worker. The *route* is their kind of process: on `swap`, a fork of a
server that has run the earlier tests; on `fresh`, a new import of the edited project. A run is *refused*
if its route cannot make it, and a *control* is a run with no edit.
"""

from dataclasses import replace

from mutgate.engine.blame import Answer, Blame, Kill, kill_in
from mutgate.engine.context import SuiteContext
from mutgate.engine.runs import Run, Steps
from mutgate.execution.requests import RunResult, Status
from mutgate.mutants.model import Mutant
from mutgate.results.causes import Cause
from mutgate.results.verdict import Route
from mutgate.worker.coverage_map import NO_TEST
from mutgate.worker.node_id import NodeId

_MOST_WAITS_PUT_OFF = 8


class Trial:
    def __init__(self, suite: SuiteContext, mutant: Mutant, last_killer: str | None = None) -> None:
        self.mutant, self.blame = mutant, Blame(suite, (mutant,))
        self._suite, self._reliability, self._last_killer = suite, suite.reliability, last_killer
        self._order, self._covering = suite.order, suite.covering(mutant)
        self.route, self.blame.slower_because = suite.first_route(mutant)
        self.proving: str | None = None  # the last test taken to its place, where a stopped run resumes

    def run(self) -> Steps[Kill | None]:
        """If neither fast route can tell, `route` ends as plain, and the mutant's batch holds no other."""
        if kill := (yield from self._try_last_killer()):
            return kill
        while self.route is not Route.PLAIN:
            answer = yield from self._search()
            if answer is Answer.NO_KILL:
                return (yield from self._try_without_probes()) or (yield from self.try_flaky_tests())
            if isinstance(answer, Kill):
                return answer
            self.route = Route.FRESH if self.route is Route.SWAP else Route.PLAIN
        return None

    def _try_last_killer(self) -> Steps[Kill | None]:
        """It will very likely kill again, so it goes to its place without a search."""
        test = self._order.number_of.get(self._last_killer, NO_TEST)
        if test == NO_TEST or test in self._reliability.unusable:
            return None
        if not (yield from self._check_dependence(test)):
            return kill_in((yield from self.prove(test, None)))
        # It reads what earlier tests leave, so they need the edit too.
        run = self._order.after_edited_tests(self.mutant, self.route, test)
        return kill_in((yield from self.blame.judge(run, (yield from self.blame.edited(run)))))

    def _search(self) -> Steps[Kill | Answer]:
        """A run stops at its first failure. What goes back on the list is shorter, so the search ends."""
        searches, dependent = self._order.searches(self.mutant, self.route, self._last_killer)
        put_off: dict[int, RunResult | None] = dict.fromkeys(dependent)  # with its lead, if it has one
        while searches:
            search = searches.pop(0)
            lead = yield from self.blame.edited(replace(search, quick=True))
            test, tests = lead.test, search.tests or ()
            if lead.passed:
                continue
            if lead.is_refused:
                return Answer.CANNOT_TELL
            if test in search.before:  # it was there only to leave state for the first test, and it hung
                searches.insert(0, replace(search, before=()))
                continue
            if test not in tests:
                return (yield from self._failed_outside_tests(search, lead))
            # The searches of similar mutants may begin before this lead is proved.
            self._order.note_likely_killer(self.mutant, self._suite.test_id(test))
            if untried := tests[tests.index(test) + 1 :]:
                searches.insert(0, replace(search, tests=untried, before=()))
            if lead.waited and len(put_off) < _MOST_WAITS_PUT_OFF:  # another test may well fail at once
                put_off[test] = lead
            # The check of dependence runs at the first covering test, so it is cheap only from there.
            elif search.start in self._covering.tests[:1] and (yield from self._check_dependence(test)):
                put_off[test] = None
            elif (answer := (yield from self.prove(test, lead, search))) is not Answer.NO_KILL:
                return answer
        for test in sorted(put_off):
            if (answer := (yield from self.prove(test, put_off[test]))) is not Answer.NO_KILL:
                return answer
        return Answer.NO_KILL

    def prove(self, test: int, lead: RunResult | None, search: Run | None = None) -> Steps[Kill | Answer]:
        """Whether the test kills the mutant.

        `in_place` is cheap: the earlier tests have run unedited, or only a few of them run. That is enough
        unless the test depends on them, or its place and its lead disagree. Then all that the edit can
        touch run with it, and that decides.
        """
        if test in self._reliability.set_aside or test in self.blame.unclear:
            return Answer.NO_KILL
        self.proving = self._suite.test_id(test)
        in_place = self._order.in_place(self.mutant, self.route, test)
        after_edited = self._order.after_edited_tests(self.mutant, self.route, test)
        has_failed = lead is not None and lead.status is not Status.HUNG  # a hang may be the short limit's
        if lead and has_failed and search and search.is_as_far_as(in_place):
            result, other_failure = lead, None
        else:  # with a lead, one more failure is enough, so the process need not repeat it
            result = yield from self.blame.edited(replace(in_place, repeat=NO_TEST) if lead else in_place)
            other_failure = lead
        if result.passed and not has_failed:
            return Answer.NO_KILL  # nothing has failed: there was no lead, or the test is only slow
        if in_place == after_edited and not result.passed:
            return (yield from self.blame.judge(in_place, result, other_failure))
        if not result.passed and test not in self._reliability.dependent:
            answer = yield from self.blame.judge(in_place, result, other_failure)
            if answer is Answer.NO_KILL or result.is_refused:
                return answer
            if isinstance(answer, Kill) and not (yield from self._check_dependence(test)):
                return answer
        exact = yield from self.blame.edited(after_edited)
        if exact.passed and result.passed:  # only the lead has failed, perhaps by chance
            return (yield from self.blame.look_for_chance(in_place, test))
        return (yield from self.blame.judge(after_edited, exact, other_failure))

    def _check_dependence(self, test: int) -> Steps[bool]:
        """Whether it fails, unedited, if the server has run none of the covering tests before it.

        All trials share the answer. A pass from one place also holds for any place that is nearer the test.
        """
        if self.route is not Route.SWAP:  # without a server, its own control shows that
            return False
        first, reliability = self._order.first_run(self.mutant, self.route), self._reliability
        if test not in reliability.dependent and reliability.passes_from.get(test, test) > first.start:
            if (yield from self.blame.control(replace(first, tests=(test,)))).passed:
                reliability.passes_from[test] = first.start
            else:
                reliability.dependent.add(test)
        return test in reliability.dependent

    def _failed_outside_tests(self, search: Run, failure: RunResult) -> Steps[Kill | Answer]:
        """At import, or in a case that only the edit makes. Only a new import can show the cause of that."""
        if self.route is Route.SWAP:
            self.blame.slower_because = Cause.FAILS_OUTSIDE_TESTS.naming(failure.detail)
            return Answer.CANNOT_TELL
        is_new_case = bool(NodeId.of(failure.detail).name)  # a file's id has no name
        run = search if is_new_case else Run(Route.FRESH, ())  # with no test, all can share its control
        earlier = None
        if failure.status is Status.HUNG:  # so far only under the short limit
            earlier, failure = failure, (yield from self.blame.edited(run))
        # Without a kill, the search has still not run its tests, so a slower route must.
        return kill_in((yield from self.blame.judge(run, failure, earlier))) or Answer.CANNOT_TELL

    def _try_without_probes(self) -> Steps[Kill | None]:
        """Tests that fail while coverage is recorded cover nothing, so the search has left them out."""
        if not (tests := tuple(sorted(self._suite.coverage.fail_with_probes - self._reliability.set_aside))):
            return None
        self.blame.slower_because = Cause.PROBES.naming(self._suite.test_id(tests[0]))
        run = Run(Route.PLAIN, tests)
        result = yield from self.blame.edited(run)
        return kill_in((yield from self.blame.judge(run, result)))

    def try_flaky_tests(self) -> Steps[Kill | None]:
        """Searches and batches both pass over their failures."""
        flaky, covering = self._reliability.set_aside - self.blame.tried_flaky, self._covering
        for test in sorted(flaky if covering.runs_outside_tests else flaky.intersection(covering.tests)):
            routes = list(Route)[list(Route).index(self.route) :]  # its own, and the slower ones
            runs = [self._order.in_place(self.mutant, route, test) for route in routes]
            if kill := (yield from self.blame.try_flaky(runs, test)):
                return kill
        return None
