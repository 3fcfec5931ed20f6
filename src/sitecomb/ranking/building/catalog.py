"""Remembers which documents an index holds, and the words of the links between them."""

import marshal
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

_TABLES = """
CREATE TABLE IF NOT EXISTS documents (
    url TEXT PRIMARY KEY, holder TEXT, stamp TEXT, sha256 TEXT, problem TEXT, stemmer TEXT
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS links (url TEXT PRIMARY KEY, labels BLOB);
CREATE TABLE IF NOT EXISTS labels (
    page TEXT, words TEXT, count INTEGER, PRIMARY KEY (page, words)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS packed (path TEXT PRIMARY KEY, stamp TEXT) WITHOUT ROWID;
"""
_COUNT = """
INSERT INTO labels VALUES (?, ?, ?)
ON CONFLICT (page, words) DO UPDATE SET count = count + excluded.count"""
_COUNTED_IN_MEMORY = 150_000


class CatalogEntry(NamedTuple):
    """Describes a document as it was read."""

    holder: str  # the kind of file that it was in
    stamp: str  # of that file, if it holds only this document
    sha256: str = ""
    problem: str = ""  # why all or some of it could not be read
    stemmer: str = ""


class IndexCatalog:
    """Keeps the tables, in one transaction that `commit` ends."""

    def __init__(self, folder: Path) -> None:
        self._db = sqlite3.connect(folder / "catalog.db")
        with ExitStack() as if_damaged:
            if_damaged.callback(self._db.close)
            self._db.executescript(_TABLES)
            rows = self._db.execute("SELECT * FROM documents")
            self.entries = {url: CatalogEntry(*fields) for url, *fields in rows}
            # The stamps of the archives and corpora, when they were last read to the end.
            self.packed: dict[str, str] = dict(self._db.execute("SELECT * FROM packed"))
            if_damaged.pop_all()
        self._counts = Counter[tuple[str, str]]()
        self._relabelled: set[str] = set()

    def put(self, url: str, entry: CatalogEntry) -> None:
        """Note how a document was read."""
        self.entries[url] = entry
        self._db.execute("REPLACE INTO documents VALUES (?, ?, ?, ?, ?, ?)", (url, *entry))

    def remove(self, url: str) -> None:
        """Forget a document, and its links."""
        del self.entries[url]
        self._db.execute("DELETE FROM documents WHERE url = ?", (url,))
        query = "SELECT labels FROM links WHERE url = ?"
        for (labels,) in self._db.execute(query, (url,)).fetchall():
            self._counts.subtract(marshal.loads(labels))
        self._db.execute("DELETE FROM links WHERE url = ?", (url,))

    def add_links(self, url: str, labels: list[tuple[str, str]]) -> None:
        """Note the page that each of a new document's links leads to, with the link's words."""
        self._db.execute("INSERT INTO links VALUES (?, ?)", (url, marshal.dumps(labels)))
        self._counts.update(labels)
        if len(self._counts) > _COUNTED_IN_MEMORY:
            self._store_counts()

    def relabelled(self) -> Iterator[tuple[str, Iterable[tuple[str, int]]]]:
        """Yield each page whose links have changed, with their words and a count of each."""
        self._store_counts()
        for page in self._relabelled:
            self._db.execute("DELETE FROM labels WHERE page = ? AND count <= 0", (page,))
            yield page, self._db.execute("SELECT words, count FROM labels WHERE page = ?", (page,))

    def commit(self) -> None:
        """Store all that has been noted."""
        self._db.execute("DELETE FROM packed")
        self._db.executemany("INSERT INTO packed VALUES (?, ?)", self.packed.items())
        self._db.commit()

    def close(self) -> None:
        """Close the file, and drop what has not been committed."""
        self._db.close()

    def _store_counts(self) -> None:
        changed = sorted((*label, count) for label, count in self._counts.items() if count)
        self._db.executemany(_COUNT, changed)
        self._relabelled.update(page for page, _, _ in changed)
        self._counts.clear()
