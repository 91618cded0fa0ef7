from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mutgate.cli.options import selection_options

if TYPE_CHECKING:
    from mutgate.selection.options import Selection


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
    from mutgate.selection.choose import choose
    from mutgate.session.resources import Session
    from mutgate.session.task import Task
    from mutgate.shards.plan import describe_plan, estimate, github_matrix, make_plan
    from mutgate.workspace.snapshot import take_snapshot

    snapshot = take_snapshot(Path.cwd())
    chosen = choose(snapshot, selection)
    with Session(snapshot, no_cache=selection.no_cache) as session:
        made = make_plan(session, task := Task(chosen, selection), shards)
        seconds = None if format_name == "github" else estimate(session, task, made)
    if format_name == "github":
        for note in chosen.notes:
            say(note)
        emit(github_matrix(made), None)
    else:
        show_result(describe_plan(made, chosen.notes, seconds), format_name)
