"""A file for each running trial, with the events that wait for the trial's next commit.

Appending to it takes no lock, yet outlives a killed process. So whoever can see the file knows
exactly which parameters the trial has been given.
"""

import glob
import json
import os
from contextlib import suppress
from io import FileIO

from ...exceptions import StorageInternalError
from .._events.codec import StoredEvent


class Spools:
    """The spools of one study. Only the last one written is kept open."""

    def __init__(self, prefix: str, study_key: int) -> None:
        self._prefix = f"{prefix}{study_key:x}-"
        self._open: tuple[int, FileIO] | None = None

    def append(self, number: int, line: str) -> None:
        """Add a JSON list of events to a trial's spool, which is made if need be."""
        try:
            if self._open is None or self._open[0] != number:
                self._close()
                self._open = number, FileIO(f"{self._prefix}{number}", "a")
            data = line.encode()
            while data:
                data = data[self._open[1].write(data) :]
        except OSError as error:
            raise StorageInternalError(f"{self._prefix}{number}: {error.strerror}.") from None

    def read(self, number: int) -> list[StoredEvent] | None:
        """A trial's events, or None if it has no spool."""
        events: list[StoredEvent] = []
        try:
            # The last line may be unfinished.
            with open(f"{self._prefix}{number}", "rb") as file, suppress(ValueError):
                for line in file:
                    events += json.loads(line)
        except OSError:
            return None
        return events

    def clear(self, number: int) -> None:
        """Empty a trial's spool."""
        with suppress(OSError):
            os.truncate(f"{self._prefix}{number}", 0)

    def remove(self, number: int) -> None:
        """Delete a trial's spool, if it has one."""
        if self._open is not None and self._open[0] == number:
            self._close()
        with suppress(OSError):
            os.unlink(f"{self._prefix}{number}")

    def numbers(self) -> list[int]:
        """The trials that have a spool."""
        endings = (name[len(self._prefix) :] for name in glob.glob(f"{glob.escape(self._prefix)}*"))
        return [int(ending) for ending in endings if ending.isdecimal()]

    def _close(self) -> None:
        if self._open is not None:
            self._open[1].close()
            self._open = None
