"""A worker's proof of life, and the end of those that have stopped giving theirs.

It is renewed by a thread with a session of its own, which takes no lock: a long commit must not
cost a worker its lease, and a worker that froze while holding the lock must still be found out.
Only the database's clock decides who is dead. By its own clock, a worker stops a little sooner.
"""

import socket
import threading
from contextlib import suppress
from math import inf
from time import perf_counter, sleep

import psycopg

from sitecomb.common.errors import SitecombError
from sitecomb.config.cluster import DatabaseUrl
from sitecomb.store.database import LeaseLost
from sitecomb.store.migrations import FORMAT_VERSION
from sitecomb.store.postgres import server
from sitecomb.store.postgres.connection import Connection
from sitecomb.store.postgres.workers import Stage

SECONDS = 10.0
_RENEW_EVERY = 0.5
_MARGIN = 1.0
_TERM = f"interval '{SECONDS:g} seconds'"

_ENROL = (
    "WITH new AS (INSERT INTO workers VALUES (DEFAULT, ?, ?, ?, 0) RETURNING id) "
    f"INSERT INTO leases SELECT id, now() + {_TERM}, {FORMAT_VERSION} FROM new RETURNING worker"
)
_RENEW = f"UPDATE leases SET until = now() + {_TERM} WHERE worker = $1"
# After the server's own absence, everyone gets one term to come back.
_HAS_LAPSED = f"greatest(until, pg_postmaster_start_time() + {_TERM}) < now()"
_EXPIRE = (
    "DELETE FROM leases WHERE worker IN "
    f"(SELECT worker FROM leases WHERE {_HAS_LAPSED} FOR UPDATE SKIP LOCKED)"
)
# Even a worker that was struck off long ago can wake, take the lock and freeze again. A younger
# transaction may be that of a worker whose lease is too new for this statement to see.
_END_SESSIONS = (
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
    "WHERE datname = current_database() AND starts_with(application_name, $1) "
    "AND application_name NOT IN (SELECT $1 || worker FROM leases) "
    "AND xact_start < now() - interval '1 second'"
)


class Lease:
    def __init__(self, db: Connection, *, fetches: bool) -> None:
        """Enrol as a new worker."""
        self._db = db
        asked_at = perf_counter()
        details = (socket.gethostname(), fetches, Stage.WAITING.value)
        self.worker: int = db.execute(_ENROL, details).fetchone()[0]
        db.label(f"{_label(db.url)}{self.worker}")
        self.until = asked_at + SECONDS - _MARGIN
        self._has_ended = threading.Event()
        threading.Thread(target=self._keep, daemon=True).start()

    def drop(self) -> None:
        """Stop renewing it."""
        self._has_ended.set()
        self.until = -inf

    def surrender(self) -> None:
        """Spare the others the wait for it to run out."""
        self._db.execute("DELETE FROM leases WHERE worker = ?", (self.worker,))

    def _keep(self) -> None:
        while True:
            with suppress(psycopg.Error, SitecombError), server.connect(self._db.url) as session:
                while self._beat(session) and not self._has_ended.wait(_RENEW_EVERY):
                    pass
                self.drop()
            if self._has_ended.wait(_RENEW_EVERY):
                return

    def _beat(self, session: server.Session) -> bool:
        asked_at = perf_counter()
        if not session.execute(_RENEW, (self.worker,)).rowcount:
            return False
        self.until = asked_at + SECONDS - _MARGIN
        _expire(session, self._db.url)
        return True


def wait_for_all_to_lapse(db: Connection) -> bool:
    """Wait out the leases of workers that have died. Return False as soon as one is renewed."""
    with server.connect(db.url) as session, server.reporting(db.url, session):
        first = None
        while True:
            _expire(session, db.url)
            terms = set(session.execute("SELECT worker, until FROM leases"))
            first = first or terms
            if not terms or not terms <= first:
                return not terms
            if db.must_stop():
                raise LeaseLost("interrupted while waiting for the other workers")
            sleep(_RENEW_EVERY)


def _expire(session: server.Session, url: DatabaseUrl) -> None:
    session.execute(_EXPIRE)
    with suppress(psycopg.errors.InsufficientPrivilege):
        session.execute(_END_SESSIONS, (_label(url),))


def _label(url: DatabaseUrl) -> str:
    return f"sitecomb {url.crawl} "
