"""Judges one change: by the nearby tests, then the whole suite for the rest, then plain pytest."""

import contextlib
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from mutgate.cache.mutants import MadeMutants
from mutgate.commands import measuring
from mutgate.commands.announcing import announcer
from mutgate.commands.diff.head_start import HeadStart
from mutgate.commands.diff.module_mutants import ModuleMutants
from mutgate.commands.diff.new_tests import Judged, judge_tests
from mutgate.commands.diff.old_gaps import find_old_gaps
from mutgate.commands.diff.old_kills import Lead
from mutgate.commands.diff.old_kills import Request as OldTestsRequest
from mutgate.commands.diff.old_tests import OldTests
from mutgate.commands.diff.side_work import CONFIRMING, JUDGING_TESTS, SideWork
from mutgate.commands.replay import replay
from mutgate.errors import CannotCheck, NoTests
from mutgate.execution.pool import Stopped
from mutgate.gates import diff as rules
from mutgate.gates.acceptances import with_acceptances
from mutgate.gates.accepted import load_reasons
from mutgate.gates.edits import Account
from mutgate.gates.weakened import Weakening
from mutgate.mutants.model import REACH, Mutant
from mutgate.project.config import Lane
from mutgate.project.model import Suite
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import DETECTED, SURVIVORS, Route, Verdict, is_confirmed
from mutgate.selection.change import Change
from mutgate.selection.exposed_tests import find_exposure
from mutgate.selection.options import stamp
from mutgate.selection.tests_of_change import changed_tests, edited_definitions, nearby_tests
from mutgate.session.coverage_run import UNEDITED_RUN
from mutgate.session.resources import Session
from mutgate.session.task import (
    INTERRUPTED,
    OUT_OF_TIME,
    Task,
    module_result,
    mutant_requests,
)

_CLEARED = DETECTED | {Verdict.ACCEPTED}
_BATCHES = 2


