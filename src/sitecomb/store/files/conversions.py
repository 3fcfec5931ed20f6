"""Keeps what is known of each file whose links are converted, and the redirects to them.

`files` describes a file as it is on disk. A row here adds the version that was fetched, and a
patch back to it in place of a second copy. The row counts only while the file's digest is one of
its two, so nothing need be undone here when a move is lost.
"""

from collections.abc import Iterator
from typing import NamedTuple

from sitecomb.common.layout import Layout
from sitecomb.common.model import Reason, Role, SavedFile
from sitecomb.store.database import NO_LIMIT
from sitecomb.store.state import State

_AT_ONCE = 100


class Conversion(NamedTuple):
    """Relates a file whose links are converted to the body that was fetched."""

    path: str
    fetched: str  # the digest
    base: str
    charset: str | None  # from the header
    written: str | None = None  # the digest; None until it is converted
    undo: bytes | None = None
    targets: bytes | None = None  # the URLs that it names, packed
    answers: str | None = None  # a digest of where those were found


_COLUMNS = ", ".join(Conversion._fields)


class Conversions:
    """Reads and writes the `conversions` table."""

    def __init__(self, state: State, layout: Layout) -> None:
        self._db, self._is_shared = state.db, state.is_shared
        query = "SELECT 1 FROM conversions LIMIT 1"
        has_rows = layout.converts_links is False and self._db.execute(query).fetchone()
        self.is_empty = not (layout.converts_links or has_rows)

    def of(self, file: SavedFile) -> Conversion | None:
        if self.is_empty:
            return None
        query = f"SELECT {_COLUMNS} FROM conversions WHERE path = ? AND ? IN (fetched, written)"
        row = self._db.execute(query, (file.path, file.sha256)).fetchone()
        return Conversion(*row) if row else None

    def fetched(self, file: SavedFile) -> str:
        """Return the digest of the file as the server sent it."""
        conversion = self.of(file)
        return conversion.fetched if conversion else file.sha256

    def note_fetch(
        self, file: SavedFile | None, sha256: str, source: tuple[str, str | None] | None
    ) -> None:
        """Record that `file` now stands for the body with that digest, converted yet or not."""
        assert file
        known = self.of(file)
        if known is None or known.fetched != sha256:
            self.forget(file.path)
            known = None
        if source and not (known and (known.base, known.charset) == tuple(source)):
            row = known or Conversion(file.path, sha256, *source)
            self.save(row._replace(base=source[0], charset=source[1], answers=None))

    def save(self, conversion: Conversion) -> None:
        self._db.replace("conversions", conversion)

    def forget(self, path: str) -> None:
        if not self.is_empty:
            self._db.execute("DELETE FROM conversions WHERE path = ?", (path,))

    def files(self, layout: str) -> Iterator[SavedFile]:
        """Yield the files that have a row, a few at a time, so that the caller may change rows."""
        query = (
            "SELECT f.url, f.path, f.size, f.sha256, f.type, f.headers FROM files f "
            "WHERE f.store = 'get' AND f.layout = ? AND f.url > ? "
            "AND EXISTS (SELECT 1 FROM conversions c WHERE c.path = f.path) ORDER BY f.url LIMIT ?"
        )
        if self._is_shared:
            # There a stream is a copy, and each page would need a sort of all that is left.
            yield from map(SavedFile._make, self._db.stream(query, (layout, "", NO_LIMIT)))
            return
        last = ""
        while rows := self._db.execute(query, (layout, last, _AT_ONCE)).fetchall():
            yield from map(SavedFile._make, rows)
            last = rows[-1][0]

    def seeds(self) -> list[tuple[str, bool]]:
        """Return each seed of this pass, in order, and whether it redirects."""
        query = "SELECT url, reason FROM urls WHERE role = ? ORDER BY id"
        rows = self._db.execute(query, (Role.SEED.value,)).fetchall()
        return [(url, reason == Reason.REDIRECT.name) for url, reason in rows]

    def first_below(self, folder: str, layout: str) -> tuple[str, str] | None:
        """Return the URL and the path of some file whose URL is below that folder's."""
        query = (
            "SELECT url, path FROM files WHERE url > ? AND url < ? AND layout = ? "
            "AND store = 'get' ORDER BY url LIMIT 1"
        )
        row = self._db.execute(query, (folder, folder[:-1] + "0", layout)).fetchone()
        return (row[0], row[1]) if row else None

    def redirect(self, url: str) -> str | None:
        row = self._db.execute("SELECT target FROM redirects WHERE url = ?", (url,)).fetchone()
        return row[0] if row else None
