"""`mutgate stubs`: a measurement of stubs, which never becomes the latest one."""

from dataclasses import replace

from mutgate.commands.measuring import measure
from mutgate.errors import CannotCheck
from mutgate.gates.accepted import load_reasons, save_reasons
from mutgate.gates.findings import GateResult
from mutgate.gates.stubs import check_stubs
from mutgate.project.config import Runner
from mutgate.selection.choose import choose
from mutgate.selection.options import Selection
from mutgate.session.resources import Session, UneditedRuns
from mutgate.session.task import INTERRUPTED, Progress, Task
from mutgate.workspace.snapshot import Snapshot


def run_stubs(
    snapshot: Snapshot,
    selection: Selection,
    progress: Progress,
    *,
    update: bool,
    runs: UneditedRuns | None = None,
    may_be_empty: bool = False,
) -> GateResult:
    if selection.runner is Runner.MUTMUT:
        raise CannotCheck("The mutmut runner cannot try stubs.", "Use --runner fork or --runner plain.")
    project = snapshot.project
    reasons = load_reasons(project.root)
    chosen = choose(snapshot, replace(selection, mutants=None))
    modules = tuple(
        replace(each, suite=replace(each.suite, runner=Runner.PLAIN))
        if each.suite.runner is Runner.MUTMUT
        else each
        for each in chosen.modules
    )
    with Session(snapshot, no_cache=selection.no_cache, runs=runs) as session:
        task = Task(replace(chosen, modules=modules), selection, stubs=True, progress=progress)
        measurement = measure(session, task)
    if measurement.unfinished == INTERRUPTED:
        raise KeyboardInterrupt
    names = [module.name for module in project.modules]
    result, record = check_stubs(
        measurement, reasons, names, update=update, may_be_empty=may_be_empty or bool(selection.since)
    )
    if record is not None:
        save_reasons(project.root, record, {"stubs": project.scope_paths(selection.scopes) or ["."]})
    return result