class Judging:
    def __init__(self, session: Session, change: Change, whole: Task, say: Callable[[str], None]) -> None:
        self._session, self._change, self._whole, self._say = session, change, whole, say
        root, modules = session.snapshot.project.root, whole.chosen.modules
        self.reasons = dict(load_reasons(root))
        self._suites, self._mutants = session.usable_suites(modules), ModuleMutants(session, whole)
        first = next(iter(self._suites), Suite(python=whole.selection.python))
        self._parse = parse = session.parser(first)
        self.tests, self.unreadable_tests = changed_tests(change, parse, first.tests)
        self._exposure = exposure = find_exposure(change, parse, first.tests)
        self._edited = edited_definitions(change, self._mutants.paths, parse)
        is_of_all = bool(exposure and not exposure.files)
        self._files = () if is_of_all else nearby_tests(change, self._edited, first.tests, exposure.files)
        self._jobs = session.jobs(first) if self._suites and first.lane is Lane.CPU else 1
        self._nearby, self._old_gaps = rules.Nearby(), set[str]()
        self._likely_failures: list[Mutant] = []  # they fail the gate unless a far test kills them
        self.judged: Judged | None = None
        self._old_tests: OldTests | None = None
        self._held = contextlib.ExitStack()

    def begin(self) -> None:
        """Starts pytest, and meanwhile finds the edits."""
        session, measured = self._session, defaultdict[Suite, list[str]](list)
        for module in self._whole.chosen.modules:
            if (self._exposure or module.path in self._edited) and session.usable_suites([module]):
                measured[replace(module.suite, only=self._files)].append(module.path)
        if measured or self.tests:
            session.copy_tree()
        self._side = SideWork(session, self._jobs, self._whole.progress)
        self._held.callback(self._side.close)
        if not self._exposure:
            self._start_new_tests()
        self._head_start = HeadStart(
            session, measured, self._pause_old_tests if self._exposure else self._side.ending
        )
        self._held.callback(self._head_start.close)
        self._held.callback(session.stop)
        from mutgate.selection.edits_of_change import find_edits  # libcst is slow to load

        edited = measuring.narrowed(self._whole, set(self._change.own_files))
        self.found = find_edits(self._change, mutant_requests(session, edited), self._parse)
        self._own = {each.id for listed in self.found.mutants.values() for each in listed}
        self._plan({})
        self._nearby_verdicts = self.measurement

    def _pause_old_tests(self) -> bool:
        return self._old_tests is not None and self._old_tests.wait_for_recording()

    def _plan(self, leads: Mapping[Mutant, Lead]) -> None:
        """The change's tests are to be tried on its own mutants, and on these."""
        by_path = {path: list(listed) for path, listed in self.found.mutants.items()}
        for mutant in leads:
            by_path.setdefault(mutant.path, []).append(mutant)
        self._task = task = replace(
            measuring.narrowed(self._whole, set(by_path)),
            mutants=MadeMutants(by_path, {}),
            new_tests=[each.id for each in self.tests],
            old_killers={mutant.id: lead.killer for mutant, lead in leads.items()},
            passes={},
        )
        self.wanted = [each for listed in by_path.values() for each in listed if task.wants(each)]
        requests, snapshot = mutant_requests(self._session, task), self._session.snapshot
        modules = (
            module_result(
                each,
                requests[each.path].source,
                by_path[each.path],
                {},
                stamp=stamp(each, task.selection, snapshot.project.config),
                platform="",
            )
            for each in task.chosen.modules
        )
        self.measurement = Measurement(
            snapshot.identity,
            tuple(modules),
            python=task.selection.python,
            arguments=task.selection.arguments,
            unreadable=self.found.unreadable,
        )

    @property
    def accepted(self) -> Measurement:
        return with_acceptances(self.measurement, self.reasons)

    @property
    def account(self) -> Account:
        return Account(self.found.edits, self.accepted.only(self._own), self._old_gaps)

    @property
    def nearby(self) -> rules.Nearby:
        pending = {m.id for _, m, each in self.measurement.verdicts() if each.verdict is Verdict.PENDING}
        is_unsettled = pending and self._nearby.files
        return replace(
            self._nearby, unconfirmed=self._nearby_verdicts.only(pending) if is_unsettled else None
        )

    @property
    def weakening(self) -> Weakening:
        if not self._old_tests:
            return Weakening()
        kills = {mutant.id: lead.kill for mutant, lead in self._old_tests.leads.items()}
        return Weakening(self.accepted.only(kills), kills, self._old_tests.not_checked)

    def judge(self, search_seconds: float | None) -> None:
        with self._until_deadline():
            if self._exposure and self._suites:
                self._ask_old_tests(search_seconds)
            elif self.wanted:
                self._task.progress(f"{'nearby tests, ' * bool(self._files)}{UNEDITED_RUN}", 0, 0, 0)
                self._head_start.wait()
        self._head_start.close()
        if self.found.edits and not (self.wanted or self.measurement.unfinished):
            with self._until_deadline():
                self._require_green()
        if not self.measurement.unfinished:
            self._try_nearby_tests()
            self._try_whole_suite()
        if self._old_tests:
            self._prove_losses(self._old_tests)
        if not self.measurement.unfinished:
            if (gaps := find_old_gaps(self._session, self._task, self.account)) is None:
                self.end_early(OUT_OF_TIME)
            self._old_gaps = gaps or set()

    def _require_green(self) -> None:
        """An edit with no mutant to try, such as a lost definition, can still break the tests."""
        session, paths = self._session, {edit.path for edit in self.found.edits}
        modules = [each for each in self._whole.chosen.modules if each.path in paths]
        suites = dict.fromkeys(session.usable_suites(modules) if modules else self._suites[:1], ())
        self._task.progress(UNEDITED_RUN, 0, 0, 0)
        run = HeadStart(session, suites, self._side.ending)
        self._held.callback(run.close)
        run.wait()
        for suite in suites:
            with contextlib.suppress(NoTests):
                session.earlier_coverage(suite, ())

    def _ask_old_tests(self, seconds: float | None) -> None:
        """Meanwhile the change's tests have their unedited run, after which the new ones are judged."""
        request = OldTestsRequest(
            self._change,
            self._exposure,
            self._whole,
            self._mutants,
            self._own,
            self.reasons,
            self._head_start.wait,
            self._jobs + 1 if self._jobs > 1 else 0,  # the side worker has the number before it
            seconds,
        )
        self._old_tests = old = OldTests(self._session, request)
        self._task.progress("asking what the old tests killed", 0, 0, 0)
        with old.searching():
            self._head_start.wait()
            self._start_new_tests()
        self._plan(old.leads)

    def _prove_losses(self, old: OldTests) -> None:
        lost = [mutant for mutant, _ in self.weakening.losses]
        if self.measurement.unfinished:
            old.forget(lost)
            return
        with self._until_deadline():
            old.prove(lost)

    def confirm_a_failure(self) -> None:
        """One survivor that plain pytest confirms settles the exit code."""
        while not self.measurement.unfinished:
            failures = [
                *((each.mutant, each.judgement) for each in self.account.failures),
                *self.weakening.losses,
            ]
            if not failures or any(is_confirmed(judgement) for _, judgement in failures):
                break
            self._confirm(failures[0][0])

    def close(self) -> None:
        if self._old_tests:
            self._old_tests.close()
        self._held.close()

    def end_early(self, why: str) -> None:
        self.measurement = replace(self.measurement, unfinished=why)

    def _not_own(self) -> list[str]:
        return [each.id for each in self.wanted if each.id not in self._own]

    def _undecided(self) -> list[Mutant]:
        ids = {mutant.id for mutant in self.wanted}
        return [
            m for _, m, each in self.measurement.verdicts() if m.id in ids and each.verdict not in _CLEARED
        ]

    def _try_nearby_tests(self) -> None:
        """Only their kills stand."""
        if not ((files := self._files) and self.wanted):
            return
        modules = tuple(
            replace(each, suite=replace(each.suite, only=files)) for each in self._task.chosen.modules
        )
        task = replace(
            self._task,
            chosen=replace(self._task.chosen, modules=modules),
            most_batches=lambda: 0,
            progress=partial(self._show, "nearby tests, "),
            on_verdict=announcer(self._say, self._not_own(), how="missed by the nearby tests"),
            end_other_work=self._side.ending,
        )
        unjudged = self.measurement
        # They may need the other tests, and those will show any real fault.
        with contextlib.suppress(CannotCheck):
            self.measurement = measuring.completed(self._session, task, unjudged, self.wanted)
        self._nearby_verdicts = nearby = self.accepted
        self._likely_failures = [*_sure_to_fail(self.account), *(each for each, _ in self.weakening.losses)]
        cleared = {m.id: each for _, m, each in nearby.verdicts() if each.verdict in _CLEARED}
        kills = sum(each.verdict in DETECTED for each in cleared.values())
        self.measurement = unjudged.amended(cleared)
        self._nearby = rules.Nearby(files, kills, len(self._undecided()))
        if nearby.unfinished == INTERRUPTED:
            raise KeyboardInterrupt

    def _try_whole_suite(self) -> None:
        side, left = self._side, self._undecided()
        # A replay stands in for the batches if it can settle the exit code, or if they would hold no other.
        only_one = left if self._files and len(left) == 1 else []
        for mutant in [*self._likely_failures, *only_one][: self._jobs > 1]:
            suite = next(each.suite for each in self._task.chosen.modules if each.path == mutant.path)
            if suite.lane is Lane.CPU:
                side.replay(suite, mutant, is_a_failure=bool(self._likely_failures))
        self._complete(left, side)
        with self._until_deadline():
            side.finish()
        if side.confirmed:
            self._note_confirmed(side.confirmed, self._nearby_verdicts, is_cut_short=side.has_stopped_session)
        side.close()
        self.judged = side.judged()
        if not self.judged and self.measurement.unfinished != OUT_OF_TIME:
            with self._until_deadline():
                if self.tests:
                    self._task.progress(JUDGING_TESTS, 0, 0, 0)
                self.judged = self._judge_tests(None)

    def _complete(self, mutants: list[Mutant], side: SideWork) -> None:
        def most_batches() -> int:
            side.finish()
            return 0 if side.confirmed else _BATCHES

        task = replace(
            self._task,
            progress=partial(self._show, ""),
            on_verdict=announcer(self._say, self._not_own()),
            end_other_work=side.ending,
            most_batches=most_batches,
        )
        if mutants:
            self.measurement = measuring.completed(self._session, task, self.measurement, mutants)
        if self.measurement.unfinished == INTERRUPTED:
            raise KeyboardInterrupt

    def _show(self, step: str, doing: str, done: int, reused: int, total: int) -> None:
        if not self._side.awaited:  # it then reports for itself
            self._task.progress(step + doing, done, reused, total)

    def _note_confirmed(self, mutant: Mutant, nearby: Measurement, *, is_cut_short: bool) -> None:
        judged = nearby if is_cut_short else self.measurement
        judgement = next(each for _, other, each in judged.verdicts() if other == mutant)
        if judgement.verdict in SURVIVORS:
            verdict = Verdict.SURVIVED if is_cut_short else judgement.verdict  # a far test may reach it
            confirmed = replace(judgement, verdict=verdict, reason="", route=Route.PLAIN)
            self.measurement = self.measurement.amended({mutant.id: confirmed})

    def _start_new_tests(self) -> None:
        if self.tests and self._jobs > 1:
            self._side.judge_tests(self._judge_tests)

    def _judge_tests(self, beside: int | None) -> Judged:
        return judge_tests(
            self._session, self._change, self.tests, self._suites, self._mutants, beside=beside
        )

    @contextlib.contextmanager
    def _until_deadline(self) -> Iterator[None]:
        def stop() -> None:
            self._session.stop()
            if self._old_tests:
                self._old_tests.stop()

        deadline = self._task.deadline
        timer = threading.Timer((deadline or 0) - time.monotonic(), stop)
        if deadline:
            timer.start()
        try:
            yield
        except Stopped:
            if not deadline or time.monotonic() < deadline:
                raise
            self.end_early(OUT_OF_TIME)
        finally:
            timer.cancel()

    def _confirm(self, mutant: Mutant) -> None:
        def labelled(_doing: str, done: int, reused: int, total: int) -> None:
            self._task.progress(CONFIRMING, done, reused, total)

        judgement = replay(self._session, replace(self._task, progress=labelled), [mutant])[mutant.id]
        if judgement.verdict is Verdict.PENDING:
            self.end_early(OUT_OF_TIME)
        else:
            self.measurement = self.measurement.amended({mutant.id: judgement})


def _sure_to_fail(nearby: Account) -> list[Mutant]:
    """Those that fail the gate if the other tests miss them too, whether or not those reach them."""
    return [
        each.mutant
        for each in nearby.failures
        if each.mutant.operator != REACH
        and each.mutant.id not in each.edit.if_unreached
        and not (nearby.may_be_refactoring and each.edit.replaces_code)
    ]
