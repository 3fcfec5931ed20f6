"""One worker's connection: the store's SQL, run on PostgreSQL.

A transaction holds the crawl's advisory lock, so the workers commit in turn. That is what lets the
frontier's logic, written for one writer, serve many unchanged: ids and turns rise in commit order,
and nothing deadlocks or has to be retried. Row locks would let commits overlap, but a replay of
links can touch any host's rows in any order. To keep each turn short, its writes are held back and
sent together.
"""

import itertools
import re
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from typing import Any

import psycopg

from sitecomb.common.errors import StorageError
from sitecomb.config.cluster import DatabaseUrl
from sitecomb.store.database import Dialect, LeaseLost, Rows, Values, marks
from sitecomb.store.postgres import server

# For how long a database that has gone away is waited for.
PATIENCE = 600.0
_RETRY_EVERY = 0.25
_STREAMED_AT_ONCE = 500
_WRITTEN_AT_ONCE = 200
_QUERY = re.compile(r"\s*(?:SELECT|(WITH(?: RECURSIVE)?))\b")
_ROW = re.compile(r"(?<=VALUES )\((?:[^()]|\([^()]*\))*\)")

# The keys by which a new row replaces others, with the places of their values in it.
_REPLACED = {
    "checksums": {"url": [0]},
    "conversions": {"path": [0]},
    "documents": {"url": [0]},
    "streaks": {"family": [0]},
    "files": {"url, layout, store": [0, 5, 7], "folded_path, path, store": [6, 1, 7]},
    "folders": {"path, url, store": [0, 1, 4]},
    "readings": {"url, sha256": [0, 1]},
}


