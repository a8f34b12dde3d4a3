"""Whether the `optimize` call that owns a running trial still exists.

An owner holds a lock on a file, which the system frees the moment that its process dies. Other
hosts cannot see that file, and go by the heartbeat that the owner keeps in the database.
"""

import glob
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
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
        database.change(statement, owner)

    def keep_beating() -> None:
        while not done.wait(min(HEARTBEAT_INTERVAL, database.beat_within)):
            with suppress(StorageInternalError):  # the trial's next write reports it
                beat()

    try:
        with ExitStack() as stack:
            try:
                stack.enter_context(sign_of_life(_lock_file(database, owner)))
            except OSError as error:
                raise StorageInternalError(f"{database.label}: {error}.") from None
            beat()
            threading.Thread(target=keep_beating, name="tune-heartbeat", daemon=True).start()
            yield
    finally:
        done.set()
        forget(database, owner)


def is_dead(database: Database, owner: str) -> bool:
    """Whether `owner` has gone."""
    if (lives := shows_life(_lock_file(database, owner))) is not None:
        return not lives
    query = f"SELECT 1 FROM tune_heartbeats WHERE owner = ? AND beat > {database.now} - ?"
    return not database.select(query, owner, max(HEARTBEAT_GRACE, database.least_grace))


def anyone_lives(database: Database) -> bool:
    """Whether an `optimize` is at work on any study of the database."""
    return not all(is_dead(database, owner) for owner in _beating(database))


def forget(database: Database, owner: str) -> None:
    """Remove the traces of an owner that has gone. Any that stay are harmless."""
    with suppress(StorageInternalError):
        database.change("DELETE FROM tune_heartbeats WHERE owner = ?", owner, patient=False)
    with suppress(OSError):
        _lock_file(database, owner).unlink()


def sweep(database: Database) -> None:
    """Forget every owner that has gone, also one that died between two trials."""
    owners, prefix = _beating(database), database.lock_prefix
    if database.shares_files:  # otherwise some belong to other databases
        owners |= {name[len(prefix) :] for name in glob.glob(glob.escape(prefix) + "[0-9a-f]" * 32)}
    for owner in owners:
        remove = partial(forget, database, owner)
        if shows_life(_lock_file(database, owner), remove) is None and is_dead(database, owner):
            remove()


def _beating(database: Database) -> set[str]:
    return {owner for (owner,) in database.select("SELECT owner FROM tune_heartbeats")}


def _lock_file(database: Database, owner: str) -> Path:
    if not owner.isalnum():
        raise database.damaged(f"a trial's owner is {owner!r}")
    return Path(database.lock_prefix + owner)
