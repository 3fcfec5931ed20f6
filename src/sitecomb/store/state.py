"""Holds a crawl's state beside its frontier: notes, stored documents, rows and hosts' waits.

`PASS_TABLES` are emptied when a pass begins. All other tables last as long as the state.
"""

import json
import zlib
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, TypeVar

from sitecomb.common import urls
from sitecomb.common.media import FileType
from sitecomb.common.model import ChangeCounts, Document, Facts, Reason, Row
from sitecomb.store import notes
from sitecomb.store.database import NO_LIMIT, Database
from sitecomb.store.frontier import TAKEN, Frontier
from sitecomb.store.quarantine import QuarantineTable
from sitecomb.store.versions import Versions

T = TypeVar("T")

PASS_TABLES = (
    *("urls", "results", "traffic", "roots", "streaks", "digests", "held"),
    *("variations", "yields"),
)
LASTING_NOTES = notes.keys(notes.Lifetime.STATE)
_ORDERS = {"found": "r.id", "url": "u.url", "count": "{count} DESC, u.url"}
STREAK_OF = "SELECT wordless, stale FROM streaks WHERE family = ?"
# A row outlives its verdict while the URL is queued again, and if it was read in part.
IS_A_RESULT = f"u.id = r.url_id AND r.output = ? AND coalesce(u.reason, 'RESULT') IN {TAKEN}"


class Result(NamedTuple):
    id: int
    url: str
    listed: Facts  # what a directory listing said of it
    data: str


class Restraint(NamedTuple):
    held_for: float = 0.0
    crawl_delay: float = 0.0


