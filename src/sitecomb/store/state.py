"""A crawl's state beside its frontier: passes, remembered documents, results and holds."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from sitecomb.media import FileType
from sitecomb.model import Document, Facts, Row
from sitecomb.store import sqlite
from sitecomb.store.frontier import TAKEN, Frontier
from sitecomb.traps import Drought

_PASS_TABLES = ("urls", "results", "traffic", "roots", "droughts", "wordings")
_LASTING_NOTES = ("active_at", "output", "user", "archive", "pass", "written")
_ORDERS = {"found": "r.id", "url": "u.url", "count": "json_extract(r.data, '$[0]') DESC, u.url"}


class Result(NamedTuple):
    id: int
    url: str
    listed: Facts  # what a directory listing said of it
    data: str


class State:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.frontier = Frontier(db)

    def transaction(self) -> AbstractContextManager[None]:
        return sqlite.transaction(self.db)

    def recall(self, key: str) -> Any:
        row = self.db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def note(self, key: str, value: object) -> None:
        self.db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))

    def begin_pass(self, shape: str) -> None:
        for table in _PASS_TABLES:
            self.db.execute(f"DELETE FROM {table}")
        self.db.execute(f"DELETE FROM meta WHERE key NOT IN {_LASTING_NOTES}")
        self.note("pass", (self.recall("pass") or 0) + 1)
        self.note("shape", shape)

    def document(self, url: str) -> Document | None:
        row = self.db.execute("SELECT * FROM documents WHERE url = ?", (url,)).fetchone()
        if row is None:
            return None
        sha256, etag, last_modified, links, is_listing, nofollow = row[7:13]
        return Document(
            FileType(*row[1:4]),
            Facts(row[4], bool(row[5]), row[6]),
            *(sha256, etag, last_modified, links, bool(is_listing), bool(nofollow)),
            *(row[13], row[14], row[15], row[16], bool(row[17])),
        )

    def has_documents(self) -> bool:
        return self.db.execute("SELECT 1 FROM documents LIMIT 1").fetchone() is not None

    def outline(self, url: str) -> str | None:
        row = self.db.execute("SELECT outline FROM documents WHERE url = ?", (url,)).fetchone()
        return row[0] if row else None

    def remember(self, url: str, document: Document) -> None:
        self.db.execute(
            f"INSERT OR REPLACE INTO documents VALUES (?{', ?' * 17})",
            (url, *document.type, *document.facts, *document[2:]),
        )

    def add_result(self, url_id: int, row: Row) -> None:
        self.db.execute(
            "INSERT INTO results (url_id, output, data) VALUES (?, ?, ?) "
            "ON CONFLICT (url_id, output) DO UPDATE SET data = excluded.data",
            (url_id, *row),
        )

    def results(
        self, output: str, *, order: str = "found", after: int = 0, limit: int = -1
    ) -> Iterator[Result]:
        tables = "urls u CROSS JOIN results r" if order == "url" else "results r CROSS JOIN urls u"
        # A row outlives its verdict while the URL is queued again, and if it was read in part.
        rows = self.db.execute(
            f"SELECT r.id, u.url, u.size, u.size_exact, u.modified, r.data FROM {tables} "
            "WHERE u.id = r.url_id AND r.output = ? AND r.id > ? "
            f"AND coalesce(u.reason, 'RESULT') IN {TAKEN} "
            f"ORDER BY {_ORDERS[order]} LIMIT ?",
            (output, after, limit),
        )
        for row_id, url, size, exact, modified, data in rows:
            yield Result(row_id, url, Facts(size, bool(exact), modified), data)

    def roots(self) -> list[str]:
        return [url for (url,) in self.db.execute("SELECT url FROM roots ORDER BY rowid")]

    def add_root(self, url: str) -> None:
        self.db.execute("INSERT OR IGNORE INTO roots VALUES (?)", (url,))

    def drought(self, family: str) -> Drought:
        query = "SELECT linkless, wordless FROM droughts WHERE family = ?"
        return Drought(*self.db.execute(query, (family,)).fetchone() or ())

    def set_drought(self, family: str, drought: Drought) -> None:
        self.db.execute("INSERT OR REPLACE INTO droughts VALUES (?, ?, ?)", (family, *drought))

    def add_wording(self, family: str, wording: str) -> bool:
        """Whether it was new."""
        query = "INSERT OR IGNORE INTO wordings VALUES (?, ?)"
        return self.db.execute(query, (family, wording)).rowcount > 0

    def holds(self) -> dict[str, float]:
        """Seconds for which each host has still asked to be left alone."""
        query = "SELECT host, until - :now FROM holds WHERE until > :now"
        return dict(self.db.execute(query, {"now": time.time()}).fetchall())

    def hold(self, host: str, seconds: float) -> None:
        self.db.execute("INSERT OR REPLACE INTO holds VALUES (?, ?)", (host, time.time() + seconds))
