"""The history of a site: each URL's version at the last complete pass, and what changed before.

`compare` writes what a pass has changed, and leaves `versions` alone. Only `accept`, in the
transaction that finishes the pass, moves them on. So however many runs a pass takes, and even if it
is given up, each change is recorded once, by the first pass that is finished after it.

| Table | Has a row for |
|---|---|
| `versions` | Each URL that has been a result. `is_gone` is NULL if no finished pass had it |
| `comparisons` | Each finished pass that is remembered |
| `changes` | Each URL that one of those found new, changed or gone |
| `readings` | Each body whose text was worked out, until its URL's version has moved on |
| `texts` | Each text that one of the others names by its digest |
| `edits` | Each page of this pass that has noise, with those of its differences that are not |
| `lessons` | Each origin on which noise has been looked for |
| `doubts` | Each URL whose answer has been held back in the last passes, with their number |
"""

import hashlib
import json
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sitecomb.common import limits
from sitecomb.common.model import ChangeCounts, Reason, Verdict, VersionText
from sitecomb.store.database import Database

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_SHAPE = 12  # characters of a config hash
_ROW_BYTES = 300
# A longer text is kept only while a change needs it. It can be read again from an output's copy.
_LASTING_TEXT = 50_000  # bytes, packed
# Rows of these kinds only move a version on. Its bytes differ and its text does not, or it has come
# and gone between two finished passes.
_SILENT, _BRIEF = "unchanged", "brief"
NOISE = "noise"  # the kind of a row whose page differs, and has not been edited
_FETCHED = "('RESULT', 'UNSEARCHED', 'UNSEARCHED_LARGE')"
# A pass has not checked a URL that failed so, nor a known one that it was kept from in any way.
_FAILED = tuple(r.name for r in Reason if r.incomplete and r.verdict is Verdict.FAILED)
_KEPT_FROM = (
    *(r.name for r in Reason if r.incomplete and r.verdict is Verdict.SKIPPED),
    *(Reason.FORBIDDEN.name, Reason.ROBOTS.name),
)
_UNCHECKED = f"""FROM urls u WHERE reason IN {_FAILED} OR (reason IN {_KEPT_FROM}
AND EXISTS (SELECT 1 FROM versions v WHERE v.url = u.url AND is_gone = 0))"""
_NEXT = "(SELECT coalesce(max(number), 0) + 1 FROM comparisons)"
_IN_PASS = "SELECT 1 FROM urls u WHERE u.url = v.url"
_READING = "SELECT digest FROM readings r WHERE r.url = {0}.url AND r.sha256 = {0}.sha256"
# A result that was never fetched, as for `list`, has only its row in a listing to go by.
_RESULTS = f"""
SELECT u.url, coalesce(d.size, u.size) AS size, d.sha256, CASE WHEN d.sha256 IS NULL
    THEN coalesce(CAST(u.size AS text), '') || ' ' || coalesce(u.modified, '') END AS stamp
FROM urls u LEFT JOIN documents d ON d.url = u.url WHERE u.reason IN {_FETCHED}"""
_REDIRECTS = """
SELECT u.url, CAST(NULL AS bigint) AS size, CAST(NULL AS text) AS sha256, 'redirect' AS stamp
FROM urls u WHERE u.reason = 'REDIRECT'
AND EXISTS (SELECT 1 FROM versions v WHERE v.url = u.url AND v.is_gone = 0)"""
# These have a file although they failed, as one that does not match its checksum has.
_SAVED_ONLY = """
SELECT url FROM urls u WHERE verdict = 3 AND EXISTS (SELECT 1 FROM files f WHERE f.url = u.url)"""
_DIFFERENCES = f"""
SELECT {_NEXT}, url, CASE
    WHEN is_gone = 1 THEN 'new'
    WHEN old_text IS NOT NULL AND new_text IS NOT NULL
        THEN CASE WHEN old_text = new_text THEN '{_SILENT}'
            WHEN edits = '[]' THEN '{NOISE}' ELSE 'changed' END
    WHEN old_sha256 != sha256 OR old_stamp != stamp OR 'redirect' IN (old_stamp, stamp)
        THEN 'changed'
    ELSE '{_SILENT}' END,
    old_size, old_sha256, old_text, size, sha256, new_text, stamp, edits
FROM (
    SELECT n.*, coalesce(v.is_gone, 1) AS is_gone, v.size AS old_size, v.sha256 AS old_sha256,
        v.stamp AS old_stamp, coalesce(v.text, ({_READING.format("v")})) AS old_text,
        r.digest AS new_text, e.edits
    FROM ({{0}}) n LEFT JOIN versions v ON v.url = n.url
    LEFT JOIN readings r ON r.url = n.url AND r.sha256 = n.sha256
    LEFT JOIN edits e ON e.url = n.url AND e.text = r.digest
    WHERE coalesce(v.sha256, v.stamp, '') != coalesce(n.sha256, n.stamp)
        OR r.digest != coalesce(v.text, '')
) different"""
_SINCE = "v.url IN (SELECT url FROM changes WHERE comparison >= ?"
_EDITED = f"""
SELECT * FROM (
    SELECT v.url, coalesce(v.text, ({_READING.format("v")})) AS old_text, r.digest AS new_text,
        NOT {_SINCE}) AS was_steady,
        (d.last_modified IS NOT NULL OR d.etag LIKE ?)
            AND NOT {_SINCE} AND change != 'new') AS is_vouched_for, u.id
    FROM readings r CROSS JOIN documents d CROSS JOIN versions v CROSS JOIN urls u
    WHERE d.url = r.url AND d.sha256 = r.sha256 AND v.url = r.url AND v.is_gone = 0
        AND u.url = r.url AND u.reason IN {_FETCHED}
) n WHERE old_text != new_text ORDER BY id"""
_ADD_GONE = f"""
INSERT INTO changes (comparison, url, change, old_size, old_sha256, old_text)
SELECT {_NEXT}, url, CASE is_gone WHEN 0 THEN 'gone' ELSE '{_BRIEF}' END, size, sha256, text
FROM versions v WHERE coalesce(is_gone, 0) = 0 AND """
# The URLs that an earlier pass has found gone, and that have not come back.
GONE_BEFORE = f"""
SELECT url FROM versions v WHERE is_gone = 1 AND NOT EXISTS ({_IN_PASS} AND u.verdict = 1)"""
# Those, and the ones that this pass has not found. Until it ends, that may be for a bad night.
GONE = f"""{GONE_BEFORE}
UNION SELECT url FROM changes WHERE comparison = {_NEXT} AND change IN ('gone', '{_BRIEF}')
UNION SELECT url FROM urls WHERE reason = 'MISSING'"""


