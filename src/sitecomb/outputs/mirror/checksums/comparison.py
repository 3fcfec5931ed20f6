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
from sitecomb.outputs.mirror.checksums import algorithms, filtered
from sitecomb.outputs.mirror.checksums import formats as checksums
from sitecomb.outputs.mirror.checksums.formats import Checksum
from sitecomb.outputs.mirror.checksums.table import CheckedFile, ChecksumTable
from sitecomb.store.state import State

_AT_ONCE = 500
_PIECE = 1 << 20
# A checksum file that cannot be had tonight still counts as it was saved.
_IN_FORCE = {*TAKEN, *PASSING}
_UNREADABLE = (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError)
_T = TypeVar("_T")


class Mismatch(NamedTuple):
    """Says which checksum file a file disagrees with, and how."""

    source: str  # its name in the frontier
    detail: str


class _Claim(NamedTuple):
    url: str
    source: str
    checksum: Checksum
    is_exact: bool  # if not, the name is spelled a little differently, and may be a twin's


class ChecksumComparison:
    """Finds the files that match and those that do not. It changes nothing but cached digests."""

    def __init__(
        self,
        state: State,
        table: ChecksumTable,
        locate: Callable[[CheckedFile], str | None],
        transaction: Callable[[], AbstractContextManager[None]],
    ) -> None:
        """`locate` gives the path at which the bytes that the server last sent should be."""
        self._state, self._table, self._locate = state, table, locate
        self._transaction = transaction
        self.checked: set[str] = set()
        self.new: set[str] = set()  # those of them that are not yet on record as good
        # By URL: the checksum files that agree, and the details of the lines that do not.
        self._matches: dict[str, tuple[str, ...]] = {}
        self._mismatches = defaultdict[str, dict[tuple[str, str, bool], str]](dict)
        self._last_matched: dict[str, str] = {}  # the algorithm, by checksum file

    @property
    def mismatches(self) -> dict[str, Mismatch]:
        """These are the files that disagree with a checksum file, and agree with no current one."""
        return {url: found for url in self._mismatches if (found := self._mismatch_of(url))}

    def run(self) -> Iterator[None]:
        """Compare, yielding after each small piece of work."""
        sources, by_folder = set(self._table.checksum_files()), defaultdict(list)
        for source in sorted([*sources, *self._table.read_unsaved()]):
            by_folder[urls.folder(source)].append(source)
        for folder, own in by_folder.items():
            # Checksum files that name themselves or each other are seldom right about it.
            known = {
                unquote(url[len(folder) :], errors="surrogateescape"): url
                for url in self._table.urls_below(folder)
                if "?" not in url and url not in sources
            }
            for some in batches(self._claims(own, known)):
                yield from self._compare([claim for claim in some if claim])
                yield

    def _mismatch_of(self, url: str) -> Mismatch | None:
        agreeing = self._matches.get(url, ())
        failing = {
            source: detail
            for (source, _, is_exact), detail in self._mismatches[url].items()
            if is_exact or source not in agreeing
        }
        for source in agreeing:
            if not any(source == other or self._is_outdated(source, other) for other in failing):
                return None
        return Mismatch(*next(iter(failing.items()))) if failing else None

    def _is_outdated(self, source: str, other: str) -> bool:
        """Whether a checksum file is a backup, or a variant of the other that is no newer."""
        name, is_beside = _name_of(source), urls.folder(source) == urls.folder(other)
        if checksums.is_backup(name):
            return True
        if not (is_beside and checksums.is_variant(name, _name_of(other))):
            return False
        own, theirs = (d and d.facts.modified for d in map(self._state.document, (source, other)))
        return not (own and theirs and own > theirs)

    def _claims(self, sources: list[str], known: dict[str, str]) -> Iterator[_Claim | None]:
        """Yield what these checksum files say, with None for a file that was not saved."""
        respelled = {
            normal: url for n, url in known.items() if (normal := checksums.normal(n)) != n
        }
        for some in batches(sources):
            entries = self._table.entries(some)
            for source in some:
                for checksum in self._read(source, entries.get(source)):
                    url = exact = known.get(checksum.name)
                    if not exact:
                        normal = checksums.normal(checksum.name)
                        url = known.get(normal) or respelled.get(normal)
                    yield _Claim(url, source, checksum, bool(exact)) if url else None

    def _read(self, source: str, entry: CheckedFile | None) -> Iterator[Checksum]:
        if entry is None:
            yield from filtered.checksums_in(self._state.document(source))
        elif entry.reason in _IN_FORCE:
            path = self._locate(entry._replace(fetched=entry.file.sha256))
            assert path
            with suppress(*_UNREADABLE), open(path, "rb") as file:
                # What the user has written into it is not the publisher's word.
                if hashlib.file_digest(file, "sha256").hexdigest() == entry.file.sha256:
                    file.seek(0)
                    yield from checksums.read(file, urls.name(source))

    def _compare(self, claims: list[_Claim]) -> Iterator[None]:
        entries, hashed = self._table.entries({claim.url for claim in claims}), {}
        for claim in claims:
            entry = entries.get(url := claim.url)
            if entry and entry.reason is Reason.MISMATCH:
                self.checked.add(url)
            if not (entry and entry.fetched and entry.is_result):
                continue
            status, digests = entry.status, entry.status.digests
            is_match = yield from self._is_match(claim, entry, entry.fetched)
            if status.digests != digests:
                hashed[url] = status
            if is_match is None or not (
                is_match or checksums.can_fail_a_file(_name_of(claim.source))
            ):
                continue
            self.checked.add(url)
            if not (status.is_good and status.judged == entry.fetched):
                self.new.add(url)
            self._note(claim, is_match=is_match)
        if hashed:
            with self._transaction():
                for status in hashed.values():
                    self._table.save(status)

    def _is_match(
        self, claim: _Claim, entry: CheckedFile, fetched: str
    ) -> Generator[None, None, bool | None]:
        """Whether the file has the claim's digest, or None if it cannot be read."""
        (_, possible, expected), status = claim.checksum, entry.status
        found = {"sha256": fetched}
        if status.hashed == fetched and status.digests:
            found |= json.loads(status.digests)
        last = self._last_matched.get(claim.source)
        for wanted in ([last if last and last in possible else possible[0]], possible):
            missing = [name for name in wanted if name not in found]
            if missing and expected not in found.values():
                if not (digests := (yield from digests_of(self._locate(entry), missing, fetched))):
                    return None
                found |= digests
                status.hashed, status.digests = fetched, json.dumps(found)
        if matched := next((name for name in possible if found.get(name) == expected), None):
            self._last_matched[claim.source] = matched
        return bool(matched)

    def _note(self, claim: _Claim, *, is_match: bool) -> None:
        url, source, algorithm = claim.url, claim.source, claim.checksum.algorithms[0]
        # A checksum file that is appended to may name a file twice, and the last line counts.
        line = source, algorithm, claim.is_exact
        if is_match:
            if source not in (agreeing := self._matches.get(url, ())):
                self._matches[url] = (*agreeing, source)
            self._mismatches.get(url, {}).pop(line, None)
        else:
            detail = f"its {algorithm.upper()} is not the one in {_name_of(source)}"
            self._mismatches[url][line] = detail


def _name_of(source: str) -> str:
    return urls.name(urls.without_fragment(source))


def digests_of(
    path: str | None, wanted: Iterable[str], sha256: str
) -> Generator[None, None, dict[str, str]]:
    """Hash a file a piece at a time. The result is empty unless it is the one with that SHA-256."""
    if path is None:
        return {}
    hashes = {name: algorithms.new(name) for name in (*wanted, "sha256")}
    with suppress(*_UNREADABLE), open(path, "rb") as file:
        while piece := file.read(_PIECE):
            for each in hashes.values():
                each.update(piece)
            yield
        if hashes["sha256"].hexdigest() == sha256:
            return {name: each.hexdigest() for name, each in hashes.items()}
    return {}


def batches(items: Iterable[_T]) -> Iterator[list[_T]]:
    """Yield the items in lists of the size that one query or one transaction takes."""
    remaining = iter(items)
    while some := list(islice(remaining, _AT_ONCE)):
        yield some
