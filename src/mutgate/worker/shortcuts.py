"""Work that every warm child would repeat, done once in the server or not at all."""

from __future__ import annotations

import pytest


def take(session: pytest.Session) -> None:
    pass
