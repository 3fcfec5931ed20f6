"""Reads the files that `get` or `text` saved, and their earlier versions."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, lru_cache, partial
from itertools import chain
from math import inf
from pathlib import Path

from sitecomb import links
from sitecomb.common import media, urls
from sitecomb.common.layout import CONVERTIBLE, OWN_FOLDER, holds_sidecars
from sitecomb.common.model import Capture, SavedFile
from sitecomb.saved.base import (
    Collection,
    Description,
    KeptVersion,
    Response,
    RestoredFile,
    StoredBody,
    Unavailable,
    Version,
    or_unavailable,
    place_at,
    read_file,
)
from sitecomb.saved.dating import Passes, Span
from sitecomb.saved.items import MARKDOWN
from sitecomb.saved.mirror import copies
from sitecomb.saved.mirror.relinking import LinkConverterAt
from sitecomb.saved.mirror.siblings import Siblings
from sitecomb.saved.state_facts import ConversionLookup, FileRow, StateFacts
from sitecomb.store.files import manifest
from sitecomb.store.files.conversions import Conversion
from sitecomb.store.files.history import VersionHistory, VersionNote
from sitecomb.store.files.publisher import Folder


@dataclass(eq=False)
class MirrorVersion(Version):
    """Stands for a file in the folder, now or once. Of one long gone, only the URL may be known."""

    mirror: "MirrorReader"
    file: SavedFile
    layout: str
    fetched_at: float
    until: float = inf
    note: VersionNote | None = None

    def __post_init__(self) -> None:
        self.url, self.path = self.file.url, self.file.path or None
        self.mime = self.file.type or "application/octet-stream"
        row = None if self.note else self.conversion
        fetched = self.note.fetched if self.note else row.fetched if row else self.file.sha256
        self.sha256 = fetched if self.file.sha256 else None
        self.saved_at, self.stored_size = self.fetched_at, self.file.size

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

    def describe(self) -> Description:
        with suppress(OSError):
            if path := self.mirror.path_of(self):
                return Description(self.file.size, os.path.getmtime(path))
        return Description(self.file.size)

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

    def as_file(self, moment: float) -> RestoredFile:
        path = self._copy()
        relinked = self._relinked(moment)
        pieces = self._pieces(path) if relinked is None else iter([relinked])
        place = place_at(self.file.path)
        return RestoredFile(
            place, self.layout, self.file.type, os.path.getmtime(path), pieces, self.file.headers
        )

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
        targets, then = links.unpack(row.targets), self.mirror.converter_at(self.layout, moment)
        if (answers := then.answers(targets)) == row.answers:
            return None
        # The crawl knew more names for a URL than can be told here, so that is not proof enough.
        if answers == self.mirror.converter_at(self.layout, self.until).answers(targets):
            return None
        body = self.as_fetched()
        result = None if body is None else then.convert(self.file, row, body)
        return result[0] if result else None


class MirrorReader(Collection):
    """Reads one output folder, from its manifest and from what a state says of it."""

    def __init__(
        self, root: Path, facts: StateFacts | None, conversions: ConversionLookup | None = None
    ) -> None:
        """`conversions` stands in for the facts, where they would take too much memory."""
        self._root, self._only = Path(os.path.realpath(root)), facts.only if facts else ()
        self._folder, self._history = Folder(self._root), VersionHistory(self._root / OWN_FOLDER)
        output = facts.output_in(root) if facts else None
        self._facts = facts if output else None
        self._conversions = self._facts.conversions.get if self._facts else conversions
        self._passes = self._facts.passes if self._facts else Passes()
        self._unpublished = facts.unpublished[output] if facts and output else []
        self._rows = [] if self._only else list(self._listed())
        self._rows += facts.files.get(output, ()) if facts and output else ()
        # A file of `text` has its name before it is written.
        self._rows = [row for row in self._rows if row.file.sha256 and _is_inside(row.file.path)]
        self._siblings = Siblings({row.file.path: row.file for row in self._rows})
        self._sidecars = {row.file.path for row in self._rows if holds_sidecars(row.layout)}
        self.is_text = all(row.layout == "text" for row in self._rows) and output != "get"
        self.converter_at = lru_cache(maxsize=4)(self._converter_at)

    def __bool__(self) -> bool:
        return bool(self._rows) or os.path.isdir(self._history.files.folder)

    @property
    def root(self) -> Path:
        return self._root

    @property
    def has_files(self) -> bool:
        return bool(self._rows)

    def file_at(self, path: str) -> SavedFile | None:
        """Return its file at that path within the folder, if it has one."""
        return self._siblings.files.get(path)

    def is_sidecar(self, path: str) -> bool:
        """Whether the file at that path only describes another."""
        return path in self._sidecars

    def latest(self, moment: float = inf) -> Iterator[MirrorVersion]:
        if moment == inf:
            rows = {row.file.path: row for row in self._rows}.values()
            found = (MirrorVersion(self, row.file, row.layout, row.saved_at) for row in rows)
        else:
            found = (each for each in self.at(moment) if each.until == inf or self.path_of(each))
        for each in found:
            if (each.layout == "text") == self.is_text and not holds_sidecars(each.layout):
                yield each

    def versions(self, url: str) -> list[KeptVersion]:
        return [
            KeptVersion(each.fetched_at, each.until, each.size, each.sha256)
            for each in self._versions_of(url)
            if each.sha256 and each.is_kept
        ]

    def body(self, url: str, sha256: str) -> bytes | None:
        same = (each for each in reversed(self._versions_of(url)) if each.sha256 == sha256)
        return next((body for each in same if (body := each.as_fetched()) is not None), None)

    def _versions_of(self, url: str) -> list[MirrorVersion]:
        keys = (key for key in self._series if key[0] == url and not holds_sidecars(key[1]))
        return [version for key in keys for version in self._series[key]]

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
        row = self._conversion_at(version.file.path)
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

    def path_of(self, version: MirrorVersion) -> str | None:
        """Return where a version's file is, unless it is gone or a symbolic link leads to it."""
        if version.until == inf:
            return self._in_folder(version.file.path)
        return next(iter(self.copies_of(version)), None)

    def open(self, version: MirrorVersion) -> Response | None:
        """Return a version's answer, if it still has a file."""
        file, is_current = version.file, version.until == inf
        if (path := self.path_of(version)) is None:
            return None
        row = self._conversion_at(file.path) if is_current else version.conversion
        _, head, body, size, *_ = self._response(file, path, row, wants_links=True)
        if head.status != 200:
            return Response(head.status, head.fields) if head.fields else None
        fields = {"content-type": "application/octet-stream"} | head.fields
        if isinstance(body, bytes):
            return Response(200, fields, StoredBody.of(body))
        return Response(200, fields, StoredBody(size, partial(read_file, body)))

    def read(self, file: SavedFile, path: str, *, wants_links: bool) -> Capture:
        """Return the response that one of its current files stands for, given where that is."""
        row = self._conversion_at(file.path) if file.type in CONVERTIBLE else None
        capture = self._response(file, path, row, wants_links=wants_links)
        # Its URL may end in `.pdf`, and the file is still Markdown.
        return capture._replace(read_as=MARKDOWN) if self.is_text else capture

    def _response(
        self, file: SavedFile, path: str, row: Conversion | None, *, wants_links: bool
    ) -> Capture:
        # Where the state is at hand, a file that has no row was never converted.
        may_guess = wants_links and (row is not None or self._conversions is None)
        return copies.response_of(file, path, row, self._siblings, may_guess=may_guess)

    def _conversion_at(self, path: str) -> Conversion | None:
        return self._conversions(path) if self._conversions else None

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
        notes = dict[tuple[str, str], dict[float, VersionNote]]()
        history = self._history
        written = chain(*map(history.notes, self._only)) if self._only else history.notes()
        for note in (*written, *pending):
            if (not self._only or note.url in self._only) and _is_inside(note.path):
                notes.setdefault((note.url, note.layout), {})[note.saved_at] = note
        rows = {}
        for row in self._rows:
            # A manifest is out of date after a kill, and a state after another has used the folder.
            ended = notes.get(key := (row.file.url, row.layout), {}).values()
            if not any(n.file[:5] == row.file[:5] and n.replaced_at > row.saved_at for n in ended):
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

    def _timeline(self, notes: list[VersionNote], row: FileRow | None) -> Iterator[MirrorVersion]:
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
        self, version: MirrorVersion, last: VersionNote | None, changed_at: float | None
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
        version.saved_at, unknown = version.fetched_at, version.file._replace(size=0, sha256="")
        for start, end in spans:
            start = max(start, last.replaced_at) if last and not last.is_foreign else start
            yield MirrorVersion(self, unknown, version.layout, start, end)
        yield version

    def _add_deleted(self, series: dict[tuple[str, str], list[MirrorVersion]], by: float) -> None:
        """Add the files that have no note, and that the history shows were deleted by that time."""
        known = {url for (url, _), each in series.items() if each[0].fetched_at <= by}
        for url in self._passes.events:
            if known.isdisjoint(urls.index_pair(url) or [url]):
                file, spans = SavedFile(url, "", 0, "", None), self._passes.deleted(url, by=by)
                series[url, ""] = [MirrorVersion(self, file, "", *span) for span in spans]

    def _converter_at(self, layout: str, moment: float) -> LinkConverterAt:
        def version_of(url: str) -> MirrorVersion | None:
            return _current(self._series.get((url, layout), []), moment)

        return LinkConverterAt(
            layout, self._urls, version_of, self._facts.redirects if self._facts else {}
        )

    @cached_property
    def _urls(self) -> list[str]:
        return sorted({url for url, _ in self._series})


def _current(series: list[MirrorVersion], moment: float) -> MirrorVersion | None:
    """Return the version that the file had at that moment, which may be infinitely late."""
    had = (v for v in series if v.fetched_at <= moment and (moment < v.until or v.until == inf))
    return max(had, key=lambda version: version.fetched_at, default=None)


def _is_inside(path: str) -> bool:
    return manifest.is_inside(path) and path.partition("/")[0].lower() != OWN_FOLDER


def _sha256(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()
