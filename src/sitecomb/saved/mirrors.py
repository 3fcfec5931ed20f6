"""Reads the files that `get` or `text` saved, and their earlier versions."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, lru_cache, partial
from math import inf
from pathlib import Path
from urllib.parse import quote, unquote, urljoin

from sitecomb import links, rewrite
from sitecomb.common import limits, media, urls
from sitecomb.common.layout import CONVERTIBLE, OWN_FOLDER, holds_sidecars
from sitecomb.common.model import SavedFile
from sitecomb.outputs.files import copies, manifest, names
from sitecomb.outputs.files.conversions import Conversion
from sitecomb.outputs.files.history import History, Note
from sitecomb.outputs.files.publisher import Folder
from sitecomb.outputs.mirror import entry_pages
from sitecomb.saved.base import (
    Body,
    Collection,
    File,
    Response,
    Unavailable,
    Version,
    or_unavailable,
    place_at,
    read_file,
)
from sitecomb.saved.dating import Passes, Span
from sitecomb.saved.records import FileRow, Records
from sitecomb.saved.relinking import LinkerAt

# Stands for the output folder while references between its files are resolved.
_ROOT = "http://mirror.invalid/"


@dataclass(eq=False)
class MirrorVersion(Version):
    """Stands for a file in the folder, now or once. Of one long gone, only the URL may be known."""

    mirror: "Mirror"
    file: SavedFile
    layout: str
    fetched_at: float
    until: float = inf
    note: Note | None = None

    def __post_init__(self) -> None:
        self.url, self.path = self.file.url, self.file.path or None
        self.mime = self.file.type or "application/octet-stream"
        row = None if self.note else self.conversion
        fetched = self.note.fetched if self.note else row.fetched if row else self.file.sha256
        self.sha256 = fetched if self.file.sha256 else None

    @property
    def conversion(self) -> Conversion | None:
        """This is what is known of its converted links."""
        return self.mirror.conversion_of(self)

    @property
    def is_kept(self) -> bool:
        """Whether it is the current version, or a copy of it is still there."""
        return self.until == inf or bool(self.mirror.copies_of(self, is_own=True))

    @property
    def size(self) -> int | None:
        """This is the size of the body as it was fetched."""
        if self.sha256 == self.file.sha256:
            return self.file.size
        return None if (body := self.as_fetched()) is None else len(body)

    def open(self, posted: bytes | None) -> Response | None:
        return self.mirror.open(self) if posted is None else None

    def as_fetched(self) -> bytes | None:
        """Return the body as the site sent it, unless that cannot be had exactly."""
        with suppress(Unavailable):
            body: bytes | None = b"".join(self._pieces(self._copy()))
            if body and (row := self.conversion):
                body = copies.unconverted(body, self.file, row, None)
            return body if body is not None and _sha256(body) == self.sha256 else None
        return None

    def as_file(self, moment: float) -> File:
        path = self._copy()
        relinked = self._relinked(moment)
        pieces = self._pieces(path) if relinked is None else iter([relinked])
        place = place_at(self.file.path)
        return File(place, self.layout, self.file.type, os.path.getmtime(path), pieces)

    def _copy(self) -> str:
        """Return the path of a file that should have its bytes."""
        try:
            paths = self.mirror.copies_of(self)
        except OSError as error:
            raise Unavailable(f"cannot be read: {error.strerror}") from None
        for path in paths[:-1]:
            with suppress(Unavailable):
                for _ in self._pieces(path):
                    pass
                return path
        if paths:
            return paths[-1]
        if self.until == inf:
            raise Unavailable("missing from the folder")
        is_known = self.fetched_at > -inf or self.file.sha256 or not self.file.path
        raise Unavailable("no longer kept" if is_known else "no version so old is kept")

    def _pieces(self, path: str) -> Iterator[bytes]:
        digest = hashlib.sha256()
        for piece in or_unavailable(read_file(path)):
            digest.update(piece)
            yield piece
        if digest.hexdigest() != self.file.sha256:
            raise Unavailable("edited or damaged since it was saved")

    def _relinked(self, moment: float) -> bytes | None:
        """Return it with its links as they were then, if a target has come or gone since."""
        row = self.conversion
        if not (row and row.targets and row.written == self.file.sha256):
            return None
        targets, then = links.unpack(row.targets), self.mirror.linker_at(self.layout, moment)
        if (answers := then.answers(targets)) == row.answers:
            return None
        # The crawl knew more names for a URL than can be told here, so that is not proof enough.
        if answers == self.mirror.linker_at(self.layout, self.until).answers(targets):
            return None
        body = self.as_fetched()
        result = None if body is None else then.convert(self.file, row, body)
        return result[0] if result else None


class Mirror(Collection):
    """Reads one output folder, or what it has of `only` one URL."""

    def __init__(self, root: Path, records: Records | None, only: str | None = None) -> None:
        self._root, self._only = Path(os.path.realpath(root)), only
        self._folder, self._history = Folder(self._root), History(self._root / OWN_FOLDER)
        output = records.output_in(root) if records else None
        self._records = records if output else None
        self._passes = self._records.passes if self._records else Passes()
        self._unpublished = records.unpublished[output] if records and output else []
        self._rows = list(self._listed()) if only is None else []
        self._rows += records.files.get(output, ()) if records and output else ()
        # A file of `text` has its name before it is written.
        self._rows = [row for row in self._rows if row.file.sha256 and _is_inside(row.file.path)]
        self._files = {row.file.path: row.file for row in self._rows}
        self.is_text = all(row.layout == "text" for row in self._rows) and output != "get"
        self.linker_at = lru_cache(maxsize=4)(self._linker_at)

    def __bool__(self) -> bool:
        return bool(self._rows) or os.path.isdir(self._history.files.folder)

    def has(self, path: str) -> bool:
        """Whether that is the path of one of its files."""
        return path in self._files

    def latest(self) -> Iterator[MirrorVersion]:
        for row in {row.file.path: row for row in self._rows}.values():
            if row.layout != "text" and not holds_sidecars(row.layout):
                yield MirrorVersion(self, row.file, row.layout, row.saved_at)

    def versions(self) -> list[MirrorVersion]:
        """List every version that it knows of, each file's from the oldest on."""
        return [version for series in self._series.values() for version in series]

    def at(self, moment: float) -> Iterator[MirrorVersion]:
        return filter(None, (_current(series, moment) for series in self._series.values()))

    def gaps(self, moment: float) -> list[str]:
        if moment >= (until := self._history.forgotten_until):
            return []
        date = f"{datetime.fromtimestamp(until, UTC):%Y-%m-%d}"
        return [f"what was replaced or deleted up to {date} is no longer on record"]

    def conversion_of(self, version: MirrorVersion) -> Conversion | None:
        """Return what is known of a version's converted links."""
        if version.note:
            is_converted = version.file.type in CONVERTIBLE
            return self._history.conversion(version.note) if is_converted else None
        row = self._records and self._records.conversions.get(version.file.path)
        return row if row and version.file.sha256 in (row.fetched, row.written) else None

    def copies_of(self, version: MirrorVersion, *, is_own: bool = False) -> list[str]:
        """List the files that may have a version's bytes, or only those that are its own."""
        file = version.file
        series = self._series.get((file.url, version.layout), []) if file.sha256 else []
        same = [each for each in series if each.file.sha256 == file.sha256 and not is_own]
        paths: list[str | Path | None] = []
        for each in dict.fromkeys([version, *same] if file.sha256 else []):
            paths.append(each.note and self._history.path_of(each.note))
            paths += self._being_moved.get((each.file.path, file.sha256), ())
            paths.append(self._in_folder(each.file.path) if each.until == inf else None)
        return [os.fspath(path) for path in dict.fromkeys(paths) if path and Path(path).is_file()]

    def open(self, version: MirrorVersion) -> Response | None:
        """Return a version's answer, unless its file is gone or a symbolic link leads to it."""
        file, is_current = version.file, version.until == inf
        found = [self._in_folder(file.path)] if is_current else self.copies_of(version)
        if (path := next(iter(found), None)) is None:
            return None
        kind, size = file.type or "application/octet-stream", os.path.getsize(path)
        if kind not in CONVERTIBLE or size > limits.PAGE_BYTES:
            return Response(200, {"content-type": kind}, Body(size, partial(read_file, path)))
        body = Path(path).read_bytes()
        if reference := entry_pages.target_of(body):
            target = self._file_at(urljoin(_ROOT + quote(file.path), reference))
            return target and Response(302, {"location": target.url})
        rows = self._records.conversions if self._records else {}
        conversion = rows.get(file.path) if is_current else version.conversion
        if conversion and conversion.charset:
            kind += f"; charset={conversion.charset}"
        if conversion and conversion.undo and conversion.written == _sha256(body):
            body = rewrite.undo(body, conversion.undo, lambda: False) or b""
        elif self._records is None or (conversion and conversion.fetched != _sha256(body)):
            body = self._with_urls(file, body)
        return Response(200, {"content-type": kind}, Body.of(body))

    def _listed(self) -> Iterator[FileRow]:
        path = self._root / manifest.NAME
        written = path.stat().st_mtime if os.path.isfile(path) else None
        for file, layout in manifest.read(path) if written is not None else ():
            yield FileRow(file, layout, written or 0.0, is_dated=False)

    def _in_folder(self, path: str) -> str | None:
        """Return where a file is on disk, unless it is gone or a symbolic link leads to it."""
        steps = path.split("/")
        places = [self._folder.on_disk("/".join(steps[: n + 1])) for n in range(len(steps))]
        is_there = not any(map(os.path.islink, places)) and os.path.isfile(places[-1])
        return places[-1] if is_there else None

    @cached_property
    def _being_moved(self) -> dict[tuple[str, str], list[str | None]]:
        """This says where the bytes of an unfinished move may be, by their path and digest."""
        found = dict[tuple[str, str], list[str | None]]()
        for move, staged in self._unpublished:
            if move.new and staged:
                found.setdefault((move.path, move.new.sha256), []).append(self._in_folder(staged))
            if move.old:
                found.setdefault((move.path, move.old.sha256), []).append(
                    self._in_folder(move.path)
                )
        return found

    @cached_property
    def _series(self) -> dict[tuple[str, str], list[MirrorVersion]]:
        """This holds the versions of each URL in each layout, from the oldest on."""
        pending = (each.move.earlier for each in self._unpublished if each.move.earlier)
        notes = dict[tuple[str, str], dict[float, Note]]()
        for note in (*self._history.notes(self._only), *pending):
            if self._only in (None, note.url) and _is_inside(note.path):
                notes.setdefault((note.url, note.layout), {})[note.saved_at] = note
        rows = {}
        for row in self._rows:
            # A manifest is out of date after a kill, and a state after another has used the folder.
            ended = notes.get(key := (row.file.url, row.layout), {}).values()
            if not any(n.file == row.file and n.replaced_at > row.saved_at for n in ended):
                rows[key] = row
        # The URL of a file is that of its twin, once the two are equal.
        rows = {(r.file.url, r.layout): r for r in {r.file.path: r for r in rows.values()}.values()}
        series = {
            key: list(self._timeline(list(notes.get(key, {}).values()), rows.get(key)))
            for key in sorted({*notes, *rows})
        }
        undated = [row.saved_at for row in rows.values() if not row.is_dated]
        undated += (n.saved_at for each in notes.values() for n in each.values() if not n.is_dated)
        if undated and not self.is_text:
            self._add_deleted(series, by=max(undated))
        return series

    def _timeline(self, notes: list[Note], row: FileRow | None) -> Iterator[MirrorVersion]:
        last = None
        for note in sorted(notes, key=lambda note: note.saved_at):
            version = MirrorVersion(
                self, note.file, note.layout, note.saved_at, note.replaced_at, note
            )
            yield from [version] if note.is_dated else self._dated(version, last, note.changed_at)
            last = note
        if row:
            version = MirrorVersion(self, row.file, row.layout, row.saved_at)
            path = None if row.is_dated else self._in_folder(row.file.path)
            changed_at = os.path.getctime(path) if path else None
            yield from [version] if row.is_dated else self._dated(version, last, changed_at)

    def _dated(
        self, version: MirrorVersion, last: Note | None, changed_at: float | None
    ) -> Iterator[MirrorVersion]:
        """Date a version of which only a time by which it was saved is known.

        What may have stood in its place before comes first.
        """
        if last and last.successor == version.sha256 and last.replaced_at <= version.fetched_at:
            version.fetched_at, spans = last.replaced_at, list[Span]()
        else:
            is_page = version.file.type in media.PAGES or self.is_text
            version.fetched_at, spans = self._passes.date(
                version.url,
                version.sha256 or "",
                by=version.fetched_at,
                changed_at=changed_at,
                is_page=is_page,
            )
        unknown = version.file._replace(size=0, sha256="")
        for start, end in spans:
            start = max(start, last.replaced_at) if last and not last.is_foreign else start
            yield MirrorVersion(self, unknown, version.layout, start, end)
        yield version

    def _add_deleted(self, series: dict[tuple[str, str], list[MirrorVersion]], by: float) -> None:
        """Add the files that were deleted before versions were kept."""
        known = {url for (url, _), each in series.items() if each[0].fetched_at <= by}
        for url in self._passes.events:
            if known.isdisjoint(urls.index_pair(url) or [url]):
                file, spans = SavedFile(url, "", 0, "", None), self._passes.deleted(url, by=by)
                series[url, ""] = [MirrorVersion(self, file, "", *span) for span in spans]

    def _linker_at(self, layout: str, moment: float) -> LinkerAt:
        def version_of(url: str) -> MirrorVersion | None:
            return _current(self._series.get((url, layout), []), moment)

        return LinkerAt(
            layout, self._urls, version_of, self._records.redirects if self._records else {}
        )

    @cached_property
    def _urls(self) -> list[str]:
        return sorted({url for url, _ in self._series})

    def _with_urls(self, file: SavedFile, body: bytes) -> bytes:
        """Turn converted links back into URLs, for want of the patch that would undo them.

        A file counts as converted if each of its relative references names a file of the mirror.
        """
        has_moved = False

        def locate(url: str) -> str | None:
            nonlocal has_moved
            if (target := self._file_at(url)) is None:
                return None
            meant = urls.resolve(file.url, names.reference(file.path, target.path))
            has_moved |= meant not in (target.url, *(urls.index_pair(target.url) or ()))
            return target.url

        def folder(url: str) -> str | None:
            path = unquote(url.removeprefix(_ROOT))
            below = next(
                (each for each in self._files.values() if each.path.startswith(path)), None
            )
            if below is None or not url.startswith(_ROOT):
                return None
            return urls.resolve(below.url, "./" + "../" * below.path.count("/", len(path)))

        parts = body, file.path, file.type, (_ROOT + quote(file.path), None), locate, lambda: False
        result = rewrite.rewrite(*parts, folder=folder)
        return result[0] if result and has_moved and _ROOT.encode() not in result[0] else body

    def _file_at(self, url: str) -> SavedFile | None:
        return self._files.get(unquote(url.removeprefix(_ROOT)))


def _current(series: list[MirrorVersion], moment: float) -> MirrorVersion | None:
    """Return the version that the file had at that moment, which may be infinitely late."""
    had = (v for v in series if v.fetched_at <= moment and (moment < v.until or v.until == inf))
    return max(had, key=lambda version: version.fetched_at, default=None)


def _is_inside(path: str) -> bool:
    return manifest.is_inside(path) and OWN_FOLDER not in path.lower().split("/")


def _sha256(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()
