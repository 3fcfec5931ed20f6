"""Puts the questions of `status`, `why`, `report` and the summary to a state. None writes.

A task that is no page is the crawl's own request, such as a session id probe. No answer here
passes one off as a URL of the site.
"""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sitecomb.common.model import AS_LISTED, UNCHANGED, Reason, Role, TaskKind, Verdict
from sitecomb.store.files import raw_bytes
from sitecomb.store.state import IS_A_RESULT, State

_ROWS = f"FROM results r CROSS JOIN urls u WHERE {IS_A_RESULT}"
_ENDED = "SELECT u.url, u.reason, u.detail, p.url FROM urls u LEFT JOIN urls p ON p.id = u.parent"


class Interval(NamedTuple):
    """Counts some seconds of one host's traffic."""

    number: int
    requests: int
    refusals: int
    allowed_rate: float | None  # None if the pace was lifted for any of them


class UrlStatus(NamedTuple):
    """Says how a URL ended, or that it is queued."""

    url: str
    outcome: str  # done, queued, skipped or failed
    reason: str | None  # one of a closed set, such as "missing"; None while queued
    detail: str  # for a redirect, its target
    description: str  # the reason and the detail, for people
    parent: str | None = None  # in a report, the page that led to it

    @classmethod
    def of(cls, url: str, reason: Reason | None, detail: str, parent: str = "") -> "UrlStatus":
        url, parent = _address(url), _address(parent)
        detail = _address(detail) if reason is Reason.REDIRECT else detail
        if reason is None:
            return cls(url, "queued", None, "", "queued")
        text = reason.phrase + f" ({detail})" * bool(detail)
        if reason is Reason.RESULT:
            text = reason.phrase + ", unchanged since the last pass" * (detail == UNCHANGED)
            text += ", with no request: its listing shows the saved file" * (detail == AS_LISTED)
        elif reason is Reason.REDIRECT:
            text = f"redirected to {detail}"
        outcome = reason.verdict.name.lower()
        return cls(url, outcome, reason.name.lower(), detail, text, parent or None)