class ComparedPass(NamedTuple):
    """One finished pass. The first has nothing before it, and so no counts."""

    number: int
    ended: float
    counts: ChangeCounts | None


class Side(NamedTuple):
    """What a URL held before or after a change. All is None if it held nothing."""

    size: int | None
    sha256: str | None
    text: str | None  # a digest


class UrlStep(NamedTuple):
    """One URL's change in one pass."""

    url: str
    change: str
    old: Side
    new: Side
    edits: str | None = None  # as JSON: `refresh.noise.Edit`s, if the page has noise too


class Edited(NamedTuple):
    """A page of this pass whose text differs from the last version's. Both are digests."""

    url: str
    old: str
    new: str
    was_steady: bool  # the last whole pass found no difference in it, nor has any since
    is_vouched_for: bool  # it has a strong validator, and did not differ in the last pass


def digest_of_text(gist: str) -> str:
    """Return the name of a page's text or, given a document's SHA-256, of that document's."""
    return hashlib.sha256(gist.encode(errors="replace")).hexdigest()[:32]


def pack(text: str) -> bytes:
    """Return a text as it is stored."""
    return zstd.compress(text.encode(errors="replace"), 3)


def unpack(packed: bytes) -> str:
    """Return a stored text."""
    return zstd.decompress(packed).decode()


def pack_bytes(body: bytes) -> bytes:
    """Return a body as it is stored. A first pass does this for every page, so it is quick."""
    return zstd.compress(body, 1)


def unpack_bytes(packed: bytes) -> bytes:
    """Return a stored body."""
    return zstd.decompress(packed)


