"""Reaching the server, and what its errors mean to us."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import Int8Dumper, IntLoader

from sitecomb.cluster_options import DatabaseUrl
from sitecomb.errors import StorageError, UsageError
from sitecomb.store.database import Severed

Session = psycopg.Connection[Any]

# A server that has vanished without a word is noticed within half a minute.
_UNLESS_GIVEN = {
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
}
# A plan that was prepared while a table was tiny would go on scanning it as it grows.
_SETTINGS = (
    "SET enable_seqscan = off; SET jit = off; SET default_transaction_isolation = 'read committed'"
)
SCHEMA_PREFIX = "sitecomb_"


def connect(url: DatabaseUrl, *, writes: bool = True) -> Session:
    """A session in the crawl's own schema, if the URL names a crawl."""
    try:
        given = conninfo_to_dict(url.server)
    except (psycopg.ProgrammingError, UnicodeError) as error:
        raise UsageError(f"{url.server} is not a database URL: {_cause(error)}") from None
    details: dict[str, Any] = _UNLESS_GIVEN | given | dict(url.secrets)
    details["client_encoding"] = "utf8"
    if writes:
        # Of several hosts this picks the primary, and a standby counts as no database.
        details.setdefault("target_session_attrs", "read-write")
    try:
        session = psycopg.connect(
            autocommit=True,
            cursor_factory=psycopg.RawCursor,
            **details,
        )
    except (psycopg.OperationalError, UnicodeError) as error:
        raise Severed(f"cannot reach the database at {url.server}: {_cause(error)}") from None
    except psycopg.ProgrammingError as error:
        raise UsageError(f"{url.server} is not a database URL: {_cause(error)}") from None
    # One type for every integer, or each mix of their sizes would be prepared anew.
    session.adapters.register_dumper(int, Int8Dumper)
    session.adapters.register_loader("numeric", IntLoader)
    session.server_cursor_factory = psycopg.RawServerCursor
    with reporting(url, session):
        session.execute(f"{_SETTINGS}; SET search_path = {SCHEMA_PREFIX}{url.crawl or ''}")
    return session


def lock_key(url: DatabaseUrl) -> int:
    digest = hashlib.sha256(f"{SCHEMA_PREFIX}{url.crawl}".encode()).digest()
    return int.from_bytes(digest[:7])


@contextmanager
def reporting(url: DatabaseUrl, session: Session) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise explained(url, session, error) from error


def explained(url: DatabaseUrl, session: Session, error: psycopg.Error) -> StorageError:
    # A server that refuses writes has been demoted, and the next session finds its successor.
    if session.closed or isinstance(error, errors.AdminShutdown | errors.ReadOnlySqlTransaction):
        session.close()
        return Severed(f"lost the database at {url.server}: {_cause(error)}")
    return StorageError(f"the database at {url.server} refused: {_cause(error)}")


def _cause(error: Exception) -> str:
    line = str(error).strip().partition("\n")[0]
    return line.rpartition("failed: ")[2].removeprefix("FATAL:").strip()
