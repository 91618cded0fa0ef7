"""The steps of `mutgate diff`: find the change, judge it, record acceptances, and apply the rules."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from mutgate.commands.diff.judging import Judging
from mutgate.commands.diff.new_tests import Judged
from mutgate.commands.diff.pushed import change_to_judge
from mutgate.commands.not_gated import not_gated
from mutgate.errors import CannotCheck
from mutgate.gates import diff as rules
from mutgate.gates.acceptances import mutant_key
from mutgate.gates.accepted import PATH, Key, save_reasons
from mutgate.gates.findings import GateResult
from mutgate.gates.new_tests import CANNOT_FAIL
from mutgate.project.config import Runner
from mutgate.reports.advice import Advisor
from mutgate.results.result_file import save_latest
from mutgate.selection.change import Change
from mutgate.selection.choose import choose
from mutgate.selection.options import Selection
from mutgate.session.resources import Session, UneditedRuns
from mutgate.session.task import (
    INTERRUPTED,
    Progress,
    Task,
)
from mutgate.wording import counted
from mutgate.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Request:
    selection: Selection
    ref: str | None = None
    accept: tuple[tuple[str, str], ...] = ()
    deadline: float | None = None  # on time.monotonic()
    runs: UneditedRuns | None = None
    search_seconds: float | None = None  # for weakened tests


class Interrupted(KeyboardInterrupt):
    def __init__(self, so_far: GateResult) -> None:
        self.so_far = so_far


def run_diff(
    snapshot: Snapshot, request: Request, progress: Progress, say: Callable[[str], None]
) -> GateResult:
    with change_to_judge(snapshot, request.ref, request.selection.python) as change:
        return judge_change(change, request, progress, say)


def judge_change(
    change: Change, request: Request, progress: Progress, say: Callable[[str], None]
) -> GateResult:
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
    with (
        Session(snapshot, no_cache=selection.no_cache, runs=request.runs) as session,
        contextlib.closing(Judging(session, change, whole, say)) as diff,
    ):
        diff.begin()
        try:
            diff.judge(request.search_seconds)
            if request.accept and not diff.measurement.unfinished:
                diff.reasons |= (accepted := _acceptances(diff, request.accept))
                save_reasons(root, diff.reasons)
                say(f"recorded {counted(len(accepted), 'acceptance')} in {PATH}; commit that file")
            diff.confirm_a_failure()
        except KeyboardInterrupt:
            diff.end_early(INTERRUPTED)
        account, weakening = diff.account, diff.weakening
        if diff.wanted:
            save_latest(root, replace(diff.accepted, is_of_a_change=True))
    of_tests = diff.judged or Judged.not_at_all(diff.tests)
    left_out = {path: why for path, why in chosen.left_out.items() if path in change.own_files}
    facts = rules.DiffInput(
        change.ref,
        account,
        diff.found.suppressed,
        of_tests.count,
        of_tests.findings,
        diff.nearby,
        left_out,
        diff.unreadable_tests,
        Advisor(account.measurement).what_to_assert,
        weakening,
    )
    result = rules.check_diff(facts, diff.reasons)
    result = replace(result, findings=(*result.findings, *not_gated(snapshot, change.own_files)))
    if account.measurement.unfinished == INTERRUPTED:
        raise Interrupted(result)
    return result


def _acceptances(diff: Judging, named: Sequence[tuple[str, str]]) -> dict[Key, str]:
    account, weakening, accepted = diff.account, diff.weakening, dict[Key, str]()
    of_tests = diff.judged.findings if diff.judged else ()
    for name, reason in named:
        keys = weakening.to_accept(name)
        if "::" in name and (
            not keys or (CANNOT_FAIL, name) in {(each.rule, each.subject) for each in of_tests}
        ):
            rules.require_hollow([name], of_tests)
            keys.append((CANNOT_FAIL, name))
        accepted |= dict.fromkeys(keys or map(mutant_key, rules.to_accept(account, name)), reason)
    return accepted
