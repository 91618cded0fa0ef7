from pathlib import Path

import click

from mutgate.cli.options import python_option


@click.command()
@python_option
def init(python: str | None) -> None:
    """Show what mutgate finds here, and write a CI workflow and any configuration that is needed.

    Overwrites nothing and runs no test.

    \b
    Example:
      mutgate init --python .venv/bin/python
    """
    from mutgate.cli.output import show_result
    from mutgate.commands.init.steps import run_init

    show_result(run_init(Path.cwd(), python))
