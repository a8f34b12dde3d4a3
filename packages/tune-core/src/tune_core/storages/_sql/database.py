"""A connection that retries what is worth retrying, and is never carried across a fork."""

import os
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

from ...exceptions import StorageInternalError
from .file_locks import disown_signs

T = TypeVar("T")

SCHEMA_VERSION = 1
PATIENCE = 120.0
"""Seconds to keep trying while the database is busy or out of reach."""


class Database(ABC):
    """What differs between SQLite and PostgreSQL. Statements are written with `?` for values."""

    url: str
    """Opens this database from any directory. It may hold a password."""
    label: str
    """Names it in messages."""
    lock_prefix: str
    """Followed by an owner's name, the file that the owner holds locked while it lives."""
    local: bool
    """Whether `url` means this database on this host only."""
    errors: tuple[type[Exception], ...]
    serial: str
    for_update: str
    now: str

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._connection: Any = None
        self._close: Callable[[], object] = lambda: None
        self._has_connected = False
        self._known_ours = False
        with _forking:
            databases.add(self)

    @abstractmethod
    def _connect(self, closing: ExitStack) -> Any:
        """A new connection, with whatever closes it pushed on `closing`."""

    @abstractmethod
    def _begin(self, durable: bool) -> None: ...

    @abstractmethod
    def _is_transient(self, error: Exception) -> bool: ...

    @abstractmethod
    def _tables(self) -> set[str]: ...

    def _lock_schema(self) -> None:
        """Keep others from creating the tables until this transaction ends."""
        return

    def _explain(self, error: Exception) -> str:
        return str(error).strip()

    def execute(self, statement: str, *values: Any) -> Any:
        """Run a statement, from within `run`."""
        return self._connection.execute(statement, values)

    def run(
        self,
        work: Callable[[], T],
        *,
        write: bool = False,
        durable: bool = True,
        patient: bool = True,
    ) -> T:
        """Call `work`, in a transaction if it writes, and again after a passing fault."""
        deadline, pause = time.monotonic() + PATIENCE * patient, 0.01
        while True:
            try:
                with self._lock:
                    return self._attempt(work, write, durable)
            except self.errors as error:
                if not self._is_transient(error) or time.monotonic() >= deadline:
                    # The driver's own exception may quote the URL.
                    raise StorageInternalError(f"{self.label}: {self._explain(error)}") from None
            time.sleep(pause)
            pause = min(2 * pause, 1.0)

    def _attempt(self, work: Callable[[], T], write: bool, durable: bool) -> T:
        try:
            if self._connection is None:
                closing = ExitStack()
                self._close = weakref.finalize(self, closing.close)
                self._connection = self._connect(closing)
                self._has_connected = True
            if write:
                self._begin(durable)
            result = work()
            if write:
                self._commit(durable)
            return result
        except BaseException:
            self.disconnect()  # rolls back, whatever state the connection is in
            raise

    def _commit(self, durable: bool) -> None:
        self._connection.execute("COMMIT")

    def rest(self) -> None:
        """Called when a run of writes is over."""
        return

    def disconnect(self) -> None:
        """Close the connection. The next `run` opens another."""
        with self._lock, suppress(*self.errors):
            self._connection = None
            self._close()

    def is_ours(self) -> bool:
        """Whether tune's tables are there. A newer, foreign or damaged database is refused."""
        if not self._known_ours and self.run(self._inspect):
            self._known_ours = True
            self._vetted()
        return self._known_ours

    def make_ours(self) -> None:
        """Create tune's tables unless they are there."""
        if not self.is_ours():
            self._vetted()
            self.run(self._create_schema, write=True)
            self._known_ours = True

    def _inspect(self) -> bool:
        return self._has_schema()

    def _vetted(self) -> None:
        """Called once it is safe to write."""
        return

    def _has_schema(self) -> bool:
        tables = self._tables()
        if "tune_schema" not in tables:
            self._refuse_foreign(tables)
            return False
        versions = [version for (version,) in self.execute("SELECT version FROM tune_schema")]
        if len(versions) != 1 or type(versions[0]) is not int or versions[0] < 1:
            raise self.damaged("it has no format version")
        if versions[0] > SCHEMA_VERSION:
            raise StorageInternalError(
                f"{self.label} has format version {versions[0]}, from a newer tune-core; "
                f"this one reads up to {SCHEMA_VERSION}. Upgrade tune-core."
            )
        return True

    def _refuse_foreign(self, tables: set[str]) -> None:
        if {"studies", "trials", "trial_params"} <= tables:
            raise StorageInternalError(
                f"{self.label} is an Optuna database. Load its study with Optuna, and convert it "
                "with tune_core.interop.from_optuna."
            )

    def damaged(self, how: str) -> StorageInternalError:
        """The error for a database that cannot be trusted."""
        return StorageInternalError(f"{self.label} is damaged: {how}. Restore it from a copy.")

    def _create_schema(self) -> None:
        self._lock_schema()
        if self._has_schema():
            return
        for table in (
            "tune_schema (version INTEGER NOT NULL)",
            f"tune_studies (ordinal {self.serial}, key BIGINT NOT NULL UNIQUE, "
            "name TEXT NOT NULL UNIQUE)",
            "tune_log (study BIGINT NOT NULL, position BIGINT NOT NULL, events TEXT NOT NULL, "
            "checksum BIGINT NOT NULL, PRIMARY KEY (study, position))",
            "tune_heartbeats (owner TEXT PRIMARY KEY, beat DOUBLE PRECISION NOT NULL)",
        ):
            self.execute(f"CREATE TABLE {table}")
        self.execute("INSERT INTO tune_schema VALUES (?)", SCHEMA_VERSION)


databases: weakref.WeakSet[Database] = weakref.WeakSet()
_forking = threading.Lock()
_held: list[Database] = []


def _before_fork() -> None:
    # A child would share a server's socket, and believe that it holds SQLite's file locks.
    _forking.acquire()
    _held[:] = databases
    for database in _held:
        database._lock.acquire()
        database.disconnect()


def _after_fork() -> None:
    while _held:
        _held.pop()._lock.release()
    _forking.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=disown_signs)
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
