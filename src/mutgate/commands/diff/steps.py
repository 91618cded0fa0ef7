"""The steps of `mutgate diff`: the nearby tests, then the whole suite for the rest, then plain pytest."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace

from mutgate.commands import measuring
from mutgate.commands.announcing import announcer
from mutgate.commands.diff.early_replay import survives_plain_pytest
from mutgate.commands.diff.new_tests import judge_tests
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
from mutgate.results.lookup import find_one
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import DETECTED, SURVIVORS, Route, Verdict
from mutgate.selection.change import Change, default_ref
from mutgate.selection.changed_functions import without_mutants
from mutgate.selection.choose import choose
from mutgate.selection.new_mutants import new_mutants
from mutgate.selection.options import Selection, stamp
from mutgate.selection.tests_of_change import ChangedTest, changed_tests, nearby_tests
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

_PATIENCE = 0.3  # for the early replay, as a share of the time that the coverage run took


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
        without_mutants(change, [module.path for module in measurement.modules], diff.new.added),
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
        self.tests: Sequence[ChangedTest] = changed_tests(change)
        self.nearby = rules.Nearby()
        suites = Counter(module.suite for module in whole.chosen.modules)
        self._suites = [
            replace(suite, runner=Runner.FORK)
            for suite, _ in suites.most_common()
            if suite.lane is Lane.CPU or session.devices
        ]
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

        likely = self._try_nearby_tests(accepted)
        of_tests, confirmed = self._try_whole_suite(likely)
        plain = {
            m.id: replace(each, route=Route.PLAIN)
            for _, m, each in self._measurement.verdicts()
            if m == confirmed and each.verdict in SURVIVORS
        }
        self._measurement = self._measurement.amended(plain)
        # One survivor that plain pytest confirms settles the exit code.
        while (survivors := rules.survivors(accepted())) and not self._measurement.unfinished:
            if any(judgement.route is Route.PLAIN for _, judgement in survivors):
                break
            self._confirm(survivors[0][0])
        return accepted(), of_tests

    def _undetected(self) -> list[Mutant]:
        ids = {mutant.id for mutant in self.wanted}
        return [
            m for _, m, each in self._measurement.verdicts() if m.id in ids and each.verdict not in DETECTED
        ]

    def _try_nearby_tests(self, accepted: Callable[[], Measurement]) -> Mutant | None:
        """Keeps only their kills. Returns the likeliest survivor."""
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
        likely = next((mutant for mutant, _ in rules.survivors(accepted())), None)
        kills = {m.id: each for _, m, each in self._measurement.verdicts() if each.verdict in DETECTED}
        self._measurement, self.nearby = unjudged.amended(kills), rules.Nearby(files, len(kills))
        return likely

    def _try_whole_suite(self, likely: Mutant | None) -> tuple[list[Finding], Mutant | None]:
        """Returns the findings on the tests, and the likely survivor if plain pytest has confirmed it.

        Both are sought during the coverage run, which uses one core, and never while mutants are tried.
        """
        session, left = self._session, self._undetected()
        suite = next(
            (each.suite for each in self._task.chosen.modules if likely and each.path == likely.path), None
        )
        jobs = session.jobs(self._suites[0]) if self._suites and self._suites[0].lane is Lane.CPU else 1
        task = replace(self._task, on_verdict=announcer(self._say))
        give_up, started = threading.Event(), time.monotonic()
        with ThreadPoolExecutor(1) as beside:
            of_tests: Future[list[Finding]] | None = None
            replayed: Future[bool] | None = None

            def finish_beside() -> None:
                wait(filter(None, [of_tests]))
                wait(filter(None, [replayed]), _PATIENCE * (time.monotonic() - started))
                give_up.set()
                wait(filter(None, [replayed]))

            try:
                if left and jobs > 1:
                    of_tests = beside.submit(self._judge_tests, jobs)
                    if likely and suite and suite.lane is Lane.CPU:
                        replayed = beside.submit(survives_plain_pytest, session, suite, likely, jobs, give_up)
                self._complete(
                    replace(task, before_mutants=finish_beside), left, finish_beside if of_tests else None
                )
            except BaseException:
                session.stop()
                raise
            finally:
                give_up.set()
        if self._measurement.unfinished == OUT_OF_TIME:
            return rules.not_run([test.id for test in self.tests]), None
        findings = of_tests.result() if of_tests and not of_tests.exception() else self._judge_tests(0)
        return findings, likely if replayed and not replayed.exception() and replayed.result() else None

    def _complete(self, task: Task, mutants: list[Mutant], finish_beside: Callable[[], None] | None) -> None:
        """Tests that ran beside the coverage run may have got in its way, so then it gets a second chance."""
        try:
            if mutants:
                self._measurement = measuring.completed(self._session, task, self._measurement, mutants)
        except CannotCheck:
            if not finish_beside:
                raise
            finish_beside()
            self._complete(task, mutants, None)
        if self._measurement.unfinished == INTERRUPTED:
            raise KeyboardInterrupt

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
