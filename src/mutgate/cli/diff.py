from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mutgate.cli.arguments import WithPytestArguments
from mutgate.cli.options import change_options, format_options, logging_options, not_blank, time_limit_option

if TYPE_CHECKING:
    from mutgate.selection.options import Selection


@click.command(cls=WithPytestArguments)
@click.argument("ref", required=False)
@change_options
@click.option(
    "--accept",
    nargs=2,
    multiple=True,
    metavar="ID REASON",
    callback=not_blank,
    help="A mutant or an undo, a smoke test's id, or `change` for a whole refactoring.",
)
@click.option(
    "--search",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="How long to search each suite for weakened tests. Default: by the suite's length.",
)
@time_limit_option
@format_options
@logging_options
def diff(
    ref: str | None,
    selection: Selection,
    accept: tuple[tuple[str, str], ...],
    search: float | None,
    time_limit: float | None,
    format_name: str,
    output: Path | None,
) -> None:
    """Fail if the tests would not notice a mistake in this change, or if a new test cannot fail.

    The change is the working tree against the merge base with REF, by default the default branch.
    It needs no baseline and no configuration.

    \b
    Example:
      mutgate diff
      mutgate diff origin/release --format markdown
    """
    deadline = time.monotonic() + time_limit if time_limit else None
    from mutgate.cli.output import finish, say, show_result
    from mutgate.cli.progress import show_progress
    from mutgate.commands.diff.steps import Interrupted, Request, run_diff
    from mutgate.workspace.snapshot import take_snapshot

    request = Request(selection, ref, accept, deadline, search_seconds=search)
    try:
        with show_progress() as progress:
            result = run_diff(take_snapshot(Path.cwd()), request, progress, say)
    except Interrupted as interruption:
        show_result(interruption.so_far, format_name, output)
        raise
    finish(result, format_name, output)
