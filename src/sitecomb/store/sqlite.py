"""Opening the crawl state: one SQLite file, versioned, and locked against a second run."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sitecomb.errors import StorageError

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"comb")

_SCHEMA = f"""
BEGIN;
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- One pass over the site. `urls` is the seen set, the queue and the log.
CREATE TABLE urls (
    id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE, origin TEXT NOT NULL,
    role INTEGER NOT NULL, depth INTEGER NOT NULL, depth_away INTEGER NOT NULL,
    parent INTEGER, redirects INTEGER NOT NULL, as_linked TEXT,
    size INTEGER, size_exact INTEGER NOT NULL, modified TEXT,
    verdict INTEGER NOT NULL, reason TEXT, detail TEXT NOT NULL, has_links INTEGER NOT NULL,
    rank INTEGER NOT NULL, turn INTEGER NOT NULL,
    clean_depth INTEGER NOT NULL, clean_depth_away INTEGER NOT NULL
);
CREATE INDEX queue ON urls (origin, rank, turn) WHERE verdict = 0;
CREATE TABLE results (
    id INTEGER PRIMARY KEY, url_id INTEGER NOT NULL, output TEXT NOT NULL, data TEXT NOT NULL,
    UNIQUE (url_id, output)
);
CREATE TABLE traffic (
    host TEXT NOT NULL, second INTEGER NOT NULL, requests INTEGER NOT NULL,
    refusals INTEGER NOT NULL, bytes INTEGER NOT NULL, allowed_rate REAL, PRIMARY KEY (second, host)
) WITHOUT ROWID;
CREATE TABLE roots (url TEXT PRIMARY KEY);
CREATE TABLE droughts (family TEXT PRIMARY KEY, linkless INTEGER, wordless INTEGER);
CREATE TABLE wordings (family TEXT, wording TEXT, PRIMARY KEY (family, wording)) WITHOUT ROWID;

-- What outlives a pass.
CREATE TABLE documents (
    url TEXT PRIMARY KEY, extension TEXT NOT NULL, mime TEXT, family TEXT NOT NULL,
    size INTEGER, size_exact INTEGER NOT NULL, modified TEXT, sha256 TEXT,
    etag TEXT, last_modified TEXT, links BLOB, is_listing INTEGER NOT NULL,
    nofollow INTEGER NOT NULL, outline TEXT, wording TEXT, rows TEXT, languages TEXT,
    is_shell INTEGER NOT NULL
);
CREATE INDEX shells ON documents (url) WHERE is_shell = 1;
CREATE TABLE files (
    url TEXT NOT NULL, path TEXT NOT NULL, size INTEGER NOT NULL, sha256 TEXT NOT NULL, type TEXT,
    layout TEXT NOT NULL, folded_path TEXT NOT NULL UNIQUE, PRIMARY KEY (url, layout)
);
CREATE TABLE conversions (
    path TEXT PRIMARY KEY, fetched TEXT NOT NULL, base TEXT NOT NULL, charset TEXT,
    written TEXT, undo BLOB, targets BLOB, answers TEXT
);
CREATE TABLE redirects (url TEXT PRIMARY KEY, target TEXT NOT NULL);
CREATE TABLE moves (id INTEGER PRIMARY KEY AUTOINCREMENT, batch TEXT NOT NULL);
CREATE TABLE holds (host TEXT PRIMARY KEY, until REAL NOT NULL);
CREATE TABLE segments (
    number INTEGER PRIMARY KEY, series TEXT NOT NULL, serial INTEGER NOT NULL, name TEXT NOT NULL,
    size INTEGER NOT NULL, synced INTEGER NOT NULL
);
CREATE TABLE records (
    url TEXT NOT NULL, target TEXT NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL,
    date TEXT NOT NULL, digest TEXT NOT NULL, key TEXT NOT NULL, status INTEGER NOT NULL,
    mime TEXT NOT NULL, source TEXT, title TEXT, revisits TEXT,
    segment INTEGER NOT NULL, start INTEGER NOT NULL, length INTEGER NOT NULL,
    stop INTEGER NOT NULL, task INTEGER, pass TEXT NOT NULL
);
CREATE INDEX records_of ON records (url);
CREATE TABLE rendered (name TEXT, size INTEGER NOT NULL, sha256 TEXT, PRIMARY KEY (name, sha256));

PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder for this process.

    An empty database serves as the lock: SQLite takes it the right way on every system, the
    kernel frees it when we are killed, and the state itself stays open to readers.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "lock").touch()
    with closing(sqlite3.connect(folder / "lock", timeout=0.5, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise StorageError(f"another sitecomb is running on {folder}") from None
        yield


@contextmanager
def connect(folder: Path, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(folder / "state.db", isolation_level=None)) as db:
        check_format(db, folder)
        db.execute("PRAGMA journal_mode = WAL")
        # After a power cut, NORMAL may lose the last commits but never the file's integrity.
        db.execute(f"PRAGMA synchronous = {'NORMAL' if durable else 'OFF'}")
        db.execute("PRAGMA cache_size = -16000")
        db.execute("PRAGMA wal_autocheckpoint = 4000")
        if not db.execute("PRAGMA user_version").fetchone()[0]:
            db.executescript(_SCHEMA)
        yield db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def check_format(db: sqlite3.Connection, folder: Path) -> None:
    if not db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
        return
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise StorageError(f"{folder / 'state.db'} is not a sitecomb state")
    version = db.execute("PRAGMA user_version").fetchone()[0]
    if version != FORMAT_VERSION:
        raise StorageError(
            f"the state in {folder} has format {version}, and this sitecomb reads format "
            f"{FORMAT_VERSION}; upgrade sitecomb to go on with it"
        )
