from pathlib import Path
from typing import Any

import click

from mutgate.cli.options import format_options, logging_options, not_blank, python_option, update_option


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@update_option("Record each defended claim in baselines/guards.json.")
@click.option("--status", is_flag=True, help="Run nothing; fail unless each recorded proof still stands.")
@click.option(
    "--retire",
    nargs=2,
    multiple=True,
    metavar="NAME REASON",
    callback=not_blank,
    help="Give up a recorded claim whose guard was removed.",
)
@python_option
@format_options
@logging_options
def guard(format_name: str, output: Path | None, **options: Any) -> None:
    """Prove that the checks declared in [tool.mutgate.guards] can fail.

    Each must pass on unchanged code, and fail under each of its wrong implementations.

    \b
    Example:
      mutgate guard --update
      mutgate guard --status
    """
    from mutgate.cli.output import finish, say
    from mutgate.commands.guard.steps import Request, run_guards
    from mutgate.workspace.snapshot import take_snapshot

    request = Request(**options)
    if request.status and (request.update or request.retire):
        raise click.UsageError("--status changes nothing, so it goes with neither --update nor --retire.")
    if request.retire and (request.names or request.update):
        raise click.UsageError("--retire proves nothing, so it goes with neither NAME nor --update.")
    finish(run_guards(take_snapshot(Path.cwd()), request, say), format_name, output)
