"""What is known of a mutant that a user names, without running a test."""

from mutgate.mutants.model import Source
from mutgate.results.lookup import matching
from mutgate.results.measurement import Measurement, ModuleResult
from mutgate.results.verdict import NOT_MEASURED, Judgement, Verdict
from mutgate.selection.choose import choose
from mutgate.selection.options import Selection, read_source
from mutgate.session.resources import Session
from mutgate.session.task import Task, list_mutants
from mutgate.workspace.snapshot import Snapshot


def measurement_with(
    name: str, latest: Measurement | None, snapshot: Snapshot, *, as_on_disk: bool
) -> Measurement:
    """The latest one if it has the mutant. Else the tree's mutants, unjudged: the id may come from CI."""
    modules = latest.modules if latest else ()
    having = [module for module in modules if matching(name, [mutant for mutant, _ in module.verdicts])]
    if latest and having and (not as_on_disk or all(m.source == _source(snapshot, m.path) for m in having)):
        return latest
    return _unjudged(snapshot, latest.python if latest else None)


def _source(snapshot: Snapshot, path: str) -> Source | None:
    is_there = snapshot.prefix + path in snapshot.files
    return read_source(snapshot, path) if is_there else None


def _unjudged(snapshot: Snapshot, python: str | None) -> Measurement:
    selection = Selection()
    chosen = choose(snapshot, selection)
    with Session(snapshot) as session:
        mutants = list_mutants(session, Task(chosen, selection))
    modules = []
    for module in chosen.modules:
        if source := _source(snapshot, module.path):
            verdicts = tuple(
                (mutant, Judgement(Verdict.SUPPRESSED) if mutant.suppressed else NOT_MEASURED)
                for mutant in mutants[module.path]
            )
            modules.append(ModuleResult(module.name, source, module.suite.lane, "", "", verdicts))
    return Measurement(snapshot.identity, tuple(modules), python=python)
