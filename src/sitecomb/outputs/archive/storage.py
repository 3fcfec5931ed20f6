"""The end of an archiving run: its files are sealed, and what describes them is written.

One WET file with a name of the user's choice, made from the archive's own when a pass ends.

Those are then removed. The next pass finds them gone and captures every page again, so the named
file always holds one whole pass, each page once.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from sitecomb.config.job import Job
from sitecomb.layout import PARTIAL
from sitecomb.model import Series
from sitecomb.observer import Observer
from sitecomb.outputs.archive import Archive, index, records
from sitecomb.outputs.archive.segments import Abandoned, Segments
from sitecomb.store import written
from sitecomb.store.state import State
from sitecomb.store.written import drafting

_PIECE = 1 << 20


def close_archive(
    archive: Archive,
    job: Job,
    state: State,
    segments: Segments,
    must_stop: Callable[[], bool],
    join_texts: Callable[..., None],
) -> bool:
    """False if the index and the WACZ, which take a while, have to wait for another run."""

    def watched(pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            if must_stop():
                raise Abandoned
            yield piece

    def writing(name: str) -> AbstractContextManager[BinaryIO]:
        target = archive.output / name
        return written.drafting(target, partial(written.sparing_edits, state, target))

    segments.seal_all()
    known = segments.index
    with writing("failed.log") as file:
        file.writelines(index.failures(known.failures()))
    warcs = segments.paths(Series.WARC)
    if must_stop():
        return False
    with suppress(Abandoned):
        if archive.wet_file:
            join_texts(archive.output / archive.wet_file, job, segments, watched)
        if warcs:
            with writing("index.cdxj") as file:
                file.writelines(watched(index.cdxj(known.by_key())))
        if warcs and "wacz" in archive.format:
            from sitecomb.outputs.archive import wacz

            contents = [(path, watched(_read(path))) for path in warcs]
            with writing("archive.wacz") as file:
                lines = watched(index.cdxj(known.by_key()))
                wacz.write(file, job.seeds[0], contents, lines, known.pages())
        return True
    return False


def _read(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while piece := file.read(_PIECE):
            yield piece


def join_texts(
    target: Path,
    job: Job,
    segments: Segments,
    watched: Callable[[Iterable[bytes]], Iterator[bytes]],
    *,
    observer: Observer,
    is_crawled: bool,
    is_whole: bool,
) -> None:
    """What is not whole goes beside an earlier file, and an unfinished pass keeps its parts."""
    parts = segments.paths(Series.WET)
    failed = [f"{url}\n".encode() for url, _ in segments.index.failures()]
    fragment = target.with_name(target.name + PARTIAL)
    # After a kill just as the parts were removed, there are none, and the file is whole.
    path = target if is_crawled and (not target.exists() or (is_whole and parts)) else fragment
    if parts or path == target:
        texts = chain.from_iterable(map(_after_warcinfo, parts))
        _replace(path, watched(chain([records.warcinfo(job, target.name)], texts)))
    if path == target:
        fragment.unlink(missing_ok=True)
    elif parts and target.exists():
        observer.error(f"{target} is left as it was; what this run found is in {fragment}")
    _replace(target.with_name(target.name + ".LOG"), failed)
    for part in parts if is_crawled else ():
        part.unlink()


def _after_warcinfo(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        first_member = zlib.decompressobj(zlib.MAX_WBITS | 16)
        first_member.decompress(file.read(_PIECE))
        yield first_member.unused_data
        yield from iter(lambda: file.read(_PIECE), b"")


def _replace(target: Path, pieces: Iterable[bytes]) -> None:
    real = target.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    with drafting(real) as file:
        file.writelines(pieces)
