"""The archive's files. They grow by appending, and get their final names only when whole.

A batch is written before its transaction, which records each file's new length. Whatever lies
beyond that length is cut off when the file is sealed, by this run or by the next.

A sync before every transaction would hold up the links, and with them the crawl. So a file is
synced about once a second, and after a crash what lies beyond the last sync is checked against
its checksums. The URLs of any records that a power cut has spoiled are fetched again.
"""

import os
import shutil
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from sitecomb.common import urls
from sitecomb.common.errors import Abandoned, StorageError
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.engine.output.base import Storage
from sitecomb.outputs.archive.index import Append, Series
from sitecomb.store import disk, notes
from sitecomb.store.state import State
from sitecomb.store.warc_index import WarcIndex, WrittenRecord

FULL = 1_000_000_000
_SYNC_EVERY = 1.0
_PIECE = 1 << 20
_STRETCH = 64  # pieces of a large record between syncs


@dataclass(slots=True)
class _Segment:
    number: int
    file: BinaryIO
    size: int
    noted: int = 0
    synced: int = 0


class Segments(Storage):
    """The part of the archive's storage that appends records, and recovers them after a kill."""

    def __init__(
        self, state: State, worker: int, folder: Path, preface: Callable[[str], bytes]
    ) -> None:
        """`preface` gives the first record of a file, from its name."""
        self._state, self._db = state, state.db
        self._worker = worker
        self._folder = folder
        self._unnoted: list[WrittenRecord] = []
        self._preface = preface
        self._open: dict[Series, _Segment] = {}
        self._next_sync = time.monotonic() + _SYNC_EVERY
        self.index = WarcIndex(state)
        self._is_interrupted = False

    def take_up(self, dead: Sequence[Storage], *, was_used_by_another: bool) -> list[str]:
        return self.recover(everyones=True)

    def open(self) -> None:
        if not self._state.is_shared:
            self.seal()

    def interrupt(self) -> None:
        self._is_interrupted = True

    def recover(self, *, everyones: bool = False) -> list[str]:
        """Forget the records that are gone or spoiled. Returns URLs to fetch again."""
        if not self._state.get(notes.ARCHIVE_ID):
            # In each name, it keeps these files apart from those of any other state.
            self._state.set(notes.ARCHIVE_ID, os.urandom(3).hex())
        lost = []
        query = "SELECT number, name, size, synced FROM segments WHERE worker = ? OR ? = 1"
        for number, name, size, synced in self._db.execute(
            query, (self._worker, everyones)
        ).fetchall():
            final, draft = self._folder / name, self._draft(name)
            if draft.exists():
                good = self._intact(draft, number, synced, size)
            else:
                good = size if _has_size(final, size) else 0
            if good < size:
                lost += self.index.forget(number, good)
            if not good:
                draft.unlink(missing_ok=True)
                self._db.execute("DELETE FROM segments WHERE number = ?", (number,))
            elif good < size:
                self._db.execute("UPDATE segments SET size = ? WHERE number = ?", (good, number))
        return lost

    def write(self, appends: Sequence[tuple[Append, int | None]]) -> None:
        """Each with its task, if it has one. The next transaction must call `end_batch`."""
        had = self.index.in_this_pass({append.entry.url for append, _ in appends})
        texts = set[tuple[str, str | None, str]]()
        for (series, members, length, entry), task in appends:
            # `/a/` and an equal `/a/index.html` share a text, and may come in one batch.
            pair = urls.index_pair(entry.url) if entry.kind == "text" else None
            text = pair and (pair[0], entry.source, entry.digest)
            if not ((entry.url, entry.kind) in had or text in texts or self.index.has_text(entry)):
                had.add((entry.url, entry.kind))
                texts.update([text] if text else ())
                segment = self._open.get(series) or self._begin(series)
                start = segment.size
                if isinstance(members, bytes):
                    segment.size += segment.file.write(members)
                else:
                    self._copy(members, segment)
                place = (segment.number, start, length, segment.size)
                self._unnoted.append(WrittenRecord(entry, *place, task))
            if isinstance(members, str):
                os.unlink(members)
        self._flush()

    def end_batch(self) -> None:
        unnoted, self._unnoted = self._unnoted, []
        self.index.add(unnoted)
        for segment in self._open.values():
            if segment.noted < segment.size:
                segment.noted = segment.size
                self._db.execute(
                    "UPDATE segments SET size = ?, synced = ? WHERE number = ?",
                    (segment.size, segment.synced, segment.number),
                )

    def publish(self, wake: Callable[[], None], *, hurry: bool) -> None:
        """Seal the files that are full."""
        for series, segment in list(self._open.items()):
            if segment.size >= FULL:
                self._open.pop(series).file.close()
                query = "SELECT name, size FROM segments WHERE number = ?"
                self._seal(*self._db.execute(query, (segment.number,)).fetchone())

    def _unsealed(self) -> list[tuple[str, int]]:
        """The name and committed length of each."""
        rows = self._db.execute("SELECT name, size FROM segments WHERE worker = ?", (self._worker,))
        return [(name, size) for name, size in rows.fetchall() if self._draft(name).exists()]

    def seal(self) -> None:
        self.close()
        for name, size in self._unsealed():
            if size:
                self._seal(name, size)
            else:
                self._db.execute("DELETE FROM segments WHERE name = ?", (name,))
                self._draft(name).unlink()
        if not self._state.is_shared:
            # A power cut can take a file's row with it.
            ending = f"*-{self._state.get(notes.ARCHIVE_ID)}.*.open"
            for draft in (self._folder / OWN_FOLDER).glob(ending):
                draft.unlink()

    def rescue(self) -> Callable[[], None]:
        """The worker may only be frozen, so what it committed is copied, and not cut in place."""
        drafts = self._unsealed()

        def copy() -> None:
            for name, size in drafts:
                self._seal_a_copy(name, size)

        return copy

    def _seal_a_copy(self, name: str, size: int) -> None:
        """For a file that another process may still write to. It is safe in any thread."""
        draft, final = self._draft(name), self._folder / name
        copy = draft.with_name(f"{name}.{os.urandom(4).hex()}.copy")
        # Its owner may wake and seal it in the meantime, which gives the same bytes.
        try:
            if not _has_size(final, size):
                shutil.copyfile(draft, copy)
                _cut_and_name(copy, size, final)
        except FileNotFoundError:
            pass
        except StorageError:
            if not _has_size(final, size):
                raise
        for leftover in (draft, *draft.parent.glob(f"{name}.*.copy")):
            leftover.unlink(missing_ok=True)

    def close(self) -> None:
        while self._open:
            # All that is committed has been flushed, so a full disk loses nothing here.
            with suppress(OSError):
                self._open.popitem()[1].file.close()

    def paths(self, series: Series) -> list[Path]:
        query = "SELECT name FROM segments WHERE series = ? AND size > 0 ORDER BY number"
        return [self._folder / name for (name,) in self._db.execute(query, (series.value,))]

    def _draft(self, name: str) -> Path:
        return self._folder / OWN_FOLDER / f"{name}.open"

    def _flush(self) -> None:
        if must_sync := time.monotonic() >= self._next_sync:
            self._next_sync = time.monotonic() + _SYNC_EVERY
        for segment in self._open.values():
            segment.file.flush()
            if must_sync and segment.noted < segment.size:
                disk.sync(segment.file)
                segment.synced = segment.size

    def _begin(self, series: Series) -> _Segment:
        stamp = time.strftime("%Y%m%d%H%M%S", time.gmtime())
        ending = f"{self._state.get(notes.ARCHIVE_ID)}.{series.value}"
        with self._state.transaction():
            number, serial = self._db.execute(
                "SELECT coalesce(max(number) + 1, 1), "
                "coalesce(max(CASE WHEN series = ? THEN serial END) + 1, 0) FROM segments",
                (series.value,),
            ).fetchone()
            while os.path.lexists(
                self._folder / (name := f"sitecomb-{stamp}-{serial:05}-{ending}")
            ):
                serial += 1
            row = (number, series.value, serial, name, self._worker)
            self._db.execute("INSERT INTO segments VALUES (?, ?, ?, ?, 0, 0, ?)", row)
        file = self._draft(name).open("wb", buffering=_PIECE)
        segment = self._open[series] = _Segment(number, file, 0)
        segment.size = file.write(self._preface(name))
        return segment

    def _copy(self, path: str, segment: _Segment) -> None:
        with open(path, "rb") as staged:
            for count, piece in enumerate(iter(lambda: staged.read(_PIECE), b""), 1):
                segment.size += segment.file.write(piece)
                if count % _STRETCH == 0:
                    if self._is_interrupted:
                        raise Abandoned
                    # One sync of gigabytes could not be interrupted.
                    os.fsync(segment.file.fileno())

    def _seal(self, name: str, size: int) -> None:
        _cut_and_name(self._draft(name), size, self._folder / name)

    def _intact(self, draft: Path, number: int, synced: int, size: int) -> int:
        """How much of the file is as it was committed."""
        good = synced
        with draft.open("rb") as file:
            if file.seek(0, os.SEEK_END) < synced:
                return 0
            for span in self.index.spans(number, synced):
                if not _is_gzip(file, range(good, span.stop)):
                    return good
                good = span.stop
        return min(good, size)


def _has_size(path: Path, size: int) -> bool:
    return path.is_file() and path.stat().st_size == size


def _cut_and_name(draft: Path, size: int, final: Path) -> None:
    with draft.open("r+b") as file:
        file.truncate(size)
        disk.sync(file)
    if os.path.lexists(final) and draft.exists():
        raise StorageError(f"{final} is in the way of the archive's own file; move it")
    disk.replace(draft, final)


def _is_gzip(file: BinaryIO, span: range) -> bool:
    """Whether that part of the file is whole members, with the right checksums."""
    file.seek(span.start)
    left, packed = len(span), b""
    with suppress(zlib.error):
        while left or packed:
            inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
            while not inflater.eof:
                if not packed:
                    packed = file.read(min(left, _PIECE))
                    left -= len(packed)
                if not (inflater.decompress(packed, _PIECE) or packed or inflater.eof):
                    return False
                packed = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        return True
    return False
