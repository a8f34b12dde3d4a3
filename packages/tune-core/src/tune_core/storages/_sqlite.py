"""The embedded database: one SQLite file, shared by the processes of one host."""

import sqlite3
from pathlib import Path
from typing import Any

from ..exceptions import StorageInternalError
from ._database import Database


class SQLite(Database):
    """The file is only read until it is known to be ours, or empty, and there is work to write."""

    local = True
    errors = sqlite3.Error
    key_column = "INTEGER PRIMARY KEY AUTOINCREMENT"
    for_update = ""  # a write transaction holds the whole file
    now = "(julianday('now') * 86400.0)"

    def __init__(self, path: str) -> None:
        super().__init__()
        self.path = Path(path).resolve()
        self.url = self.label = f"sqlite:///{self.path}"
        self.lock_prefix = f"{self.path}-run-"
        self._mode = "ro"
        self._durable: bool | None = None

    def is_ours(self) -> bool:
        return self.path.exists() and super().is_ours()

    def _inspect(self) -> bool:
        if not self._has_schema():
            return False
        (verdict,) = self.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise self.damaged(" ".join(verdict.split()))
        return True

    def _vetted(self) -> None:
        with self._lock:
            self._mode = "rwc"
            self._disconnect()

    def _connect(self) -> Any:
        self._durable = None
        uri = f"{self.path.as_uri()}?mode={self._mode}"
        # A short wait here keeps Ctrl-C working; `run` does the long waiting.
        return sqlite3.connect(uri, 0.5, isolation_level=None, check_same_thread=False, uri=True)

    def _begin(self, durable: bool) -> None:
        if self._durable is None:
            self.execute("PRAGMA journal_mode = WAL")
        if durable is not self._durable:
            # Either setting survives a killed process. FULL also waits for the disk.
            self.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._durable = durable
        self.execute("BEGIN IMMEDIATE")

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
