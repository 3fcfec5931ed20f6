"""Defines a saved answer, a version of a URL, and a collection of versions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from math import inf
from pathlib import Path
from typing import NamedTuple

from sitecomb.common import media
from sitecomb.common.model import Place

_PIECE = 1 << 18


class StoredBody(NamedTuple):
    """Gives a body of a known size, from any offset to its end."""

    size: int
    read_from: Callable[[int], Iterator[bytes]]

    @classmethod
    def of(cls, content: bytes) -> "StoredBody":
        return cls(len(content), lambda start: iter([content[start:]]))

    def read(self) -> bytes:
        return b"".join(self.read_from(0))


class Response(NamedTuple):
    """Holds an answer, whose header names are in lower case."""

    status: int
    fields: dict[str, str]
    body: StoredBody = StoredBody.of(b"")

    @property
    def mime(self) -> str:
        return self.fields.get("content-type", "").partition(";")[0].strip().lower()


class Description(NamedTuple):
    """Holds what a list of files shows of one."""

    size: int
    modified: float | None = None  # by the site's own account


class Saved(ABC):
    """Stands for one saved answer to a URL."""

    url: str
    mime: str | None
    saved_at: float | None = None  # to the second, or finer
    stored_size: int = 0  # what it takes on disk, which is known without reading

    @property
    def is_page(self) -> bool:
        return self.mime in media.PAGES

    def describe(self) -> Description:
        """Return its size as a file and its date, for which a little may have to be read."""
        return Description(self.stored_size)

    @abstractmethod
    def open(self, posted: bytes | None) -> Response | None:
        """Return the answer to a GET, or to a POST of that body, if this is one and is whole."""


class Redirect(Saved):
    """Stands for a redirect of which only the target is known."""

    mime = None

    def __init__(self, url: str, target: str) -> None:
        self.url, self._target = url, target

    def open(self, posted: bytes | None) -> Response | None:
        return Response(302, {"location": self._target}) if posted is None else None


class Unavailable(Exception):
    """A version's bytes cannot be had. The message says why."""


class RestoredFile(NamedTuple):
    """Holds a version as a file: its name in a folder, and its content."""

    place: Place
    layout: str
    type: str | None
    modified: float | None
    pieces: Iterator[bytes]  # they may raise `Unavailable`, even after the last
    headers: str | None = None  # as in `SavedFile`


class KeptVersion(NamedTuple):
    """Describes a version that can be restored. The size and digest are of the body as fetched."""

    fetched_at: float
    until: float
    size: int | None
    sha256: str


class Version(Saved):
    """Stands for what a URL held for a time."""

    path: str | None = None  # in the folder that had it
    sha256: str | None = None  # of the body as it was fetched, where that is known unread

    @abstractmethod
    def as_file(self, moment: float) -> RestoredFile:
        """Return it as the file that it was at that moment, or raise `Unavailable`."""


class Collection(ABC):
    """Holds the versions in one folder, or in one set of archive files."""

    @abstractmethod
    def latest(self, moment: float = inf) -> Iterable[Saved]:
        """Give the answers for a visitor at that moment. Of a URL's, the best comes first."""

    @abstractmethod
    def at(self, moment: float) -> Iterable[Version]:
        """Give the version that each URL had at that moment, whether or not it is still kept."""

    def gaps(self, moment: float) -> list[str]:
        """Say why there may have been more at that moment than `at` gives."""
        return []

    def versions(self, url: str) -> list[KeptVersion]:
        """List the URL's versions that are kept, from the oldest on."""
        return []

    def body(self, url: str, sha256: str) -> bytes | None:
        """Return the URL's body that has this digest, if an unedited copy of it is kept."""
        return None


def place_at(path: str) -> Place:
    """Return the place of a file that has a path already."""
    *folders, name = path.split("/")
    return Place(tuple(folders), name, name, is_exact=True)


def read_file(path: str | Path, start: int = 0) -> Iterator[bytes]:
    """Yield a file's bytes from that offset on."""
    with open(path, "rb") as file:
        file.seek(start)
        yield from iter(partial(file.read, _PIECE), b"")


def or_unavailable(pieces: Iterator[bytes], *damage: type[Exception]) -> Iterator[bytes]:
    """Yield the pieces, and turn a failure to read them into `Unavailable`."""
    try:
        yield from pieces
    except OSError as error:
        raise Unavailable(f"cannot be read: {error.strerror or error}") from None
    except damage as error:
        raise Unavailable(f"damaged: {error}") from None
