"""The latest measurement, as the commands that only show it need it."""

from dataclasses import replace

from mutgate.cli.output import say
from mutgate.results.measurement import Measurement
from mutgate.workspace.snapshot import Snapshot

_STALE = "This result is stale: the tree has changed since it was measured. `mutgate run` measures it again."


def marked_if_stale(measurement: Measurement, snapshot: Snapshot) -> Measurement:
    if measurement.tree == snapshot.identity:
        return measurement
    say(_STALE)
    return replace(measurement, notes=(_STALE, *measurement.notes))
