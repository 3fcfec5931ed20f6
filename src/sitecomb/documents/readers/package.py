"""Reads the members of a document that is a zip file, within the limit on unpacked size."""

import posixpath
import zipfile
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from sitecomb.common import media
from sitecomb.documents.allowance import Allowance
from sitecomb.documents.files import Member
from sitecomb.documents.formats import normal_name
from sitecomb.documents.readers.xml_events import Event, Open, elements, text_inside
from sitecomb.documents.readers.zip_members import unpacked
from sitecomb.documents.structure import Properties, iso_date

# In OpenDocument, `creator` and `date` are those of the last change.
_AUTHORS = ("initial-creator", "creator")
_DATES = ("creation-date", "created", "date")
_FORMULA = "Equation Native".encode("utf-16-le")


class Relation(NamedTuple):
    """A reference from one member of an Office file to another."""

    id: str
    kind: str
    target: str


class Package:
    """An open docx, xlsx, pptx, OpenDocument or EPUB file. The case of names does not matter."""

    def __init__(self, archive: zipfile.ZipFile, allowance: Allowance) -> None:
        self._archive, self.allowance = archive, allowance
        self.members = {normal_name(member.filename): member for member in archive.infolist()}
        self._listings: dict[str, list[Open]] = {}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self.members

    def read(self, name: str) -> bytes:
        """Return a member's content."""
        return b"".join(self.pieces(name))

    def pieces(self, name: str) -> Iterator[bytes]:
        """Yield a member's content."""
        if name not in self:
            raise ValueError(f"{name} is missing")
        yield from self._pieces(self.members[name.lower()])

    def embedded_file(self, name: str) -> Iterator[Member]:
        """Yield a member as a file of its own, unless it is a formula of the old editor's."""
        if _FORMULA not in (content := self.read(name)):
            is_media = media.by_name(name).family in ("image", "video", "audio", "font")
            written = self.members[name.lower()].filename
            yield Member(written, iter([content]), is_document=not is_media)

    def check_size(self) -> None:
        """Unpack everything and keep nothing, before a library that has no limit does."""
        for member in self._archive.infolist():
            for _ in self._pieces(member):
                pass

    def relations(self, name: str) -> Iterator[Relation]:
        """Yield the references that a member makes to others."""
        for each in self._relationships(name):
            if each.get("TargetMode") != "External":
                kind = each.get("Type").rpartition("/")[2]
                yield Relation(each.get("Id"), kind, resolve(name, each.get("Target")))

    def related(self, name: str, *kinds: str) -> list[str]:
        """Return the members of these kinds that a member refers to."""
        return list(dict.fromkeys(r.target for r in self.relations(name) if r.kind in kinds))

    def links(self, name: str) -> dict[str, str]:
        """Return the URLs that a member refers to, by the id of each reference."""
        links = (e for e in self._relationships(name) if e.get("Type").endswith("/hyperlink"))
        return {each.get("Id"): each.get("Target") for each in links}

    def _relationships(self, name: str) -> list[Open]:
        folder, _, base = name.rpartition("/")
        listing = f"{folder}/_rels/{base}.rels".lstrip("/")
        if listing in self and listing not in self._listings:
            self._listings[listing] = elements(self.read(listing), "Relationship")
        return self._listings.get(listing, [])

    def _pieces(self, member: zipfile.ZipInfo) -> Iterator[bytes]:
        self.allowance.check(member.file_size)
        return self.allowance.counted(unpacked(self._archive, member))


def resolve(name: str, reference: str) -> str:
    """Return the name of the member that a reference in the member `name` leads to."""
    path = posixpath.join("/", posixpath.dirname(name), unquote(reference.partition("#")[0]))
    return posixpath.normpath(path).lstrip("/")


def stated_properties(stream: Iterator[Event]) -> Properties:
    """Return the title, author and date from the metadata of Office, OpenDocument or EPUB."""
    facts: dict[str, str] = {}
    for event in stream:
        if isinstance(event, Open) and event.tag == "manifest":  # the rest lists an EPUB's files
            break
        if isinstance(event, Open) and event.tag in ("title", *_AUTHORS, *_DATES):
            facts.setdefault(event.tag, " ".join(text_inside(stream).split()))
    author = next(filter(None, map(facts.get, _AUTHORS)), "")
    created = next(filter(None, map(facts.get, _DATES)), "")
    return Properties(facts.get("title", ""), author, iso_date(created))
