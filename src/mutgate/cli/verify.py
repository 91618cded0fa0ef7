from pathlib import Path

import click

from mutgate.cli.arguments import WithPytestArguments
from mutgate.cli.options import format_options, jobs_option, logging_options, python_option


@click.command(cls=WithPytestArguments)
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option(
    "--sample", type=click.IntRange(1), metavar="N", help="How many, half of them survivors. Default: 20."
)
@jobs_option
@python_option
@format_options
@logging_options
def verify(
    ids: tuple[str, ...],
    arguments: tuple[str, ...],
    sample: int | None,
    jobs: int | None,
    python: str | None,
    format_name: str,
    output: Path | None,
) -> None:
    """Replay verdicts of the latest measurement with plain pytest; exit 1 if one differs.

    \b
    Example:
      mutgate verify --sample 100
    """
    from mutgate.cli.output import finish
    from mutgate.cli.progress import show_progress
    from mutgate.commands.verify import run_verify
    from mutgate.selection.options import Selection
    from mutgate.workspace.snapshot import take_snapshot

    with show_progress() as progress:
        result = run_verify(
            take_snapshot(Path.cwd()),
            Selection(jobs=jobs, python=python, arguments=arguments),
            ids,
            sample,
            progress,
        )
    finish(result, format_name, output)
