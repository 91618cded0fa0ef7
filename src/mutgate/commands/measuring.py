"""Measures here or on a cluster, and saves the result as the latest measurement."""

from collections.abc import Sequence
from dataclasses import replace

from mutgate import log
from mutgate.files import digest
from mutgate.gates.accepted import load_reasons, with_shared_acceptances
from mutgate.mutants.model import Mutant
from mutgate.results.lookup import find_all, matching, may_hold
from mutgate.results.measurement import Measurement
from mutgate.results.result_file import latest_or_none, save_latest
from mutgate.results.verdict import UNTRIED
from mutgate.selection.options import no_mutants
from mutgate.session.measure import measure_locally
from mutgate.session.resources import Session
from mutgate.session.task import INTERRUPTED, Task, list_mutants


def measure(session: Session, task: Task) -> Measurement:
    if task.selection.scheduler:
        from mutgate.shards.cluster import measure_on_cluster  # Dask is optional

        measurement = measure_on_cluster(session, task)
    else:
        measurement = measure_locally(session, task)
    measurement = replace(measurement, arguments=task.selection.arguments)
    for _, mutant, judgement in measurement.verdicts() if log.is_tracing() else ():
        is_untried = judgement.verdict in UNTRIED
        if (is_untried or task.selection.scheduler) and (task.only is None or mutant.id in task.only):
            how = "not tried" if is_untried else "on the cluster"
            log.mutant_event(
                mutant.id, f"{mutant.path}:{mutant.line}", judgement.verdict, how, route=judgement.route
            )
    return measurement


def measure_and_keep(session: Session, task: Task, *, may_be_empty: bool = False) -> Measurement:
    measurement = measure(session, task)
    may_be_empty |= bool(task.selection.since or task.shard)
    if not any(module.verdicts for module in measurement.modules) and not may_be_empty:
        raise no_mutants(measurement.unreadable)
    return keep(session, measurement)


def completed(
    session: Session, task: Task, measurement: Measurement, mutants: Sequence[Mutant]
) -> Measurement:
    """With new verdicts for these of its mutants."""
    ids = {mutant.id for mutant in mutants}
    further = measure(session, replace(narrowed(task, {mutant.path for mutant in mutants}), only=ids))
    amended = measurement.amended({m.id: judgement for _, m, judgement in further.verdicts() if m.id in ids})
    return replace(
        amended,
        unfinished=further.unfinished or measurement.unfinished,
        notes=tuple(dict.fromkeys([*measurement.notes, *further.notes])),
    )


def keep(session: Session, measurement: Measurement) -> Measurement:
    root = session.snapshot.project.root
    measurement = with_shared_acceptances(measurement, load_reasons(root))
    save_latest(root, measurement)
    if measurement.unfinished == INTERRUPTED:
        raise KeyboardInterrupt
    return measurement


def find_mutants(session: Session, task: Task, names: Sequence[str]) -> list[Mutant]:
    """In the present tree. The name or the latest measurement says which modules to look in."""
    latest = latest_or_none(session.snapshot.project.root)
    known = [mutant for _, mutant, _ in latest.verdicts()] if latest else []
    hints = [matching(name, known) for name in names]
    if all(hints):
        task = narrowed(task, {mutant.path for found in hints for mutant in found})
    else:
        paths = (module.path for module in task.chosen.modules)
        task = narrowed(task, {path for path in paths if any(may_hold(path, name) for name in names)})
    mutants = [mutant for listed in list_mutants(session, task).by_path.values() for mutant in listed]
    return [mutant for name in names for mutant in find_all(name, mutants)]


def narrowed(task: Task, paths: set[str]) -> Task:
    modules = tuple(module for module in task.chosen.modules if module.path in paths)
    return replace(task, chosen=replace(task.chosen, modules=modules, left_out={}))


def retry(session: Session, task: Task, names: Sequence[str]) -> Measurement:
    """Returns only the named mutants. The latest measurement keeps its others."""
    mutants = find_mutants(session, task, names)
    ids = {mutant.id for mutant in mutants}
    measured = measure(
        session, replace(narrowed(task, {mutant.path for mutant in mutants}), only=ids, force=True)
    )
    latest = latest_or_none(session.snapshot.project.root)
    retried = {mutant.id: judgement for _, mutant, judgement in measured.verdicts() if mutant.id in ids}
    sources = {module.source for module in latest.modules} if latest else set()
    if (
        latest
        and latest.arguments == measured.arguments
        and all(module.source in sources for module in measured.modules)
    ):
        # Verdicts from two trees are of neither, so the whole shows as stale in both.
        tree = latest.tree if latest.tree == measured.tree else digest(latest.tree, measured.tree)
        keep(session, replace(latest.amended(retried), tree=tree))
    else:
        keep(session, measured)
    if measured.unfinished == INTERRUPTED:
        raise KeyboardInterrupt
    modules = (
        replace(m, verdicts=tuple(pair for pair in m.verdicts if pair[0].id in ids)) for m in measured.modules
    )
    return replace(measured, modules=tuple(modules))
