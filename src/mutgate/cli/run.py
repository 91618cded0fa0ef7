from __future__ import annotations

import re
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mutgate.cli.arguments import WithPytestArguments
from mutgate.cli.options import logging_options, selection_options, time_limit_option

if TYPE_CHECKING:
    from mutgate.selection.options import Selection


def _shard(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,5})/(\d{1,5})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("it must be K/N with K from 1 to N, such as 2/4.")
    return int(match[1]), int(match[2])


@click.command(cls=WithPytestArguments)
@click.argument("ids", nargs=-1, metavar="[ID]...")
@selection_options
@click.option("--shard", metavar="K/N", callback=_shard, help="Only the Kth of N parts; see `plan`.")
@click.option(
    "--output", type=click.Path(dir_okay=False, path_type=Path), help="Also write a result file for ratchet."
)
@time_limit_option
@click.option("--keep", is_flag=True, help="Leave the worktrees, and say where they are.")
@logging_options
def run(
    ids: tuple[str, ...],
    selection: Selection,
    shard: tuple[int, int] | None,
    output: Path | None,
    time_limit: float | None,
    keep: bool,
) -> None:
    """Try each mutant, and show those that no test notices.

    With IDs, try only those again. Exits 0 whatever survives: `ratchet` is the gate.

    \b
    Example:
      mutgate run --scope store.db
      mutgate run src/shop/calc.py:10-40 -- -k "not slow"
      mutgate run --shard 2/4 --output shard-2.json
    """
    deadline = time.monotonic() + time_limit if time_limit else None
    from mutgate.cli.output import finish, say
    from mutgate.cli.progress import show_progress
    from mutgate.commands.run import Request, run_mutants
    from mutgate.workspace.snapshot import take_snapshot

    if ids and (output or shard):
        raise click.UsageError("IDs cannot be combined with --output or --shard.")
    request = Request(selection, ids, shard, output, deadline, keep)
    with show_progress() as progress:
        result = run_mutants(take_snapshot(Path.cwd()), request, progress, say)
    finish(result)
