"""Defines a page's links, and the compact form in which they cross processes and are stored.

A packed page is one compressed line for each link. The engine compares those lines with the ones
it has already seen without building an object for each, as most links on a site are repeats.
"""

from collections.abc import Iterable
from typing import NamedTuple

from isal import isal_zlib

from sitecomb.common.model import Facts, Hop

# Raise it when new kinds of links are found. A refresh then downloads each document that has
# links once more, and a mirror is converted again.
VERSION = 2
HOPS = {hop.value: hop for hop in Hop}
_NO_FACTS = Facts()


class Link(NamedTuple):
    """Holds one link. As a line, it is its hop's letter, its URL and what a listing says of it."""

    hop: Hop
    url: str
    facts: Facts = _NO_FACTS
    etag: str = ""  # as a bucket lists it

    def line(self) -> str:
        if self.facts == _NO_FACTS:
            return self.hop + self.url
        size, exact, modified = self.facts
        facts = f"{'' if size is None else size}\t{exact:d}\t{modified or ''}"
        return f"{self.hop}{self.url}\t{facts}" + (self.etag and "\t" + self.etag)

    @classmethod
    def from_line(cls, line: str) -> "Link":
        if "\t" not in line:
            return cls(HOPS[line[0]], line[1:])
        url, size, exact, modified, *etag = line[1:].split("\t")
        facts = Facts(int(size) if size else None, exact == "1", modified or None)
        return cls(HOPS[line[0]], url, facts, *etag)


def pack(lines: Iterable[str]) -> bytes:
    return isal_zlib.compress("\n".join(lines).encode(), 0)


def unpack(packed: bytes) -> list[str]:
    text = isal_zlib.decompress(packed).decode() if packed else ""
    return text.split("\n") if text else []
