"""`.mutgate/cache.sqlite`: JSON values by key. Losing any of it costs only time."""

import json
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from mutgate.errors import CannotCheck
from mutgate.files import MEGABYTE, state_folder

LARGEST_CACHE = 256 * MEGABYTE
_ROW_OVERHEAD = 100
_SCHEMA = "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB, used REAL)"


class Store:
    def __init__(self, root: Path, *, read: bool = True, largest: int = LARGEST_CACHE) -> None:
        self._path = state_folder(root) / "cache.sqlite"
        self._read, self._largest = read, largest
        self._lock = threading.Lock()
        self._used: set[str] = set()
        self._open()

    def _open(self) -> None:
        with FileLock(self._path.with_suffix(".lock")):
            try:
                self._connect()
            except sqlite3.DatabaseError:
                self._start_again()

    def _connect(self) -> None:
        self._database = sqlite3.connect(
            self._path, timeout=60, isolation_level=None, check_same_thread=False
        )
        self._database.executescript(f"PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF; {_SCHEMA}")

    def _start_again(self) -> None:
        try:
            with suppress(AttributeError):  # it may never have opened
                self._database.close()
            for file in self._path.parent.glob(f"{self._path.name}*"):
                file.unlink()
            self._connect()
        except (sqlite3.Error, OSError) as error:
            remedy = "Check the free space, or delete .mutgate/."
            raise CannotCheck(f"Cannot write {self._path}: {error}.", remedy) from error

    def _execute(self, statement: str, *parameters: object) -> list[Any]:
        with self._lock:
            try:
                return self._database.execute(statement, parameters).fetchall()
            except sqlite3.DatabaseError as error:
                if getattr(error, "sqlite_errorname", "").startswith(
                    ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY")
                ):
                    raise CannotCheck(
                        f"Cannot use {self._path}: {error}.", "Check the free space."
                    ) from error
                self._start_again()
                return []

    def get(self, key: str) -> Any:
        """None if it is absent or damaged."""
        for (blob,) in self._execute("SELECT value FROM entries WHERE key = ?", key) if self._read else ():
            try:
                stored_key, value = json.loads(zlib.decompress(blob))
            except (zlib.error, ValueError, TypeError):
                break
            if stored_key == key:
                self._used.add(key)
                return value
        return None

    def put(self, key: str, value: object) -> None:
        blob = zlib.compress(json.dumps([key, value]).encode(), 1)
        self._execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", key, blob, time.time())

    def forget(self, keys: Iterable[str]) -> None:
        self._execute(
            "DELETE FROM entries WHERE key IN (SELECT value FROM json_each(?))", json.dumps(list(keys))
        )

    def close(self) -> None:
        """Drops what was used longest ago until the cache is within its size."""
        touch = "UPDATE entries SET used = ? WHERE key IN (SELECT value FROM json_each(?))"
        self._execute(touch, time.time(), json.dumps(list(self._used)))
        size = self._execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        if size and size[0][0] > self._largest:
            running_total = f"SUM(LENGTH(value) + {_ROW_OVERHEAD}) OVER (ORDER BY used DESC, key)"
            oldest = f"SELECT key FROM (SELECT key, {running_total} AS total FROM entries) WHERE total > ?"
            self._execute(f"DELETE FROM entries WHERE key IN ({oldest})", self._largest // 2)
            self._execute("VACUUM")
        self._database.close()
