"""Compares the files of a pass with what its checksum files say of them.

A name in a checksum file is only ever looked up among the saved URLs below that file's folder. It
is never opened as a path, so it cannot lead anywhere else.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from itertools import islice
from typing import NamedTuple, TypeVar
from urllib.parse import unquote

from sitecomb.common import urls
from sitecomb.common.model import PASSING, TAKEN, Reason
from sitecomb.outputs.mirror.checksums import formats as checksums
from sitecomb.outputs.mirror.checksums.formats import Checksum
from sitecomb.outputs.mirror.checksums.table import CheckedFile, ChecksumTable

_AT_ONCE = 500
_PIECE = 1 << 20
# A checksum file that cannot be had tonight still counts as it was saved.
_IN_FORCE = {*TAKEN, *PASSING}
_UNREADABLE = (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError)
_T = TypeVar("_T")


class Mismatch(NamedTuple):
    """Says which checksum file a file disagrees with, and how."""

    source: str  # the URL
    detail: str


class _Claim(NamedTuple):
    url: str
    source: str
    checksum: Checksum


class ChecksumComparison:
    """Finds the files that match and those that do not. It changes nothing but cached digests."""

    def __init__(
        self,
        table: ChecksumTable,
        locate: Callable[[CheckedFile], str | None],
        transaction: Callable[[], AbstractContextManager[None]],
    ) -> None:
        """`locate` gives the path at which the bytes that the server last sent should be."""
        self._table, self._locate, self._transaction = table, locate, transaction
        self.checked: set[str] = set()
        self.new: set[str] = set()  # those of them that are not yet on record as good
        # A checksum file that is appended to may name a file twice, and the last line counts.
        self._mismatches: dict[tuple[str, str, str], str] = {}

    @property
    def mismatches(self) -> dict[str, Mismatch]:
        """These are the files that disagree with any checksum file, by URL."""
        return {url: Mismatch(source, text) for (url, source, _), text in self._mismatches.items()}

    def run(self) -> Iterator[None]:
        """Compare, yielding after each small piece of work."""
        sources, by_folder = set(self._table.checksum_files()), defaultdict(list)
        for source in sorted(sources):
            by_folder[urls.folder(source)].append(source)
        for folder, own in by_folder.items():
            # Checksum files that name themselves or each other are seldom right about it.
            known = {
                checksums.normal(unquote(url[len(folder) :], errors="surrogateescape")): url
                for url in self._table.urls_below(folder)
                if "?" not in url and url not in sources
            }
            for some in batches(self._claims(own, known)):
                yield from self._compare([claim for claim in some if claim])
                yield

    def _claims(self, sources: list[str], known: dict[str, str]) -> Iterator[_Claim | None]:
        """Yield what these checksum files say, with None for a file that was not saved."""
        for some in batches(sources):
            for source, entry in self._table.entries(some).items():
                for checksum in self._read(entry) if entry.reason in _IN_FORCE else ():
                    name = checksum.name
                    url = known.get(name) or known.get(name.replace("\\", "/").rstrip())
                    yield _Claim(url, source, checksum) if url else None

    def _read(self, entry: CheckedFile) -> Iterator[Checksum]:
        path = self._locate(entry._replace(fetched=entry.file.sha256))
        assert path
        with suppress(*_UNREADABLE), open(path, "rb") as file:
            # What the user has written into it is not the publisher's word.
            if hashlib.file_digest(file, "sha256").hexdigest() == entry.file.sha256:
                file.seek(0)
                yield from checksums.read(file, urls.name(entry.file.url))

    def _compare(self, claims: list[_Claim]) -> Iterator[None]:
        entries, hashed = self._table.entries({claim.url for claim in claims}), {}
        for url, source, (_, algorithm, expected) in claims:
            entry = entries.get(url)
            if entry and entry.reason is Reason.MISMATCH:
                self.checked.add(url)
            if not (entry and entry.fetched and entry.is_result):
                continue
            status, found = entry.status, {"sha256": entry.fetched}
            if status.hashed == entry.fetched and status.digests:
                found |= json.loads(status.digests)
            if algorithm not in found:
                digest = yield from digest_of(self._locate(entry), algorithm, entry.fetched)
                if digest is None:
                    continue
                found[algorithm] = digest
                status.hashed, status.digests = entry.fetched, json.dumps(found)
                hashed[url] = status
            self.checked.add(url)
            if not (status.is_good and status.judged == entry.fetched):
                self.new.add(url)
            if found[algorithm] == expected:
                self._mismatches.pop((url, source, algorithm), None)
            else:
                detail = f"its {algorithm.upper()} is not the one in {urls.name(source)}"
                self._mismatches[url, source, algorithm] = detail
        if hashed:
            with self._transaction():
                for status in hashed.values():
                    self._table.save(status)


def digest_of(path: str | None, algorithm: str, sha256: str) -> Generator[None, None, str | None]:
    """Hash a file a piece at a time. The result is None unless it is the one with that SHA-256."""
    if path is None:
        return None
    hashes = {name: hashlib.new(name, usedforsecurity=False) for name in (algorithm, "sha256")}
    with suppress(*_UNREADABLE), open(path, "rb") as file:
        while piece := file.read(_PIECE):
            for each in hashes.values():
                each.update(piece)
            yield
        if hashes["sha256"].hexdigest() == sha256:
            return hashes[algorithm].hexdigest()
    return None


def batches(items: Iterable[_T]) -> Iterator[list[_T]]:
    """Yield the items in lists of the size that one query or one transaction takes."""
    remaining = iter(items)
    while some := list(islice(remaining, _AT_ONCE)):
        yield some
