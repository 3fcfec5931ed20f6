"""Opening the crawl state: one SQLite file, versioned, and locked against a second run."""

import sqlite3
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from types import NoneType
from typing import Any

from sitecomb.common.errors import LockedError, StorageError
from sitecomb.store import migrations, schema
from sitecomb.store.database import Dialect, Values, marks
from sitecomb.store.version_files import VersionFiles

_APPLICATION_ID = int.from_bytes(b"comb")
_KEYS = "".join(
    f"CREATE UNIQUE INDEX {table}_by_{key[0]} ON {table} ({', '.join(key)});"
    for table, key in schema.LONG_KEYS
)
_SCHEMA = f"""
{schema.TABLES.format(serial="INTEGER PRIMARY KEY", rowid="")}
{_KEYS}
{"".join(f"CREATE INDEX {table}_by_url ON {table} (url);" for table in schema.BY_URL)}
PRAGMA application_id = {_APPLICATION_ID};
"""

# For these types the driver searches for an adapter, and failing to find one takes longer than the
# rest of a statement. These adapters store what it would have stored.
_ADAPTERS: dict[type, Callable[[Any], Any]] = {NoneType: {None: None}.get, bool: int, bytes: bytes}
for _kind, _adapter in _ADAPTERS.items():
    sqlite3.adapters.setdefault((_kind, sqlite3.PrepareProtocol), _adapter)


class Connection(sqlite3.Connection):
    """A `Database` in this process, where holding a write back would gain nothing."""

    dialect = Dialect(
        one_of="IN (SELECT value FROM json_each(?))",
        leading_number="json_extract({0}, '$[0]')",
        position="instr",
        manifest_line=(
            "json_object('url', url, 'path', path, 'size', size, 'sha256', sha256, 'type', type)"
        ),
    )
    stream = sqlite3.Connection.execute
    write_all = sqlite3.Connection.executemany

    def write(self, sql: str, values: Values, /, key: Hashable = None) -> None:
        self.execute(sql, values)

    def replace(self, table: str, row: Values) -> None:
        self.execute(_replacing(table, len(row)), row)

    def now(self) -> float:
        return time.time()

    def make_room_for_sorts(self) -> None:
        """A sort may take as much memory again as the cache."""
        self.execute("PRAGMA cache_size = -32000")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.execute("BEGIN IMMEDIATE")
        with self:
            yield


@lru_cache(maxsize=256)
def _replacing(table: str, width: int) -> str:
    return f"INSERT OR REPLACE INTO {table} VALUES ({marks(width)})"


@contextmanager
def locked(folder: Path, *, shared: bool = False) -> Iterator[None]:
    """Hold the folder for this process or, if `shared`, for the workers of a shared crawl.

    An empty database serves as the lock: SQLite takes it the right way on every system, the
    kernel frees it when we are killed, and the state itself stays open to readers.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "lock").touch()
    with closing(sqlite3.connect(folder / "lock", timeout=0.5, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN" if shared else "BEGIN EXCLUSIVE")
            lock.execute("SELECT 1 FROM sqlite_master").fetchall()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise LockedError(f"another sitecomb is running on {folder}") from None
        yield


@contextmanager
def connect(folder: Path, *, durable: bool = True) -> Iterator[Connection]:
    VersionFiles(folder).make_room()
    with closing(Connection(folder / "state.db", isolation_level=None)) as db:
        found = check_format(db, folder)
        db.execute("PRAGMA journal_mode = WAL")
        # After a power cut, NORMAL may lose the last commits but never the file's integrity.
        db.execute(f"PRAGMA synchronous = {'NORMAL' if durable else 'OFF'}")
        # On macOS, that holds only with this.
        db.execute("PRAGMA checkpoint_fullfsync = ON")
        # Links lead all over the frontier, and only a crawl of some 100,000 URLs fills this.
        db.execute("PRAGMA cache_size = -112000")
        # A checkpoint waits for the disk. A longer log has each busy index page written less often.
        db.execute("PRAGMA wal_autocheckpoint = 16000")
        if found != migrations.FORMAT_VERSION:
            _migrate(db, found)
        yield db


def check_format(db: sqlite3.Connection, folder: Path) -> int | None:
    """Return the state's format, or None if it is empty. Refuse one that cannot be used."""
    if not db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
        return None
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise StorageError(f"{folder / 'state.db'} is not a sitecomb state")
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    migrations.check_version(found, folder)
    return found


def _migrate(db: Connection, found: int | None) -> None:
    """Create or update the tables in one transaction. The folder's lock keeps other writers out."""
    script = migrations.script(found) if found else _SCHEMA
    with db:
        db.executescript(
            f"BEGIN IMMEDIATE; {script} PRAGMA user_version = {migrations.FORMAT_VERSION};"
        )
        migrations.convert(db, found or migrations.FORMAT_VERSION)
