"""Where the log goes: to stderr for --verbose, and to a file for --trace."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path

from mutgate import log
from mutgate.cli.output import say


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        for line in record.getMessage().splitlines():
            say(line)


@contextlib.contextmanager
def logging_to(*, verbose: bool, trace: Path | None) -> Iterator[None]:
    handlers: list[logging.Handler] = [_Stderr(logging.INFO if verbose else logging.WARNING)]
    if trace:
        trace.parent.mkdir(parents=True, exist_ok=True)
        handlers.append(logging.FileHandler(trace, "w", encoding="ascii"))
        handlers[-1].setFormatter(log.TraceFormatter())
    log.LOGGER.handlers = handlers
    log.LOGGER.setLevel(logging.DEBUG if verbose or trace else logging.WARNING)
    # A snapshot tells a trace from the project's files by this first line.
    log.detail("mutgate", "mutgate started.")
    try:
        yield
    finally:
        log.detail("end", "mutgate ended.")
        log.LOGGER.handlers = handlers[:1]  # an error is still to be shown
        for handler in handlers[1:]:
            handler.close()
