"""What mutgate does as it runs: sentences for --verbose, and the same events as JSON for --trace."""

import json
import logging
from functools import cache

LOGGER = logging.getLogger("mutgate")


def event(kind: str, message: str, **fields: object) -> None:
    LOGGER.info("%s", message, extra={"event": kind, "fields": fields})


@cache
def warn_once(message: str) -> None:
    """For something that holds of the machine, whatever the command."""
    LOGGER.warning("%s", message, extra={"event": "warning", "fields": {}})


def detail(kind: str, message: str, **fields: object) -> None:
    """An event that is too frequent and too small for --verbose."""
    LOGGER.debug("%s", message, extra={"event": kind, "fields": fields})


def mutant_event(mutant: str, location: str, verdict: str, how: str, **fields: object) -> None:
    event(
        "mutant",
        f"{mutant} at {location}: {verdict}, {how}.",
        mutant=mutant,
        location=location,
        verdict=verdict,
        **fields,
    )


def phase_event(name: str, seconds: float) -> None:
    event("phase", f"{name.capitalize()} took {seconds:.2f} s.", phase=name, seconds=round(seconds, 3))


def is_verbose() -> bool:
    return any(handler.level == logging.INFO for handler in LOGGER.handlers)


def is_tracing() -> bool:
    return LOGGER.isEnabledFor(logging.INFO)


class TraceFormatter(logging.Formatter):
    """One line of JSON for each event. `at` is in seconds since mutgate started."""

    def format(self, record: logging.LogRecord) -> str:
        fields = vars(record)
        line = {"event": fields["event"], "at": round(record.relativeCreated / 1000, 3), **fields["fields"]}
        return json.dumps({**line, "message": record.getMessage()})
