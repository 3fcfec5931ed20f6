"""Reaching the server, and what its errors mean to us."""

import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, Literal

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import Int8Dumper, IntLoader

from sitecomb.common.errors import StorageError, UsageError
from sitecomb.config.cluster import DatabaseUrl
from sitecomb.store.database import LeaseLost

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
_SETTINGS = ("enable_seqscan = off", "jit = off")
# Files are moved and deleted on the strength of a commit, so a crash must not undo one.
_FOR_WRITING = (
    "SET default_transaction_isolation = 'read committed'; "
    "SELECT set_config('synchronous_commit', 'on', false) "
    "WHERE current_setting('synchronous_commit') = 'off'"
)
_POOLER_PROBES = 5
SCHEMA_PREFIX = "sitecomb_"


def connect(url: DatabaseUrl, *, writes: bool = True, is_first: bool = False) -> Session:
    """Open a session. A worker's first also checks that it has a server process to itself.

    One that `writes` is set to the crawl's schema. One that only reads keeps nothing on the server
    between transactions, and so works through any pooler: each must begin with `settings`.
    """
    session = _open(url, writes=writes)
    if not writes:
        session.prepare_threshold = None
        return session
    try:
        with reporting(url, session):
            if is_first and _is_multiplexed(url, session):
                raise UsageError(
                    f"{url.server} is a pooler, such as PgBouncer, in transaction or statement "
                    "mode, and a crawl needs connections of its own; connect to PostgreSQL "
                    "directly, or through a pool with pool_mode = session"
                )
            session.execute(f"{settings(url, 'SESSION')}; {_FOR_WRITING}")
    except BaseException:
        session.close()
        raise
    return session


def settings(url: DatabaseUrl, extent: Literal["SESSION", "LOCAL"]) -> str:
    """Return the SQL that selects the crawl's schema and tunes the planner."""
    path = f"search_path = {SCHEMA_PREFIX}{url.crawl or ''}"
    return "; ".join(f"SET {extent} {setting}" for setting in (*_SETTINGS, path))


def _is_multiplexed(url: DatabaseUrl, session: Session) -> bool:
    """Whether a pooler shares this session's server process with other clients.

    A pooler does not tell a client its mode. But if it shares, either this session moves to another
    process, or a second client is given the one that this has just used. Asking changes nothing.
    """
    own = _process(session)
    # A pooler makes up the process id that it announces at login.
    if own == session.info.backend_pid:
        return False
    for _ in range(_POOLER_PROBES):
        with closing(_open(url, writes=True)) as other, reporting(url, other):
            if _process(session) != own or _process(other) == own or _process(session) != own:
                return True
    return False


def _process(session: Session) -> int:
    [(pid,)] = session.execute("SELECT pg_backend_pid()", prepare=False)
    return int(pid)


def _open(url: DatabaseUrl, *, writes: bool) -> Session:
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
        session = psycopg.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **details)
    except (psycopg.OperationalError, UnicodeError) as error:
        raise LeaseLost(f"cannot reach the database at {url.server}: {_cause(error)}") from None
    except psycopg.ProgrammingError as error:
        raise UsageError(f"{url.server} is not a database URL: {_cause(error)}") from None
    # One type for every integer, or each mix of their sizes would be prepared anew.
    session.adapters.register_dumper(int, Int8Dumper)
    session.adapters.register_loader("numeric", IntLoader)
    session.server_cursor_factory = psycopg.RawServerCursor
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
        return LeaseLost(f"lost the database at {url.server}: {_cause(error)}")
    return StorageError(f"the database at {url.server} refused: {_cause(error)}")


def _cause(error: Exception) -> str:
    line = str(error).strip().partition("\n")[0]
    return line.rpartition("failed: ")[2].removeprefix("FATAL:").strip()
