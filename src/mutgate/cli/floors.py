import gc
from pathlib import Path

import click

from mutgate.cli.options import format_options, not_blank, update_option


@click.command()
@click.argument("report", type=click.Path(path_type=Path))
@update_option("Give each package a floor, and raise floors.")
@click.option(
    "--allow-decrease", "reason", metavar="REASON", callback=not_blank, help="Let --update lower one."
)
@click.option("--against", metavar="REF", help="Fail if a floor was loosened since the merge base with REF.")
@format_options
def floors(
    report: Path, update: bool, reason: str | None, against: str | None, format_name: str, output: Path | None
) -> None:
    """Fail if a package's coverage is under its floor.

    REPORT is coverage.py's JSON report of a finished test run.

    \b
    Example:
      pytest --cov --cov-branch --cov-report=json
      mutgate floors coverage.json --against origin/main
    """
    gc.disable()  # a large report is millions of objects, all of which stay until the end
    from mutgate.cli.output import finish
    from mutgate.commands.floors.steps import run_floors

    if reason and not update:
        raise click.UsageError("--allow-decrease goes with --update.")
    finish(run_floors(Path.cwd(), report, update=update, against=against, reason=reason), format_name, output)
