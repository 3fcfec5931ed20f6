"""Which captures a search of archives has met. It is on disk, as there may be many millions."""

import sqlite3


class CapturesMet:
    def __init__(self) -> None:
        # With no name, SQLite makes a temporary file that no crash can leave behind.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.execute("PRAGMA journal_mode = OFF")
        self._db.execute("CREATE TABLE met (url, mark, PRIMARY KEY (url, mark)) WITHOUT ROWID")

    def add(self, url: str, mark: str) -> bool:
        """Note a digest, date or record id of the URL. False if it was there already."""
        return self._db.execute("INSERT OR IGNORE INTO met VALUES (?, ?)", (url, mark)).rowcount > 0

    def has(self, url: str, mark: str) -> bool:
        query = "SELECT 1 FROM met WHERE url = ? AND mark = ?"
        return self._db.execute(query, (url, mark)).fetchone() is not None

    def close(self) -> None:
        self._db.close()
