"""The latest measurement, as the commands that only show it need it."""

from dataclasses import replace

import click

from mutgate.gates.ratchet.baseline import Baseline, load_baseline
from mutgate.gates.ratchet.standing import with_acceptances
from mutgate.results.measurement import Measurement
from mutgate.results.result_file import load_latest
from mutgate.workspace.snapshot import Snapshot

_STALE = "This result is stale: the tree has changed since it was measured. `mutgate run` measures it again."


def open_latest(snapshot: Snapshot) -> tuple[Measurement, Baseline | None]:
    baseline = load_baseline(snapshot.project.root)
    measurement = with_acceptances(load_latest(snapshot.project.root), baseline)
    return marked_if_stale(measurement, snapshot), baseline


def marked_if_stale(measurement: Measurement, snapshot: Snapshot) -> Measurement:
    if measurement.tree == snapshot.identity:
        return measurement
    click.echo(f"mutgate: {_STALE}", err=True)
    return replace(measurement, notes=(_STALE, *measurement.notes))
