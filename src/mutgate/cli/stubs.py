from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mutgate.cli.options import format_options, logging_options, selection_options, update_option

if TYPE_CHECKING:
    from mutgate.selection.options import Selection


@click.command()
@selection_options
@update_option("Accept today's findings, in baselines/audit.json.")
@format_options
@logging_options
def stubs(selection: Selection, update: bool, format_name: str, output: Path | None) -> None:
    """Replace whole function bodies, and fail where no test notices.

    A body becomes `return` of an argument, of None, or of an empty or constant value.

    \b
    Example:
      mutgate stubs --scope merge
    """
    from mutgate.cli.output import finish
    from mutgate.cli.progress import show_progress
    from mutgate.commands.stubs import run_stubs
    from mutgate.workspace.snapshot import take_snapshot

    with show_progress("stub") as progress:
        result = run_stubs(take_snapshot(Path.cwd()), selection, progress, update=update)
    finish(result, format_name, output)
