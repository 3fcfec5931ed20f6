"""The `checks` table: the good answers of other hosts, which outlast a pass."""

import hashlib
from collections.abc import Iterable

from sitecomb.store.database import Database
from sitecomb.store.frontier import Record


class RecentAnswers:
    """Remembers this run's answers, and recalls those of runs within `max_age` seconds."""

    def __init__(self, db: Database, max_age: float) -> None:
        self._db, self._began = db, db.now()
        self._oldest = self._began - max_age
        db.execute("DELETE FROM checks WHERE asked_at < ?", (self._oldest,))

    def remember(self, url: str, answer: str) -> None:
        """Store an answer in place of any earlier one."""
        query = (
            "INSERT INTO checks VALUES (?, ?, ?) ON CONFLICT (digest) "
            "DO UPDATE SET asked_at = excluded.asked_at, answer = excluded.answer"
        )
        self._db.write(query, (_digest(url), self._began, answer), key=url)

    def recall(self, url: str) -> str | None:
        """Return an earlier run's answer, if it is recent enough."""
        query = "SELECT answer FROM checks WHERE digest = ? AND asked_at >= ? AND asked_at < ?"
        row = self._db.execute(query, (_digest(url), self._oldest, self._began)).fetchone()
        return row[0] if row else None


def forget(db: Database, records: Iterable[Record]) -> None:
    """Drop the recalled answers of these URLs, and the rows that this pass has made of them."""
    for record in records:
        db.execute("DELETE FROM checks WHERE digest = ?", (_digest(record.url),))
        db.execute("DELETE FROM results WHERE url_id = ?", (record.id,))


def _digest(url: str) -> str:
    # A URL may be too long for a key in PostgreSQL.
    return hashlib.sha256(url.encode()).hexdigest()
