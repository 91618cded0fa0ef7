from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mutgate.cli.options import format_options, logging_options, machine_options

if TYPE_CHECKING:
    from mutgate.selection.options import Selection

_FILE = click.Path(path_type=Path)


@click.command()
@click.argument("ref", required=False)
@click.option("--coverage", type=_FILE, metavar="FILE", help="coverage.py's JSON report, for the floors.")
@click.option("--junit", multiple=True, type=_FILE, metavar="FILE", help="For the audit. Give every job's.")
@click.option(
    "--without",
    multiple=True,
    type=click.Choice(["diff", "ratchet", "floors", "stubs", "guard", "audit"]),
    help="Leave out a gate that another job runs. Repeatable.",
)
@machine_options
@format_options
@logging_options
def check(selection: Selection, format_name: str, output: Path | None, **options: Any) -> None:
    """Run the gates that the project has adopted, as suits a pull request or the default branch.

    REF is what to compare with. On GitHub and GitLab it is found from their variables.

    \b
    Example:
      mutgate check
      mutgate check --coverage coverage.json --format markdown --output comment.md
    """
    from mutgate.cli.output import finish, say
    from mutgate.cli.progress import show_progress
    from mutgate.commands.check.steps import Request, run_check
    from mutgate.workspace.snapshot import take_snapshot

    with show_progress() as progress:
        result = run_check(take_snapshot(Path.cwd()), Request(selection, **options), progress, say)
    finish(result, format_name, output)
