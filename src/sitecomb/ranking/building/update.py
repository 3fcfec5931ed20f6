"""Updates an index, or builds it anew, while no other process does."""

import os
import secrets
import shutil
import sqlite3
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from sitecomb.common.errors import CrawlError, LockedError
from sitecomb.common.model import Outcome
from sitecomb.engine.crawl import Crawl
from sitecomb.engine.feature import Feature
from sitecomb.engine.observer import Observer
from sitecomb.engine.worker import Worker
from sitecomb.features.local.feature import Local
from sitecomb.jobs.registry import job_for
from sitecomb.ranking import listing, place
from sitecomb.ranking.building.changes import SourceChanges
from sitecomb.ranking.building.output import SectionsToIndex
from sitecomb.ranking.building.thread import Progress
from sitecomb.ranking.building.writer import IndexWriter
from sitecomb.ranking.place import Seal
from sitecomb.saved.source import Source
from sitecomb.store.sqlite import locked


def update(
    source: Path, folder: Path, progress: Progress, stop: threading.Event, damaged: str = ""
) -> Seal | None:
    """Bring the index in a folder up to date, and return its seal. None if it was stopped first.

    `damaged` names a generation of the index that has been found unfit to read.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    # The index holds all of the source's text.
    folder.mkdir(mode=0o700, exist_ok=True)
    with ExitStack() as stack:
        if not _wait_for_lock(folder, stack, stop):
            return None
        seal = place.read_seal(folder)
        if seal and seal.generation != damaged and place.is_intact(folder, seal):
            # Damage that keeps a file's size and time shows only now.
            with suppress(sqlite3.DatabaseError, ValueError):
                return _update(source, folder, seal, progress, stop)
        _clear(folder)
        blank = Seal(str(source), [], "", secrets.token_hex(4), [], [], {})
        return _update(source, folder, blank, progress, stop)


def _wait_for_lock(folder: Path, stack: ExitStack, stop: threading.Event) -> bool:
    while not stop.is_set():
        try:
            stack.enter_context(locked(folder))
            return True
        except LockedError:
            continue
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError:
            os.truncate(folder / "lock", 0)
    return False


def _clear(folder: Path) -> None:
    """Delete the index, and those in the cache whose sources are gone."""
    for generation in filter(Path.is_dir, folder.iterdir()):
        shutil.rmtree(generation, ignore_errors=True)
    for other in folder.parent.iterdir() if folder.parent == place.cache_folder() else ():
        if other != folder and (seal := place.read_seal(other)) and not os.path.exists(seal.source):
            shutil.rmtree(other, ignore_errors=True)


def _update(
    path: Path, folder: Path, seal: Seal, progress: Progress, stop: threading.Event
) -> Seal:
    # The files are listed first, so that one which changes from now on is read again next time.
    source = Source.open(path)
    roots = [each for each in source.paths if set(source.paths).isdisjoint(each.parents)]
    stamps = listing.stamps_below(map(str, roots))
    if (digest := listing.digest_of(stamps)) == seal.digest:
        return seal
    with closing(IndexWriter(folder / seal.generation)) as writer:
        catalog = writer.catalog
        changes = SourceChanges(source, roots, stamps, catalog)
        if not changes.is_empty:
            _read(source, changes, writer, progress, stop)
        if is_whole := not stop.is_set():
            for url in changes.gone():
                writer.remove(url)
        catalog.packed = changes.packed_stamps() if is_whole else {}
        writer.commit()
    entries = catalog.entries.items()
    unread = sorted((url, entry.problem) for url, entry in entries if entry.problem)
    if source.state_error and os.path.isfile(path / "state.db"):
        # It is a state's own folder, and only the state says where the site is saved.
        unread.append((str(path), source.state_error))
    seal = seal._replace(
        source=str(path),
        roots=list(map(str, roots)),
        digest=digest if is_whole else "",
        stemmers=sorted({entry.stemmer for _, entry in entries if entry.stemmer}),
        unread=unread,
    )
    return place.write_seal(folder, seal)


def _read(
    source: Source,
    changes: SourceChanges,
    writer: IndexWriter,
    progress: Progress,
    stop: threading.Event,
) -> None:
    """Run the documents that have changed through the engine."""
    output, indexing = SectionsToIndex(), _Indexing(changes, writer)
    job = job_for([output], paths=source.paths[:1])
    with Crawl.open(job, [output], [Local(changes.documents), indexing], Observer()) as crawl:
        for _ in crawl.steps():
            progress(indexing.done, changes.expected)
            if stop.is_set():
                crawl.interrupt()
        if crawl.error:
            raise CrawlError(crawl.error)


class _Indexing(Feature):
    """Gives each outcome to the writer of the index."""

    def __init__(self, changes: SourceChanges, writer: IndexWriter) -> None:
        self._pending, self._writer = changes.pending, writer
        self.done = 0

    def install(self, worker: Worker) -> None:
        worker.committer.on_record.append(self._take)

    def _take(self, outcome: Outcome) -> None:
        self._writer.take(url := outcome.task.url, self._pending.pop(url), outcome)
        self.done += 1
