"""The steps of `mutgate verify`."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mutgate.commands.replay import replay
from mutgate.errors import CannotCheck
from mutgate.gates.findings import Finding, GateResult, Level
from mutgate.gates.mutants import finding_for
from mutgate.mutants.model import Mutant
from mutgate.results.lookup import find_all
from mutgate.results.measurement import Measurement
from mutgate.results.result_file import load_latest
from mutgate.results.verdict import DETECTED, SURVIVORS, Judgement, Verdict
from mutgate.selection.choose import choose
from mutgate.selection.options import Selection
from mutgate.session.resources import Session
from mutgate.session.task import Progress, Task
from mutgate.wording import counted
from mutgate.workspace.snapshot import Snapshot

_DEFAULT_SAMPLE = 20


def run_verify(
    snapshot: Snapshot, selection: Selection, names: Sequence[str], sample: int | None, progress: Progress
) -> GateResult:
    latest = load_latest(snapshot.project.root)
    if latest.tree != snapshot.identity:
        raise CannotCheck("The tree has changed since the latest measurement.", "Run `mutgate run` first.")
    known = [mutant for _, mutant, _ in latest.verdicts()]
    mutants = {mutant for name in names for mutant in find_all(name, known)}
    if sample or not names:
        mutants.update(_sample(latest, sample or _DEFAULT_SAMPLE))
    if not mutants:
        raise CannotCheck("The latest measurement has no verdict to replay.", "Finish it with `mutgate run`.")
    selection = replace(
        selection, python=selection.python or latest.python, arguments=selection.arguments or latest.arguments
    )
    with Session(snapshot) as session:
        replayed = replay(
            session, Task(choose(snapshot, selection), selection, force=True, progress=progress), mutants
        )
    findings = list(_disagreements(latest, replayed))
    survivors = sum(judgement.verdict in SURVIVORS for judgement in replayed.values())
    agreed = len(mutants) - len(findings)
    surviving = counted(survivors, "survives", "survive")
    summary = f"plain pytest agrees on {agreed} of {counted(len(mutants), 'verdict')} ({surviving})."
    return GateResult("verify", summary, tuple(findings))


def _sample(measurement: Measurement, size: int) -> list[Mutant]:
    survivors, detected = (
        [mutant for module in measurement.modules for mutant in module.having(*kinds)]
        for kinds in (SURVIVORS, DETECTED)
    )
    picked = random.sample(survivors, min(len(survivors), max((size + 1) // 2, size - len(detected))))
    return picked + random.sample(detected, min(len(detected), size - len(picked)))


def _disagreements(latest: Measurement, replayed: dict[str, Judgement]) -> Iterator[Finding]:
    """Killed and timed out agree: which comes first depends only on the order of the tests."""
    for module, mutant, recorded in latest.verdicts():
        if plain := replayed.get(mutant.id):
            both = {recorded.verdict, plain.verdict}
            if not (both <= DETECTED or both <= SURVIVORS):
                level = Level.FAILURE if both <= DETECTED | SURVIVORS else Level.UNCHECKED
                before = f"Recorded as {recorded.verdict}, but with plain pytest "
                if recorded.verdict is Verdict.PENDING:
                    before = "The latest measurement did not try it. With plain pytest "
                yield finding_for(module, mutant, plain, level, rule="differs", before=before)
