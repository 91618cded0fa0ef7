"""Judging chosen mutants again with plain pytest on their whole selection."""

from collections.abc import Collection
from dataclasses import replace

from mutgate.commands.measuring import measure
from mutgate.mutants.model import Mutant
from mutgate.project.config import Runner
from mutgate.results.verdict import Judgement
from mutgate.session.resources import Session
from mutgate.session.task import INTERRUPTED, Task, with_mutants


def replay(session: Session, task: Task, mutants: Collection[Mutant]) -> dict[str, Judgement]:
    task, ids = with_mutants(task, mutants), {mutant.id for mutant in mutants}
    modules = tuple(
        replace(each, suite=replace(each.suite, runner=Runner.PLAIN)) for each in task.chosen.modules
    )
    replayed = measure(session, replace(task, chosen=replace(task.chosen, modules=modules), only=ids))
    if replayed.unfinished == INTERRUPTED:
        raise KeyboardInterrupt
    return {mutant.id: judgement for _, mutant, judgement in replayed.verdicts() if mutant.id in ids}
