"""The `urls` table: every URL of the current pass, how it was reached and how it ended."""

import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sitecomb.common import limits, model, urls
from sitecomb.common.model import AS_LISTED, UNCHANGED, Facts, Reason, Role, Task, TaskKind, Verdict
from sitecomb.store.database import NO_LIMIT, Database, marks

FAR = 1 << 30  # the depth of what has not been reached
LOCAL = "local"  # the origin of files on disk
TAKEN = str(tuple(reason.name for reason in model.TAKEN))  # as SQL
COLUMNS = (
    "url, role, depth, depth_away, parent, redirects, as_linked, size, size_exact, modified, "
    "reason, detail, has_links, rank, turn, clean_depth, clean_depth_away, "
    "kind, is_guess, is_untrusted"
)
_SELECT = f"SELECT id, {COLUMNS} FROM urls"
_WIDTH = COLUMNS.count(",") + 1
_INSERT = f"INSERT INTO urls ({COLUMNS}, verdict, origin) VALUES ({marks(_WIDTH + 2)})"
_UPDATE = f"UPDATE urls SET ({COLUMNS.removeprefix('url, ')}, verdict) = ({marks(_WIDTH)})"
_ROLES = tuple(Role)
_ENDINGS: dict[Reason | None, tuple[int, str | None]] = {None: (0, None)}
_ENDINGS |= {reason: (int(reason.verdict), reason.name) for reason in Reason}
_REASONS = {name: reason for reason, (_, name) in _ENDINGS.items()}
_KINDS = {kind.value or None: kind for kind in TaskKind}
_STORED_KINDS = {kind: value for value, kind in _KINDS.items()}
_NO_FACTS = Facts()
_LOOKUPS_AT_ONCE = 500


@dataclass(slots=True)
class Record:
    """Holds one row of the frontier: a `Task`, and how it has ended."""

    url: str
    role: Role
    depth: int
    # With --reset-depth-offsite, the depth along paths that have left the seeds' sites.
    depth_away: int = FAR
    parent: int | None = None
    redirects: int = 0
    as_linked: str | None = None
    facts: Facts = Facts()
    reason: Reason | None = None  # None while queued
    detail: str = ""  # for a redirect, its target
    has_links: bool = False
    rank: int = 0
    turn: int = 0
    id: int = 0
    # With --language, the same two depths along paths whose last page had such text.
    clean: tuple[int, int] = (FAR, FAR)
    kind: TaskKind = TaskKind.PAGE
    is_guess: bool = False
    is_untrusted: bool = False

    @classmethod
    def of(cls, task: Task) -> "Record":
        number, url, role, redirects, as_linked, facts, depth, away, parent, clean = task[:10]
        record = cls(url, role, depth, away, parent, redirects, as_linked, facts)
        record.id, record.clean = number, clean
        record.kind, record.is_guess, record.is_untrusted = task[10:]
        return record

    @classmethod
    def for_task(
        cls, kind: TaskKind, url: str, role: Role, depth: int = 0, parent: int | None = None
    ) -> "Record":
        """Return the record of a task that is no page. Unless it is changed, `url` is requested."""
        return cls(kind.name_of(url), role, depth, parent=parent, as_linked=url, kind=kind)

    @property
    def verdict(self) -> Verdict:
        return self.reason.verdict if self.reason else Verdict.QUEUED

    def task(self) -> Task:
        return Task(
            self.id, self.url, self.role, self.redirects, self.as_linked, self.facts,
            self.depth, self.depth_away, self.parent, self.clean,
            self.kind, self.is_guess, self.is_untrusted,
        )  # fmt: skip


class ReasonCount(NamedTuple):
    reason: Reason | None
    named: bool  # by the user, as a seed
    number: int


