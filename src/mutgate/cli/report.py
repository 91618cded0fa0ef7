from pathlib import Path

import click

from mutgate.cli.options import format_options


@click.command()
@format_options
def report(format_name: str, output: Path | None) -> None:
    """Render the latest measurement.

    \b
    Example:
      mutgate report --format json --output mutants.json
    """
    import json

    from mutgate.cli.latest import open_latest
    from mutgate.cli.output import emit, show_result
    from mutgate.gates.mutants import summarise
    from mutgate.reports.stryker import stryker_document

    measurement, _ = open_latest()
    if format_name == "json":
        emit(json.dumps(stryker_document(measurement)) + "\n", output)
    else:
        show_result(summarise(measurement), format_name, output)
