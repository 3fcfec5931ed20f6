"""The end of an archiving run: its files are sealed, and what describes them is written."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from sitecomb.job import Job
from sitecomb.model import Series
from sitecomb.outputs.archive import Archive, index
from sitecomb.store import written
from sitecomb.store.segments import Abandoned, Segments
from sitecomb.store.state import State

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
    ledger = segments.ledger
    with writing("failed.log") as file:
        file.writelines(index.failures(ledger.failures()))
    warcs = segments.paths(Series.WARC)
    if must_stop():
        return False
    with suppress(Abandoned):
        if archive.wet_file:
            join_texts(archive.output / archive.wet_file, job, segments, watched)
        if warcs:
            with writing("index.cdxj") as file:
                file.writelines(watched(index.cdxj(ledger.by_key())))
        if warcs and "wacz" in archive.format:
            from sitecomb.outputs.archive import wacz

            contents = [(path, watched(_read(path))) for path in warcs]
            with writing("archive.wacz") as file:
                lines = watched(index.cdxj(ledger.by_key()))
                wacz.write(file, job.seeds[0], contents, lines, ledger.pages())
        return True
    return False


def _read(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while piece := file.read(_PIECE):
            yield piece