class Frontier:
    """Reads and writes the records of the current pass."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._changed: set[int] = set()
        self.go_on_after_restoring()

    def go_on_after_restoring(self) -> None:
        # A URL takes a new turn each time it is queued, so a reader only needs its last turn.
        last = self._db.execute("SELECT max(turn) FROM urls WHERE verdict = 0").fetchone()[0]
        self._turns = itertools.count((last or 0) + 1)

    def enqueue(self, record: Record, rank: int) -> None:
        """Put the record at the back of its queue; `add` or `save` then stores that."""
        record.reason, record.detail, record.has_links = None, "", False
        record.rank, record.turn = rank, next(self._turns)

    def add(self, records: Iterable[Record], origin: str | None = None) -> None:
        self._db.write_all(
            _INSERT,
            ((*values_of(record), origin or urls.origin(record.url)) for record in records),
        )

    def save(self, record: Record) -> None:
        if record.reason is None:
            self._changed.add(record.id)
        self._db.execute(f"{_UPDATE} WHERE id = ?", (*values_of(record)[1:], record.id))

    def save_ending(self, record: Record) -> None:
        """Store how it ended, and nothing else."""
        assert record.reason
        self._db.execute(
            "UPDATE urls SET verdict = ?, reason = ?, detail = ?, has_links = ? WHERE id = ?",
            (*_ENDINGS[record.reason], record.detail, int(record.has_links), record.id),
        )

    def current(self, task: Task) -> Record:
        """The task's record. It is read again only if it has changed while it was queued."""
        if task.id in self._changed:
            self._changed.remove(task.id)
            return self.get(task.id)
        return Record.of(task)

    def get(self, record_id: int) -> Record:
        return record_of(self._db.execute(f"{_SELECT} WHERE id = ?", (record_id,)).fetchone())

    def find(self, url: str) -> Record | None:
        row = self._db.execute(f"{_SELECT} WHERE url = ?", (url,)).fetchone()
        return record_of(row) if row else None

    def find_final(self, url: str) -> Record | None:
        """Where the URL's redirects end. None if that is unknown, or if they never do."""
        for _ in range(limits.REDIRECTS + 1):
            record = self.find(url)
            if record is None or record.reason is not Reason.REDIRECT:
                return record
            url = record.detail
        return None

    def find_all(self, wanted: Sequence[str]) -> Iterator[Record]:
        for start in range(0, len(wanted), _LOOKUPS_AT_ONCE):
            some = wanted[start : start + _LOOKUPS_AT_ONCE]
            yield from map(record_of, self._db.execute(*self._lookup(some)).fetchall())

    def pages_among(self, wanted: Sequence[str]) -> set[str]:
        """Those known to have a page's role or better, for far less than their records cost."""
        query = f"SELECT url FROM urls WHERE url {self._db.dialect.one_of} AND role >= ?"
        return {url for (url,) in self._db.execute(query, (json.dumps(wanted), Role.PAGE.value))}

    def _lookup(self, wanted: Sequence[str]) -> tuple[str, tuple[str]]:
        return f"{_SELECT} WHERE url {self._db.dialect.one_of}", (json.dumps(wanted),)

    def has_any_below(self, url: str) -> bool:
        """Whether the URL is also the folder of some URL that was not left out."""
        query = "SELECT 1 FROM urls WHERE url > ? AND url < ? AND verdict <= 1 LIMIT 1"
        return self._db.execute(query, (url + "/", url + "0")).fetchone() is not None

    def in_folder(self, folder: str) -> Iterator[Record]:
        """Yield the records at or below a folder's URL."""
        query = f"{_SELECT} WHERE url >= ? AND url < ? ORDER BY id"
        return map(record_of, self._db.execute(query, (folder, folder[:-1] + "0")))

    def has_queued(self) -> bool:
        query = "SELECT 1 FROM urls WHERE verdict = 0 LIMIT 1"
        return self._db.execute(query).fetchone() is not None

    def some_queued(self, limit: int) -> list[str]:
        """Return that many of the queued URLs, or all of them if there are fewer."""
        query = "SELECT url FROM urls WHERE verdict = 0 LIMIT ?"
        return [url for (url,) in self._db.execute(query, (limit,)).fetchall()]

    def unvalidated_from(self, size: int, limit: int) -> list[str]:
        """Return the largest known files of at least that size that came with no validator."""
        query = (
            "SELECT url FROM documents WHERE size >= ? AND family != 'page' "
            "AND etag IS NULL AND last_modified IS NULL ORDER BY size DESC LIMIT ?"
        )
        return [url for (url,) in self._db.execute(query, (size, limit)).fetchall()]

    def origins(self) -> set[str]:
        """Those that have a URL that was not left out."""
        query = "SELECT DISTINCT origin FROM urls WHERE verdict != 2"
        return {origin for (origin,) in self._db.execute(query)}

    def queues(self) -> list[tuple[str, int, int]]:
        """Origin, rank and length of each queue."""
        query = "SELECT origin, rank, count(*) FROM urls WHERE verdict = 0 GROUP BY origin, rank"
        return self._db.execute(query).fetchall()

    def queued(self, origin: str, rank: int, after_turn: int, limit: int) -> list[tuple[int, Task]]:
        """The next tasks of one queue, each with its turn."""
        rows = self._db.execute(
            "SELECT turn, id, url, role, redirects, as_linked, size, size_exact, modified, "
            "depth, depth_away, parent, clean_depth, clean_depth_away, "
            "kind, is_guess, is_untrusted FROM urls "
            "WHERE verdict = 0 AND origin = ? AND rank = ? AND turn > ? "
            "ORDER BY turn LIMIT ?",
            (origin, rank, after_turn, limit),
        )
        return [(row[0], _task(row)) for row in rows.fetchall()]

    def with_links(self, after_id: int, limit: int) -> list[Record]:
        query = f"{_SELECT} WHERE has_links = 1 AND id > ? ORDER BY id LIMIT ?"
        return [record_of(row) for row in self._db.execute(query, (after_id, limit)).fetchall()]

    def ended_as(self, *reasons: Reason, limit: int = NO_LIMIT) -> list[Record]:
        """Seeds first."""
        query = f"{_SELECT} WHERE reason IN ({marks(len(reasons))}) ORDER BY role DESC, id LIMIT ?"
        rows = self._db.execute(query, (*(reason.name for reason in reasons), limit))
        return [record_of(row) for row in rows.fetchall()]

    def a_result_on(self, origin: str) -> str | None:
        """A URL that this origin has answered with content in this pass."""
        query = (
            "SELECT u.url FROM urls u WHERE u.url >= ? AND u.url < ? "
            "AND u.reason IN ('RESULT', 'LISTING', 'QUARANTINED') "
            "AND EXISTS (SELECT 1 FROM documents d WHERE d.url = u.url) LIMIT 1"
        )
        row = self._db.execute(query, (origin + "/", origin + "0")).fetchone()
        return row[0] if row else None

    def count_visited(self) -> int:
        """URLs that were read, or that failed. A redirect counts only where it ends."""
        query = (
            "SELECT count(*) FROM urls WHERE (verdict IN (1, 3) OR has_links = 1) "
            "AND reason NOT IN "
            "('REDIRECT', 'SITEMAP', 'SITEMAP_NAMES', 'CHECKSUMS', 'PROBE', 'ASKED_AGAIN')"
        )
        return int(self._db.execute(query).fetchone()[0])

    def has_read_beyond_the_seeds(self) -> bool:
        """Whether any page but a seed was read for its links in this pass."""
        query = (
            "SELECT 1 FROM urls u WHERE has_links = 1 AND role < ? AND EXISTS (SELECT 1 FROM "
            "documents d WHERE d.url = u.url AND (family = 'page' OR is_listing = 1)) LIMIT 1"
        )
        return self._db.execute(query, (Role.FORWARDED.value,)).fetchone() is not None

    def count_shells(self) -> int:
        """Pages of this pass that are empty until their scripts have run."""
        query = (
            "SELECT count(*) FROM documents d WHERE is_shell = 1 AND EXISTS (SELECT 1 FROM urls u "
            "WHERE u.url = d.url AND (has_links = 1 OR reason = 'RESULT') "
            "AND reason NOT IN ('REDIRECT', 'DUPLICATE'))"
        )
        return int(self._db.execute(query).fetchone()[0])

    def count_saved(self, output: str) -> int:
        """Count the URLs of this pass that were fetched, or found unchanged, and have a file."""
        query = (
            # Two indexes merge ten times faster than one is searched for each row of a table.
            "SELECT (SELECT count(*) FROM (SELECT url FROM urls INTERSECT "
            "SELECT url FROM files WHERE store = ? ORDER BY 1) known) - count(*) "
            f"FROM urls WHERE coalesce(reason, '') NOT IN {TAKEN} "
            "AND EXISTS (SELECT 1 FROM files WHERE files.url = urls.url AND store = ?)"
        )
        return int(self._db.execute(query, (output, output)).fetchone()[0])

    def count_unchanged(self) -> int:
        query = "SELECT count(*) FROM urls WHERE reason = ? AND detail IN (?, ?)"
        return int(
            self._db.execute(query, (Reason.RESULT.name, UNCHANGED, AS_LISTED)).fetchone()[0]
        )

    def count_as_listed(self) -> int:
        """Count the results of this pass that a listing has spared a request."""
        query = "SELECT count(*) FROM urls WHERE reason = ? AND detail = ?"
        return int(self._db.execute(query, (Reason.RESULT.name, AS_LISTED)).fetchone()[0])

    def vouched_for(self, origin: str, limit: int) -> list[Record]:
        """Return the origin's URLs that a listing has spared a request."""
        query = f"{_SELECT} WHERE origin = ? AND detail = ? LIMIT ?"
        return [*map(record_of, self._db.execute(query, (origin, AS_LISTED, limit)).fetchall())]

    def tally(self) -> list[ReasonCount]:
        query = "SELECT reason, role >= ?, count(*) FROM urls GROUP BY 1, 2"
        return [
            ReasonCount(Reason[reason] if reason else None, bool(named), number)
            for reason, named, number in self._db.execute(query, (Role.FORWARDED.value,))
        ]


