"""Lets a server fork after it has built a database: each child opens connections of its own."""

from __future__ import annotations

import gc
import sys


def close_idle_connections() -> None:
    """Django and SQLAlchemy connect again when they are next used."""
    if (django := sys.modules.get("django.db")) and sys.modules["django.conf"].settings.configured:
        for connection in django.connections.all():
            if not connection.in_atomic_block:
                connection.close()
    if sqlalchemy := sys.modules.get("sqlalchemy.pool"):
        gc.unfreeze()
        for pool in [each for each in gc.get_objects() if type(each) is sqlalchemy.QueuePool]:
            pool.dispose()
