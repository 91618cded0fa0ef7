"""Progress on stderr: a bar on a terminal, a plain line now and then elsewhere."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

from mutgate.cli.output import say
from mutgate.reports.terminal import console_for
from mutgate.session.task import Progress
from mutgate.wording import counted

_SECONDS_BETWEEN_LINES, _SECONDS_BETWEEN_TICKS = 10, 1
# Unreached mutants get their verdicts at once, which says nothing of the pace.
_SECONDS_FOR_FREE_VERDICTS = 1
_LEAST_SECONDS, _LEAST_SHARE = 5, 0.05  # for an estimate


def _time_left(seconds: float, done: int, left: int) -> str:
    if seconds < _LEAST_SECONDS or not left or done < max(_LEAST_SHARE * left, 1):
        return ""
    return f", about {timedelta(seconds=round(seconds * left / done))} left"


@contextlib.contextmanager
def show_progress(noun: str = "mutant", clock: Callable[[], float] = time.monotonic) -> Iterator[Progress]:
    started = clock()
    phase = ("", started, 0)  # with when it began, and the verdicts by then

    def describe(doing: str, done: int, reused: int, total: int) -> str:
        nonlocal phase
        if doing != phase[0] or clock() - phase[1] < _SECONDS_FOR_FREE_VERDICTS:
            phase = (doing, phase[1] if doing == phase[0] else clock(), done)
        left = _time_left(clock() - phase[1], done - phase[2], total - done)
        cached = f" ({reused} from the cache)" if reused else ""
        tally = f"{done} of {counted(total, noun)}{cached}, " if total else ""
        so_far = timedelta(seconds=int(clock() - started))
        return f"{doing.replace(' mutants', f' {noun}s')}: {tally}{so_far} so far{left}"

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
            yield from _repeated(
                lambda doing, done, reused, total: bar.update(
                    task, description=describe(doing, done, reused, total), completed=done, total=total
                )
            )
        return
    last_doing, last_time = None, started

    def print_line(doing: str, done: int, reused: int, total: int) -> None:
        nonlocal last_doing, last_time
        line = describe(doing, done, reused, total)
        if doing != last_doing or clock() - last_time > _SECONDS_BETWEEN_LINES:
            say(line)
            last_doing, last_time = doing, clock()

    yield from _repeated(print_line)


def _repeated(show: Progress) -> Iterator[Progress]:
    """The clock goes on through a step that reports only its start."""
    latest, has_ended, lock = list[tuple[str, int, int, int]](), threading.Event(), threading.Lock()

    def report(*state: Any) -> None:
        with lock:
            latest[:] = [state] if state else latest
            for each in latest:
                show(*each)

    def tick() -> None:
        while not has_ended.wait(_SECONDS_BETWEEN_TICKS):
            report()

    (ticker := threading.Thread(target=tick, daemon=True)).start()
    try:
        yield report
    finally:
        has_ended.set()
        ticker.join()