class Versions:
    """Reads and writes those tables, in bulk."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def __bool__(self) -> bool:
        return self._db.execute("SELECT 1 FROM comparisons LIMIT 1").fetchone() is not None

    def last_ended(self) -> float | None:
        """Return when the last finished pass ended."""
        ended: float | None = self._db.execute("SELECT max(ended) FROM comparisons").fetchone()[0]
        return ended

    def text_of(self, url: str, sha256: str) -> bytes | None:
        """Return the packed text of one of the URL's bodies, if it has been read and is kept."""
        query = (
            "SELECT packed FROM texts WHERE digest = coalesce("
            "(SELECT text FROM versions WHERE url = ? AND sha256 = ?), "
            "(SELECT digest FROM readings WHERE url = ? AND sha256 = ?))"
        )
        row = self._db.execute(query, (url, sha256) * 2).fetchone()
        return row[0] if row else None

    def add_text(self, url: str, text: VersionText) -> None:
        """Remember the text of one of the URL's bodies."""
        self._db.replace("readings", (url, text.sha256, text.digest))
        if text.packed is not None:
            query = "INSERT INTO texts VALUES (?, ?) ON CONFLICT (digest) DO NOTHING"
            self._db.write(query, (text.digest, text.packed), key=text.digest)

    def forget_readings(self, url: str) -> None:
        """Forget which texts the URL's bodies have had."""
        self._db.execute("DELETE FROM readings WHERE url = ?", (url,))

    def reading_of(self, url: str) -> str | None:
        """Return the text of a URL that has only one."""
        row = self._db.execute("SELECT digest FROM readings WHERE url = ?", (url,)).fetchone()
        return self.text(row[0]) if row else None

    def edited(self) -> list[Edited]:
        """List the pages of this pass whose texts differ, in the order in which they were found."""
        # A pass that has left URLs unchecked does not show that they were steady.
        whole = (each for each in self.comparisons() if each.counts and not each.counts.unchecked)
        since = max((each.number for each in whole), default=0)
        rows = self._db.execute(_EDITED, (since, '"%', since)).fetchall()
        return [
            Edited(url, old, new, bool(since and a), bool(b)) for url, old, new, a, b, _ in rows
        ]

    def keep_edits(self, page: Edited, edits: Sequence[object] | None) -> None:
        """Store the edits of a page, or None if it has no noise."""
        self._db.execute("DELETE FROM edits WHERE url = ?", (page.url,))
        if edits is not None:
            row = page.url, page.new, json.dumps(edits)
            self._db.execute("INSERT INTO edits VALUES (?, ?, ?)", row)

    def lessons(self, origin: str) -> str | None:
        """Return what has been learned of the origin's noise."""
        row = self._db.execute("SELECT data FROM lessons WHERE origin = ?", (origin,)).fetchone()
        return row[0] if row else None

    def keep_lessons(self, origin: str, data: str) -> None:
        """Store what has been learned of the origin's noise."""
        query = "INSERT INTO lessons VALUES (?, ?) ON CONFLICT (origin) DO UPDATE SET data = ?"
        self._db.execute(query, (origin, data, data))

    def count_doubt(self, url: str) -> int:
        """Note that this pass doubts the URL's answer, and return how many passes in a row have."""
        db, number = self._db, self.next_number()
        row = db.execute("SELECT passes, last FROM doubts WHERE url = ?", (url,)).fetchone()
        passes = row[0] + (row[1] != number) if row else 1
        db.execute("DELETE FROM doubts WHERE url = ?", (url,))
        db.execute("INSERT INTO doubts VALUES (?, ?, ?)", (url, passes, number))
        return int(passes)

    def next_number(self) -> int:
        """Return the number that this pass will have among the finished ones."""
        return self._number(f"SELECT {_NEXT}")

    def count_noise(self) -> int:
        """Count the pages of this pass that `compare` has found to differ only in noise."""
        query = f"SELECT count(*) FROM changes WHERE comparison = {_NEXT} AND change = ?"
        return self._number(query, NOISE)

    def is_gone(self, url: str) -> bool:
        """Whether the URL was a result, and the last finished pass that could tell had it gone."""
        query = (
            "SELECT coalesce((SELECT is_gone FROM versions WHERE url = ?), (SELECT count(*) "
            f"FROM changes WHERE url = ? AND change = 'gone' AND comparison < {_NEXT}))"
        )
        return bool(self._number(query, url, url))

    def change_of(self, url: str) -> str:
        """Say whether a result of this pass is new, changed or unchanged, as far as is known."""
        query = _DIFFERENCES.format(f"{_RESULTS} AND u.url = ?")
        row = self._db.execute(query, (url,)).fetchone()
        return row[2] if row and row[2] != NOISE else _SILENT

    def count_remaining(self, shape: str) -> int:
        """Count the results of this crawl at the last finished pass that are not gone now."""
        return self._number(
            f"SELECT count(*) FROM (SELECT url FROM versions v WHERE is_gone = 0 "
            f"AND (shape = ? OR EXISTS ({_IN_PASS})) EXCEPT SELECT url FROM ({GONE}) gone) kept",
            shape[:_SHAPE],
        )

    def unreached(self, shape: str) -> list[str]:
        """List the URLs that a pass with these options last found, and that this one has not."""
        query = (
            f"SELECT url FROM versions v WHERE coalesce(is_gone, 0) = 0 AND shape = ? "
            f"AND NOT EXISTS ({_IN_PASS})"
        )
        return [url for (url,) in self._db.stream(query, (shape[:_SHAPE],))]

    def unchecked(self) -> Iterator[tuple[str, Reason, str]]:
        """Yield the URLs that this pass has met and could not compare, each with how it ended."""
        rows = self._db.stream(f"SELECT url, reason, detail {_UNCHECKED} ORDER BY id")
        return ((url, Reason[name], detail) for url, name, detail in rows)

    def compare(self, unreachable: list[str], hidden: int) -> ChangeCounts:
        """Write down what this pass has changed. `hidden` more URLs were not reached either."""
        db = self._db
        for now in (_RESULTS, _REDIRECTS):
            db.execute(f"INSERT INTO changes {_DIFFERENCES.format(now)}")
        db.execute(_ADD_GONE + "url IN (SELECT url FROM urls WHERE reason = 'MISSING')")
        db.execute(f"{_ADD_GONE} url {db.dialect.one_of}", (json.dumps(unreachable),))
        query = (
            f"SELECT change, count(*), count(CASE stamp WHEN 'redirect' THEN 1 END) FROM changes "
            f"WHERE comparison = {_NEXT} GROUP BY 1"
        )
        rows = db.execute(query).fetchall()
        found = {kind: number for kind, number, _ in rows}
        new, changed, gone = (found.get(kind, 0) for kind in ("new", "changed", "gone"))
        results = self._number(f"SELECT count(*) FROM urls WHERE reason IN {_FETCHED}")
        failed = self._number(f"SELECT count(*) {_UNCHECKED}")
        unchanged = results + sum(moved for *_, moved in rows) - new - changed
        return ChangeCounts(new, changed, gone, unchanged, failed + hidden)

    def withdraw(self) -> None:
        """Forget what `compare` has written, as the pass goes on or is given up."""
        self._db.execute(f"DELETE FROM changes WHERE comparison = {_NEXT}")

    def give_up(self, shape: str) -> None:
        """Note the new results of a pass that stays unfinished, as their files may have to go."""
        self._watch(shape, f"SELECT url FROM urls WHERE reason IN {_FETCHED} UNION {_SAVED_ONLY}")

    def accept(self, shape: str, counts: ChangeCounts | None, ended: float) -> None:
        """Move the versions on to this pass, which has been compared unless it is the first."""
        db, number, shape = self._db, self.next_number(), shape[:_SHAPE]
        own = f"FROM changes WHERE comparison = {number}"
        if counts is None:
            now = f"SELECT n.*, ({_READING.format('n')}), ?, 0 FROM ({_RESULTS}) n"
        else:
            db.execute(f"DELETE FROM versions WHERE url IN (SELECT url {own})")
            db.execute(
                "UPDATE versions AS v SET shape = ? "
                f"WHERE shape != ? AND EXISTS ({_IN_PASS} AND u.reason IN {_FETCHED})",
                (shape, shape),
            )
            is_gone = f"CASE WHEN change IN ('gone', '{_BRIEF}') THEN 1 ELSE 0 END"
            now = f"SELECT url, size, sha256, stamp, text, ?, {is_gone} {own}"
        db.execute(f"INSERT INTO versions {now}", (shape,))
        self._watch(shape, _SAVED_ONLY)
        if counts is None:
            strays = f"SELECT DISTINCT url FROM files WHERE url {db.dialect.one_of}"
            self._watch(shape, strays, json.dumps(list(self._no_longer_listed())))
        db.execute(f"DELETE {own} AND change IN ('{_SILENT}', '{_BRIEF}')")
        db.execute("DELETE FROM edits")
        db.execute(
            "DELETE FROM doubts WHERE url IN "
            "(SELECT url FROM urls WHERE verdict = 1 OR reason IN ('MISSING', 'FORBIDDEN'))"
        )
        # Noise must not push edits out of the history.
        noisy_passes = limits.NOISE_BYTES // (self._weight(f"{own} AND change = '{NOISE}'") + 1)
        query = "DELETE FROM changes WHERE comparison < ? AND change = ?"
        db.execute(query, (number - min(noisy_passes, limits.HISTORY_PASSES), NOISE))
        row = number, ended, json.dumps(counts), self._weight(f"{own} AND change != '{NOISE}'")
        db.execute("INSERT INTO comparisons VALUES (?, ?, ?, ?)", row)
        self._trim()

    def comparisons(self) -> list[ComparedPass]:
        """List the passes that are remembered, oldest first. Changes are kept after the first."""
        rows = self._db.execute("SELECT number, ended, counts FROM comparisons ORDER BY 1")
        parsed = ((number, ended, json.loads(counts)) for number, ended, counts in rows)
        return [ComparedPass(n, ended, c and ChangeCounts(*c)) for n, ended, c in parsed]

    def steps(self, after: int, last: int) -> Iterator[UrlStep]:
        """Yield the changes of the passes after one, up to `last`, by URL and then by pass."""
        rows = self._db.stream(
            "SELECT url, change, old_size, old_sha256, old_text, size, sha256, text, edits "
            "FROM changes WHERE comparison > ? AND comparison <= ? ORDER BY url, comparison",
            (after, last),
        )
        return (UrlStep(row[0], row[1], Side(*row[2:5]), Side(*row[5:8]), row[8]) for row in rows)

    def text(self, digest: str | None) -> str | None:
        """Return the text that has that digest, if it is kept."""
        row = self._db.execute("SELECT packed FROM texts WHERE digest = ?", (digest,)).fetchone()
        return unpack(row[0]) if row else None

    def _weight(self, rows: str) -> int:
        """Return about how many bytes some rows of `changes` take, with their texts."""
        own = f"SELECT count(*) * {_ROW_BYTES} + coalesce(sum(length(edits)), 0) {rows}"
        return self._number(
            f"SELECT ({own}) + coalesce(sum(length(packed)), 0) "
            f"FROM texts WHERE digest IN (SELECT old_text {rows} UNION SELECT text {rows})"
        )

    def _watch(self, shape: str, query: str, *values: str) -> None:
        """Give these URLs an empty version if they have none, so that a pass can find them gone."""
        self._db.execute(
            f"INSERT INTO versions (url, shape) SELECT url, ? FROM ({query}) n "
            "WHERE NOT EXISTS (SELECT 1 FROM versions v WHERE v.url = n.url)",
            (shape[:_SHAPE], *values),
        )

    def _no_longer_listed(self) -> Iterator[str]:
        """Yield the saved URLs that went before the history began, as the listing above shows."""
        db = self._db
        unseen = db.execute(f"SELECT url FROM files v WHERE NOT EXISTS ({_IN_PASS})").fetchall()
        query = (
            "SELECT u.url, coalesce(d.is_listing * u.has_links, 0) FROM urls u "
            "LEFT JOIN documents d ON d.url = u.url WHERE u.url LIKE ?"
        )
        is_listed = dict(db.execute(query, ("%/",)).fetchall()) if unseen else {}
        for (url,) in unseen:
            above = (url[: end + 1] for end in reversed(range(len(url))) if url[end] == "/")
            if next((is_listed[folder] for folder in above if folder in is_listed), False):
                yield url

    def _trim(self) -> None:
        """Drop the passes beyond the limits, and all that only they needed."""
        db, total = self._db, 0
        rows = db.execute("SELECT number, weight FROM comparisons ORDER BY 1 DESC").fetchall()
        for kept, (number, weight) in enumerate(rows):
            total += weight
            if kept >= limits.HISTORY_PASSES or (kept and total > limits.HISTORY_BYTES):
                # It stays as the oldest, to say how far back the history reaches.
                db.execute("DELETE FROM comparisons WHERE number < ?", (number,))
                db.execute("DELETE FROM changes WHERE comparison <= ?", (number,))
                break
        db.execute(
            "DELETE FROM versions AS v WHERE is_gone = 1 "
            "AND NOT EXISTS (SELECT 1 FROM files f WHERE f.url = v.url)"
        )
        # A body that was fetched by a pass that was given up has still to be compared.
        db.execute(
            "DELETE FROM readings AS r WHERE NOT EXISTS (SELECT 1 FROM versions v, documents d "
            "WHERE v.url = r.url AND d.url = r.url AND v.sha256 != d.sha256 "
            "AND r.sha256 IN (v.sha256, d.sha256))"
        )
        if db.execute("SELECT 1 FROM texts LIMIT 1").fetchone():
            db.execute(
                "DELETE FROM texts WHERE digest IN (SELECT digest FROM texts "
                "EXCEPT SELECT text FROM versions JOIN texts ON digest = text "
                f"WHERE length(packed) <= {_LASTING_TEXT} "
                "EXCEPT SELECT text FROM changes EXCEPT SELECT old_text FROM changes "
                "EXCEPT SELECT digest FROM readings)"
            )

    def _number(self, query: str, *values: str) -> int:
        return int(self._db.execute(query, values).fetchone()[0])
