"""Measures here or on a cluster, and saves the result as the latest measurement."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from mutgate import log
from mutgate.errors import CannotCheck
from mutgate.files import digest
from mutgate.gates.acceptances import with_acceptances
from mutgate.gates.accepted import load_reasons
from mutgate.mutants.model import Mutant
from mutgate.project.config import MutantSet
from mutgate.project.model import Suite
from mutgate.results.lookup import find_all, matching, may_hold
from mutgate.results.measurement import Measurement
from mutgate.results.result_file import latest_or_none, save_latest
from mutgate.results.verdict import UNTRIED
from mutgate.selection.change import Change, default_ref
from mutgate.selection.options import no_mutants
from mutgate.session.measure import measure_locally
from mutgate.session.resources import Session
from mutgate.session.task import INTERRUPTED, Task, list_mutants, mutant_requests, with_mutants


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


def _save(session: Session, measurement: Measurement) -> Measurement:
    root = session.snapshot.project.root
    measurement = with_acceptances(measurement, load_reasons(root))
    save_latest(root, measurement)
    return measurement


def keep(session: Session, measurement: Measurement) -> Measurement:
    measurement = _save(session, measurement)
    if measurement.unfinished == INTERRUPTED:
        raise KeyboardInterrupt
    return measurement


def known_mutants(session: Session, task: Task, names: Sequence[str]) -> list[Mutant]:
    """Those of the modules that may hold the named ones. An id may also be one that only `diff` makes."""
    latest = latest_or_none(session.snapshot.project.root)
    measured = [mutant for _, mutant, _ in latest.verdicts()] if latest else []
    hints = [matching(name, measured) for name in names]
    if all(hints):
        task = narrowed(task, {mutant.path for found in hints for mutant in found})
    else:
        paths = (module.path for module in task.chosen.modules)
        task = narrowed(task, {path for path in paths if any(may_hold(path, name) for name in names)})

    def of_latest() -> Iterable[Mutant]:
        sources = {each.source for each in mutant_requests(session, task).values()}
        return (m for module, m, _ in latest.verdicts() if module.source in sources) if latest else ()

    def of_set(mutants: MutantSet | None) -> Iterable[Mutant]:
        made = list_mutants(session, replace(task, selection=replace(task.selection, mutants=mutants)))
        return chain.from_iterable(made.by_path.values())

    known: dict[str, Mutant] = {}
    sets = (partial(of_set, task.selection.mutants), of_latest, partial(of_set, MutantSet.EXTENDED))
    for more in (*sets, partial(_of_usual_change, session, task)):
        known |= {mutant.id: mutant for mutant in more() if mutant.id not in known}
        if all(":" in name or matching(name, list(known.values())) for name in names):
            break
    return sorted(known.values(), key=lambda mutant: mutant.path)


def _of_usual_change(session: Session, task: Task) -> Iterable[Mutant]:
    from mutgate.selection.edits_of_change import find_edits  # libcst is slow to load

    try:
        change = Change.since(session.snapshot, default_ref(session.snapshot.repository))
    except CannotCheck:  # there is no branch to compare with, so the name is simply unknown
        return ()
    task = narrowed(task, set(change.own_files))
    parse = session.parser(Suite(python=task.selection.python))
    return chain.from_iterable(find_edits(change, mutant_requests(session, task), parse).mutants.values())


def narrowed(task: Task, paths: set[str]) -> Task:
    modules = tuple(module for module in task.chosen.modules if module.path in paths)
    return replace(task, chosen=replace(task.chosen, modules=modules, left_out={}))


def retry(session: Session, task: Task, names: Sequence[str]) -> Measurement:
    """Returns only the named mutants. The latest measurement keeps its others."""
    known = known_mutants(session, task, names)
    mutants = [mutant for name in names for mutant in find_all(name, known)]
    ids, paths = {mutant.id for mutant in mutants}, {mutant.path for mutant in mutants}
    task = with_mutants(narrowed(task, paths), (mutant for mutant in known if mutant.path in paths))
    measured = measure(session, replace(task, only=ids, force=True))
    latest = latest_or_none(session.snapshot.project.root)
    retried = {mutant.id: judgement for _, mutant, judgement in measured.verdicts() if mutant.id in ids}
    sources = {module.source for module in latest.modules} if latest else set()
    if (
        latest
        and latest.arguments == measured.arguments
        and all(module.source in sources for module in measured.modules)
        and ids.issubset(mutant.id for _, mutant, _ in latest.verdicts())
    ):
        # Verdicts from two trees are of neither, so the whole shows as stale in both.
        tree = latest.tree if latest.tree == measured.tree else digest(latest.tree, measured.tree)
        _save(session, replace(latest.amended(retried), tree=tree))
    else:
        _save(session, measured)
    if measured.unfinished == INTERRUPTED:
        raise KeyboardInterrupt
    return measured.only(ids)