class StateQueries:
    """Runs each query on either database."""

    def __init__(self, state: State) -> None:
        self._ask, self._stream, self._dialect = state.db.execute, state.db.stream, state.db.dialect
        self._count = self._dialect.leading_number.format("r.data")

    def tally(self) -> Iterator[tuple[str, Reason | None, int]]:
        """Count the URLs of each origin that ended for each reason."""
        query = "SELECT origin, reason, count(*) FROM urls GROUP BY 1, 2"
        return ((o, Reason[name] if name else None, n) for o, name, n in self._ask(query))

    def count_pages(self) -> int:
        """Count the results that are pages. One that was listed but not fetched goes by name."""
        query = (
            "SELECT count(*) FROM urls u LEFT JOIN documents d ON d.url = u.url WHERE "
            "u.reason = 'RESULT' AND coalesce(d.family = 'page', u.url LIKE ? OR u.url LIKE ?)"
        )
        return int(self._ask(query, ("%.html", "%.htm")).fetchone()[0])

    def loads(self) -> dict[str, list[int]]:
        """Return each host's requests, refusals and bytes."""
        query = "SELECT host, sum(requests), sum(refusals), sum(bytes) FROM traffic GROUP BY host"
        return {host: sums for host, *sums in self._ask(query)}

    def fastest_pace(self, host: str) -> float | None:
        query = "SELECT max(allowed_rate) FROM traffic WHERE host = ?"
        pace: float | None = self._ask(query, (host,)).fetchone()[0]
        return pace

    def traffic(self, host: str, seconds: int) -> list[Interval]:
        query = (
            "SELECT second / ?, sum(requests), sum(refusals), "
            "CASE WHEN count(allowed_rate) = count(*) THEN avg(allowed_rate) END "
            "FROM traffic WHERE host = ? GROUP BY 1 ORDER BY 1"
        )
        return [Interval(*row) for row in self._ask(query, (seconds, host))]

    def sizes(self) -> Iterator[tuple[str, int | None, str | None]]:
        """Yield each result's URL, with its size and its type where they are known."""
        return self._stream(
            f"SELECT u.url, coalesce(d.size, {self._count}, u.size), d.extension "
            "FROM urls u LEFT JOIN documents d ON d.url = u.url "
            "LEFT JOIN results r ON d.size IS NULL AND r.url_id = u.id AND r.output = 'list' "
            "WHERE u.reason = 'RESULT'"
        )

    def ended_as(self, reasons: Iterable[Reason], limit: int) -> list[UrlStatus]:
        """Return the first URLs that were found, of those that ended for these reasons."""
        names = json.dumps([reason.name for reason in reasons])
        return self._ended(f"u.reason {self._dialect.one_of} ORDER BY u.id LIMIT ?", names, limit)

    def redirects_to(self, targets: list[str]) -> list[UrlStatus]:
        condition = f"u.reason = 'REDIRECT' AND u.detail {self._dialect.one_of}"
        return self._ended(condition, json.dumps(targets))

    def _ended(self, condition: str, *values: str | int) -> list[UrlStatus]:
        rows = self._ask(f"{_ENDED} WHERE {condition}", values)
        return [UrlStatus.of(url, Reason[name], text, by or "") for url, name, text, by in rows]

    def links(self) -> Iterator[tuple[str, bytes]]:
        """Yield each crawled page or sitemap with its packed links."""
        rows = self._stream(
            "SELECT u.url, d.links FROM urls u CROSS JOIN documents d WHERE d.url = u.url "
            "AND u.has_links = 1 AND u.reason NOT IN ('REDIRECT', 'DUPLICATE') "
            "AND d.links IS NOT NULL ORDER BY u.id"
        )
        return ((_address(url), packed) for url, packed in rows)

    def count(self, output: str) -> int:
        rows: int = self._ask(f"SELECT count(*) {_ROWS}", (output,)).fetchone()[0]
        return rows

    def counts(self, output: str) -> tuple[int, int, int]:
        """Of rows that start with a count, return how many, how many are above 0, and the sum."""
        query = f"SELECT count(*), count(nullif({self._count}, 0)), sum({self._count}) {_ROWS}"
        rows, above_zero, total = self._ask(query, (output,)).fetchone()
        return rows, above_zero, total or 0

    def highest(self, output: str, limit: int) -> Iterator[tuple[str, str]]:
        """Yield the URLs and rows with the highest counts, singly as a row may be large."""
        count = self._count
        query = f"SELECT u.url, r.id {_ROWS} AND {count} > 0 ORDER BY {count} DESC, u.url LIMIT ?"
        for url, row in self._ask(query, (output, limit)).fetchall():
            yield url, self._ask("SELECT data FROM results WHERE id = ?", (row,)).fetchone()[0]

    def rows_of(self, url_id: int) -> dict[str, str]:
        """Return a URL's rows by output. Those that a policy makes for itself are left out."""
        rows = self._ask("SELECT output, data FROM results WHERE url_id = ?", (url_id,))
        return {output: data for output, data in rows if not output.startswith("#")}

    def has_own_rows(self) -> bool:
        """Whether a policy has made any row for itself, as that of a link check does."""
        return bool(self._ask("SELECT 1 FROM results WHERE output LIKE '#%' LIMIT 1").fetchone())

    def row(self, url: str, name: str) -> str | None:
        """Return a URL's row of that name, however the URL has ended."""
        query = "SELECT r.data FROM urls u JOIN results r ON r.url_id = u.id "
        found = self._ask(query + "WHERE u.url = ? AND r.output = ?", (url, name)).fetchone()
        return found[0] if found else None

    def having(self, name: str) -> list[str]:
        """Return the URLs that have a row of that name, however they have ended."""
        query = "SELECT u.url FROM results r JOIN urls u ON u.id = r.url_id WHERE r.output = ?"
        return sorted(url for (url,) in self._ask(query, (name,)))

    def failures(self) -> Iterator[tuple[Reason, UrlStatus]]:
        """Yield each URL that failed, in the order found."""
        names = json.dumps([reason.name for reason in Reason if reason.verdict is Verdict.FAILED])
        query = f"{_ENDED} WHERE u.reason {self._dialect.one_of} ORDER BY u.id"
        for url, name, detail, parent in self._stream(query, (names,)):
            yield Reason[name], UrlStatus.of(url, Reason[name], detail, parent or "")

    def answering(self, limit: int) -> list[str]:
        """Return the first URLs that answered with content."""
        query = "SELECT url FROM urls WHERE reason IN ('RESULT', 'CHECKED', 'DUPLICATE') "
        return [url for (url,) in self._ask(query + "ORDER BY id LIMIT ?", (limit,))]

    def path_of(self, url: str, layout: str | None) -> str | None:
        query = "SELECT path FROM files WHERE url = ? ORDER BY layout != ? LIMIT 1"
        row = self._ask(query, (url, layout or "")).fetchone()
        return raw_bytes.to_surrogates(row[0]) if row else None

    def archived(self, url: str) -> dict[str, str]:
        """Return the names of the WARC and WET files that have its latest records."""
        query = (
            "SELECT CASE kind WHEN 'text' THEN 'WET' ELSE 'WARC' END, name FROM records "
            "JOIN segments ON segment = number WHERE url = ? ORDER BY 1, records.rowid"
        )
        return dict(self._ask(query, (url,)))

    def around(self, url: str, each_side: int) -> list[str]:
        """Return the URLs that sort next to this one."""
        before = "SELECT url FROM urls WHERE url < ? ORDER BY url DESC LIMIT ?"
        after = "SELECT url FROM urls WHERE url >= ? ORDER BY url LIMIT ?"
        return [row[0] for query in (before, after) for row in self._ask(query, (url, each_side))]

    def containing(self, text: str, limit: int) -> list[str]:
        query = (
            f"SELECT url FROM urls WHERE {self._dialect.position}(lower(url), lower(?)) > 0 "
            f"ORDER BY verdict = {Verdict.SKIPPED:d}, length(url) LIMIT ?"
        )
        return [url for (url,) in self._ask(query, (text, limit))]

    def seeds(self, limit: int) -> list[str]:
        query = f"SELECT url FROM urls WHERE role = {Role.SEED:d} ORDER BY id LIMIT ?"
        return [url for (url,) in self._ask(query, (limit,))]

    def on_seed_sites(self, target: str) -> list[str]:
        """Return the first URL, if any, with this path and query on the site of any seed."""
        query = (
            "SELECT url FROM urls WHERE url IN "
            f"(SELECT origin || ? FROM urls WHERE role = {Role.SEED:d}) ORDER BY id LIMIT 1"
        )
        return [url for (url,) in self._ask(query, (target,))]

    def with_escapes(self, origin: str) -> Iterator[str]:
        query = "SELECT url FROM urls WHERE url > ? AND url < ? AND "
        query += f"{self._dialect.position}(url, '%') > 0"
        return (url for (url,) in self._stream(query, (origin + "/", origin + "0")))


def _address(name: str) -> str:
    """Return the URL of the site that a task was for, or its name if it was a probe."""
    for kind in (TaskKind.SITEMAP, TaskKind.MENU, TaskKind.CHECKSUMS, TaskKind.UNLINKED):
        name = name.removesuffix(kind.name_of(""))
    return name
