"""The steps of `mutgate diff`: the nearby tests, then the whole suite for the rest, then plain pytest."""

import contextlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from mutgate.commands import measuring
from mutgate.commands.announcing import announcer
from mutgate.commands.diff.new_tests import judge_tests
from mutgate.commands.diff.side_work import SideWork
from mutgate.commands.not_gated import not_gated
from mutgate.commands.replay import replay
from mutgate.errors import CannotCheck
from mutgate.gates import diff as rules
from mutgate.gates.accepted import (
    PATH,
    Key,
    Reasons,
    load_reasons,
    mutant_key,
    save_reasons,
    with_shared_acceptances,
)
from mutgate.gates.findings import Finding, GateResult
from mutgate.gates.ratchet.baseline import Baseline, load_baseline
from mutgate.gates.ratchet.comparison import with_acceptances
from mutgate.mutants.model import Mutant
from mutgate.project.config import Lane, Runner
from mutgate.project.model import Suite
from mutgate.results.lookup import find_one
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import DETECTED, SURVIVORS, Judgement, Route, Verdict
from mutgate.selection.change import Change, default_ref
from mutgate.selection.changed_functions import without_mutants
from mutgate.selection.choose import choose
from mutgate.selection.new_mutants import new_mutants
from mutgate.selection.options import Selection, stamp
from mutgate.selection.tests_of_change import changed_tests, nearby_tests
from mutgate.session.resources import Session
from mutgate.session.task import (
    INTERRUPTED,
    OUT_OF_TIME,
    Progress,
    Task,
    list_mutants,
    module_result,
    mutant_requests,
)
from mutgate.wording import counted
from mutgate.workspace.snapshot import Snapshot

_CLEARED = DETECTED | {Verdict.ACCEPTED}


@dataclass(frozen=True)
class Request:
    selection: Selection
    ref: str | None = None
    accept: tuple[tuple[str, str], ...] = ()
    deadline: float | None = None  # on time.monotonic()


def run_diff(
    snapshot: Snapshot, request: Request, progress: Progress, say: Callable[[str], None]
) -> GateResult:
    root, selection = snapshot.project.root, request.selection
    change = Change.since(snapshot, request.ref or default_ref(snapshot.repository))
    if request.accept and selection.arguments:
        raise CannotCheck(
            "Nothing can be accepted on verdicts made with pytest arguments.", "Leave out `--`."
        )
    baseline, reasons, chosen = load_baseline(root), load_reasons(root), choose(snapshot, selection)
    whole = Task(chosen, selection, deadline=request.deadline, progress=progress)
    with Session(snapshot, no_cache=selection.no_cache) as session:
        diff = _Diff(session, change, whole, say)
        accepted = {diff.key_of(name): reason for name, reason in request.accept}
        measurement, of_tests = diff.judge(baseline, {**reasons, **accepted})
        if accepted:
            rules.require_findings(accepted, measurement, of_tests)
            save_reasons(root, reasons := {**reasons, **accepted})
            say(f"recorded {counted(len(accepted), 'acceptance')} in {PATH}; commit that file")
        if diff.wanted:
            measuring.keep(session, measurement)
    left_out = {path: why for path, why in chosen.left_out.items() if path in change.own_files}
    facts = rules.DiffInput(
        change.ref,
        measurement,
        diff.new.added,
        diff.new.suppressed,
        len(diff.tests),
        of_tests,
        diff.nearby,
        left_out,
        without_mutants(change, [module.path for module in measurement.modules], diff.new.added, diff.parse),
        diff.unreadable_tests,
    )
    result = rules.check_diff(facts, reasons)
    return replace(result, findings=(*result.findings, *not_gated(snapshot, change.own_files)))


