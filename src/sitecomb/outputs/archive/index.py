"""Writes an archive's CDXJ index and its list of failures, and describes what is appended to it."""

import json
import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import quote_from_bytes, unquote_to_bytes

from sitecomb.common.model import Problem
from sitecomb.store.warc_index import FiledRecord, RecordFacts


class Series(StrEnum):
    """Names a kind of file in the archive. The value ends its name."""

    WARC = "warc.gz"
    WET = "warc.wet.gz"


class Append(NamedTuple):
    """Holds records to add to the archive."""

    series: Series
    members: bytes | str  # gzipped: in memory, or the path of a staging file
    length: int  # of the first, which the entry describes
    entry: RecordFacts


_DATE_MARKS = str.maketrans("", "", "-T:")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_WWW = re.compile(r"^www\d*\.")
_PLAIN = re.compile(r"[!\"$&-~]*")
_SAFE = bytes(set(range(0x21, 0x7F)) - set(b"#%"))
_SESSION_IN_PATH = re.compile(
    r"(?<=/)\((?:(?:[a-z]\([0-9a-z]{24}\))+|[0-9a-z]{24})\)/(?=[^?]+\.aspx)"
)
_SESSION_IN_QUERY = re.compile(
    r"(?:(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}|aspsessionid[a-z]{8}=[a-z]{24}"
    r"|cfid=[^&]+&cftoken=[^&]+)(?:&|$)"
)


def cdxj(records: Iterable[FiledRecord]) -> Iterator[bytes]:
    """Yield the index's lines, from records sorted by key and date. Ties go in byte order."""
    group: list[bytes] = []
    last = None
    for entry, name, offset, length in records:
        start = f"{entry.key} {entry.date[:19].translate(_DATE_MARKS)} "
        if start != last:
            yield from sorted(group)
            group, last = [], start
        # pywb needs the numbers as strings.
        fields = {
            "url": entry.target,
            "mime": entry.mime,
            "status": str(entry.status),
            "digest": entry.digest,
            "length": str(length),
            "offset": str(offset),
            "filename": name,
        }
        group.append(f"{start}{json.dumps(fields)}\n".encode())
    yield from sorted(group)


def failures(problems: Iterable[tuple[str, Problem]]) -> Iterator[bytes]:
    for url, problem in problems:
        yield f"{url}\t{_CONTROL.sub(' ', problem.describe())}\n".encode(errors="replace")


def search_key(url: str) -> str:
    """Return the key under which an index lists a URL.

    CDXJ leaves much of it open, and a key that the replay tool would not make is never found. So
    these are pywb's rules. Its `surt` package looks up names in the DNS, and so is not used.
    """
    address, _, query = url.partition("?")
    _, _, authority, path = address.split("/", 3)
    host, _, port = authority.rpartition(":")
    if not port.isdecimal():
        host, port = authority, ""
    host = ",".join(reversed(_WWW.sub("", host.strip(".[]")).split(".")))
    segments: list[str] = []
    for segment in _escaped_once(path).split("/"):
        if segment == ".." and segments:
            segments.pop()
        elif segment not in ("", "."):
            segments.append(segment)
    key = f"{host}{port and ':'}{port})" + _SESSION_IN_PATH.sub("", "/" + "/".join(segments))
    if query := query and _SESSION_IN_QUERY.sub("", _escaped_once(query)):
        key += "?" + "&".join(sorted(query.split("&"), key=lambda pair: pair.split("=", 1)))
    return key


def _escaped_once(part: str) -> str:
    if _PLAIN.fullmatch(part):
        return part.lower()
    raw = part.encode()
    while raw != (bare := unquote_to_bytes(raw)):
        raw = bare
    return quote_from_bytes(raw, _SAFE).lower()
