from __future__ import annotations

import re
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mutgate.cli.options import selection_options

if TYPE_CHECKING:
    from mutgate.measuring.selection import Selection


def _shard(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,5})/(\d{1,5})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("it must be K/N with K from 1 to N, such as 2/4.")
    return int(match[1]), int(match[2])


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@selection_options
@click.option("--shard", metavar="K/N", callback=_shard, help="Only the Kth of N parts; see `plan`.")
@click.option(
    "--output", type=click.Path(dir_okay=False, path_type=Path), help="Also write a result file for ratchet."
)
@click.option(
    "--time-limit", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="Stop then; exit 2."
)
@click.option("--keep", is_flag=True, help="Leave the worktrees, and say where they are.")
def run(
    ids: tuple[str, ...],
    selection: Selection,
    shard: tuple[int, int] | None,
    output: Path | None,
    time_limit: float | None,
    keep: bool,
) -> None:
    """Try each mutant, and show those that no test notices.

    With IDs, try only those again. Exits 0 whatever survives: `ratchet` is the gate.

    \b
    Example:
      mutgate run --scope store.db
      mutgate run --shard 2/4 --output shard-2.json
    """
    deadline = time.monotonic() + time_limit if time_limit else None
    from mutgate.cli.output import finish, say
    from mutgate.cli.progress import show_progress
    from mutgate.gates.mutants import summarise
    from mutgate.gates.ratchet.baseline import load_baseline
    from mutgate.gates.ratchet.standing import with_acceptances
    from mutgate.measuring import tasks
    from mutgate.measuring.confirming import confirmed
    from mutgate.measuring.measure import Task
    from mutgate.measuring.selection import choose
    from mutgate.measuring.sharding import shard_task
    from mutgate.measuring.workshop import Workshop
    from mutgate.results.result_file import write_result
    from mutgate.workspace.snapshot import take_snapshot

    if ids and (output or shard):
        raise click.UsageError("IDs cannot be combined with --output or --shard.")
    snapshot = take_snapshot(Path.cwd())
    baseline = load_baseline(snapshot.project.root)
    chosen = choose(snapshot, selection)
    with Workshop(snapshot, no_cache=selection.no_cache, keep=keep) as workshop, show_progress() as progress:
        task = Task(chosen, selection, deadline=deadline, progress=progress)
        if shard:
            task = shard_task(workshop, task, *shard)
        measurement = tasks.retry(workshop, task, ids) if ids else tasks.measure_and_keep(workshop, task)
        if output and baseline:  # the job that runs the ratchet may not have the project's environment
            measurement = confirmed(workshop, task, measurement, baseline, whatever_the_count=True)
    for worktree in workshop.worktrees if keep else ():
        say(f"kept {worktree}")
    if output:
        write_result(output, measurement)
    finish(summarise(with_acceptances(measurement, baseline)))
