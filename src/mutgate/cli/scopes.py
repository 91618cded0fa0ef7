from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mutgate.cli.options import format_options, selection_options

if TYPE_CHECKING:
    from mutgate.selection.options import Selection


@click.command()
@selection_options
@format_options
def scopes(selection: Selection, format_name: str, output: Path | None) -> None:
    """List the modules, with mutant counts, lanes and whether each is gated. Runs no test.

    \b
    Example:
      mutgate scopes --mutants stock
    """
    from mutgate.cli.output import show_result
    from mutgate.commands.scopes import list_scopes
    from mutgate.workspace.snapshot import take_snapshot

    show_result(list_scopes(take_snapshot(Path.cwd()), selection), format_name, output)
