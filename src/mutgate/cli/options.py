"""Options that several commands share."""

import os
from collections.abc import Callable, Sequence
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]
FORMATS = ("text", "json", "markdown", "html", "github", "gitlab")
_FORMAT_BY_SUFFIX = {
    ".json": "json",
    ".md": "markdown",
    ".markdown": "markdown",
    ".html": "html",
    ".htm": "html",
}

python_option = click.option(
    "--python",
    metavar="PATH",
    callback=lambda _context, _option, path: (
        os.path.abspath(path) if path and os.path.lexists(path) else path
    ),
    help="The project's interpreter. Default: the active or local virtual environment's, else mutgate's own.",
)
jobs_option = click.option(
    "--jobs", "-j", type=click.IntRange(1), metavar="N", help="Workers. Default: one per core."
)
time_limit_option = click.option(
    "--time-limit",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Stop then, with exit 2.",
)
_OF_A_MACHINE = (
    click.option("--lane", type=click.Choice(["cpu", "gpu", "all"]), default="all", help="Default: all."),
    jobs_option,
    python_option,
    click.option("--no-cache", is_flag=True, help="Reuse no verdict."),
)
_OF_A_CHANGE = (
    click.option("--scope", "scopes", metavar="NAME", multiple=True, help="A module or package. Repeatable."),
    *_OF_A_MACHINE,
)
_SELECTION = (
    *_OF_A_CHANGE,
    click.option(
        "--since", metavar="REF", help="Changed code first; nothing if there is no change since REF."
    ),
    click.option("--runner", type=click.Choice(["fork", "plain", "mutmut"]), help="Default: fork."),
    click.option(
        "--mutants",
        type=click.Choice(["extended", "all", "stock"]),
        help="stock is mutmut's own set. Default: the baseline's, or else extended.",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Send shards to this Dask scheduler."),
)


def _with_selection(options: Sequence[Callable[[Command], Command]], command: Command) -> Command:
    """Gives the command one `selection` argument."""

    @wraps(command)
    def with_selection(
        lane: str, runner: str | None = None, mutants: str | None = None, **given: Any
    ) -> None:
        from mutgate.project.config import Lane, MutantSet, Runner
        from mutgate.selection.options import Selection

        plain = ("scopes", "since", "jobs", "python", "no_cache", "scheduler", "arguments")
        selection = Selection(
            lane=None if lane == "all" else Lane(lane),
            runner=Runner(runner) if runner else None,
            mutants=MutantSet(mutants) if mutants else None,
            **{name: given.pop(name) for name in plain if name in given},
        )
        command(selection=selection, **given)

    decorated: Command = with_selection
    for option in reversed(options):
        decorated = option(decorated)
    return decorated


selection_options = partial(_with_selection, _SELECTION)
change_options = partial(_with_selection, _OF_A_CHANGE)
machine_options = partial(_with_selection, _OF_A_MACHINE)


def format_options(command: Command) -> Command:
    """Gives the command `format_name` and `output`."""

    @wraps(command)
    def with_format(format_name: str | None, output: Path | None, **arguments: Any) -> None:
        from mutgate.cli.output import say

        if not format_name and output and (likely := _FORMAT_BY_SUFFIX.get(output.suffix.lower())):
            say(f"{output} gets plain text, the default. You probably want --format {likely}.")
        command(format_name=format_name or "text", output=output, **arguments)

    path = click.Path(dir_okay=False, path_type=Path)
    output = click.option("--output", type=path, help="Write the report here, not to stdout.")
    name = click.option("--format", "format_name", type=click.Choice(FORMATS), help="Default: text.")
    return name(output(with_format))


def logging_options(command: Command) -> Command:
    """For commands that run tests."""

    @wraps(command)
    def with_logging(verbose: bool, trace: Path | None, **arguments: Any) -> None:
        from mutgate.cli.logs import logging_to

        with logging_to(verbose=verbose, trace=trace):
            command(**arguments)

    path = click.Path(dir_okay=False, path_type=Path)
    trace = click.option("--trace", type=path, help="Write where the time went here, as lines of JSON.")
    return click.option("--verbose", "-v", is_flag=True, help="Say what is being done, on stderr.")(
        trace(with_logging)
    )


def update_option(what_it_does: str) -> Callable[[Command], Command]:
    return click.option("--update", is_flag=True, callback=_merging_conflicts, help=what_it_does)


def _merging_conflicts(context: click.Context, _option: click.Parameter, update: bool) -> bool:
    """For --update, which is the remedy for a merge conflict in a baseline."""
    if update and not context.resilient_parsing:
        from mutgate.cli.output import say
        from mutgate.project.layout import find_root
        from mutgate.workspace.conflicts import resolve_conflicts

        for path in resolve_conflicts(find_root(Path.cwd().resolve())):
            say(f"merged both sides of {path}.")
    return update


def not_blank(_context: click.Context, _option: click.Parameter, value: Any) -> Any:
    """A reason must say something."""
    reasons = [value] if isinstance(value, str) else [pair[-1] for pair in value or ()]
    if not all(reason.strip() for reason in reasons):
        raise click.BadParameter("the reason is empty.")
    return value
