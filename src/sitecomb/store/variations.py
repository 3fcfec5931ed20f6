"""The yield rule's tables, which last for one pass.

`variations` has a row for each URL that waits for the rule or gives it evidence, and `yields` has
its counts. A site with no queries has no row in either.
"""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from sitecomb.common.model import Reason, Role
from sitecomb.store.database import Database

NOTHING_NEW = "nothing new came of varying "  # and a parameter's name, as the detail of a repeat
_SET = (
    "INSERT INTO variations VALUES (?, ?, ?, ?, NULL) "
    "ON CONFLICT (url_id) DO UPDATE SET stage = excluded.stage, trial = excluded.trial"
)
_AT = "FROM variations v CROSS JOIN urls u WHERE u.id = v.url_id AND v.origin = ? AND v.stage = ?"


class VariationStage(IntEnum):
    """Says how far the rule has got with a URL. The values are stored."""

    FRESH = 0  # it is linked, and may have a term that has not been tried
    WAITING = 1  # it has none
    REFUSED = 2
    SAMPLED = 3  # it is queued or fetched, and its yield is still to be counted
    COUNTED = 4


class Candidate(NamedTuple):
    """Names a URL that has not been requested."""

    id: int
    url: str
    was_saved: bool  # by an earlier pass


class Sample(NamedTuple):
    """Names a URL that has ended, and the trial that it was requested for."""

    id: int
    url: str
    reason: Reason
    trial: str


class Variations:
    """Reads and writes those tables."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def __bool__(self) -> bool:
        return self._db.execute("SELECT 1 FROM variations LIMIT 1").fetchone() is not None

    def move(self, origin: str, url_id: int, stage: VariationStage, trial: str = "") -> None:
        """Put a URL at that stage."""
        self._db.write(_SET, (url_id, origin, stage.value, trial), key=url_id)

    def add_lines(self, origin: str, url_id: int, packed: str) -> None:
        """Keep a page's lines until they are counted, as one in quarantine has no document yet."""
        self._db.write(
            f"INSERT INTO variations VALUES (?, ?, {VariationStage.SAMPLED:d}, '', ?) "
            "ON CONFLICT (url_id) DO UPDATE SET stage = excluded.stage, lines = excluded.lines "
            f"WHERE variations.stage != {VariationStage.COUNTED:d}",
            (url_id, origin, packed),
            key=url_id,
        )

    def take_lines(self, url_id: int) -> str | None:
        """Return the lines of a sample, if it has any, and note that it is counted."""
        (lines,) = self._db.execute(
            "SELECT lines FROM variations WHERE url_id = ?", (url_id,)
        ).fetchone()
        query = "UPDATE variations SET stage = ?, lines = NULL WHERE url_id = ?"
        self._db.execute(query, (VariationStage.COUNTED.value, url_id))
        return lines and str(lines)

    def trial_of(self, url_id: int) -> str:
        """Return the trial that the URL was requested for, if any."""
        query = "SELECT trial FROM variations WHERE url_id = ?"
        row = self._db.execute(query, (url_id,)).fetchone()
        return row[0] if row else ""

    def is_due(self, origin: str) -> bool:
        """Whether the origin has URLs that are not requested, and nothing in its queue."""
        query = (
            f"SELECT 1 FROM variations WHERE origin = ? AND stage < {VariationStage.SAMPLED:d} "
            "AND NOT EXISTS (SELECT 1 FROM urls WHERE verdict = 0 AND origin = ?) LIMIT 1"
        )
        return self._db.execute(query, (origin, origin)).fetchone() is not None

    def candidates(self, origin: str, stage: VariationStage) -> list[Candidate]:
        """List the URLs at that stage, less those that another link has had requested since."""
        saved = "EXISTS (SELECT 1 FROM documents d WHERE d.url = u.url)"
        query = (
            f"SELECT u.id, u.url, {saved} {_AT} AND u.reason IN ('DEFERRED', 'REPEAT', 'TRAP') "
            f"AND u.role > {Role.TRAPPED:d}"
        )
        rows = self._db.execute(query, (origin, stage.value)).fetchall()
        return [Candidate(url_id, url, bool(was_saved)) for url_id, url, was_saved in rows]

    def samples(self, origin: str) -> list[Sample]:
        """List the samples that have ended and are not counted yet."""
        query = f"SELECT u.id, u.url, u.reason, v.trial {_AT} AND u.verdict != 0"
        rows = self._db.execute(query, (origin, VariationStage.SAMPLED.value)).fetchall()
        return [Sample(url_id, url, Reason[reason], trial) for url_id, url, reason, trial in rows]

    def counts(self, keys: Collection[str]) -> dict[str, list[int]]:
        """Return the counts of those keys that have any."""
        query = f"SELECT key, counts FROM yields WHERE key {self._db.dialect.one_of}"
        rows = self._db.execute(query, (json.dumps([*keys]),)).fetchall()
        return {key: json.loads(counts) for key, counts in rows}

    def set_counts(self, counts: Mapping[str, Sequence[int]]) -> None:
        """Store the counts of these keys."""
        query = (
            "INSERT INTO yields VALUES (?, ?) "
            "ON CONFLICT (key) DO UPDATE SET counts = excluded.counts"
        )
        self._db.write_all(query, [(key, json.dumps(each)) for key, each in counts.items()])

    def count_deferred(self) -> int:
        """Count the URLs that wait for the rule's decision."""
        query = f"SELECT count(*) FROM variations WHERE stage < {VariationStage.REFUSED:d}"
        return int(self._db.execute(query).fetchone()[0])

    def latest_pending(self, among: int) -> list[str]:
        """List the URLs that are queued or deferred, among that many that were found last."""
        query = "SELECT url, reason FROM urls ORDER BY id DESC LIMIT ?"
        rows: Iterable[tuple[str, str | None]] = self._db.execute(query, (among,)).fetchall()
        return [url for url, reason in rows if reason in (None, Reason.DEFERRED.name)]

    def behind_repeats(self, most: int) -> list[tuple[str, int]]:
        """List the parameters for which most URLs were left out as repeats, each with how many."""
        query = (
            "SELECT detail, count(*) FROM urls WHERE reason = 'REPEAT' "
            "GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?"
        )
        rows = self._db.execute(query, (most,)).fetchall()
        return [(detail.removeprefix(NOTHING_NEW), number) for detail, number in rows]
