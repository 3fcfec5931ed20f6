"""One WET file with a name of the user's choice, made from the archive's own when a pass ends.

Those are then removed. The next pass finds them gone and captures every page again, so the named
file always holds one whole pass, each page once.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from sitecomb.engine.observer import Observer
from sitecomb.job import Job
from sitecomb.layout import PARTIAL
from sitecomb.model import Series
from sitecomb.outputs.archive import records
from sitecomb.store.segments import Segments
from sitecomb.store.written import drafting

_PIECE = 1 << 20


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
    failed = [f"{url}\n".encode() for url, _ in segments.ledger.failures()]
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
