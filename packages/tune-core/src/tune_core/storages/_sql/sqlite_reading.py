"""Reading a SQLite file without leaving anything beside it.

An ordinary connection makes `-wal` and `-shm` files even to read. Those of a user who may not write
the database would outlast the connection and lock its owner out.
"""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

BUSY_SECONDS = 0.5
"""A short wait inside SQLite keeps Ctrl-C working. `Database` does the long waiting."""
_COMPANIONS = "-wal", "-shm", "-journal"


def select(path: Path, query: str, values: Iterable[Any]) -> list[Any]:
    """The current rows of a query, through a connection that lasts just as long."""
    while True:
        before = _state(path)
        # With no log beside it, the file alone is the database. Nothing locks it then, so the
        # answer counts only if no writer has come by meanwhile.
        alone = "-wal" not in before and "-journal" not in before
        address = f"{path.as_uri()}?mode=ro&immutable={alone:d}"
        try:
            with closing(sqlite3.connect(address, timeout=BUSY_SECONDS, uri=True)) as connection:
                rows = connection.execute(query, tuple(values)).fetchall()
            if not alone or _state(path) == before:
                return rows
        except sqlite3.Error:
            if _state(path) == before:
                raise
        finally:
            if not alone and not os.access(path, os.W_OK):
                _remove_own_companions(path, before)


def _state(path: Path) -> dict[str, Any]:
    status = path.stat()
    state: dict[str, Any] = {"": (status.st_ino, status.st_size, status.st_mtime_ns)}
    for suffix in _COMPANIONS:
        with suppress(FileNotFoundError):
            status = os.stat(f"{path}{suffix}")
            state[suffix] = status.st_ino, status.st_uid
    return state


def _remove_own_companions(path: Path, before: dict[str, Any]) -> None:
    """The last writer may have left, with its files, just as the connection was opening."""
    for suffix in _COMPANIONS[:2] if hasattr(os, "geteuid") else ():
        with suppress(OSError):
            status = os.stat(f"{path}{suffix}")
            is_new = before.get(suffix) != (status.st_ino, status.st_uid)
            if (
                is_new
                and status.st_uid == os.geteuid()
                and (suffix == "-shm" or not status.st_size)
            ):
                os.unlink(f"{path}{suffix}")
