"""The replay of new survivors, as `ratchet` and `run --output` show it."""

from dataclasses import replace

from mutgate.gates.ratchet.baseline import Baseline
from mutgate.measuring import tasks
from mutgate.measuring.measure import Task
from mutgate.measuring.workshop import Workshop
from mutgate.results.measurement import Measurement
from mutgate.results.result_file import save_latest


def confirmed(
    workshop: Workshop, task: Task, measurement: Measurement, baseline: Baseline, *, whatever_the_count: bool
) -> Measurement:
    def labelled(_doing: str, done: int, reused: int, total: int) -> None:
        # The count starts again, which would look like a second measurement.
        task.progress("confirming new survivors with plain pytest", done, reused, total)

    replayed = tasks.confirm_new_survivors(
        workshop,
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
    save_latest(workshop.snapshot.project.root, kept)
    return kept
