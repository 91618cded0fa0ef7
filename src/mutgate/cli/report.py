from pathlib import Path

import click

from mutgate.cli.options import format_options


@click.command()
@click.option("--skipped", is_flag=True, help="List the mutants that were skipped as noise.")
@format_options
def report(skipped: bool, format_name: str, output: Path | None) -> None:
    """Render the latest measurement.

    \b
    Example:
      mutgate report --format html --output mutants.html
    """
    import json

    from mutgate.cli.latest import marked_if_stale
    from mutgate.cli.output import emit, show_result
    from mutgate.gates.acceptances import with_acceptances
    from mutgate.gates.accepted import load_reasons
    from mutgate.gates.mutants import list_skipped, summarise
    from mutgate.gates.ratchet.baseline import load_baseline
    from mutgate.reports.stryker import stryker_document
    from mutgate.reports.terminal import inert_json
    from mutgate.results.result_file import load_latest
    from mutgate.workspace.snapshot import take_snapshot

    snapshot = take_snapshot(Path.cwd())
    root = snapshot.project.root
    measurement = marked_if_stale(with_acceptances(load_latest(root), load_reasons(root)), snapshot)
    if skipped:
        show_result(list_skipped(measurement), format_name, output)
    elif format_name == "json":
        emit(inert_json(json.dumps(stryker_document(measurement))) + "\n", output)
    elif format_name == "html":
        from mutgate.reports.html import measurement_page

        emit(measurement_page(measurement, load_baseline(root)), output)
    else:
        show_result(summarise(measurement), format_name, output)
