"""The `quarantine` table: answers of this pass that may yet prove to be error pages.

A row counts only while its URL still has the reason that it was held under. So nothing need be
deleted when the URL is queued again, and the row remembers that it was.
"""

from collections.abc import Iterator
from typing import NamedTuple

from sitecomb.model import Change, Reason
from sitecomb.store.database import Database

_WAITING = "FROM quarantine q CROSS JOIN urls u WHERE u.id = q.url_id AND u.reason = q.reason"


class Held(NamedTuple):
    """A URL whose answer waits for the review."""

    id: int
    url: str
    change: Change
    was_fetched_again: bool


class QuarantineTable:
    """Reads and writes the rows of the quarantine."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def __bool__(self) -> bool:
        return self._db.execute(f"SELECT 1 {_WAITING} LIMIT 1").fetchone() is not None

    def __iter__(self) -> Iterator[Held]:
        columns = "u.id, u.url, q.text, q.markup, q.is_rewritten, q.was_fetched_again"
        rows = self._db.execute(f"SELECT {columns} {_WAITING} ORDER BY u.id").fetchall()
        for url_id, url, text, markup, is_rewritten, again in rows:
            yield Held(url_id, url, Change(text, markup, bool(is_rewritten)), bool(again))

    def add(self, url_id: int, reason: Reason, change: Change, outcome: str | None) -> None:
        self._db.write(
            "INSERT INTO quarantine VALUES (?, ?, ?, ?, ?, ?, 0) ON CONFLICT (url_id) DO UPDATE "
            "SET reason = excluded.reason, text = excluded.text, markup = excluded.markup, "
            "is_rewritten = excluded.is_rewritten, outcome = excluded.outcome",
            (url_id, reason.name, change.text, change.markup, int(change.is_rewritten), outcome),
            key=url_id,
        )

    def outcome(self, url_id: int) -> str | None:
        """What the answer would have written, as it was packed. A redirect has nothing."""
        query = "SELECT outcome FROM quarantine WHERE url_id = ?"
        row = self._db.execute(query, (url_id,)).fetchone()
        return row[0] if row else None

    def note_fetched_again(self, url_id: int) -> None:
        query = "UPDATE quarantine SET was_fetched_again = 1, outcome = NULL WHERE url_id = ?"
        self._db.execute(query, (url_id,))

    def remove(self, url_id: int) -> None:
        self._db.execute("DELETE FROM quarantine WHERE url_id = ?", (url_id,))
