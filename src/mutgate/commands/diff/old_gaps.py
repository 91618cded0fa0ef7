"""Tells a refactoring's survivors from gaps that the code which it replaced had too."""

from dataclasses import replace

from mutgate.commands.measuring import measure
from mutgate.gates.edits import NEW_SURVIVOR, Account
from mutgate.mutants.model import Mutant
from mutgate.results.verdict import SURVIVORS, Verdict
from mutgate.session.resources import Session
from mutgate.session.task import INTERRUPTED, OUT_OF_TIME, Task, with_mutants


def find_old_gaps(session: Session, task: Task, account: Account) -> set[str] | None:
    """The survivors of whose family the old code has one too, or None if time runs out.

    Only an undo that passes can show that.
    """
    from mutgate.edits.old_gaps import family, old_mutants  # libcst is slow to load

    sources = {module.path: module.source for module in account.measurement.modules}
    twins: dict[str, list[Mutant]] = {}
    for edit in account.edits if account.may_be_refactoring else ():
        survivors = [m.mutant for m in account.misses if m.edit is edit and m.rule == NEW_SURVIVOR]
        passing = (
            each for each in edit.undos if account.verdict(each) in (Verdict.SURVIVED, Verdict.ACCEPTED)
        )
        if survivors and (undo := next(passing, None)):
            old = old_mutants(sources[edit.path], undo, set(map(family, survivors)))
            twins |= {new.id: [each for each in old if family(each) == family(new)] for new in survivors}
    if not (mutants := dict.fromkeys(each for listed in twins.values() for each in listed)):
        return set()

    def labelled(_doing: str, done: int, reused: int, total: int) -> None:
        task.progress("looking for the same gaps in the old code", done, reused, total)

    measured = measure(
        session, replace(with_mutants(task, mutants), progress=labelled, most_batches=lambda: 0)
    )
    if measured.unfinished == INTERRUPTED:
        raise KeyboardInterrupt
    if measured.unfinished == OUT_OF_TIME:
        return None
    missed = {mutant.id for _, mutant, each in measured.verdicts() if each.verdict in SURVIVORS}
    return {identifier for identifier, old in twins.items() if any(each.id in missed for each in old)}
