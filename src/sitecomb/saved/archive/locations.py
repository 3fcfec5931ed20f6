"""Lists where each response of some archive files is.

A CDXJ index says so, or a crawl's state. A file that no index covers is read through once.
"""

import gzip
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from sitecomb.common import urls
from sitecomb.saved import kinds
from sitecomb.saved.archive import warc
from sitecomb.saved.archive.packages import ZIP_DAMAGE, FilePart, Wacz, is_package, packages_in
from sitecomb.store.warc_index import FiledRecord

REVISIT = "warc/revisit"
DAMAGE = (OSError, warc.DamageError, *ZIP_DAMAGE)
# A WET file has no responses.
NAME = re.compile(r".*\.(?:warc(?:\.gz)?|wacz)", re.IGNORECASE | re.DOTALL)


class Location(NamedTuple):
    """Says what a record holds, and where it is."""

    url: str
    date: str  # in digits, down to the second
    status: int
    mime: str
    digest: str  # of the payload, as the archive spells it
    file: FilePart
    offset: int
    length: int
    # Only a state knows these.
    name: str | None = None  # the URL in the frontier
    sha256: str | None = None  # of the body as `get` would save it

    @classmethod
    def of(cls, folder: Path, filed: FiledRecord) -> "Location":
        """Return the location of a record that a state lists."""
        facts, place = filed.entry, (FilePart(folder / filed.file), filed.offset, filed.length)
        kind = facts.status, facts.mime, facts.digest
        return cls(facts.target, _digits(facts.date), *kind, *place, facts.url, facts.source)


def find(paths: Sequence[Path], note: Callable[[str], None]) -> list[Location]:
    """List the responses and revisits in these files. `note` is told what cannot be read."""
    found: list[Location] = []
    loose = {path: FilePart(path) for path in paths if not is_package(path)}
    for folder in {path.parent for path in loose}:
        beside = {path.name: span for path, span in loose.items() if path.parent == folder}
        for index in sorted(
            each for each in folder.iterdir() if kinds.INDEX_NAME.fullmatch(each.name)
        ):
            with suppress(*DAMAGE), index.open("rb") as lines:
                found += list(_listed(index.name, lines, beside))
    covered = {each.file for each in found}
    # A WACZ holds copies of the WARC files beside it.
    copies = {(path.name, path.stat().st_size) for path in loose}
    for path in paths:
        if path not in loose:
            for package in packages_in(path):
                _gather(found, _in_package(package, copies), package.path, note)
        elif loose[path] not in covered:
            _gather(found, _scanned(loose[path]), str(path), note)
    return found


def _gather(
    found: list[Location], more: Iterator[Location], path: str, note: Callable[[str], None]
) -> None:
    try:
        found += more
    except DAMAGE as error:
        cause = getattr(error, "strerror", None) or "it is damaged, or no WARC or WACZ file"
        note(f"cannot read all of {path}: {cause}")


def _in_package(package: Wacz, copies: set[tuple[str, int]]) -> Iterator[Location]:
    if package.damage:
        raise OSError(0, package.damage)
    files: dict[str, FilePart] = {}
    for each in package.warcs:
        if NAME.fullmatch(each.name) and (each.name, each.size) not in copies:
            files[each.name] = each.span or each.unpack()
    unlisted = dict.fromkeys(files.values())
    for index in package.indexes if files else ():
        with index.open() as lines:
            for location in _listed(index.name, lines, files):
                unlisted.pop(location.file, None)
                yield location
    for file in unlisted:
        yield from _scanned(file)


def _listed(name: str, index: IO[bytes], files: dict[str, FilePart]) -> Iterator[Location]:
    """Yield what a CDXJ index says of these files."""
    lines: Iterable[bytes] = gzip.GzipFile(fileobj=index) if name.endswith(".gz") else index
    for line in lines:
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            _, date, rest = line.decode().split(" ", 2)
            said = json.loads(rest)
            if url := urls.resolve(said["url"], said["url"]):
                kind = int(said.get("status", 200)), said.get("mime", ""), said.get("digest", "")
                place = files[said["filename"]], int(said["offset"]), int(said["length"])
                yield Location(url, date[:14], *kind, *place)


def _scanned(file: FilePart) -> Iterator[Location]:
    """Read a WARC through. A record's length is known once the next one starts."""
    last = None
    with file.open() as stream:
        try:
            for record in warc.records(stream):
                if record.offset is None:
                    raise OSError(0, "it is gzipped as a whole; unpack it first")
                if last:
                    yield last._replace(length=record.offset - last.offset)
                    last = None
                last = _location_of(record, file, record.offset)
                for _ in record.pieces():
                    pass
        except DAMAGE:
            # One that is cut short is listed too, or an older one would pass for the newest.
            yield from filter(None, [last])
            raise
        if last:
            yield last._replace(length=stream.tell() - last.offset)


def _location_of(record: warc.WarcRecord, file: FilePart, offset: int) -> Location | None:
    url = urls.resolve(record.url, record.url)
    if not (url and record.type in ("response", "resource", "revisit")):
        return None
    head = record.head()
    mime = head.get("content-type").partition(";")[0].strip().lower() if head else ""
    return Location(
        url,
        _digits(record.field("WARC-Date")),
        head.status if head else 200,
        REVISIT if record.type == "revisit" else mime,
        record.field("WARC-Payload-Digest"),
        *(file, offset, 0),
    )


def _digits(date: str) -> str:
    return re.sub(r"\D", "", date)[:14]
