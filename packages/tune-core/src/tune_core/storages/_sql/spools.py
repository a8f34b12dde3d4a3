"""Files that hold the events which wait for a running trial's next commit.

Writing to one takes no lock, yet outlives a killed process. So whoever can see the file knows
exactly which parameters the trial has been given. Making a file costs as much as a commit, so each
is written over by one trial after another.
"""

import glob
import json
import os
import secrets
import zlib
from contextlib import suppress
from dataclasses import dataclass
from io import FileIO

from ...exceptions import StorageInternalError
from .._events.codec import StoredEvent


@dataclass(eq=False)
class Spool:
    """Lines of a checksum and a JSON list of events, up to an empty line."""

    owner: str
    name: str
    length: int = 0


class Spools:
    """The spools of one study. Only the last one written is kept open."""

    def __init__(self, prefix: str, study_key: int) -> None:
        self._prefix = f"{prefix}{study_key:x}-"
        self._free: list[Spool] = []
        self._open: tuple[Spool, FileIO] | None = None

    def take(self, owner: str) -> Spool:
        """An empty spool for a trial of `owner`."""
        if self._free and self._free[-1].owner == owner:
            return self._free.pop()  # its lines are void, as their checksums hold another number
        spool = Spool(owner, f"{owner}x{secrets.token_hex(4)}")
        self.clear(spool)
        return spool

    def give_back(self, spool: Spool) -> None:
        """Keep a spool for a later trial."""
        spool.length = 0
        self._free.append(spool)

    def append(self, spool: Spool, number: int, events: str) -> None:
        """Add a JSON list of the events of the trial with that number."""
        data = events.encode()
        line = b"%08x%b\n\n" % (zlib.crc32(data, number), data)
        self._write(spool, line)
        spool.length += len(line) - 1

    def clear(self, spool: Spool) -> None:
        """Empty a spool."""
        spool.length = 0
        self._write(spool, b"\n")

    def _write(self, spool: Spool, data: bytes) -> None:
        try:
            if self._open is None or self._open[0] is not spool:
                self._close()
                path = self._prefix + spool.name
                self._open = spool, FileIO(path, "r+" if os.path.exists(path) else "x")
            file = self._open[1]
            file.seek(spool.length)
            while data:
                data = data[file.write(data) :]
        except OSError as error:
            raise StorageInternalError(f"{self._prefix}{spool.name}: {error.strerror}.") from None

    def read(self, name: str, number: int) -> list[StoredEvent] | None:
        """A trial's events, or None if there is no such spool."""
        events: list[StoredEvent] = []
        try:
            with open(self._prefix + name, "rb") as file:
                for line in file:
                    if line[:8] != b"%08x" % zlib.crc32(line[8:-1], number):
                        break
                    events += json.loads(line[8:])
        except OSError:
            return None
        return events

    def remove(self, name: str) -> None:
        """Delete a spool, if it is there."""
        if self._open is not None and self._open[0].name == name:
            self._close()
        with suppress(OSError):
            os.unlink(self._prefix + name)

    def remove_free(self) -> None:
        """Delete the spools that this process has given back."""
        while self._free:
            self.remove(self._free.pop().name)

    def owners(self) -> dict[str, str]:
        """The owner of each spool on disk, by its name."""
        names = (path[len(self._prefix) :] for path in glob.glob(f"{glob.escape(self._prefix)}*"))
        return {name: name.partition("x")[0] for name in names if name.isalnum()}

    def _close(self) -> None:
        if self._open is not None:
            self._open[1].close()
            self._open = None
