"""The `checksums` table: what is known of each URL that a checksum file has named.

What the checksum files say is not stored. They are in the folder, and are read again in each pass.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple

from sitecomb.common import media, urls
from sitecomb.common.model import PASSING, TAKEN, Reason, SavedFile, TaskKind
from sitecomb.outputs.mirror.checksums import formats as checksums
from sitecomb.rules.wrong_types import is_never_text
from sitecomb.store.database import Database

_COLUMNS = "c.hashed, c.digests, c.judged, c.is_good, c.fetched_again_in, c.held"
_PAGES, _NAMES = "%.html", checksums.NAME_PATTERNS
_BELOW = "url > ? AND url < ? AND layout = ? AND store = ?"
# Most of a site's URLs end at the first test, which is far cheaper than the others.
_NAMED_SO = f"url NOT LIKE ? AND ({' OR '.join(['lower(url) LIKE ?'] * len(_NAMES))})"
# With --reject, the user names the checksum file itself, and so means to do without it.
_FILTERED = "('TYPE', 'REJECT_TYPE', 'ACCEPT', 'MIN_BYTES', 'NEWER_THAN', 'OLDER_THAN')"
_PASSING = str(tuple(reason.name for reason in PASSING))


@dataclass(slots=True)
class ChecksumStatus:
    """Is one row. A version of a file goes by the SHA-256 of what the server sent."""

    url: str
    hashed: str | None = None  # the version that `digests` are of
    digests: str | None = None  # JSON, by algorithm
    judged: str | None = None  # the saved version that `is_good` is about
    is_good: int | None = None
    fetched_again_in: int | None = None  # the number of the pass
    held: str | None = None  # JSON: the place and facts of a download that waits to be checked


class CheckedFile(NamedTuple):
    """Joins a saved file with what this pass has made of its URL."""

    file: SavedFile
    reason: Reason | None
    fetched: str | None  # the version that the server last sent
    status: ChecksumStatus

    @property
    def is_result(self) -> bool:
        """Whether this pass has taken it, if only for some outputs, and not yet failed it."""
        return self.reason in TAKEN and self.reason is not Reason.MISMATCH


class ChecksumTable:
    """Reads and writes the rows, and finds the saved files that they are about."""

    def __init__(self, db: Database, output: str, layout: str) -> None:
        self._db, self._owner = db, (layout, output)

    def __bool__(self) -> bool:
        return self._db.execute("SELECT 1 FROM checksums LIMIT 1").fetchone() is not None

    def get(self, url: str) -> ChecksumStatus:
        """Return the URL's row, or an empty one."""
        query = f"SELECT {_COLUMNS} FROM checksums c WHERE url = ?"
        return ChecksumStatus(url, *self._db.execute(query, (url,)).fetchone() or ())

    def save(self, status: ChecksumStatus) -> None:
        """Store a row, within a transaction."""
        self._db.replace("checksums", astuple(status))

    def held(self) -> list[str]:
        """Return the URLs of this pass that have a download waiting."""
        return self._of_this_pass("c.held IS NOT NULL")

    def bad(self) -> list[str]:
        """Return the URLs of this pass whose saved file failed its last check."""
        return self._of_this_pass("c.is_good = 0")

    def bad_paths(self) -> set[str]:
        """Return the paths of all saved files that failed their last check."""
        query = (
            "SELECT f.path FROM checksums c CROSS JOIN files f "
            "LEFT JOIN conversions v ON v.path = f.path WHERE c.is_good = 0 AND f.url = c.url "
            "AND f.layout = ? AND f.store = ? AND c.judged IN (f.sha256, v.fetched)"
        )
        return {path for (path,) in self._db.execute(query, self._owner)}

    def checksum_files(self) -> list[str]:
        """Return the URLs of the saved checksum files that this pass has met."""
        query = (
            f"SELECT url FROM files f WHERE layout = ? AND store = ? AND {_NAMED_SO} "
            "AND EXISTS (SELECT 1 FROM urls u WHERE u.url = f.url)"
        )
        return self._checksum_files(query, self._owner)

    def filtered_out(self) -> list[str]:
        """Return the checksum files that a filter has left out, although it took their files."""
        query = (
            f"SELECT url FROM urls u WHERE (reason IN {_FILTERED} OR (reason IN {_PASSING} AND "
            # One that fails tonight has not reached the filter, and counts as it was last read.
            f"EXISTS (SELECT 1 FROM documents d WHERE d.url = u.url || '#{TaskKind.CHECKSUMS}'))) "
            f"AND has_links = 0 AND {_NAMED_SO} ORDER BY url"
        )
        return [
            url
            for url in self._checksum_files(query, ())
            if not is_never_text(media.by_name(urls.name(url))) and self._may_name_a_file(url)
        ]

    def read_unsaved(self) -> list[str]:
        """Return the tasks that have read those, in this pass or, if they failed, before."""
        query = f"SELECT url FROM urls WHERE kind = ? AND (reason = ? OR reason IN {_PASSING})"
        rows = self._db.execute(query, (TaskKind.CHECKSUMS.value, Reason.CHECKSUMS.name))
        return [url for (url,) in rows]

    def urls_below(self, folder: str) -> Iterator[str]:
        """Yield the URLs of the saved files in a folder on the server, and in those below it."""
        query = f"SELECT url FROM files WHERE {_BELOW}"
        rows = self._db.stream(query, (folder, folder[:-1] + "0", *self._owner))
        return (url for (url,) in rows)

    def entries(self, wanted: Collection[str]) -> dict[str, CheckedFile]:
        """Look up those of these URLs that have a saved file and are part of this pass."""
        query = (
            f"SELECT f.url, f.path, f.size, f.sha256, f.type, u.reason, d.sha256, {_COLUMNS} "
            "FROM files f JOIN urls u ON u.url = f.url LEFT JOIN documents d ON d.url = f.url "
            "LEFT JOIN checksums c ON c.url = f.url "
            f"WHERE f.url {self._db.dialect.one_of} AND f.layout = ? AND f.store = ?"
        )
        rows = self._db.execute(query, (json.dumps(list(wanted)), *self._owner))
        return {row[0]: _entry(row) for row in rows}

    def _checksum_files(self, query: str, values: tuple[str, ...]) -> list[str]:
        found = (url for (url,) in self._db.stream(query, (*values, _PAGES, *_NAMES)))
        return [url for url in found if checksums.is_checksum_file(urls.name(url))]

    def _may_name_a_file(self, source: str) -> bool:
        if subject := checksums.subject_of(source):
            return bool(self.entries([subject]))
        folder = urls.folder(source)
        query = f"SELECT 1 FROM files WHERE {_BELOW} LIMIT 1"
        return bool(self._db.execute(query, (folder, folder[:-1] + "0", *self._owner)).fetchone())

    def _of_this_pass(self, condition: str) -> list[str]:
        query = (
            f"SELECT c.url FROM checksums c CROSS JOIN urls u WHERE {condition} AND u.url = c.url"
        )
        return [url for (url,) in self._db.execute(query)]


def _entry(row: Sequence[Any]) -> CheckedFile:
    reason = Reason[row[5]] if row[5] else None
    return CheckedFile(SavedFile(*row[:5]), reason, row[6], ChecksumStatus(row[0], *row[7:]))
