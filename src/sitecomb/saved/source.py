"""Gives all that is saved in what the user names: its URLs, versions, headers and bodies."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import groupby
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

from sitecomb.common import urls
from sitecomb.common.errors import UsageError
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.saved import job_folder
from sitecomb.saved.base import Collection, KeptVersion, Redirect, Saved
from sitecomb.saved.dating import Passes
from sitecomb.saved.folders import PlainFolder
from sitecomb.saved.items import Item, Items, Wishes
from sitecomb.saved.kinds import FileKind, kind_of
from sitecomb.saved.state_facts import StateFacts, holds_state
from sitecomb.saved.unfinished import UNFINISHED, open_archives
from sitecomb.saved.walk import LocalFile, Walk
from sitecomb.store import reader

if TYPE_CHECKING:
    from sitecomb.saved.archive.reader import ArchiveReader
    from sitecomb.saved.mirror.reader import MirrorReader

# Where a job puts the results of `get`, `archive` and `text`, under its own folder.
_USUAL_NAMES = ("files", "archive", "text")


class Source:
    """Holds the mirrors, archives, corpora and plain files at some paths.

    `documents` reads each once, in bounded memory. The other methods go straight to a URL, for
    which they first list what there is. Nothing is read, or imported, before it is needed.
    """

    def __init__(self, paths: Sequence[Path], facts: StateFacts | None = None) -> None:
        """Take just these folders and files. `open` also finds what goes with one."""
        self.paths, self.facts = list(dict.fromkeys(paths)), facts
        self.seeds = facts.seeds if facts else []
        self.passes = facts.passes if facts else Passes()
        self.has_state = facts is not None
        self.state_folder = facts.state_folder if facts else None
        self.state_error: str | None = None
        self._in_use: list[object] = []  # large bodies wait in these readers' temporary folders

    @classmethod
    def open(cls, given: Path) -> "Source":
        """Take an output's, a job's or a state's folder, or an archive file.

        If its state cannot be read, `state_error` says why.
        """
        with _reading(given):
            if not given.is_dir():
                given.stat()
                return cls([given])
            given, errors = given.resolve(), list[str]()
            folders = [given, *(given / name for name in _USUAL_NAMES)]
            if facts := _facts_in(given, errors):
                folders += facts.folders.values()
            elif (of_job := _facts_in(given.parent, errors)) and given in of_job.folders.values():
                facts = of_job
            source = cls(list(filter(Path.exists, folders)), facts)
            source.state_error = next(iter(errors), None)
            return source

    @classmethod
    def of(cls, facts: StateFacts) -> "Source":
        """Take the folders that a state names."""
        return cls(list(filter(os.path.exists, facts.folders.values())), facts)

    @classmethod
    def of_url(cls, snapshot: reader.Snapshot, url: str, *, is_dated: bool = True) -> "Source":
        """Take only what a crawl has saved of one URL and its twin, which its state finds at once.

        The history of changes has no index by URL, so leave it out where dates do not matter.
        """
        return cls.of(StateFacts.of(snapshot, urls.index_pair(url) or [url], with_passes=is_dated))

    def documents(
        self, wishes: Wishes, left_out: Sequence[Path] = ()
    ) -> Iterator[LocalFile | Item | None]:
        """Yield every file below the paths, and then what the archives and corpora hold.

        Of a job's folder, only one copy of each URL is yielded. A file is read only when it is
        asked to be. None is a pause, in which Ctrl-C can be heard.
        """
        walk, jobs = Walk(left_out), list(filter(job_folder.is_job_folder, self.paths))
        packed = {FileKind.ARCHIVE: list[str](), FileKind.CORPUS: list[str]()}
        for file in walk.over([path for path in self.paths if path not in jobs]):
            if file.is_packed(kind := _kind_of(file)):
                packed[kind].append(file.path)
            else:
                yield file
        for begun in (each for path in self.paths for each in open_archives(path)):
            yield Item.unreadable(str(begun), UNFINISHED)
        yield from self._unpacked(packed, wishes)
        # These go last, so that a part of one which is named too is read whole.
        for folder in jobs:
            yield from job_folder.first_copies(self._copies_in(folder, walk, wishes))

    def _copies_in(
        self, folder: Path, walk: Walk, wishes: Wishes
    ) -> Iterator[LocalFile | Item | None]:
        """Yield all that a job has saved, with the best copies first."""
        job = Source.open(folder)
        found = job_folder.SortedFiles(job.facts)
        # An output may lie elsewhere. The walk enters no folder twice.
        for file in walk.over([path for path in job.paths if not walk.leaves_out(path)]):
            found.add(job_folder.with_its_url(file, job.mirrors), _kind_of(file))
            yield None
        yield from found.originals
        yield from self._unpacked(found.packed, wishes)
        yield from found.markdown
        for file in found.users_own(job.paths[0]):
            yield LocalFile(os.path.join(folder, os.path.relpath(file.path, job.paths[0])))

    def _unpacked(self, packed: dict[FileKind, list[str]], wishes: Wishes) -> Items:
        """Yield what these archives hold, and then these corpora."""
        if packed[FileKind.ARCHIVE]:
            from sitecomb.saved.archive.captures import Captures

            captures = Captures(wishes)
            self._in_use.append(captures)
            yield from captures.read(packed[FileKind.ARCHIVE])
        for path in packed[FileKind.CORPUS]:
            from sitecomb.saved import corpus

            yield from corpus.read(path, wishes)

    def latest(self, moment: float = inf) -> list[Saved]:
        """Return the site's own answers at that moment. Of several for a URL, the best is first."""
        mirrors = (mirror for mirror in self.mirrors if not mirror.is_text)
        files = [each for mirror in mirrors for each in mirror.latest(moment)]
        # A redirect has no date, unless it took the place of a file.
        moved, undated = list[Saved](), list[Saved]()
        for url, target in self.facts.redirects.items() if self.facts else ():
            event = self.passes.last_event(url, moment)
            has_moved = moment == inf or (event and not event.sha256)
            (moved if has_moved else undated).append(Redirect(url, target))
        # An archive has all the headers, and a file stays when its URL has become a redirect. Of
        # URLs that differ by a cache buster, the last has the latest time.
        archived = self.archive.latest(moment) if self.archive else ()
        return [*archived, *moved, *reversed(files), *undated]

    def versions(self, url: str) -> list[KeptVersion]:
        """List the URL's versions that are kept, from the oldest to the current one."""
        found: list[KeptVersion] = []
        for collection in self._keepers():
            with suppress(OSError):
                found += [each for each in collection.versions(url) if not _is_among(each, found)]
        in_order = sorted(found, key=lambda each: each[:2])
        runs = (list(run) for _, run in groupby(in_order, lambda each: each.sha256))
        return [run[0]._replace(until=run[-1].until) for run in runs]

    def body(self, url: str, sha256: str) -> bytes | None:
        """Return the body with that digest of the URL or its twin, as `get` would save it.

        It is None if no copy is kept, or if the copy has been edited.
        """
        for each in dict.fromkeys([url, *(urls.index_pair(url) or ())]):
            for collection in self._keepers():
                with suppress(OSError):
                    if (body := collection.body(each, sha256)) is not None:
                        return body
        return None

    def collection(self) -> Collection | None:
        """Return the one that is most like the site's files: a mirror, an archive, or Markdown."""
        if (keepers := self._keepers()) or not self.paths:
            return keepers[0] if keepers else None
        is_ours = any((self.paths[0] / name).exists() for name in (OWN_FOLDER, "state.db"))
        return None if is_ours or self.passes.ends else PlainFolder(self.paths[0])

    @cached_property
    def mirrors(self) -> list["MirrorReader"]:
        """These are the folders that `get` or `text` has filled."""
        return list(filter(None, self._folders.values()))

    @cached_property
    def archive(self) -> "ArchiveReader | None":
        """This holds the responses of all its WARC and WACZ files."""
        from sitecomb.saved.archive import locations
        from sitecomb.saved.archive.reader import ArchiveReader

        if self.facts and self.facts.only:
            folder = self.facts.folders.get("archive")
            found = [locations.Location.of(folder, each) for each in self.facts.archived if folder]
            return ArchiveReader(found, self.passes) if found else None
        files = [path for path in self.paths if path not in self._folders]
        with _reading("the archive"):
            for folder, mirror in self._folders.items():
                # An archive that `get` downloaded is a file like any other.
                names = filter(locations.NAME.fullmatch, sorted(os.listdir(folder)))
                files += filter(Path.is_file, (folder / n for n in names if not mirror.file_at(n)))
            return ArchiveReader.of(files, self.passes) if files else None

    @cached_property
    def _folders(self) -> dict[Path, "MirrorReader"]:
        from sitecomb.saved.mirror.reader import MirrorReader

        with _reading("the crawl's output"):
            return {path: MirrorReader(path, self.facts) for path in self.paths if path.is_dir()}

    def _keepers(self) -> list[Collection]:
        """List the first mirror and the archive. Markdown counts only if there is nothing else."""
        files = [mirror for mirror in self.mirrors if not mirror.is_text]
        return [*files[:1], *filter(None, [self.archive])] or [*self.mirrors[:1]]


def _kind_of(file: LocalFile) -> FileKind:
    return FileKind.DOCUMENT if file.error else kind_of(file.path)


def _is_among(version: KeptVersion, others: list[KeptVersion]) -> bool:
    return any(
        each.sha256 == version.sha256
        and each.fetched_at < version.until
        and version.fetched_at < each.until
        for each in others
    )


@contextmanager
def _reading(given: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot read {error.filename or given}: {error.strerror}") from None


def _facts_in(folder: Path, errors: list[str]) -> StateFacts | None:
    try:
        return reader.read(folder, StateFacts.of) if holds_state(folder) else None
    except UsageError as error:
        errors.append(str(error))
        return None
