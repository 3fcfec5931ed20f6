"""Picks the documents of a source that its index lacks, or has in another version."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from sitecomb.common.model import Capture
from sitecomb.common.units import printable
from sitecomb.ranking.building.catalog import CatalogEntry, IndexCatalog
from sitecomb.ranking.listing import Stamps
from sitecomb.saved import corpus, job_folder
from sitecomb.saved.archive.additions import added_captures
from sitecomb.saved.archive.captures import Captures
from sitecomb.saved.items import Item, Items, Wishes
from sitecomb.saved.kinds import FileKind, kind_of
from sitecomb.saved.source import Source
from sitecomb.saved.walk import LocalFile, Walk

_FILE, _MARKDOWN = "file", "markdown"


class SourceChanges:
    """Compares a source with the catalog, as its documents are asked for."""

    def __init__(
        self, source: Source, roots: Sequence[Path], stamps: Stamps, catalog: IndexCatalog
    ) -> None:
        self._source, self._stamps, self._catalog = source, stamps, catalog
        self._met: set[str] = set()
        self.pending: dict[str, CatalogEntry] = {}  # those that are being read, by URL
        self.expected = 0  # how many documents are known to need reading
        found = self._sort_files(roots)
        self._markdown, self._packed = found.markdown, found.packed
        # Beside a state are the results of other outputs, and files of the user's own.
        files = found.originals + ([] if source.has_state else found.others)
        self._files = list(filter(self._is_new, files))
        self.expected = len(self._files)

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to read."""
        return not (self._files or self._markdown or any(self._packed.values()))

    def documents(self, wishes: Wishes) -> Iterator[LocalFile | Item | None]:
        """Yield what is to be read, and note each in `pending`."""
        yield from self._files
        for kind, paths in self._packed.items():
            yield from self._differing(kind, self._items(kind, paths, wishes))
        for file in self._markdown:
            if self._is_new(file, _MARKDOWN):
                self.expected += 1
                yield corpus.item_of_markdown(file.url, file.path, wishes)

    def gone(self) -> list[str]:
        """List the URLs that the source no longer has, once all its documents have been read."""
        return [url for url in self._catalog.entries if url not in self._met]

    def packed_stamps(self) -> Stamps:
        """Return the stamps of the archives and corpora."""
        paths = (path for paths in self._packed.values() for path in paths)
        return {printable(path): self._stamps.get(path, "") for path in paths}

    def _sort_files(self, roots: Sequence[Path]) -> job_folder.SortedFiles:
        entries, found = self._catalog.entries, job_folder.SortedFiles(self._source.facts)
        mirrors = self._source.mirrors if self._source.has_state else ()
        for file in (job_folder.with_its_url(each, mirrors) for each in Walk(()).over(roots)):
            known = entries.get(file.url)
            is_same = known and known.stamp and known.stamp == self._stamps.get(file.path)
            found.add(file, FileKind.DOCUMENT if file.error or is_same else kind_of(file.path))
        return found

    def _is_new(self, file: LocalFile, holder: str = _FILE) -> bool:
        """Whether a file needs reading. One that has only been touched gets its new stamp."""
        url, stamp = file.url, self._stamps.get(file.path, "")
        if url in self._met:
            return False
        self._met.add(url)
        known = self._catalog.entries.get(url)
        if known and known.holder == holder and stamp:
            if known.stamp == stamp:
                return False
            if known.sha256 and not known.problem and known.sha256 == file.sha256():
                self._catalog.put(url, known._replace(stamp=stamp))
                return False
        self.pending[url] = CatalogEntry(holder, stamp)
        return True

    def _items(self, kind: FileKind, paths: Sequence[str], wishes: Wishes) -> Items:
        """Read as little of the archives or the corpora as will do."""
        catalog, stamps = self._catalog, self.packed_stamps()
        held = {url for url, entry in catalog.entries.items() if entry.holder == kind.name}
        # Such a URL may be in these files too, where it has been passed over.
        has_lost = any(e.holder == _FILE and u not in self._met for u, e in catalog.entries.items())
        if stamps == catalog.packed and not has_lost:
            self._met |= held
        elif kind is FileKind.CORPUS:
            for path in paths:
                yield from corpus.read(path, wishes)
        elif paths:
            # It is kept, as large bodies wait in its temporary folder.
            self._captures = Captures(wishes)
            read = {
                path
                for path in paths
                if catalog.packed.get(printable(path)) == stamps[printable(path)]
            }
            may_add = self._source.has_state and not has_lost
            added = added_captures(paths, read, catalog.packed) if may_add else None
            yield from self._captures.read(added or paths)
            self._met |= held if added else set()

    def _differing(self, kind: FileKind, items: Items) -> Items:
        for item in items:
            if item is None:
                yield None
                continue
            is_wanted = not item.is_outdated and item.url not in self._met
            entry = CatalogEntry(kind.name, "", _digest_of(item) if is_wanted else "")
            known = self._catalog.entries.get(item.url)
            self._met.update([item.url] if is_wanted else [])
            if is_wanted and not (known and known[:3] == entry[:3]):
                self.pending[item.url] = entry
                self.expected += 1
                yield item
                continue
            item.discard()
            yield None


def _digest_of(item: Item) -> str:
    content = item.content
    if not isinstance(content, Capture):
        return content.describe()
    if isinstance(content.body, str):
        return LocalFile(content.body).sha256()
    record = content.record or {}
    stated = [content.head.get("content-type")]
    stated += (record.get(name, "") for name in ("title", corpus.CHUNKS, corpus.ADDED))
    return hashlib.sha256(json.dumps(stated).encode() + content.body).hexdigest()
