"""The `held` table: answers of this pass that may yet prove to be error pages.

A row counts only while its URL still has the reason that it was held under. So nothing need be
deleted when the URL is queued again, and the row remembers that it was. The answer to a second
request has a row too, which nothing waits for.
"""

import base64
import json
from collections.abc import Iterator
from typing import NamedTuple

from sitecomb.common.model import Answer, Change, Reason
from sitecomb.store.database import Database

_WAITING = (
    "FROM held h CROSS JOIN urls u "
    f"WHERE u.id = h.url_id AND u.reason = h.reason AND h.reason != '{Reason.ASKED_AGAIN.name}'"
)


class Held(NamedTuple):
    """A URL whose answer waits for the review."""

    id: int
    url: str
    was_fetched_again: bool


class QuarantineTable:
    """Reads and writes the rows of the quarantine."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def __bool__(self) -> bool:
        return self._db.execute(f"SELECT 1 {_WAITING} LIMIT 1").fetchone() is not None

    def __iter__(self) -> Iterator[Held]:
        query = f"SELECT u.id, u.url, h.was_fetched_again {_WAITING} ORDER BY u.url"
        rows = self._db.execute(query).fetchall()
        return (Held(url_id, url, bool(again)) for url_id, url, again in rows)

    def add(self, url_id: int, reason: Reason, change: Change, outcome: str | None) -> None:
        """Hold an answer, in place of any earlier one for its URL."""
        packed = json.dumps(change, default=lambda data: base64.b64encode(data).decode())
        self._db.write(
            "INSERT INTO held VALUES (?, ?, ?, ?, 0) ON CONFLICT (url_id) DO UPDATE "
            "SET reason = excluded.reason, change = excluded.change, outcome = excluded.outcome",
            (url_id, reason.name, packed, outcome),
            key=url_id,
        )

    def change_of(self, url_id: int) -> Change | None:
        """Return how the URL's answer differs from its stored document, if it has a row."""
        row = self._db.execute("SELECT change FROM held WHERE url_id = ?", (url_id,)).fetchone()
        if row is None:
            return None
        answer, earlier, lost, kept, gained, *signs = json.loads(row[0])
        lost, kept, gained = map(base64.b64decode, (lost, kept, gained))
        return Change(Answer(answer), earlier, lost, kept, gained, *signs)

    def outcome(self, url_id: int) -> str | None:
        """Return what the answer would have written, as it was packed. A redirect has nothing."""
        row = self._db.execute("SELECT outcome FROM held WHERE url_id = ?", (url_id,)).fetchone()
        return row[0] if row else None

    def note_fetched_again(self, url_id: int) -> None:
        query = "UPDATE held SET was_fetched_again = 1, outcome = NULL WHERE url_id = ?"
        self._db.execute(query, (url_id,))

    def remove(self, url_id: int) -> None:
        self._db.execute("DELETE FROM held WHERE url_id = ?", (url_id,))
