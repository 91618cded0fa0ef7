"""The steps of `mutgate show`."""

from collections.abc import Iterator
from dataclasses import replace

from mutgate.commands.explain.steps import explain
from mutgate.commands.measuring import known_mutants, retry
from mutgate.mutants.model import Mutant, Source
from mutgate.results.explanation import Explanation
from mutgate.results.lookup import find_all, matching
from mutgate.results.measurement import Measurement, ModuleResult
from mutgate.results.verdict import Verdict, untried
from mutgate.selection.choose import choose
from mutgate.selection.options import Selection, read_source
from mutgate.session.resources import Session
from mutgate.session.task import Progress, Task
from mutgate.workspace.snapshot import Snapshot

_UNJUDGED = (Verdict.PENDING, Verdict.SKIPPED)


def explained(
    name: str, measurement: Measurement, snapshot: Snapshot, python: str | None, progress: Progress
) -> tuple[Measurement, dict[str, Explanation]]:
    """By id. A mutant with no verdict is judged first, which also finds its tests."""
    selection = Selection(python=python or measurement.python, arguments=measurement.arguments)
    task = Task(choose(snapshot, selection), selection, progress=progress)
    judgements = {mutant: judgement for _, mutant, judgement in measurement.verdicts()}
    mutants = [each for each in find_all(name, list(judgements)) if not each.suppressed]
    if ":" in name:
        mutants = [each for each in mutants if not each.skipped]
    with Session(snapshot) as session:
        if unjudged := [each.id for each in mutants if judgements[each].verdict in _UNJUDGED]:
            judged = {mutant.id: each for _, mutant, each in retry(session, task, unjudged).verdicts()}
            measurement = replace(measurement.amended(judged), python=selection.python)
        return measurement, dict(_explanations(session, task, measurement, mutants))


def _explanations(
    session: Session, task: Task, measurement: Measurement, mutants: list[Mutant]
) -> Iterator[tuple[str, Explanation]]:
    for chosen in (each for each in task.chosen.modules if any(m.path == each.path for m in mutants)):
        with session.pool(chosen.suite, jobs=1) as pool:
            for module, mutant, judgement in measurement.verdicts():
                if module.path == chosen.path and mutant in mutants:
                    yield mutant.id, explain(pool, measurement, module, mutant, judgement)


def measurement_with(
    name: str, latest: Measurement | None, snapshot: Snapshot, *, as_on_disk: bool
) -> Measurement:
    """The latest one if it has the mutant. Else the tree's mutants, unjudged: the id may come from CI."""
    modules = latest.modules if latest else ()
    having = [module for module in modules if matching(name, [mutant for mutant, _ in module.verdicts])]
    if latest and having and (not as_on_disk or all(m.source == _source(snapshot, m.path) for m in having)):
        return latest
    return _unjudged(name, snapshot, latest.python if latest else None)


def _source(snapshot: Snapshot, path: str) -> Source | None:
    is_there = snapshot.prefix + path in snapshot.files
    return read_source(snapshot, path) if is_there else None


def _unjudged(name: str, snapshot: Snapshot, python: str | None) -> Measurement:
    selection = Selection(python=python)
    chosen = choose(snapshot, selection)
    with Session(snapshot) as session:
        known = known_mutants(session, Task(chosen, selection), [name])
    modules = []
    for module in chosen.modules:
        verdicts = tuple((mutant, untried(mutant)) for mutant in known if mutant.path == module.path)
        if verdicts and (source := _source(snapshot, module.path)):
            modules.append(ModuleResult(module.name, source, module.suite.lane, "", "", verdicts))
    return Measurement(snapshot.identity, tuple(modules), python=python)