def values_of(r: Record) -> tuple[Any, ...]:
    # Enums and booleans would each take SQLite's slow path for adapting unknown types.
    size, exact, modified = r.facts
    verdict, reason = _ENDINGS[r.reason]
    return (
        r.url, int(r.role), r.depth, r.depth_away, r.parent, r.redirects, r.as_linked,
        size, int(exact), modified, reason, r.detail, int(r.has_links), r.rank, r.turn,
        r.clean[0], r.clean[1], _STORED_KINDS[r.kind], int(r.is_guess), int(r.is_untrusted),
        verdict,
    )  # fmt: skip


def _facts(size: int | None, is_exact: int, modified: str | None) -> Facts:
    is_known = size is not None or modified is not None
    return Facts(size, bool(is_exact), modified) if is_known else _NO_FACTS


def _task(r: tuple[Any, ...]) -> Task:
    facts = _facts(r[6], r[7], r[8])
    return Task(
        r[1], r[2], _ROLES[r[3]], r[4], r[5], facts, r[9], r[10], r[11], r[12:14],
        _KINDS[r[14]], bool(r[15]), bool(r[16]),
    )  # fmt: skip


def record_of(row: tuple[Any, ...]) -> Record:
    row_id, url, role, depth, away, parent, redirects, as_linked, size, exact, modified = row[:11]
    reason, detail, has_links, rank, turn = row[11:16]
    return Record(
        url, _ROLES[role], depth, away, parent, redirects, as_linked,
        _facts(size, exact, modified), _REASONS[reason], detail, bool(has_links),
        rank, turn, row_id, row[16:18], _KINDS[row[18]], bool(row[19]), bool(row[20]),
    )  # fmt: skip
