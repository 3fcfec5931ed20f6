"""Finds the places of the URLs in an HLS playlist: other playlists, segments and keys."""

import re
from collections.abc import Iterator

from sitecomb.common.patterns import lazy_regex

# The parts and hints of a low-latency stream repeat its segments, or do not exist yet.
_URL = lazy_regex(
    r"""^[ \t]*+(?: (?P<line>[^\#\s][^\r\n]*+)
    | \#EXT-X-(?!PART|PRELOAD-HINT|RENDITION-REPORT)[^\r\n]*?[:,]\ ?
        URI="(?P<quoted>[^"\r\n]*+)" )""",
    re.MULTILINE | re.VERBOSE | re.ASCII,
)


def spans(source: str) -> Iterator[tuple[int, int]]:
    """Yield the place of each URL. A plain M3U list has none, as it may name endless streams."""
    start = source.find("#EXTM3U", 0, 20)
    if start >= 0 and "#EXT-X-" in source:
        yield from (match.span(match.lastindex or 0) for match in _URL.finditer(source, start))


def is_live(source: str) -> bool:
    """Whether it lists segments that the server may have dropped by the time they are asked for."""
    return "#EXTINF" in source and "#EXT-X-ENDLIST" not in source
