"""The archive's storage: its segments during a run, and the files that describe them after it."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from sitecomb.common.errors import Abandoned
from sitecomb.common.layout import PARTIAL
from sitecomb.common.model import Capture, Document, Task, Write
from sitecomb.config.job import Job
from sitecomb.engine.output.base import Ending
from sitecomb.net import coding
from sitecomb.outputs.archive import index, records
from sitecomb.outputs.archive.index import Append, Series
from sitecomb.outputs.archive.segments import Segments
from sitecomb.store import written
from sitecomb.store.state import State
from sitecomb.store.warc_index import RecordFacts


class ArchiveStorage(Segments):
    """Appends records to segments, and ends a run with their index, the WACZ or the joined WET."""

    def __init__(
        self,
        job: Job,
        state: State,
        worker: int,
        home: Path,
        formats: Sequence[str],
        wet_file: str | None,
    ) -> None:
        super().__init__(state, worker, home, partial(records.warcinfo, job))
        self._job, self._formats, self._wet_file = job, formats, wet_file

    def can_reuse(self, task: Task, url: str, document: Document) -> bool:
        url, has_text = task.name_for(url), "wet" in self._formats and records.has_text(document)
        if has_text and not self.index.texts(url, document.sha256):
            return False
        original = self.index.original(url)
        return self._formats == ("wet",) or bool(original and original.source == document.sha256)

    def last_record(self, url: str) -> RecordFacts | None:
        return self.index.original(url)

    def copy_of(self, url: str, sha256: str) -> Callable[[], Capture | None] | None:
        from sitecomb.saved.archive import copies

        same = [filed for filed in self.index.bodies_of(url) if filed.entry.source == sha256]
        return partial(copies.read, self._folder, same[-1]) if same else None

    def prepare(self, writes: Sequence[tuple[Write, Task | None]]) -> None:
        appends = []
        for (_, members, (series, length, fields), _), task in writes:
            entry = RecordFacts(*fields)
            entry = entry._replace(url=task.name_for(entry.target)) if task else entry
            appends.append((Append(Series(series), members, length, entry), task and task.id))
        self.write(appends)

    def finish(self, ending: Ending) -> bool:
        self.seal()
        with self._writing("failed.log") as file:
            file.writelines(index.failures(self.index.failures()))
        if ending.must_stop():
            return False
        with suppress(Abandoned):
            if self._wet_file:
                self._join_texts(self._folder / self._wet_file, ending)
            if warcs := self.paths(Series.WARC):
                self._write_index(warcs, ending)
            return True
        return False

    def _writing(self, name: str) -> AbstractContextManager[BinaryIO]:
        target = self._folder / name
        return written.drafting(target, partial(written.sparing_edits, self._state, target))

    def _write_index(self, warcs: list[Path], ending: Ending) -> None:
        with self._writing("index.cdxj") as file:
            file.writelines(_until_stopped(index.cdxj(self.index.by_key()), ending))
        if "wacz" in self._formats:
            from sitecomb.outputs.archive import wacz

            contents = [
                (path, _until_stopped(coding.pieces(str(path), None), ending)) for path in warcs
            ]
            with self._writing("archive.wacz") as file:
                lines = _until_stopped(index.cdxj(self.index.by_key()), ending)
                wacz.write(file, self._job.seeds[0], contents, lines, self.index.pages())

    def _join_texts(self, target: Path, ending: Ending) -> None:
        """Join the WET files into one, which goes beside an earlier one unless it is whole.

        A finished pass then removes them, so the next captures every page again, each once.
        """
        parts, fragment = self.paths(Series.WET), Path(f"{target}{PARTIAL}")
        # After a kill just as the parts were removed, there are none, and the file is whole.
        may_replace = not target.exists() or (ending.is_whole and parts)
        path = target if ending.is_crawled and may_replace else fragment
        if parts or path == target:
            texts = chain([records.warcinfo(self._job, target.name)], *map(_after_warcinfo, parts))
            _replace(path, _until_stopped(texts, ending))
        if path == target:
            fragment.unlink(missing_ok=True)
        elif parts and target.exists():
            ending.observer.error(f"{target} is left as it was; what this run found is in {path}")
        failed = [f"{url}\n".encode() for url, _ in self.index.failures()]
        _replace(Path(f"{target}.LOG"), failed)
        for part in parts if ending.is_crawled else ():
            part.unlink()


def _until_stopped(pieces: Iterable[bytes], ending: Ending) -> Iterator[bytes]:
    for piece in pieces:
        if ending.must_stop():
            raise Abandoned
        yield piece


def _after_warcinfo(path: Path) -> Iterator[bytes]:
    pieces, first_member = coding.pieces(str(path), None), zlib.decompressobj(zlib.MAX_WBITS | 16)
    first_member.decompress(next(pieces))
    yield first_member.unused_data
    yield from pieces


def _replace(target: Path, pieces: Iterable[bytes]) -> None:
    real = target.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    with written.drafting(real) as file:
        file.writelines(pieces)
