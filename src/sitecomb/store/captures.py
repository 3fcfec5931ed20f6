"""What a search of archives remembers of their captures. There may be many millions."""

import sqlite3
from collections.abc import Iterable


class _OnDisk:
    def __init__(self, tables: str) -> None:
        # With no name, SQLite makes a temporary file that no crash can leave behind.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(f"PRAGMA journal_mode = OFF; {tables}")

    def close(self) -> None:
        self._db.close()


class CaptureDates(_OnDisk):
    """Tells each URL's newest capture by its `place`. Of two at one time, the later is newer."""

    def __init__(self) -> None:
        super().__init__(
            """CREATE TABLE captures (url, place, content, PRIMARY KEY (url, place)) WITHOUT ROWID;
            CREATE TABLE names (url, name, content, PRIMARY KEY (url, name)) WITHOUT ROWID;
            CREATE TABLE sightings (url, time, name);
            CREATE INDEX by_time ON sightings (url, time);"""
        )

    def add(self, url: str, place: str, time: float, content: str, names: Iterable[str]) -> None:
        """Note a capture, with a digest of its content and the names that a revisit may use."""
        self._db.execute("INSERT OR REPLACE INTO captures VALUES (?, ?, ?)", (url, place, content))
        rows = [(url, name, content) for name in (content, *names) if name]
        self._db.executemany("INSERT OR REPLACE INTO names VALUES (?, ?, ?)", rows)
        self.add_revisit(url, time, [content])

    def add_revisit(self, url: str, time: float, names: Iterable[str]) -> None:
        """Note that the URL had the content of a capture, which may be added later, once more."""
        rows = [(url, time, name) for name in names if name]
        self._db.executemany("INSERT INTO sightings VALUES (?, ?, ?)", rows)

    def is_outdated(self, url: str, place: str) -> bool:
        """Whether the URL was last seen with other content than this capture's."""
        newest = self._db.execute(
            """SELECT content FROM sightings JOIN names USING (url, name) WHERE url = ?
            ORDER BY time DESC, sightings.rowid DESC LIMIT 1""",
            (url,),
        ).fetchone()
        query = "SELECT content FROM captures WHERE url = ? AND place = ?"
        return bool(newest != self._db.execute(query, (url, place)).fetchone())


class CapturesMet(_OnDisk):
    """Tells the captures that have been searched already."""

    def __init__(self) -> None:
        super().__init__("CREATE TABLE met (url, mark, PRIMARY KEY (url, mark)) WITHOUT ROWID")

    def add(self, url: str, mark: str) -> bool:
        """Note a digest, date or record id of the URL. False if it was there already."""
        return self._db.execute("INSERT OR IGNORE INTO met VALUES (?, ?)", (url, mark)).rowcount > 0

    def has(self, url: str, mark: str) -> bool:
        query = "SELECT 1 FROM met WHERE url = ? AND mark = ?"
        return self._db.execute(query, (url, mark)).fetchone() is not None
