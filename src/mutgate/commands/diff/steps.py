"""The steps of `mutgate diff`: the nearby tests, then the whole suite for the rest, then plain pytest."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from mutgate.cache.mutants import MadeMutants
from mutgate.commands import measuring
from mutgate.commands.announcing import announcer
from mutgate.commands.diff.new_tests import judge_tests
from mutgate.commands.diff.old_gaps import find_old_gaps
from mutgate.commands.diff.pushed import as_committed, base_of_push, pushed_commit
from mutgate.commands.diff.side_work import SideWork
from mutgate.commands.not_gated import not_gated
from mutgate.commands.replay import replay
from mutgate.errors import CannotCheck
from mutgate.execution.pool import Stopped
from mutgate.gates import diff as rules
from mutgate.gates.accepted import (
    PATH,
    Key,
    load_reasons,
    mutant_key,
    save_reasons,
    with_shared_acceptances,
)
from mutgate.gates.edits import Account
from mutgate.gates.findings import Finding, GateResult
from mutgate.gates.ratchet.baseline import load_baseline
from mutgate.gates.ratchet.comparison import with_acceptances
from mutgate.mutants.model import REACH, Mutant
from mutgate.project.config import Lane, Runner
from mutgate.project.model import Suite
from mutgate.reports.advice import Advisor
from mutgate.results.measurement import Measurement
from mutgate.results.result_file import save_latest
from mutgate.results.verdict import DETECTED, SURVIVORS, Judgement, Route, Verdict
from mutgate.selection.change import Change, default_ref
from mutgate.selection.choose import choose
from mutgate.selection.edits_of_change import find_edits
from mutgate.selection.options import Selection, stamp
from mutgate.selection.tests_of_change import changed_tests, nearby_tests
from mutgate.session.resources import Session
from mutgate.session.task import (
    INTERRUPTED,
    OUT_OF_TIME,
    Progress,
    Task,
    module_result,
    mutant_requests,
)
from mutgate.wording import counted
from mutgate.workspace.snapshot import Snapshot

_CLEARED = DETECTED | {Verdict.ACCEPTED}
_BATCHES = 2


@dataclass(frozen=True)
class Request:
    selection: Selection
    ref: str | None = None
    accept: tuple[tuple[str, str], ...] = ()
    deadline: float | None = None  # on time.monotonic()


class Interrupted(KeyboardInterrupt):
    def __init__(self, so_far: GateResult) -> None:
        self.so_far = so_far


def run_diff(
    snapshot: Snapshot, request: Request, progress: Progress, say: Callable[[str], None]
) -> GateResult:
    repository = snapshot.repository
    if not (pushed := pushed_commit(repository)):
        return _run(Change.since(snapshot, request.ref or default_ref(repository)), request, progress, say)
    ref = request.ref or base_of_push(repository, pushed) or default_ref(repository)
    with as_committed(snapshot, pushed, request.selection.python) as committed:
        change = Change.since(committed, repository.merge_base(ref, pushed))
        return _run(replace(change, ref=ref), request, progress, say)


def _run(change: Change, request: Request, progress: Progress, say: Callable[[str], None]) -> GateResult:
    snapshot, root = change.snapshot, change.snapshot.project.root
    if request.accept and request.selection.arguments:
        raise CannotCheck(
            "Nothing can be accepted on verdicts made with pytest arguments.", "Leave out `--`."
        )
    chosen = choose(snapshot, request.selection)
    # mutmut's runner cannot try an undo.
    modules = tuple(
        replace(each, suite=replace(each.suite, runner=Runner.FORK))
        if each.suite.runner is Runner.MUTMUT
        else each
        for each in chosen.modules
    )
    selection = replace(request.selection, mutants=snapshot.project.config.mutants_of_change)
    whole = Task(replace(chosen, modules=modules), selection, deadline=request.deadline, progress=progress)
    with Session(snapshot, no_cache=selection.no_cache) as session:
        diff = _Diff(session, change, whole, say)
        of_tests = rules.not_run([test.id for test in diff.tests])
        try:
            of_tests = diff.judge()
            if request.accept and not diff.account.measurement.unfinished:
                count = diff.accept(request.accept, of_tests)
                save_reasons(root, diff.reasons)
                say(f"recorded {counted(count, 'acceptance')} in {PATH}; commit that file")
            diff.confirm_a_failure()
        except KeyboardInterrupt:
            diff.end_early(INTERRUPTED)
        account = diff.account
        if diff.wanted:
            save_latest(root, with_shared_acceptances(account.measurement, diff.reasons))
    left_out = {path: why for path, why in chosen.left_out.items() if path in change.own_files}
    facts = rules.DiffInput(
        change.ref,
        account,
        diff.found.suppressed,
        len(diff.tests),
        of_tests,
        diff.nearby,
        left_out,
        diff.unreadable_tests,
        Advisor(account.measurement).what_to_assert,
    )
    result = rules.check_diff(facts, diff.reasons)
    result = replace(result, findings=(*result.findings, *not_gated(snapshot, change.own_files)))
    if account.measurement.unfinished == INTERRUPTED:
        raise Interrupted(result)
    return result


class _Diff:
    def __init__(self, session: Session, change: Change, whole: Task, say: Callable[[str], None]) -> None:
        self._session, self._change, self._say = session, change, say
        project = session.snapshot.project
        self._baseline, self.reasons = load_baseline(project.root), dict(load_reasons(project.root))
        suites = Counter(module.suite for module in whole.chosen.modules)
        self._suites = [
            replace(suite, runner=Runner.FORK)
            for suite, _ in suites.most_common()
            if suite.lane is Lane.CPU or session.devices
        ]
        parse = session.parser(next(iter(suites), Suite(python=whole.selection.python)))
        self.tests, self.unreadable_tests = changed_tests(change, parse)
        task = measuring.narrowed(whole, set(change.own_files))
        requests = mutant_requests(session, task)
        self.found = found = find_edits(change, requests, parse)
        self._task = task = replace(task, mutants=MadeMutants(dict(found.mutants), {}))
        self.wanted = [each for listed in found.mutants.values() for each in listed if task.wants(each)]
        self.nearby = rules.Nearby()
        self._old_gaps: set[str] = set()
        modules = (
            module_result(
                each,
                requests[each.path].source,
                found.mutants[each.path],
                {},
                stamp=stamp(each, task.selection, project.config),
                platform="",
            )
            for each in task.chosen.modules
        )
        self._measurement = Measurement(
            session.snapshot.identity,
            tuple(modules),
            python=task.selection.python,
            arguments=task.selection.arguments,
            unreadable=found.unreadable,
        )

    @property
    def account(self) -> Account:
        accepted = with_shared_acceptances(with_acceptances(self._measurement, self._baseline), self.reasons)
        return Account(self.found.edits, accepted, self._old_gaps)

    def judge(self) -> list[Finding]:
        """Returns the findings on the new tests."""
        of_tests = self._try_whole_suite(self._try_nearby_tests())
        if not self._measurement.unfinished:
            self._old_gaps = find_old_gaps(self._session, self._task, self.account)
        return of_tests

    def accept(self, named: Sequence[tuple[str, str]], of_tests: Sequence[Finding]) -> int:
        rules.require_hollow([name for name, _ in named if "::" in name], of_tests)
        account, accepted = self.account, dict[Key, str]()
        for name, reason in named:
            keys = (
                [(rules.CANNOT_FAIL, name)]
                if "::" in name
                else map(mutant_key, rules.to_accept(account, name))
            )
            accepted |= dict.fromkeys(keys, reason)
        self.reasons |= accepted
        return len(accepted)

    def confirm_a_failure(self) -> None:
        """One survivor that plain pytest confirms settles the exit code."""
        while (failures := self.account.failures) and not self._measurement.unfinished:
            if any(rules.is_confirmed(each.judgement) for each in failures):
                break
            self._confirm(failures[0].mutant)

    def end_early(self, why: str) -> None:
        self._measurement = replace(self._measurement, unfinished=why)

    def _undecided(self) -> list[Mutant]:
        ids = {mutant.id for mutant in self.wanted}
        return [
            m for _, m, each in self._measurement.verdicts() if m.id in ids and each.verdict not in _CLEARED
        ]

    def _try_nearby_tests(self) -> Account | None:
        """Returns their verdicts, and keeps only those that other tests cannot change."""
        files = (
            nearby_tests(self._change, self.wanted, self._task.chosen.modules[0].suite.tests)
            if self.wanted
            else ()
        )
        if not files:
            return None
        modules = tuple(
            replace(each, suite=replace(each.suite, only=files)) for each in self._task.chosen.modules
        )
        task = replace(
            self._task,
            chosen=replace(self._task.chosen, modules=modules),
            most_batches=lambda: 0,
            progress=lambda doing, *counts: self._task.progress(f"nearby tests, {doing}", *counts),
            on_verdict=announcer(self._say, how="missed by the nearby tests"),
        )
        unjudged = self._measurement
        # They may need the other tests, and those will show any real fault.
        with contextlib.suppress(CannotCheck):
            self._measurement = measuring.completed(self._session, task, unjudged, self.wanted)
        nearby = self.account
        cleared = {m.id: each for _, m, each in nearby.measurement.verdicts() if each.verdict in _CLEARED}
        kills = sum(each.verdict in DETECTED for each in cleared.values())
        self._measurement = unjudged.amended(cleared)
        self.nearby = rules.Nearby(files, kills, len(self._undecided()))
        if nearby.measurement.unfinished == INTERRUPTED:
            raise KeyboardInterrupt
        return nearby

    def _try_whole_suite(self, nearby: Account | None) -> list[Finding]:
        """Returns the findings on the new tests."""
        session, left = self._session, self._undecided()
        jobs = session.jobs(self._suites[0]) if self._suites and self._suites[0].lane is Lane.CPU else 1
        with contextlib.closing(SideWork(session, jobs)) as side:
            try:
                if left and jobs > 1:
                    side.judge_tests(self._judge_tests)
                    for likely in _sure_to_fail(nearby)[:1] if nearby else ():
                        suite = next(
                            each.suite for each in self._task.chosen.modules if each.path == likely.path
                        )
                        if suite.lane is Lane.CPU:
                            side.replay(suite, likely)
                self._complete(left, side)
            except BaseException:
                session.stop()
                raise
        if nearby and side.confirmed:
            self._note_confirmed(side.confirmed, nearby.measurement, is_cut_short=side.has_stopped_session)
        if self._measurement.unfinished == OUT_OF_TIME:
            return rules.not_run([test.id for test in self.tests])
        return self._judge_tests(0) if (findings := side.findings()) is None else findings

    def _complete(self, mutants: list[Mutant], side: SideWork) -> None:
        task = replace(
            self._task,
            on_verdict=announcer(self._say),
            end_other_work=side.finish,
            most_batches=lambda: 0 if side.confirmed else _BATCHES,
        )
        if mutants:
            self._measurement = measuring.completed(self._session, task, self._measurement, mutants)
        if self._measurement.unfinished == INTERRUPTED:
            raise KeyboardInterrupt

    def _note_confirmed(self, mutant: Mutant, nearby: Measurement, *, is_cut_short: bool) -> None:
        judged = nearby if is_cut_short else self._measurement
        judgement = next(each for _, other, each in judged.verdicts() if other == mutant)
        if judgement.verdict in SURVIVORS:
            verdict = Verdict.SURVIVED if is_cut_short else judgement.verdict  # a far test may reach it
            confirmed = replace(judgement, verdict=verdict, reason="", route=Route.PLAIN)
            self._measurement = self._measurement.amended({mutant.id: confirmed})
        if is_cut_short:
            self.nearby = replace(
                self.nearby, unconfirmed=nearby.amended({mutant.id: Judgement(Verdict.PENDING)})
            )

    def _judge_tests(self, first_number: int) -> list[Finding]:
        deadline = self._task.deadline
        timer = threading.Timer((deadline or 0) - time.monotonic(), self._session.stop)
        if deadline:
            timer.start()
        try:
            return judge_tests(self._session, self._change, self.tests, self._suites, first_number)
        except Stopped:
            if not deadline or time.monotonic() < deadline:
                raise
            self.end_early(OUT_OF_TIME)
            return rules.not_run([test.id for test in self.tests])
        finally:
            timer.cancel()

    def _confirm(self, mutant: Mutant) -> None:
        def labelled(_doing: str, done: int, reused: int, total: int) -> None:
            self._task.progress("confirming a survivor with plain pytest", done, reused, total)

        judgement = replay(self._session, replace(self._task, progress=labelled), [mutant])[mutant.id]
        if judgement.verdict is Verdict.PENDING:
            self.end_early(OUT_OF_TIME)
        else:
            self._measurement = self._measurement.amended({mutant.id: judgement})


def _sure_to_fail(nearby: Account) -> list[Mutant]:
    """Those that fail the gate if the other tests miss them too, whether or not those reach them."""
    return [
        each.mutant
        for each in nearby.failures
        if each.mutant.operator != REACH
        and each.mutant.id not in each.edit.if_unreached
        and not (nearby.may_be_refactoring and each.edit.replaces_code)
    ]