class State:
    """Reads and writes a crawl's state, in either database."""

    is_shared = False
    # Whose files and moves are meant. Only the workers of a shared state have other numbers.
    worker = 0

    def __init__(self, db: Database, frontier: Frontier | None = None) -> None:
        self.db = db
        self.frontier = frontier or Frontier(db)
        self.quarantine = QuarantineTable(db)
        self.versions = Versions(db)

    def transaction(self) -> AbstractContextManager[None]:
        return self.db.transaction()

    def get(self, note: notes.Note[T]) -> T:
        """Return the note's value, or its empty one."""
        row = self.db.execute("SELECT value FROM meta WHERE key = ?", (note.key,)).fetchone()
        value: T | None = json.loads(row[0]) if row else None
        return note.empty() if value is None else value

    def set(self, note: notes.Note[T], value: T) -> None:
        query = (
            "INSERT INTO meta VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value"
        )
        self.db.write(query, (note.key, json.dumps(value)), note.key)

    def subjects(self, family: notes.NoteFamily[Any]) -> list[str]:
        """List the subjects that have a note of this family."""
        rows = self.db.execute("SELECT key FROM meta WHERE key LIKE ?", (family.prefix + "%",))
        return [key.removeprefix(family.prefix) for (key,) in rows]

    def begin_run(self) -> None:
        """Drop the notes that last for one run."""
        self.db.execute(f"DELETE FROM meta WHERE key IN {notes.keys(notes.Lifetime.RUN)}")

    def begin_pass(self, config_hash: str) -> None:
        """Empty the frontier and all else that lasts for one pass, and number the next."""
        number = self.get(notes.PASSES) + 1
        self.clear_pass()
        self.set(notes.PASSES, number)
        self.set(notes.PASS, number)
        self.set(notes.CONFIG_HASH, config_hash)

    def clear_pass(self) -> None:
        for table in PASS_TABLES:
            self.db.execute(f"DELETE FROM {table}")
        self.db.execute(f"DELETE FROM meta WHERE key NOT IN {LASTING_NOTES}")

    def document(self, url: str) -> Document | None:
        row = self.db.execute("SELECT * FROM documents WHERE url = ?", (url,)).fetchone()
        if row is None:
            return None
        sha256, etag, last_modified, links, is_listing, nofollow = row[7:13]
        return Document(
            FileType(*row[1:4]),
            Facts(row[4], bool(row[5]), row[6]),
            *(sha256, etag, last_modified, links, bool(is_listing), bool(nofollow)),
            *(row[13], row[14], row[15], row[16]),
            is_shell=bool(row[17]),
            times=row[18],
            visitor=row[19],
            listed=row[20],
            links_version=row[21],
            script_needs=row[22],
            referrer_policy=row[23],
            copy=row[24],
            mirror=row[25],
            mirror_query=row[26],
            has_moved=bool(row[27]),
            has_secret=bool(row[28]),
        )

    @property
    def is_in_first_pass(self) -> bool:
        """If so, nothing that is stored can spare a request, and need not be looked up."""
        return self.is_shared and self.get(notes.PASS) == 1 and not self.get(notes.IS_FINISHED)

    @property
    def change_counts(self) -> ChangeCounts | None:
        """How this pass compares with the last complete one, once it has no URL left."""
        counts = self.get(notes.CHANGE_COUNTS)
        return ChangeCounts(*counts) if counts else None

    def has_documents(self) -> bool:
        return self.db.execute("SELECT 1 FROM documents LIMIT 1").fetchone() is not None

    def documents_with_secrets(self) -> list[str]:
        """List the URLs whose stored bodies hold a secret of a login."""
        return [url for (url,) in self.db.execute("SELECT url FROM documents WHERE has_secret = 1")]

    def has_moves(self, output: str) -> bool:
        """Whether any worker has committed a file of this output that it has yet to publish."""
        query = "SELECT 1 FROM moves WHERE store = ? LIMIT 1"
        return self.db.execute(query, (output,)).fetchone() is not None

    def known_on(self, origin: str, limit: int) -> list[str]:
        """Some of the origin's URLs that have a stored document."""
        query = "SELECT url FROM documents WHERE url >= ? AND url < ? LIMIT ?"
        return [url for (url,) in self.db.execute(query, (origin + "/", origin + "0", limit))]

    def link_hash(self, url: str) -> str | None:
        row = self.db.execute("SELECT link_hash FROM documents WHERE url = ?", (url,)).fetchone()
        return row[0] if row else None

    def referrer_policy(self, url: str) -> tuple[str | None, str | None]:
        """Return the family of what the URL gave in this pass, and its packed referrer policies."""
        query = "SELECT family, referrer_policy FROM documents WHERE url = ?"
        found = (
            self.get(notes.REFERRER_POLICY.of(urls.digest(url)))
            or self.db.execute(query, (url,)).fetchone()
        )
        return (found[0], found[1]) if found else (None, None)

    def note_referrer_policy(self, url: str, family: str | None, packed: str | None) -> None:
        """Keep for this pass those of an answer that is not stored, such as a redirect."""
        self.set(notes.REFERRER_POLICY.of(urls.digest(url)), [family, packed])

    def links_of(self, urls: list[str]) -> Iterator[bytes]:
        """Yield the packed links of those that have some stored."""
        query = f"SELECT links FROM documents WHERE url {self.db.dialect.one_of}"
        return (packed for (packed,) in self.db.stream(query, (json.dumps(urls),)) if packed)

    def redirects_of(self, urls: list[str]) -> list[str]:
        """Return the targets of those that were redirects when they were last fetched."""
        query = f"SELECT target FROM redirects WHERE url {self.db.dialect.one_of}"
        return [target for (target,) in self.db.execute(query, (json.dumps(urls),))]

    def learn_redirects(self) -> None:
        """Keep the redirects beyond this pass, as the next may not meet them again."""
        self.db.execute(
            "DELETE FROM redirects WHERE EXISTS "
            "(SELECT 1 FROM urls u WHERE u.url = redirects.url AND u.verdict = 1)"
        )
        self.db.execute(
            "INSERT INTO redirects (url, target) SELECT url, detail FROM urls WHERE reason = ?",
            (Reason.REDIRECT.name,),
        )

    def remember(self, url: str, document: Document) -> None:
        self.db.replace("documents", (url, *document.type, *document.facts, *document[2:]))

    def forget(self, url: str) -> None:
        """Drop the URL's stored document."""
        self.db.execute("DELETE FROM documents WHERE url = ?", (url,))

    def add_result(self, url_id: int, row: Row) -> None:
        self.db.write(
            "INSERT INTO results (url_id, output, data) VALUES (?, ?, ?) "
            "ON CONFLICT (url_id, output) DO UPDATE SET data = excluded.data",
            (url_id, *row),
            key=(url_id, row.output),
        )

    def results(
        self, output: str, *, order: str = "found", after: int = 0, limit: int = NO_LIMIT
    ) -> Iterator[Result]:
        tables = "urls u CROSS JOIN results r" if order == "url" else "results r CROSS JOIN urls u"
        ordering = _ORDERS[order].format(count=self.db.dialect.leading_number.format("r.data"))
        rows = (self.db.stream if limit == NO_LIMIT else self.db.execute)(
            f"SELECT r.id, u.url, u.size, u.size_exact, u.modified, r.data FROM {tables} "
            f"WHERE {IS_A_RESULT} AND r.id > ? ORDER BY {ordering} LIMIT ?",
            (output, after, limit),
        )
        for row_id, url, size, exact, modified, data in rows:
            yield Result(row_id, url, Facts(size, bool(exact), modified), data)

    def roots(self, after: int = 0) -> dict[int, str]:
        """Those that the scope has grown by, under numbers that rise."""
        query = "SELECT rowid, url FROM roots WHERE rowid > ? ORDER BY rowid"
        return dict(self.db.execute(query, (after,)).fetchall())

    def add_root(self, url: str) -> None:
        query = "INSERT INTO roots SELECT ? WHERE NOT EXISTS (SELECT 1 FROM roots WHERE url = ?)"
        self.db.execute(query, (url, url))

    def streak(self, family: str) -> tuple[int, ...]:
        return tuple(self.db.execute(STREAK_OF, (family,)).fetchone() or ())

    def set_streak(self, family: str, streak: tuple[int, ...]) -> None:
        self.db.replace("streaks", (family, *streak))

    def add_digests(self, family: str, digests: Collection[str]) -> frozenset[str]:
        """Note that a page of the family has these digests, and return those that are new."""
        new, prefix = frozenset(digests) - self.known_digests(family, digests), _prefix_of(family)
        rows = [(family, prefix + each) for each in new]
        self.db.write_all("INSERT INTO digests VALUES (?, ?)", rows)
        return new

    def known_digests(self, family: str, digests: Collection[str]) -> frozenset[str]:
        """Return those of the digests that a page of the family has had."""
        prefix = _prefix_of(family)
        query = f"SELECT digest FROM digests WHERE digest {self.db.dialect.one_of} AND family = ?"
        rows = self.db.execute(query, (json.dumps([prefix + each for each in digests]), family))
        return frozenset(each.removeprefix(prefix) for (each,) in rows)

    def waits(self) -> dict[str, float]:
        """Seconds for which each host has still asked to be left alone."""
        now, query = self.db.now(), "SELECT host, until FROM holds WHERE until > ?"
        return {host: until - now for host, until in self.db.execute(query, (now,))}

    def restraints(self, hosts: Collection[str]) -> dict[str, Restraint]:
        """What earlier runs, or other workers, were told by these hosts."""
        query = f"SELECT host, until, crawl_delay FROM holds WHERE host {self.db.dialect.one_of}"
        now, rows = self.db.now(), self.db.execute(query, (json.dumps(list(hosts)),))
        return {host: Restraint(until - now, delay) for host, until, delay in rows}

    def note_wait(self, host: str, seconds: float) -> None:
        self.db.write(
            "INSERT INTO holds VALUES (?, ?, 0) "
            "ON CONFLICT (host) DO UPDATE SET until = excluded.until",
            (host, self.db.now() + seconds),
            key=host,
        )

    def note_crawl_delay(self, host: str, delay: float) -> None:
        self.db.write(
            "INSERT INTO holds VALUES (?, 0, ?) "
            "ON CONFLICT (host) DO UPDATE SET crawl_delay = excluded.crawl_delay",
            (host, delay),
            key=host,
        )


def _prefix_of(family: str) -> str:
    # PostgreSQL indexes only the digest's column, and many families share a digest.
    return f"{zlib.crc32(family.encode()):x} "
