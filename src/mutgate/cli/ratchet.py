from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mutgate.cli.options import (
    format_options,
    logging_options,
    not_blank,
    selection_options,
    update_option,
)

if TYPE_CHECKING:
    from mutgate.selection.options import Selection


@click.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path), metavar="[RESULT_FILE]...")
@selection_options
@update_option("Create the baseline, gate more scopes, lower ceilings.")
@click.option(
    "--allow-increase", "reason", metavar="REASON", callback=not_blank, help="Let --update raise one."
)
@click.option(
    "--accept", nargs=2, multiple=True, metavar="ID REASON", callback=not_blank, help="An equivalent mutant."
)
@click.option("--restamp", is_flag=True, help="Record again the modules whose stamp has changed.")
@click.option("--strict", is_flag=True, help="Fail on any difference from the recorded survivors.")
@click.option(
    "--against", metavar="REF", help="Fail if the baseline was loosened since the merge base with REF."
)
@format_options
@logging_options
def ratchet(selection: Selection, format_name: str, output: Path | None, **options: Any) -> None:
    """Fail if a module has more survivors than its baseline allows.

    With no result files it measures the present tree first.

    \b
    Example:
      mutgate ratchet --update
      mutgate ratchet --against origin/main
    """
    from mutgate.cli.output import finish, say
    from mutgate.cli.progress import show_progress
    from mutgate.commands.ratchet import Request, run_ratchet
    from mutgate.workspace.snapshot import take_snapshot

    request = Request(selection, **options)
    if request.reason and not (request.update or request.restamp):
        raise click.UsageError("--allow-increase goes with --update.")
    with show_progress() as progress:
        result = run_ratchet(take_snapshot(Path.cwd()), request, progress, say)
    finish(result, format_name, output)
