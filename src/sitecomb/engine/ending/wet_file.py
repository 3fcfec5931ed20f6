"""One WET file with a name of the user's choice, made from the archive's own when a pass ends.

Those are then removed. The next pass finds them gone and captures every page again, so the named
file always holds one whole pass, each page once.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from sitecomb.job import Job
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
) -> None:
    parts = segments.paths(Series.WET)
    failed = [f"{url}\n".encode() for url, _ in segments.ledger.failures()]
    # A run that reached nothing must not take the place of one that did.
    if parts or not target.exists():
        texts = chain.from_iterable(map(_after_warcinfo, parts))
        _replace(target, watched(chain([records.warcinfo(job, target.name)], texts)))
    _replace(target.with_name(target.name + ".LOG"), failed)
    for part in parts:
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
