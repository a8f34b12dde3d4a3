"""The shared database: PostgreSQL, through psycopg."""

import os
import tempfile
from contextlib import ExitStack
from typing import Any

from ..._extras import import_extra
from .database import Database

# So that a peer that vanished, on either side, is noticed rather than waited for.
_CONNECTION_DEFAULTS = {"connect_timeout": 10, "keepalives_idle": 30, "tcp_user_timeout": 60_000}
_SCHEMA_LOCK = int.from_bytes(b"tune")


class Postgres(Database):
    """Tune's tables may stand beside others, in the connection's current schema."""

    serial = "INTEGER GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
    for_update = " FOR UPDATE"
    now = "extract(epoch FROM clock_timestamp())::float8"

    def __init__(self, url: str) -> None:
        super().__init__()
        self._psycopg = import_extra("psycopg", "postgres")
        self.errors = (self._psycopg.Error,)
        try:
            given = self._psycopg.conninfo.conninfo_to_dict(url)
        except (*self.errors, ValueError):
            given = None
        # An unescaped password spills into the parts that messages show.
        if given is None or any("@" in given.get(part, "") for part in ("host", "port", "dbname")):
            raise ValueError(
                "storage is not a valid postgresql://user:password@host:port/database URL. "
                "Percent-encode any @, / or % in the password."
            )
        self._settings = _CONNECTION_DEFAULTS | given
        host = given.get("host", os.environ.get("PGHOST", ""))
        port = f":{given['port']}" if "port" in given else ""
        self.url = url
        self.label = f"postgresql://{host}{port}/{given.get('dbname', '')}"
        self.local = host in ("", "localhost", "::1") or host.startswith(("/", "127."))
        self.lock_prefix = os.path.join(tempfile.gettempdir(), "tune-run-")

    def execute(self, statement: str, *values: Any) -> Any:
        return self._connection.execute(statement.replace("?", "%s"), values)

    def _connect(self, closing: ExitStack) -> Any:
        connection = self._psycopg.connect(autocommit=True, **self._settings)
        closing.callback(connection.close)
        # A frozen client must not hold a study's lock for good.
        connection.execute("SET idle_in_transaction_session_timeout = '60s'")
        return connection

    def _begin(self, durable: bool) -> None:
        self.execute("BEGIN ISOLATION LEVEL READ COMMITTED")

    def _is_transient(self, error: Exception) -> bool:
        timed_out = self._psycopg.errors.IdleInTransactionSessionTimeout
        # A wrong address or password should fail at once.
        return self._has_connected and isinstance(error, self._psycopg.OperationalError | timed_out)

    def _lock_schema(self) -> None:
        self.execute("SELECT pg_advisory_xact_lock(?)", _SCHEMA_LOCK)

    def _tables(self) -> set[str]:
        query = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
        return {name for (name,) in self.execute(query)}
