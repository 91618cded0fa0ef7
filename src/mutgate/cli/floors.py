import gc
from pathlib import Path

import click

from mutgate.cli.options import format_options


@click.command()
@click.argument("report", type=click.Path(path_type=Path))
@click.option("--update", is_flag=True, help="Give each package a floor, and raise floors. Never lowers one.")
@click.option("--against", metavar="REF", help="Fail if a floor was loosened since the merge base with REF.")
@format_options
def floors(report: Path, update: bool, against: str | None, format_name: str, output: Path | None) -> None:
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

    finish(run_floors(Path.cwd(), report, update=update, against=against), format_name, output)
