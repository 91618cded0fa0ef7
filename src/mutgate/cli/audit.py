from pathlib import Path
from typing import Any

import click

from mutgate.cli.options import format_options, logging_options, python_option, update_option


@click.command()
@click.option(
    "--junit",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A CI job's JUnit file. Give every job's.",
)
@click.option(
    "--since", metavar="REF", help="Look for callers of the functions added since the merge base with REF."
)
@update_option("Accept today's findings, in baselines/audit.json.")
@python_option
@format_options
@logging_options
def audit(format_name: str, output: Path | None, **options: Any) -> None:
    """Find tests and code that never run or cannot fail.

    The rules are in-no-lane, asserts-nothing, dead-assertion, only-mocked, no-caller and quiet-marker.

    \b
    Example:
      mutgate audit --junit unit.xml --junit slow.xml --since origin/main
    """
    from mutgate.cli.output import finish, say
    from mutgate.commands.audit.steps import Request, run_audit
    from mutgate.workspace.snapshot import take_snapshot

    finish(run_audit(take_snapshot(Path.cwd()), Request(**options), say), format_name, output)
