"""One study's log: numbered rows, each a JSON list of the events of one transaction."""

import json
import zlib
from collections.abc import Callable

from ...exceptions import StorageInternalError
from .._events.codec import StoredEvent
from .database import Database

_ROWS_AT_A_TIME = 10_000


class Log:
    """Reads each row once. Its methods are called within `Database.run`."""

    def __init__(self, database: Database, key: int) -> None:
        self.database = database
        self.key = key
        self.position = 0

    def lock(self) -> None:
        """Keep other writers out until the transaction ends."""
        query = (
            "SELECT (SELECT max(position) FROM tune_log WHERE study = key) "
            f"FROM tune_studies WHERE key = ?{self.database.for_update}"
        )
        found = self.database.execute(query, self.key).fetchall()
        if not found:
            raise StorageInternalError(f"{self.database.label}: the study has been deleted.")
        if (found[0][0] or 0) + 1 < self.position:
            raise StorageInternalError(
                f"{self.database.label} has gone back to an earlier state. Load the study again."
            )

    def rows(self, limit: int) -> list[tuple[int, str, int]]:
        """The next unread rows."""
        rows: list[tuple[int, str, int]] = self.database.execute(
            "SELECT position, events, checksum FROM tune_log "
            "WHERE study = ? AND position >= ? ORDER BY position LIMIT ?",
            self.key,
            self.position,
            limit,
        ).fetchall()
        return rows

    def read(self, apply: Callable[[StoredEvent], object]) -> None:
        """Pass every unread event to `apply`."""
        while self.read_rows(apply, _ROWS_AT_A_TIME) == _ROWS_AT_A_TIME:
            pass

    def read_rows(self, apply: Callable[[StoredEvent], object], limit: int) -> int:
        """Pass the events of the next rows to `apply`. Returns how many rows there were."""
        rows = self.rows(limit)
        for position, text, checksum in rows:
            try:
                if position != self.position or zlib.crc32(text.encode()) != checksum:
                    raise ValueError("it is missing or altered")
                for event in json.loads(text):
                    apply(event)
            except (ValueError, TypeError, LookupError, AttributeError) as error:
                how = f"row {self.position} of a study cannot be read ({error})"
                raise self.database.damaged(how) from error
            self.position += 1
        return len(rows)

    def append(self, text: str) -> None:
        """Write a row at `position`, which the caller advances once it has applied the row."""
        row = self.key, self.position, text, zlib.crc32(text.encode())
        self.database.execute("INSERT INTO tune_log VALUES (?, ?, ?, ?)", *row)
