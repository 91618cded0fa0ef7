"""What mutgate does as it runs: sentences for --verbose, and the same events as JSON for --trace."""

import logging

LOGGER = logging.getLogger("mutgate")


def event(kind: str, message: str, *, level: int = logging.INFO, **fields: object) -> None:
    """--verbose shows the message from INFO up. The trace has every event, with its fields."""
    LOGGER.log(level, "%s", message, extra={"event": kind, "fields": fields})
