"""The store in PostgreSQL. A dropped connection is opened again, and the work on it is done again."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import count
from typing import Any, TypeVar
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from acerto.model.errors import StoreError, UsageError
from acerto.model.message import say
from acerto.store.database import Row, Session

T = TypeVar("T")

RECONNECT_SECONDS = 120.0
_EXCLUSIVE_LOCK = int.from_bytes(b"acerto")
# Without keepalives, a server that vanished would be waited for until the system gives up, hours later.
_DEFAULTS = {
    "connect_timeout": "10",
    "keepalives_idle": "20",
    "keepalives_interval": "5",
    "keepalives_count": "4",
    "tcp_user_timeout": "60000",
    "application_name": "acerto",
    "client_encoding": "UTF8",
}
_TRY_AGAIN = (psycopg.errors.DeadlockDetected, psycopg.errors.SerializationFailure)


@lru_cache(32)
def _numbered(sql: str) -> bytes:
    numbers = count(1)
    return re.sub(r"'[^']*'|\?", lambda found: f"${next(numbers)}" if found[0] == "?" else found[0], sql).encode()


class Postgres:
    def __init__(self, url: str) -> None:
        self.types = {"blob": "BYTEA", "float": "DOUBLE PRECISION", "serial": "BIGSERIAL PRIMARY KEY"}
        try:
            self._settings: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url)
            # A bare `@` or `/` in a password would make part of it the host's name, which errors repeat.
            if "@" in unquote(
                f"{self._settings.get('host')}{self._settings.get('port')}{self._settings.get('dbname')}"
            ):
                raise ValueError
        except (psycopg.Error, ValueError):
            raise UsageError(
                say("Write the store as postgresql://USER:PASSWORD@HOST/DATABASE, with the password percent-encoded.")
            ) from None
        host, port, database = (self._settings.get(part, "") for part in ("host", "port", "dbname"))
        self.name = f"postgresql://{host}{f':{port}' if port else ''}/{database}"
        self._lock = threading.RLock()
        self._in_transaction = False
        try:
            self._connection = self._connect()
        except psycopg.Error as error:
            raise self._failure(error) from None

    def _connect(self) -> psycopg.Connection[Row]:
        # Nothing is prepared, so that a pooler may hand each transaction another connection.
        return psycopg.connect(
            autocommit=True, cursor_factory=psycopg.RawCursor, prepare_threshold=None, **self._settings
        )

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        # PostgreSQL's text can't hold NUL. Bodies are JSON, where it is escaped, so only keys meet this.
        values = [value.replace("\0", "␀") if isinstance(value, str) else value for value in parameters]

        def statement() -> list[Row]:
            cursor = self._connection.execute(_numbered(sql), values or None)
            return cursor.fetchall() if cursor.description else []

        with self._lock:
            return statement() if self._in_transaction else self._persist(statement)

    def write(self, work: Callable[[Session], T], exclusive: bool = False) -> T:
        def transaction() -> T:
            self._in_transaction = True
            try:
                with self._connection.transaction():
                    if exclusive:
                        self.execute("SELECT pg_advisory_xact_lock(?)", [_EXCLUSIVE_LOCK])
                    return work(self)
            finally:
                self._in_transaction = False

        with self._lock:
            return self._persist(transaction)

    def _persist(self, attempt: Callable[[], T]) -> T:
        deadline, pause = None, 0.01
        while True:
            try:
                if self._connection.broken:
                    self._connection = self._connect()
                return attempt()
            except psycopg.Error as error:
                deadline = deadline or time.monotonic() + RECONNECT_SECONDS
                if not (self._connection.broken or isinstance(error, _TRY_AGAIN)) or time.monotonic() > deadline:
                    raise self._failure(error) from None
            time.sleep(pause)
            pause = min(2 * pause, 1.0)

    def has_table(self, name: str) -> bool:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ?"
        return bool(self.execute(sql, [name]))

    def compact(self) -> None:
        # Not FULL, which would lock out the runs under way.
        self.execute("VACUUM trials, outcomes, plans, runs")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _failure(self, error: Exception) -> StoreError:
        cause = str(error).strip().partition("\n")[0]
        return StoreError(
            say(
                "The store {name} can't be used: {cause}. Check the server and the URL, or name another with --store.",
                name=self.name,
                cause=" ".join(cause.split()).rstrip("."),
            )
        )
