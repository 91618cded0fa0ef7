from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mutgate.cli.options import selection_options

if TYPE_CHECKING:
    from mutgate.measuring.selection import Selection


@click.command()
@click.option("--shards", type=click.IntRange(1, 10_000), required=True, metavar="N", help="How many.")
@selection_options
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["text", "json", "github"]),
    default="text",
    help="github is a job matrix.",
)
def plan(shards: int, selection: Selection, format_name: str) -> None:
    """Show how `run --shard K/N` divides the mutants, and each shard's lane. Runs no test.

    \b
    Example:
      mutgate plan --shards 4 --format github
    """
    from mutgate.cli.output import emit, say, show_result
    from mutgate.measuring.measure import Task
    from mutgate.measuring.selection import choose
    from mutgate.measuring.sharding import describe_plan, github_matrix, make_plan
    from mutgate.measuring.workshop import Workshop
    from mutgate.workspace.snapshot import take_snapshot

    snapshot = take_snapshot(Path.cwd())
    chosen = choose(snapshot, selection)
    with Workshop(snapshot, no_cache=selection.no_cache) as workshop:
        made = make_plan(workshop, Task(chosen, selection), shards)
    if format_name == "github":
        for note in chosen.notes:
            say(note)
        emit(github_matrix(made), None)
    else:
        show_result(describe_plan(made, chosen.notes), format_name)
