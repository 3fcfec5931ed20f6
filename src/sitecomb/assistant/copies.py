"""Finds the saved copy of one URL in a source, so that the rest of it need not be read."""

import os
import tempfile
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from sitecomb.common import limits, urls
from sitecomb.common.model import Capture
from sitecomb.extract.markdown import relink
from sitecomb.replay.catalog import Catalog
from sitecomb.replay.stand_ins import linked_url
from sitecomb.saved import corpus
from sitecomb.saved.archive.captures import Captures
from sitecomb.saved.archive.locations import DAMAGE, Location
from sitecomb.saved.archive.packages import FilePart
from sitecomb.saved.items import Item, Items, Wishes
from sitecomb.saved.kinds import FileKind, kind_of
from sitecomb.saved.mirror.reader import MirrorVersion
from sitecomb.saved.source import Source
from sitecomb.saved.walk import LocalFile, MirroredFile

_PIECE = 1 << 20


class SavedCopies:
    """Holds one listing of a source, which is made when it is first needed."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def documents(self, url: str, wishes: Wishes) -> Iterator[LocalFile | Item | None]:
        """Yield the URL's document, and as few others as can be. The order is that of the index."""
        if not urls.is_web(url):
            # A result has a file's path with any `?` escaped. A corpus may have a path for a URL.
            names = filter(os.path.isfile, (url, url.replace("%3F", "?")))
            name = os.path.normpath(next(names, ""))
            if self._path in (Path(name), *Path(name).parents):
                yield LocalFile(name)
                return
        file = self._files.get(url)
        if file and not file.mirror.is_text:
            yield LocalFile(_path_of(file), MirroredFile(file.file, file.mirror))
        elif url in self._records:
            yield from self._captures_of(url, wishes)
        elif file:
            yield _as_markdown(file, wishes)
        else:
            yield from self._source.documents(wishes)

    def target_of(self, url: str) -> str | None:
        """Return the saved URL to which this one redirected, or of which it is another spelling."""
        for _ in range(limits.REDIRECTS if self._has_responses else 0):
            answer = None
            with suppress(*DAMAGE):
                answer = self._catalog.find(url)
            if answer is None or answer.lacks_query:
                break
            if "location" not in answer.response.fields:
                return answer.saved.url if answer.saved else None
            url = answer.response.fields["location"].partition("#")[0]
        return None

    def _captures_of(self, url: str, wishes: Wishes) -> Items:
        """Read a copy of the stretches of the archive that hold the URL's records."""
        with tempfile.TemporaryDirectory(prefix="sitecomb-") as folder:
            paths = []
            for number, record in enumerate(self._records[url]):
                paths.append(path := os.path.join(folder, str(number)))
                try:
                    _copy_around(record, self._offsets[record.file], path)
                except OSError as error:
                    yield Item.unreadable(url, error.strerror or str(error))
                    return
            # It is kept, as large bodies wait in its temporary folder.
            self._captures = Captures(wishes)
            yield from self._captures.read(paths)

    @cached_property
    def _source(self) -> Source:
        return Source.open(self._path)

    @cached_property
    def _has_responses(self) -> bool:
        return kind_of(str(self._path)) is not FileKind.CORPUS

    @cached_property
    def _catalog(self) -> Catalog:
        return Catalog(self._source.latest())

    @cached_property
    def _files(self) -> dict[str, MirrorVersion]:
        mirrors = sorted(self._source.mirrors, key=lambda mirror: not mirror.is_text)
        return {each.url: each for mirror in mirrors for each in mirror.latest()}

    @cached_property
    def _records(self) -> dict[str, list[Location]]:
        archive = self._source.archive if self._has_responses else None
        records = defaultdict[str, list[Location]](list)
        for each in archive.locations() if archive else ():
            records[each.url].append(each)
        return dict(records)

    @cached_property
    def _offsets(self) -> dict[FilePart, list[int]]:
        offsets = defaultdict[FilePart, list[int]](list)
        for each in (each for records in self._records.values() for each in records):
            offsets[each.file].append(each.offset)
        return {file: sorted(numbers) for file, numbers in offsets.items()}


def _path_of(file: MirrorVersion) -> str:
    return os.path.join(file.mirror.root, file.file.path)


def _as_markdown(file: MirrorVersion, wishes: Wishes) -> Item:
    """Return a file of `text` as its record, whose links are URLs again."""
    item = corpus.item_of_markdown(file.url, _path_of(file), wishes)
    if not (isinstance(item.content, Capture) and (record := item.content.record)):
        return item
    markdown = relink(record["markdown"], partial(linked_url, file.mirror, file.file.path))
    body, record = markdown.encode(errors="replace"), {**record, "markdown": markdown}
    return item._replace(content=item.content._replace(body=body, size=len(body), record=record))


def _copy_around(record: Location, offsets: list[int], path: str) -> None:
    """Copy from the listed record before this one up to the next, which are sure boundaries.

    A page as its scripts left it stands before its response, and is in no index.
    """
    place = bisect_left(offsets, record.offset)
    start, following = offsets[place - 1] if place else 0, offsets[place + 1 : place + 2]
    with record.file.open() as archive, open(path, "wb") as copy:
        left = (following[0] if following else archive.seek(0, os.SEEK_END)) - start
        archive.seek(start)
        while piece := archive.read(min(left, _PIECE)):
            left -= copy.write(piece)
