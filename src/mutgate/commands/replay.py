"""Judging chosen mutants again with plain pytest on their whole selection."""

from collections.abc import Collection
from dataclasses import replace

from mutgate.commands.measuring import measure
from mutgate.mutants.model import Mutant
from mutgate.project.config import MutantSet, Runner
from mutgate.results.verdict import Judgement
from mutgate.session.resources import Session
from mutgate.session.task import INTERRUPTED, Task


def replay(session: Session, task: Task, mutants: Collection[Mutant]) -> dict[str, Judgement]:
    paths, ids = {mutant.path for mutant in mutants}, {mutant.id for mutant in mutants}
    modules = tuple(
        replace(module, suite=replace(module.suite, runner=Runner.PLAIN))
        for module in task.chosen.modules
        if module.path in paths
    )
    # Ids are the same in both sets, and this one holds the other.
    selection = replace(task.selection, mutants=MutantSet.ALL)
    replayed = measure(
        session, replace(task, chosen=replace(task.chosen, modules=modules), selection=selection, only=ids)
    )
    if replayed.unfinished == INTERRUPTED:
        raise KeyboardInterrupt
    return {mutant.id: judgement for _, mutant, judgement in replayed.verdicts() if mutant.id in ids}
