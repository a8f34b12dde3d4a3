"""The embedded database: one SQLite file, shared by the processes of one host."""

import os
import sqlite3
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from ...exceptions import StorageInternalError
from .database import Database, databases
from .file_locks import pin

# The bytes that an open connection keeps locked, by SQLite's file format. Were they lost, the next
# process to close the file would think itself the last, and delete the write-ahead log under us.
_LOCKED_WHILE_OPEN = ("", 0x40000002, 510), ("-shm", 128, 1)
_SECONDS_BETWEEN_CHECKPOINTS = 0.25


class SQLite(Database):
    """The file is only read until it is known to be ours, or empty, and there is work to write."""

    local = True
    errors = sqlite3.Error, OSError
    serial = "INTEGER PRIMARY KEY"
    for_update = ""  # a write transaction holds the whole file
    now = "(julianday('now') * 86400.0)"

    def __init__(self, path: str) -> None:
        self.path = Path(path).resolve()
        self.url = self.label = f"sqlite:///{self.path}"
        self.lock_prefix = f"{self.path}-run-"
        self._may_write = False
        self._durable: bool | None = None
        self._inode = 0
        self._next_checkpoint = 0.0
        super().__init__()

    def is_ours(self) -> bool:
        return self.path.exists() and super().is_ours()

    def make_ours(self) -> None:
        if not self.path.exists():
            # Connections to a deleted file would share its -wal and -shm files with the new one.
            for other in list(databases):
                if other.url == self.url:
                    other.disconnect()
        super().make_ours()

    def _inspect(self) -> bool:
        if not self._has_schema():
            return False
        (verdict,) = self.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise self.damaged(" ".join(verdict.split()))
        return True

    def _vetted(self) -> None:
        self._may_write = True
        self.disconnect()

    def _connect(self, closing: ExitStack) -> Any:
        self._durable = None
        mode = "ro" if not self._may_write else "rw" if self._known_ours else "rwc"
        if not os.access(self.path.parent, os.W_OK) and not Path(f"{self.path}-wal").exists():
            mode = "ro&immutable=1"  # or SQLite would need to make its -shm file, even to read
        # A short wait here keeps Ctrl-C working; `run` does the long waiting.
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode={mode}",
            timeout=0.5,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        afterwards = closing.enter_context(ExitStack())
        closing.callback(connection.close)
        self._inode = self.path.stat().st_ino
        if mode.startswith("rw") and os.access(self.path, os.W_OK):
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA schema_version").fetchall()  # takes the locks
            for suffix, start, length in _LOCKED_WHILE_OPEN:
                closing.callback(pin(f"{self.path}{suffix}", start, length, afterwards))
        return connection

    def _begin(self, durable: bool) -> None:
        if durable and self.path.stat().st_ino != self._inode:
            raise StorageInternalError(f"{self.label} was replaced while it was open.")
        if durable is not self._durable:
            # Either setting survives a killed process. FULL also waits for the disk.
            self.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._durable = durable
        self.execute("BEGIN IMMEDIATE")

    def _commit(self, durable: bool) -> None:
        super()._commit(durable)
        if durable and time.monotonic() >= self._next_checkpoint:
            self.rest()

    def rest(self) -> None:
        # Bring the file itself up to date, for whoever copies it alone. The log has it all anyway.
        with self._lock, suppress(sqlite3.Error):
            if self._connection is not None:
                self.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        self._next_checkpoint = time.monotonic() + _SECONDS_BETWEEN_CHECKPOINTS

    def _is_transient(self, error: Exception) -> bool:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        return code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL)

    def _explain(self, error: Exception) -> str:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_CORRUPT:
            return f"the file is damaged ({error}). Restore it from a copy."
        return f"{error}."

    def _tables(self) -> set[str]:
        return {name for (name,) in self.execute("SELECT name FROM sqlite_master")}

    def _refuse_foreign(self, tables: set[str]) -> None:
        super()._refuse_foreign(tables)
        if tables:
            raise StorageInternalError(
                f"{self.label} is not a tune database: it holds {sorted(tables)[:5]}. "
                "Give the study a file of its own."
            )
