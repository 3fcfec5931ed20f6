"""A document that is a zip file, whose parts are read within the limit on unpacked size."""

import posixpath
import zipfile
from collections.abc import Iterator
from urllib.parse import unquote

from sitecomb.documents.markup import elements
from sitecomb.documents.passages import Allowance
from sitecomb.documents.zip_members import unpacked


class Package:
    def __init__(self, archive: zipfile.ZipFile, allowance: Allowance) -> None:
        self._archive, self.allowance = archive, allowance
        # Writers are careless of case and of the direction of slashes.
        self.members = {m.filename.replace("\\", "/").lower(): m for m in archive.infolist()}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self.members

    def read(self, name: str) -> bytes:
        return b"".join(self.pieces(name))

    def pieces(self, name: str) -> Iterator[bytes]:
        """Yield a part's content."""
        if name not in self:
            raise ValueError(f"{name} is missing")
        yield from self._pieces(self.members[name.lower()])

    def check_size(self) -> None:
        """Unpack everything and keep nothing, before a library that has no limit does."""
        for member in self._archive.infolist():
            for _ in self._pieces(member):
                pass

    def relations(self, part: str) -> Iterator[tuple[str, str, str]]:
        """Yield the id, kind and target of each reference that a part of an Office file makes."""
        folder, _, name = part.rpartition("/")
        if (listing := f"{folder}/_rels/{name}.rels") in self:
            for relation in elements(self.read(listing), "Relationship"):
                if relation.get("TargetMode") != "External":
                    kind = relation.get("Type").rpartition("/")[2]
                    yield relation.get("Id"), kind, resolve(part, relation.get("Target"))

    def related(self, part: str, *kinds: str) -> list[str]:
        """Return the parts of these kinds that a part refers to."""
        return list(dict.fromkeys(name for _, kind, name in self.relations(part) if kind in kinds))

    def _pieces(self, member: zipfile.ZipInfo) -> Iterator[bytes]:
        self.allowance.check(member.file_size)
        return self.allowance.counted(unpacked(self._archive, member))


def resolve(part: str, reference: str) -> str:
    """The name of the member that one part refers to."""
    path = posixpath.join("/", posixpath.dirname(part), unquote(reference.partition("#")[0]))
    return posixpath.normpath(path).lstrip("/")
