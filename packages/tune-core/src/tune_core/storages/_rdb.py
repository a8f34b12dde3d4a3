"""Studies in a relational database."""

import re
import uuid
from functools import partial
from itertools import islice
from typing import Any

from .._engine.writer import HistoryWriter
from .._model.direction import check_directions, direction_names
from .._model.history import History
from ..exceptions import StorageInternalError
from ._events.codec import StoredEvent, as_text, encode, encode_trial
from ._events.distribution_table import DistributionTable
from ._protocol import BaseStorage
from ._sql.database import Database
from ._sql.log import Log
from ._sql.postgres import Postgres
from ._sql.sqlite import SQLite
from ._sql.writer import StoredWriter

_EVENTS_IN_A_ROW = 100


class RDBStorage(BaseStorage):
    """Holds studies in the database at `url`: "sqlite:///file.db" or "postgresql://...".

    Opening and listing create nothing; the first `create_study` makes the file and the tables.
    """

    def __init__(self, url: str) -> None:
        self._database = _database_at(url)

    def __reduce__(self) -> tuple[Any, ...]:
        return RDBStorage, (self._database.url,)

    def __repr__(self) -> str:
        return f"RDBStorage({self._database.label!r})"

    def _create(self, history: History) -> HistoryWriter | None:
        database = self._database
        head = ["study", history.study_id, direction_names(history.directions)]
        events = iter(_events_of(history))
        rows = [[head], *iter(lambda: list(islice(events, _EVENTS_IN_A_ROW)), [])]

        # Never used again, so that a process that holds a deleted study cannot write to another.
        key = uuid.UUID(history.study_id).int % 2**60

        def insert() -> None:
            statement = "INSERT INTO tune_studies (key, name) VALUES (?, ?) ON CONFLICT DO NOTHING"
            if database.execute(statement, key, history.study_name).rowcount:
                log = Log(database, key)
                for log.position, row in enumerate(rows):
                    log.append(as_text(row))

        database.make_ours()
        if database.run(lambda: self._keys(history.study_name)):
            return None
        database.run(insert, write=True)
        return self._open(history.study_name, history.study_id)

    def _keys(self, study_name: str, lock: str = "") -> list[int]:
        query = f"SELECT key FROM tune_studies WHERE name = ?{lock}"
        return [key for (key,) in self._database.execute(query, study_name)]

    def _open(self, study_name: str, study_id: str | None = None) -> HistoryWriter | None:
        database = self._database

        found: list[History] = []

        def read_head() -> Log | None:
            keys = self._keys(study_name)
            if not keys:
                return None
            log = Log(database, keys[0])
            log.read_rows(lambda head: found.append(_empty_history(study_name, head)), 1)
            if not found and self._keys(study_name) == keys:
                raise database.damaged(f"the study {study_name!r} has no log")
            return log

        log = database.run(read_head) if database.is_ours() else None
        if log is None or not found or study_id not in (None, found[0].study_id):
            return None
        writer = StoredWriter(found[0], log, self)
        writer.load()
        return writer

    def _delete(self, study_name: str) -> bool:
        def delete() -> bool:
            for key in self._keys(study_name, self._database.for_update):
                self._database.execute("DELETE FROM tune_log WHERE study = ?", key)
                self._database.execute("DELETE FROM tune_studies WHERE key = ?", key)
                return True
            return False

        return self._database.is_ours() and self._database.run(delete, write=True)

    def _names(self) -> list[str]:
        def names() -> list[str]:
            query = "SELECT name FROM tune_studies ORDER BY ordinal"
            return [name for (name,) in self._database.execute(query)]

        return self._database.run(names) if self._database.is_ours() else []


def _database_at(url: str) -> Database:
    # A driver's name, as in SQLAlchemy's "postgresql+psycopg2://", changes nothing here.
    parts = re.fullmatch(r"(\w+)(?:\+\w+)?://(.*)", url, re.DOTALL)
    if parts and parts[1] in ("postgresql", "postgres"):
        return Postgres(f"postgresql://{parts[2]}")
    if parts and parts[1] == "sqlite" and re.fullmatch(r"/[^?\0]+", parts[2]):
        if parts[2] == "/:memory:":
            raise ValueError("A SQLite storage needs a file. For memory, leave storage out.")
        return SQLite(parts[2][1:])
    # What follows the scheme may hold a password.
    shown = f"{parts[1]}://..." if parts else "no scheme" if re.search("[@=]", url) else repr(url)
    raise ValueError(
        f"storage must be 'sqlite:///file.db', with no options, or 'postgresql://...', got {shown}."
    )


def _empty_history(study_name: str, head: StoredEvent) -> History:
    _, study_id, directions = head
    return History(study_id, study_name, check_directions(None, directions))


def _events_of(history: History) -> list[StoredEvent]:
    definitions: dict[str, StoredEvent] = {}
    refer = partial(DistributionTable().refer, definitions=definitions)
    trials = [["add", encode_trial(trial, refer)] for trial in history.trials]
    entries = [
        ["study_entry", field, key, encode(value)]
        for field in ("user_attrs", "system_attrs")
        for key, value in getattr(history, field).items()
    ]
    return [*entries, *definitions.values(), *trials]


def reopen(storage: RDBStorage, study_name: str, study_id: str) -> HistoryWriter:
    """The study at a writer's `address`."""
    writer = storage._open(study_name, study_id)
    if writer is None:
        raise StorageInternalError(f"{storage!r} no longer holds this study, {study_name!r}.")
    return writer
