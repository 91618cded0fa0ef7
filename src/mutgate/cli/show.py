import sys
from pathlib import Path

import click


@click.command()
@click.argument("name", metavar="ID")
@click.option("--patch", "as_patch", is_flag=True, help="Print only a patch that `git apply` takes.")
def show(name: str, as_patch: bool) -> None:
    """Show a mutant: its diff, its verdict, the test to extend and how to retry it.

    ID is an id or its start, mutmut's name for the mutant, or path:line.

    \b
    Example:
      mutgate show src/shop/calc.py:6
      mutgate show 3fa9c1 --patch | git apply
    """
    from mutgate.cli.latest import marked_if_stale
    from mutgate.commands.show import measurement_with
    from mutgate.gates.ratchet.baseline import load_baseline
    from mutgate.gates.ratchet.comparison import with_acceptances
    from mutgate.reports.mutant import mutant_lines
    from mutgate.reports.patch import patch
    from mutgate.reports.terminal import console_for, visible
    from mutgate.reports.text import print_lines
    from mutgate.results.lookup import find_all, find_one
    from mutgate.results.result_file import latest_or_none
    from mutgate.workspace.snapshot import take_snapshot

    snapshot = take_snapshot(Path.cwd())
    if latest := latest_or_none(snapshot.project.root):
        latest = marked_if_stale(latest, snapshot)
    measurement = measurement_with(name, latest, snapshot, as_on_disk=as_patch)
    measurement = with_acceptances(measurement, load_baseline(snapshot.project.root))
    judged = {mutant: (module, judgement) for module, mutant, judgement in measurement.verdicts()}
    if as_patch:
        mutant = find_one(name, list(judged))
        source = judged[mutant][0].source
        content = patch(source, mutant, snapshot.prefix)
        click.echo(visible(content.decode(source.encoding)) if sys.stdout.isatty() else content, nl=False)
        return
    for index, mutant in enumerate(find_all(name, list(judged))):
        module, judgement = judged[mutant]
        click.echo(nl=index > 0)
        print_lines(console_for(), mutant_lines(measurement, module, mutant, judgement))
