"""Progress on stderr: a bar on a terminal, a plain line now and then elsewhere."""

import contextlib
import sys
import time
from collections.abc import Iterator
from datetime import timedelta

from mutgate.measuring.measure import Progress
from mutgate.reports.terminal import console_for

_SECONDS_BETWEEN_LINES = 10


class _Estimate:
    """From the pace of verdicts that were not reused."""

    def __init__(self) -> None:
        self._start: tuple[float, int] | None = None

    def describe(self, doing: str, done: int, reused: int, total: int) -> str:
        judged, now = done - reused, time.monotonic()
        if not judged or not self._start or judged < self._start[1]:
            self._start = (now, judged)
        since, before = self._start
        left = ""
        if judged > before and done < total:
            left = (
                f", about {timedelta(seconds=round((now - since) / (judged - before) * (total - done)))} left"
            )
        return f"{doing}: {done} of {total} mutants{left}"


@contextlib.contextmanager
def show_progress() -> Iterator[Progress]:
    estimate = _Estimate()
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
            task = bar.add_task("making mutants", total=None)
            yield lambda doing, done, reused, total: bar.update(
                task, description=estimate.describe(doing, done, reused, total), completed=done, total=total
            )
        return
    last_kind, last_time = None, 0.0

    def print_line(doing: str, done: int, reused: int, total: int) -> None:
        nonlocal last_kind, last_time
        line = estimate.describe(doing, done, reused, total)
        kind = (doing, line.endswith("left"))
        if kind != last_kind or time.monotonic() - last_time > _SECONDS_BETWEEN_LINES:
            print(f"mutgate: {line}", file=sys.stderr, flush=True)
            last_kind, last_time = kind, time.monotonic()

    yield print_line
