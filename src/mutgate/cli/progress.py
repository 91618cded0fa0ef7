"""Progress on stderr: a bar on a terminal, a plain line now and then elsewhere.

It forecasts nothing. The costly mutants come last, and one of them can take as long as a thousand others.
"""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from datetime import timedelta

from mutgate.cli.output import say
from mutgate.reports.terminal import console_for
from mutgate.session.task import Progress
from mutgate.wording import counted

_SECONDS_BETWEEN_LINES = 10


@contextlib.contextmanager
def show_progress(noun: str = "mutant", clock: Callable[[], float] = time.monotonic) -> Iterator[Progress]:
    started = clock()

    def describe(doing: str, done: int, reused: int, total: int) -> str:
        cached = f" ({reused} from the cache)" if reused else ""
        tally = f"{done} of {counted(total, noun)}{cached}"
        return f"{doing.replace('mutant', noun)}: {tally}, {timedelta(seconds=int(clock() - started))} so far"

    if sys.stderr.isatty():
        from rich import progress as rich

        columns = (
            rich.SpinnerColumn(),
            rich.BarColumn(20),
            rich.TextColumn("{task.description}", markup=False),
        )
        with rich.Progress(
            *columns, console=console_for(sys.stderr), transient=True, refresh_per_second=5
        ) as bar:
            task = bar.add_task(f"making {noun}s", total=None)
            yield lambda doing, done, reused, total: bar.update(
                task, description=describe(doing, done, reused, total), completed=done, total=total
            )
        return
    last_doing, last_time = None, started

    def print_line(doing: str, done: int, reused: int, total: int) -> None:
        nonlocal last_doing, last_time
        if doing != last_doing or clock() - last_time > _SECONDS_BETWEEN_LINES:
            say(describe(doing, done, reused, total))
            last_doing, last_time = doing, clock()

    yield print_line
