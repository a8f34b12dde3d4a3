"""Whether the `optimize` call that owns a running trial still exists.

An owner holds a lock on a file, which the system frees the moment that its process dies. Other
hosts cannot see that file, and go by the heartbeat that the owner keeps in the database.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...exceptions import StorageInternalError
from .database import Database
from .file_locks import shows_life, sign_of_life

HEARTBEAT_INTERVAL = 10.0
# Longer than the patience with a database that is away, so that an outage kills no trial.
HEARTBEAT_GRACE = 180.0


@contextmanager
def alive(database: Database, owner: str) -> Iterator[None]:
    """Show other processes that `owner` lives."""
    done = threading.Event()

    def beat() -> None:
        statement = (
            f"INSERT INTO tune_heartbeats VALUES (?, {database.now}) "
            "ON CONFLICT (owner) DO UPDATE SET beat = excluded.beat"
        )
        database.run(lambda: database.execute(statement, owner), write=True, durable=False)

    def keep_beating() -> None:
        while not done.wait(HEARTBEAT_INTERVAL):
            with suppress(StorageInternalError):  # the trial's next write reports it
                beat()

    beat()
    try:
        with sign_of_life(_lock_file(database, owner)):
            threading.Thread(target=keep_beating, name="tune-heartbeat", daemon=True).start()
            yield
    finally:
        done.set()
        forget(database, owner)


def is_dead(database: Database, owner: str) -> bool:
    """Whether `owner` has gone. Within `Database.run`."""
    if (lives := shows_life(_lock_file(database, owner))) is not None:
        return not lives
    query = f"SELECT 1 FROM tune_heartbeats WHERE owner = ? AND beat > {database.now} - ?"
    return not database.execute(query, owner, HEARTBEAT_GRACE).fetchall()


def forget(database: Database, owner: str) -> None:
    """Remove the traces of an owner that has gone. Any that stay are harmless."""
    with suppress(StorageInternalError, OSError):
        statement = "DELETE FROM tune_heartbeats WHERE owner = ?"
        database.run(
            lambda: database.execute(statement, owner), write=True, durable=False, patient=False
        )
        _lock_file(database, owner).unlink()


def _lock_file(database: Database, owner: str) -> Path:
    if not owner.isalnum():
        raise database.damaged(f"a trial's owner is {owner!r}")
    return Path(database.lock_prefix + owner)
