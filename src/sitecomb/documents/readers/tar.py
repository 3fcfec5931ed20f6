"""Reads a tar file as a stream.

`tarfile` decodes the headers. Its own loop is not used, as it takes a damaged header for the end
of the file without a word, and reads a long name of any size into memory.
"""

import re
import tarfile
from collections.abc import Iterator
from itertools import chain

from sitecomb.documents.body import failing, pieces_of
from sitecomb.documents.files import InputFile, Member
from sitecomb.documents.gaps import UnreadableError

_BLOCK = tarfile.BLOCKSIZE
_LONGEST_HEADER = 1 << 20
_EXTENDED = (tarfile.XHDTYPE, tarfile.SOLARIS_XHDTYPE)
_ABOUT_THE_NEXT = (*_EXTENDED, tarfile.XGLTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK)
# GNU tar's types for a volume's label, a folder's listing and a list of renames.
_ABOUT_THE_ARCHIVE = (b"V", b"D", b"N")
_CONTINUED = b"M"
_GNU_MARK = slice(257, 265)
_RECORD = re.compile(rb"^\d+ (path|size|GNU\.sparse\.\w+)=(.*)$", re.MULTILINE)


class _Stream:
    """Hands out exact numbers of bytes. A failure of its source is raised to every later reader."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._piece, self._used = pieces, b"", 0
        self._failure: Exception | None = None
        self.position = 0

    def up_to(self, end: int) -> Iterator[bytes]:
        while self.position < end:
            if not self.has_more():
                raise EOFError("cut short")
            piece = self._piece[self._used : self._used + end - self.position]
            self._used += len(piece)
            self.position += len(piece)
            yield piece

    def read(self, size: int) -> bytes:
        return b"".join(self.up_to(self.position + size))

    def has_more(self) -> bool:
        if self._failure:
            raise self._failure
        if self._used == len(self._piece):
            try:
                self._piece, self._used = next(filter(None, self._pieces), b""), 0
            except Exception as error:
                self._failure = error
                raise
        return bool(self._piece)

    def skip_to_a_header(self) -> None:
        """Pass over the blocks at hand that lack a header's mark, without trying each."""
        found = self._piece.find(b"ustar", self._used)
        end = found - 257 if found >= 0 else len(self._piece) - _BLOCK
        skipped = max(end - self._used, 0) // _BLOCK * _BLOCK
        self._used += skipped
        self.position += skipped


def read_tar(file: InputFile) -> Iterator[Member]:
    """Yield each file in a tar file that is not compressed."""
    return tar_members(pieces_of(file.body))


def tar_members(pieces: Iterator[bytes]) -> Iterator[Member]:
    """Yield each file. Its content can be read only until the next is asked for."""
    stream = _Stream(pieces)
    facts: dict[bytes, bytes] = {}
    for header in _headers(stream):
        if header.isdir() or header.islnk() or header.issym() or header.isdev():
            facts.clear()
            continue
        size = header.size if header.type in _ABOUT_THE_NEXT else _size(header, facts)
        end = stream.position + size
        if header.type in _ABOUT_THE_ARCHIVE:
            facts.clear()
        elif header.type not in _ABOUT_THE_NEXT:
            yield _member(header, facts, stream.up_to(end), size)
            facts.clear()
        elif size > _LONGEST_HEADER:
            raise ValueError("a header is too long")
        elif header.type in _EXTENDED:
            facts.update(_RECORD.findall(stream.read(size)))
        elif header.type == tarfile.GNUTYPE_LONGNAME:
            facts[b"path"] = stream.read(size).rstrip(b"\0")
        for _ in stream.up_to(end + -end % _BLOCK):
            pass


def _headers(stream: _Stream) -> Iterator[tarfile.TarInfo]:
    """Yield the headers, also those after damage or after the end of a first tar file."""
    has_ended = is_damaged = False
    while stream.has_more():
        block = stream.read(_BLOCK)
        try:
            header = tarfile.TarInfo.frombuf(block, "utf-8", "replace")
        except tarfile.HeaderError:
            is_damaged |= any(block)
            has_ended = True
            stream.skip_to_a_header()
        else:
            has_ended = False
            if block[_GNU_MARK] == tarfile.GNU_MAGIC:
                # `tarfile` takes the times in an incremental backup for the start of the name.
                header.name = block[:100].partition(b"\0")[0].decode(errors="replace")
            yield header
    if is_damaged or not has_ended:
        raise ValueError("a member's header is broken" if is_damaged else "cut short")


def _size(header: tarfile.TarInfo, facts: dict[bytes, bytes]) -> int:
    return max(int(facts.get(b"size", header.size)), 0)


def _member(
    header: tarfile.TarInfo, facts: dict[bytes, bytes], pieces: Iterator[bytes], size: int
) -> Member:
    written = facts.get(b"GNU.sparse.name") or facts.get(b"path")
    name = written.decode(errors="replace") if written else header.name
    if header.type == tarfile.GNUTYPE_SPARSE or any(key.startswith(b"GNU.") for key in facts):
        pieces = failing(UnreadableError("a sparse file, which is not read"))
    elif header.type == _CONTINUED:
        pieces = chain(pieces, failing(UnreadableError("its start is in an earlier volume")))
    return Member(name.removeprefix("./"), pieces, size, stands_alone=True)
