"""Asks how a site stands in this pass, for the steps that judge a refresh."""

from itertools import takewhile
from operator import eq
from typing import NamedTuple

from sitecomb.common import limits, media, urls
from sitecomb.common.model import AS_LISTED, Reason, Role
from sitecomb.store import notes
from sitecomb.store.database import Database
from sitecomb.store.frontier import COLUMNS, Record, record_of

# Those of an origin's URLs that have given content, which has been taken.
_WELL = (
    "FROM urls u LEFT JOIN documents d ON d.url = u.url WHERE u.url >= ? AND u.url < ? "
    "AND u.reason IN ('RESULT', 'LISTING', 'UNSEARCHED', 'UNSEARCHED_LARGE', 'UNRENDERED')"
)
_KNOWN = (
    "FROM versions v LEFT JOIN documents d ON d.url = v.url "
    "WHERE v.url >= ? AND v.url < ? AND v.is_gone = 0"
)
_SHAPE = f"substr({notes.CONFIG_HASH.sql}, 2, 12)"
_NEIGHBOURS = 20


class Census(NamedTuple):
    """Counts an origin's URLs by how they have fared. Those in quarantine are in none of these."""

    well: int
    well_pages: int
    well_listings: int
    missing: int  # the last pass had them, and now they are not found
    missing_pages: int
    unreached: int  # the last pass had them, and nothing has led to them
    unreached_pages: int

    def is_most(self, count: int, pages: int) -> bool:
        """Whether so many URLs outnumber those that are well, or so many pages the pages.

        However many pictures and stylesheets still answer, they do not make up for the pages.
        """
        return count > max(self.well, 2) or pages > max(self.well_pages + self.well_listings, 2)


class PassQueries:
    """Reads the frontier together with the stored documents and the last pass's versions."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def census(self, origin: str) -> Census:
        """Count the origin's URLs."""
        span, execute = _span(origin), self._db.execute
        pages = "count(CASE WHEN d.family = 'page' AND d.is_listing = 0 THEN 1 END)"
        listings = "count(CASE d.is_listing WHEN 1 THEN 1 END)"
        well = execute(f"SELECT count(*), {pages}, {listings} {_WELL}", span).fetchone()
        in_pass = "SELECT 1 FROM urls u WHERE u.url = v.url"
        missing, unreached = (
            execute(f"SELECT count(*), {pages} {_KNOWN} AND {condition}", span).fetchone()
            for condition in (
                f"EXISTS ({in_pass} AND u.reason = 'MISSING')",
                f"v.shape = {_SHAPE} AND NOT EXISTS ({in_pass})",
            )
        )
        return Census(*well, *missing, *unreached)

    def seeds_on(self, origin: str) -> list[Record]:
        """Return some of the origin's seeds and the URLs that they redirect to, in order."""
        query = (
            f"SELECT id, {COLUMNS} FROM urls WHERE url >= ? AND url < ? AND role >= ? "
            "AND reason != ? ORDER BY verdict, id LIMIT 10"
        )
        values = *_span(origin), Role.FORWARDED.value, Reason.REDIRECT.name
        return list(map(record_of, self._db.execute(query, values).fetchall()))

    def newly_missing(self, *, or_saved: bool) -> list[str]:
        """List the URLs that are not found, and that the last pass had or that have a file."""
        saved = "OR EXISTS (SELECT 1 FROM files f WHERE f.url = u.url)" if or_saved else ""
        query = (
            "SELECT url FROM urls u WHERE reason = 'MISSING' AND (EXISTS (SELECT 1 FROM versions v "
            f"WHERE v.url = u.url AND coalesce(v.is_gone, 0) = 0) {saved})"
        )
        return [url for (url,) in self._db.execute(query).fetchall()]

    def nearest_results(self, url: str, unless: str = "") -> list[str]:
        """Return the small result nearest to the URL, of those that this pass has requested.

        If that has another ending, add the nearest with the same, which the same program may serve.
        """
        first, last = _span("/".join(url.split("/", 3)[:3]))
        query = (
            f"SELECT u.url, d.size {_WELL} AND d.is_listing = 0 AND d.size <= ? AND u.url != ? "
            f"AND u.detail != '{AS_LISTED}' "
            f"ORDER BY u.url {{}} LIMIT {_NEIGHBOURS}"
        )
        rows = [
            row
            for span, order in (((first, url), "DESC"), ((url, last), "ASC"))
            for row in self._db.execute(query.format(order), (*span, limits.COMPARED_BYTES, unless))
        ]
        rows.sort(key=lambda row: (-_shared(url, row[0]), row[1]))
        alike = [row for row in rows if _ending(row[0]) == _ending(url)]
        return list(dict.fromkeys(row[0] for row in rows[:1] + alike[:1]))

    def spread_of_results(self, origin: str, count: int) -> list[str]:
        """Return so many small results of this pass, evenly spread over the origin."""
        query = f"SELECT u.url {_WELL} AND d.size <= {limits.COMPARED_BYTES // 10}"
        return self._spread(query, "u.url", origin, count)

    def spread_of_pages(self, origin: str, count: int) -> list[str]:
        """Return so many stored pages that the site still has, evenly spread over the origin."""
        query = (
            "SELECT d.url FROM documents d WHERE d.url >= ? AND d.url < ? AND d.family = 'page' "
            "AND d.is_listing = 0 AND (EXISTS "
            "(SELECT 1 FROM versions v WHERE v.url = d.url AND v.is_gone = 0) OR EXISTS "
            "(SELECT 1 FROM urls u WHERE u.url = d.url AND u.verdict = 1))"
        )
        return self._spread(query, "d.url", origin, count)

    def pages_of_a_size(self, origin: str, least: int, most: int, limit: int) -> list[str]:
        """List this pass's pages that have so many bytes, the last first."""
        query = (
            f"SELECT u.url {_WELL} AND d.family = 'page' AND d.size BETWEEN ? AND ? "
            "ORDER BY u.id DESC LIMIT ?"
        )
        values = *_span(origin), least, most, limit
        return [url for (url,) in self._db.execute(query, values).fetchall()]

    def has_other_values(self, url: str) -> bool:
        """Whether another known URL differs from this one in its last parameter alone."""
        start = url.rpartition("=")[0]
        query = "SELECT 1 FROM documents WHERE url > ? AND url < ? AND url != ? LIMIT 1"
        return self._db.execute(query, (start + "=", start + ">", url)).fetchone() is not None

    def _spread(self, query: str, order: str, origin: str, count: int) -> list[str]:
        span = _span(origin)
        (total,) = self._db.execute(f"SELECT count(*) FROM ({query}) n", span).fetchone()
        step = max(total / count, 1)
        wanted = {int((number + 0.5) * step) for number in range(count)}
        rows = self._db.stream(f"{query} ORDER BY {order}", span)
        return [url for number, (url,) in enumerate(rows) if number in wanted]


def _ending(url: str) -> str:
    return media.extension(urls.name(url))


def _shared(url: str, other: str) -> int:
    """Count the characters with which both start."""
    return sum(takewhile(bool, map(eq, url, other)))


def _span(origin: str) -> tuple[str, str]:
    """Return the bounds between which an origin's URLs sort."""
    return origin + "/", origin + "0"
