"""The latest measurement, as the commands that only show it need it."""

from dataclasses import replace
from pathlib import Path

import click

from mutgate.gates.ratchet.baseline import Baseline, load_baseline
from mutgate.gates.ratchet.standing import with_acceptances
from mutgate.results.measurement import Measurement
from mutgate.results.result_file import load_latest
from mutgate.workspace.snapshot import take_snapshot

_STALE = "This result is stale: the tree has changed since it was measured. `mutgate run` measures it again."


def open_latest() -> tuple[Measurement, Baseline | None]:
    snapshot = take_snapshot(Path.cwd())
    baseline = load_baseline(snapshot.project.root)
    measurement = with_acceptances(load_latest(snapshot.project.root), baseline)
    if measurement.tree != snapshot.identity:
        click.echo(f"mutgate: {_STALE}", err=True)
        measurement = replace(measurement, notes=(_STALE, *measurement.notes))
    return measurement, baseline
