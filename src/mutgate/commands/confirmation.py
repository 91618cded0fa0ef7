"""The replay of new survivors, as `ratchet` and `run --output` show it."""

from collections.abc import Collection
from dataclasses import replace

from mutgate.commands.measuring import keep
from mutgate.commands.replay import replay
from mutgate.gates.ratchet.baseline import Baseline
from mutgate.gates.ratchet.comparison import Comparison
from mutgate.results.measurement import Measurement
from mutgate.results.result_file import save_latest
from mutgate.results.verdict import DETECTED, Verdict
from mutgate.session.resources import Session
from mutgate.session.task import Task


def confirmed(
    session: Session, task: Task, measurement: Measurement, baseline: Baseline, *, whatever_the_count: bool
) -> Measurement:
    def labelled(_doing: str, done: int, reused: int, total: int) -> None:
        # The count starts again, which would look like a second measurement.
        task.progress("confirming new survivors with plain pytest", done, reused, total)

    replayed = _confirm_new_survivors(
        session,
        replace(task, progress=labelled),
        measurement,
        baseline,
        whatever_the_count=whatever_the_count,
    )
    if replayed is measurement:
        return measurement
    # A replay's verdict replaces the first, and does not know why that one was slow.
    pairs = zip(measurement.verdicts(), replayed.verdicts(), strict=True)
    kept = replayed.amended(
        {
            mutant.id: replace(last, slower_because=first.slower_because)
            for (_, mutant, first), (_, _, last) in pairs
        }
    )
    save_latest(session.snapshot.project.root, kept)
    return kept


def _confirm_new_survivors(
    session: Session, task: Task, measurement: Measurement, baseline: Baseline, *, whatever_the_count: bool
) -> Measurement:
    while not measurement.unfinished:
        comparisons = [
            Comparison.of(module, baseline) for module in measurement.modules if baseline.gates(module.path)
        ]
        wanted = [each.to_confirm(whatever_the_count=whatever_the_count) for each in comparisons]
        # One module that is proved to be over its ceiling settles the exit code.
        needed = (ids for each, ids in zip(comparisons, wanted, strict=True) if "survivors" in each.over)
        ids = min(needed, key=len, default=next(filter(None, wanted), []))
        if not ids:
            break
        measurement = keep(session, _confirm(session, task, measurement, ids))
    return measurement


def _confirm(session: Session, task: Task, measurement: Measurement, ids: Collection[str]) -> Measurement:
    """Plain pytest has the last word."""
    mutants = [mutant for _, mutant, _ in measurement.verdicts() if mutant.id in ids]
    judgements = replay(session, task, mutants)
    notes = [
        f"Plain pytest detects {identifier} ({judgement.test}), which a faster route missed."
        " It counts as detected."
        for identifier, judgement in judgements.items()
        if judgement.verdict in DETECTED
    ]
    is_cut_short = any(judgement.verdict is Verdict.PENDING for judgement in judgements.values())
    return replace(
        measurement.amended(judgements),
        notes=(*measurement.notes, *notes),
        unfinished="new survivors were not all replayed with plain pytest" if is_cut_short else None,
    )
