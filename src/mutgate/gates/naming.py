"""Lists of names in a finding's message."""

from collections.abc import Sequence

_MOST_NAMED = 8


def some(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    more = f" and {len(names) - most} more" if names[most:] else ""
    return ", ".join(names[:most]) + more
