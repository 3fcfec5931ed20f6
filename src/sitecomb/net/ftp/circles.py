"""Tells a folder that a symbolic link has led back to. It is pure policy.

Servers differ in what they give away: a link's target in the listing, the real path after CWD, or
a `unique` fact. Each of them is used, since none is always there.
"""

import posixpath
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sitecomb.net.ftp.entries import FtpEntry, FtpEntryKind


class Identity(NamedTuple):
    """Holds what a server says of a folder, however it was reached."""

    real_path: bytes | None  # ends in a slash
    unique: bytes
    targets: Mapping[bytes, bytes]  # of its links, by their names

    def real_path_of(self, name: bytes) -> bytes | None:
        """Work out a subfolder's real path, for a server that only repeats the one it was given."""
        path = self.real_path and posixpath.join(self.real_path, self.targets.get(name, name))
        return path and posixpath.normpath(path).rstrip(b"/") + b"/"


def points_upwards(link: FtpEntry, folder: bytes) -> bool:
    """Whether a link's target is the folder that it is in, or one above.

    An absolute target does not show that, as the server's root need not be the disk's.
    """
    target = posixpath.normpath(posixpath.join(folder, link.target))
    is_relative = link.target[:1] not in (b"", b"/")
    return is_relative and folder.startswith(target.rstrip(b"/") + b"/")


def leads_back(
    path: bytes, own: Identity, entries: Sequence[FtpEntry], above: Mapping[bytes, Identity]
) -> bool:
    """Whether the folder is, or holds, one of those that the walk has come through.

    A server that said the same of every folder would have them all left out. So the folder must
    also list the name by which the walk would go round again.
    """
    names = {each.name for each in entries if each.kind in (FtpEntryKind.FOLDER, FtpEntryKind.LINK)}
    is_telling = own.unique and any(each.unique not in (b"", own.unique) for each in entries)
    for earlier, other in above.items():
        onward = path.removeprefix(earlier)
        if own.real_path and other.real_path and other.real_path.startswith(own.real_path):
            onward = other.real_path.removeprefix(own.real_path) + onward
        elif not (is_telling and own.unique == other.unique):
            continue
        if onward.partition(b"/")[0] in names:
            return True
    return False
