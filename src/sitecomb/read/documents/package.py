"""A zip file whose members are read within the limit on unpacked size."""

import copy
import posixpath
import zipfile
from collections.abc import Iterator
from urllib.parse import unquote

from sitecomb.read.documents.passages import Allowance, LockedError

_PIECE = 1 << 20
_ENCRYPTED = 0x1


class Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._allowance = Allowance()
        # Writers are careless of case and of the direction of slashes.
        self.members = {m.filename.replace("\\", "/").lower(): m for m in archive.infolist()}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self.members

    def read(self, name: str) -> bytes:
        if name not in self:
            raise ValueError(f"{name} is missing")
        return b"".join(self._pieces(self.members[name.lower()], self._allowance))

    def check_size(self) -> None:
        """Unpack everything and keep nothing, before a library that has no limit does."""
        allowance = Allowance()
        for member in self._archive.infolist():
            for _ in self._pieces(member, allowance):
                pass

    def _pieces(self, member: zipfile.ZipInfo, allowance: Allowance) -> Iterator[bytes]:
        if member.flag_bits & _ENCRYPTED:
            raise LockedError
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("packed by a method that documents do not use")
        # `zipfile` would stop at the declared size, which may be a lie that other readers pass.
        member = copy.copy(member)
        member.file_size = 1 << 62
        with self._archive.open(member) as stream:
            while piece := stream.read(_PIECE):
                allowance.spend(len(piece))
                yield piece


def resolve(part: str, reference: str) -> str:
    """The name of the member that one part refers to."""
    path = posixpath.join("/", posixpath.dirname(part), unquote(reference.partition("#")[0]))
    return posixpath.normpath(path).lstrip("/")