class Connection:
    dialect = Dialect(
        one_of="= ANY(ARRAY(SELECT json_array_elements_text(?::json)))",
        # The JSON operators refuse a document with \u0000 anywhere in it.
        leading_number=r"substring({0} FROM '^\[(\d+)')::bigint",
        position="strpos",
        manifest_line="(SELECT row_to_json(f)::text FROM (SELECT url, path, size, sha256, type) f)",
    )

    def __init__(self, url: DatabaseUrl, *, writes: bool = True, waits: bool = False) -> None:
        """Unless it `waits`, a database that is away at the start is an error at once."""
        self.url = url
        self._writes = writes
        # Asked while the database or the lock is waited for.
        self.must_stop: Callable[[], bool] = lambda: False
        self.on_outage: Callable[[LeaseLost], None] = lambda _error: None
        # Queries to read in place of tables. A read-only session cannot create even a TEMP view.
        self.views: dict[str, str] = {}
        self._label = ""
        self._patience = PATIENCE
        self._in_transaction = False
        self._held_back: dict[str, dict[Hashable, Values]] = {}
        self._numbers = itertools.count()
        self._session = (self._wait_for_session if waits else self._connect)(is_first=True)

    def close(self) -> None:
        self._session.close()

    def label(self, name: str) -> None:
        """The name by which another worker can end this session, and so free the lock."""
        self._label = name
        self.execute("SELECT set_config('application_name', ?, false)", (name,))

    def execute(self, sql: str, values: Values = (), /) -> Rows:
        self.flush(sql)
        return self.execute_ahead(sql, values)

    def execute_ahead(self, sql: str, values: Values = ()) -> Rows:
        """Ahead of the writes that are held back."""
        while True:
            session = self._open_session()
            try:
                return session.execute(self._translated(sql), _storable(values) or None)
            except psycopg.Error as error:
                failure = server.explained(self.url, session, error)
                may_repeat = sql.startswith("SELECT") and not self._in_transaction
                if not (may_repeat and isinstance(failure, LeaseLost)):
                    raise failure from error

    def stream(self, sql: str, values: Values = (), /) -> Iterator[Any]:
        self.flush(sql)
        session, name = self._open_session(), f"rows_{next(self._numbers)}"
        cursor = session.cursor(name, withhold=self._writes)
        with server.reporting(self.url, session), cursor:
            cursor.itersize = _STREAMED_AT_ONCE
            yield from cursor.execute(self._translated(sql), _storable(values))

    def write(self, sql: str, values: Values, /, key: Hashable = None) -> None:
        if self._in_transaction:
            key = next(self._numbers) if key is None else (key,)
            self._held_back.setdefault(sql, {})[key] = values
        else:
            self.execute(sql, values)

    def write_all(self, sql: str, rows: Iterable[Values], /) -> None:
        for row in rows:
            self.write(sql, row)

    def replace(self, table: str, row: Values) -> None:
        for columns, places in _REPLACED[table].items():
            key = tuple(row[place] for place in places)
            among = f"({columns}) IN (VALUES ({marks(len(key))}))"
            self.write(f"DELETE FROM {table} WHERE {among}", key, key=key)
        self.write(f"INSERT INTO {table} VALUES ({marks(len(row))})", row, key=key)

    def now(self) -> float:
        [(seconds,)] = self.execute_ahead("SELECT date_part('epoch', clock_timestamp())")
        return float(seconds)

    def make_room_for_sorts(self) -> None:
        """They are the server's."""

    def transaction(self) -> AbstractContextManager[None]:
        return self._bracket(self._take_lock)

    def snapshot(self) -> AbstractContextManager[None]:
        """Read the state as it is at one moment, without holding anyone up."""
        settings = server.settings(self.url, "LOCAL")
        begin = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {settings}"
        return self._bracket(lambda: self.execute(begin))

    @contextmanager
    def _bracket(self, begin: Callable[[], object]) -> Iterator[None]:
        try:
            begin()
            self._in_transaction = True
            yield
            self.flush()
            self.execute_ahead("COMMIT")
        except BaseException:
            with suppress(psycopg.Error):
                self._session.rollback()
            raise
        finally:
            self._in_transaction = False
            self._held_back.clear()

    def _take_lock(self) -> None:
        lock = f"SELECT pg_advisory_xact_lock({server.lock_key(self.url)})"
        session = self._open_session()
        with server.reporting(self.url, session):
            while True:
                try:
                    session.execute(
                        f"BEGIN; SET LOCAL lock_timeout = '1s'; {lock}; SET LOCAL lock_timeout = 0"
                    )
                    return
                except psycopg.errors.LockNotAvailable:
                    session.rollback()
                    if self.must_stop():
                        raise LeaseLost("another worker is holding the shared state") from None

    def flush(self, before: str | None = None) -> None:
        """Send the held writes that this statement could see, or all of them."""
        for sql in list(self._held_back):
            if before is None or _table(sql) in before:
                rows = list(self._held_back.pop(sql).values())
                for start in range(0, len(rows), _WRITTEN_AT_ONCE):
                    some = rows[start : start + _WRITTEN_AT_ONCE]
                    values = _storable(list(itertools.chain.from_iterable(some)))
                    with server.reporting(self.url, self._session):
                        # The next will have another length, or its nulls in other places.
                        self._session.execute(_for_rows(sql, len(some)), values, prepare=False)

    def _translated(self, sql: str) -> str:
        if self.views and (start := _QUERY.match(sql)):
            views = ", ".join(f"{name} AS NOT MATERIALIZED ({q})" for name, q in self.views.items())
            rest = sql[start.end() :]
            sql = f"{start[1]} {views}, {rest}" if start[1] else f"WITH {views} {sql}"
        return _numbered(sql)

    def _open_session(self) -> server.Session:
        if self._session.closed and not self._in_transaction:
            self._session = self._wait_for_session()
            self.label(self._label)
        return self._session

    def _connect(self, *, is_first: bool) -> server.Session:
        return server.connect(self.url, writes=self._writes, is_first=is_first)

    def _wait_for_session(self, *, is_first: bool = False) -> server.Session:
        deadline, has_said = time.monotonic() + self._patience, False
        while True:
            try:
                return self._connect(is_first=is_first)
            except LeaseLost as error:
                if self.must_stop():
                    raise
                if time.monotonic() > deadline:
                    self._patience = 0.0
                    raise StorageError(str(error)) from None
                if not has_said:
                    has_said = True
                    self.on_outage(error)
            time.sleep(_RETRY_EVERY)


@lru_cache(maxsize=512)
def _numbered(sql: str) -> str:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _mark: f"${next(numbers)}", sql)


@lru_cache(maxsize=512)
def _for_rows(sql: str, count: int) -> str:
    return _numbered.__wrapped__(_ROW.sub(lambda row: ", ".join([row[0]] * count), sql, 1))


@lru_cache(maxsize=512)
def _table(write: str) -> str:
    return write.split()[2]


def _storable(values: Values) -> list[Any]:
    """PostgreSQL's text cannot hold a NUL, which a page's title can, and truth is no integer."""
    return [
        v.replace("\0", "\ufffd") if type(v) is str else int(v) if type(v) is bool else v
        for v in values
    ]