class _Diff:
    def __init__(self, session: Session, change: Change, whole: Task, say: Callable[[str], None]) -> None:
        self._session, self._change, self._say = session, change, say
        self._task = task = measuring.narrowed(whole, set(change.own_files))
        requests, made = mutant_requests(session, task), list_mutants(session, task)
        self.new = new_mutants(change, requests, made.by_path, session.store)
        self.wanted = list(filter(task.wants, self.new.added))
        self.nearby = rules.Nearby()
        suites = Counter(module.suite for module in whole.chosen.modules)
        self._suites = [
            replace(suite, runner=Runner.FORK)
            for suite, _ in suites.most_common()
            if suite.lane is Lane.CPU or session.devices
        ]
        self.parse = session.parser(next(iter(suites), Suite(python=task.selection.python)))
        self.tests, self.unreadable_tests = changed_tests(change, self.parse)
        config = session.snapshot.project.config
        modules = (
            module_result(
                each,
                requests[each.path].source,
                made.by_path[each.path],
                {},
                stamp=stamp(each, task.selection, config),
                platform="",
            )
            for each in task.chosen.modules
        )
        self._measurement = Measurement(
            session.snapshot.identity,
            tuple(modules),
            python=task.selection.python,
            arguments=task.selection.arguments,
            unreadable=made.unreadable,
        )

    def key_of(self, name: str) -> Key:
        """Of what `--accept` names."""
        return (rules.CANNOT_FAIL, name) if "::" in name else mutant_key(find_one(name, self.wanted))

    def judge(self, baseline: Baseline | None, reasons: Reasons) -> tuple[Measurement, list[Finding]]:
        def accepted() -> Measurement:
            return with_shared_acceptances(with_acceptances(self._measurement, baseline), reasons)

        of_tests = self._try_whole_suite(self._try_nearby_tests(accepted))
        # One survivor that plain pytest confirms settles the exit code.
        while (survivors := rules.survivors(accepted())) and not self._measurement.unfinished:
            if any(judgement.route is Route.PLAIN for _, judgement in survivors):
                break
            self._confirm(survivors[0][0])
        return accepted(), of_tests

    def _undecided(self) -> list[Mutant]:
        ids = {mutant.id for mutant in self.wanted}
        return [
            m for _, m, each in self._measurement.verdicts() if m.id in ids and each.verdict not in _CLEARED
        ]

    def _try_nearby_tests(self, accepted: Callable[[], Measurement]) -> Measurement | None:
        """Returns their verdicts, and keeps only those that other tests cannot change."""
        files = nearby_tests(self._change, self.wanted) if self.wanted else ()
        if not files:
            return None
        modules = tuple(
            replace(each, suite=replace(each.suite, only=files)) for each in self._task.chosen.modules
        )
        task = replace(
            self._task,
            chosen=replace(self._task.chosen, modules=modules),
            progress=lambda doing, *counts: self._task.progress(f"nearby tests, {doing}", *counts),
            on_verdict=announcer(self._say, how="missed by the nearby tests"),
        )
        unjudged = self._measurement
        with contextlib.suppress(
            CannotCheck
        ):  # they may need the other tests, and those will show any real fault
            self._measurement = measuring.completed(self._session, task, unjudged, self.wanted)
        if self._measurement.unfinished == INTERRUPTED:
            raise KeyboardInterrupt
        nearby = accepted()
        cleared = {m.id: each for _, m, each in nearby.verdicts() if each.verdict in _CLEARED}
        kills = sum(each.verdict in DETECTED for each in cleared.values())
        self._measurement = unjudged.amended(cleared)
        self.nearby = rules.Nearby(files, kills, len(self._undecided()))
        return nearby

    def _try_whole_suite(self, nearby: Measurement | None) -> list[Finding]:
        """Returns the findings on the new tests."""
        session, left = self._session, self._undecided()
        jobs = session.jobs(self._suites[0]) if self._suites and self._suites[0].lane is Lane.CPU else 1
        with contextlib.closing(SideWork(session, jobs)) as side:
            try:
                if left and jobs > 1:
                    side.judge_tests(self._judge_tests)
                    for likely, _ in rules.survivors(nearby)[:1] if nearby else ():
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
            self._note_confirmed(side.confirmed, nearby, is_cut_short=side.has_stopped_session)
        if self._measurement.unfinished == OUT_OF_TIME:
            return rules.not_run([test.id for test in self.tests])
        return self._judge_tests(0) if (findings := side.findings()) is None else findings

    def _complete(self, mutants: list[Mutant], side: SideWork) -> None:
        """Tests that ran beside the coverage run may have got in its way, so then it gets a second chance."""
        task = replace(self._task, on_verdict=announcer(self._say), before_mutants=side.finish)
        try:
            if mutants:
                self._measurement = measuring.completed(self._session, task, self._measurement, mutants)
        except CannotCheck:
            if not side.is_running:
                raise
            side.finish()
            self._complete(mutants, side)
        if self._measurement.unfinished == INTERRUPTED:
            raise KeyboardInterrupt

    def _note_confirmed(self, mutant: Mutant, nearby: Measurement, *, is_cut_short: bool) -> None:
        judged = nearby if is_cut_short else self._measurement
        judgement = next(each for _, other, each in judged.verdicts() if other == mutant)
        if judgement.verdict in SURVIVORS:
            verdict = Verdict.SURVIVED if is_cut_short else judgement.verdict  # a far test may reach it
            confirmed = replace(judgement, verdict=verdict, route=Route.PLAIN)
            self._measurement = self._measurement.amended({mutant.id: confirmed})
        if is_cut_short:
            self.nearby = replace(
                self.nearby, unconfirmed=nearby.amended({mutant.id: Judgement(Verdict.PENDING)})
            )

    def _judge_tests(self, first_number: int) -> list[Finding]:
        return judge_tests(self._session, self._change, self.tests, self._suites, first_number)

    def _confirm(self, mutant: Mutant) -> None:
        def labelled(_doing: str, done: int, reused: int, total: int) -> None:
            self._task.progress("confirming a survivor with plain pytest", done, reused, total)

        judgement = replay(self._session, replace(self._task, progress=labelled), [mutant])[mutant.id]
        if judgement.verdict is Verdict.PENDING:
            self._measurement = replace(self._measurement, unfinished=OUT_OF_TIME)
        else:
            self._measurement = self._measurement.amended({mutant.id: judgement})
