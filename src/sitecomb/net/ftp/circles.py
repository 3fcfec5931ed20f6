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
    unique: bytes = b""


def points_upwards(link: FtpEntry, folder: bytes) -> bool:
    """Whether a link's target is the folder that it is in, or one above."""
    target = posixpath.normpath(posixpath.join(folder, link.target))
    return bool(link.target) and folder.startswith(target.rstrip(b"/") + b"/")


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
