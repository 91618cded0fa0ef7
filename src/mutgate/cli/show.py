import sys
from pathlib import Path

import click

from mutgate.cli.options import logging_options, python_option


@click.command()
@click.argument("name", metavar="ID")
@click.option("--patch", "as_patch", is_flag=True, help="Print only a patch that `git apply` takes.")
@click.option(
    "--explain", is_flag=True, help="Run its tests with and without the edit, and compare the values."
)
@click.option(
    "--format", "format_name", type=click.Choice(["text", "json"]), default="text", help="Default: text."
)
@python_option
@logging_options
def show(name: str, as_patch: bool, explain: bool, format_name: str, python: str | None) -> None:
    """Show a mutant: its diff, its verdict, the test to extend and how to retry it.

    ID is an id or its start, mutmut's name for the mutant, path:10 or path:10-40.

    \b
    Example:
      mutgate show src/shop/calc.py:6
      mutgate show 3fa9c1 --explain
      mutgate show 3fa9c1 --patch | git apply
    """
    from mutgate.cli.latest import marked_if_stale
    from mutgate.cli.progress import show_progress
    from mutgate.commands.show import explained, measurement_with
    from mutgate.gates.acceptances import with_acceptances
    from mutgate.gates.accepted import load_reasons
    from mutgate.reports.formats import as_json
    from mutgate.reports.mutant import mutant_lines, mutants_document, views_of
    from mutgate.reports.patch import patch
    from mutgate.reports.terminal import console_for, visible
    from mutgate.reports.text import print_lines
    from mutgate.results.explanation import Explanation
    from mutgate.results.lookup import find_all, find_one
    from mutgate.results.result_file import latest_or_none
    from mutgate.workspace.snapshot import take_snapshot

    if as_patch and (explain or format_name != "text"):
        raise click.UsageError("--patch cannot be combined with --explain or --format json.")
    snapshot = take_snapshot(Path.cwd())
    if latest := latest_or_none(snapshot.project.root):
        latest = marked_if_stale(latest, snapshot)
    measurement = measurement_with(name, latest, snapshot, as_on_disk=as_patch or explain)
    sources = {mutant: module.source for module, mutant, _ in measurement.verdicts()}
    if as_patch:
        mutant = find_one(name, list(sources))
        content = patch(sources[mutant], mutant, snapshot.prefix)
        click.echo(
            visible(content.decode(sources[mutant].encoding)) if sys.stdout.isatty() else content, nl=False
        )
        return
    explanations: dict[str, Explanation] = {}
    if explain:
        with show_progress() as progress:
            measurement, explanations = explained(name, measurement, snapshot, python, progress)
    measurement = with_acceptances(measurement, load_reasons(snapshot.project.root))
    views = views_of(find_all(name, list(sources)), measurement, explanations)
    if format_name == "json":
        click.echo(as_json(mutants_document(views, is_stale=measurement.tree != snapshot.identity)), nl=False)
        return
    for index, view in enumerate(views):
        click.echo(nl=index > 0)
        print_lines(console_for(), mutant_lines(view))
