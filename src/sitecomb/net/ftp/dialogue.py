"""Says which commands answer a request, and what the replies mean. It does no I/O.

Each function is a generator that yields an `FtpStep` and is sent its `StepResult`. Only a step that
the server has answered comes back: `transfer` deals with lost connections and refused logins.
"""

import json
import re
import time
from collections.abc import Collection, Generator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import format_datetime, formatdate
from functools import partial
from typing import NamedTuple, TypeVar
from urllib.parse import unquote_to_bytes

import pycurl

from sitecomb.common import urls
from sitecomb.common.model import Head, Problem, Reason
from sitecomb.net.ftp import circles
from sitecomb.net.ftp.circles import Identity
from sitecomb.net.ftp.entries import (
    FtpEntry,
    FtpEntryKind,
    in_utc,
    read_entries,
    read_facts,
    read_moment,
)
from sitecomb.net.ftp.steps import FtpReply, FtpStep, StepResult
from sitecomb.net.request import Request

_T = TypeVar("_T")
Steps = Generator[FtpStep, StepResult, _T]

# A line end would start another command, and libcurl sends none of the others.
_CONTROL_CODE = re.compile(rb"[\0-\x1f]")
# vsftpd and Pure-FTPd say these with the code for success.
_NOT_LISTED = re.compile(rb"(?i)fail|unable|denied|can(?:no|')t|could(?: no|n')t")
_DENIED = re.compile(rb"(?i)denied|permission")
_CUT_SHORT = re.compile(rb"(?i)truncated")
_UNKNOWN_COMMAND = (500, 502, 504)
_FOLDERS_REMEMBERED = 10_000
# One listing explains all the files that are gone from its folder, if they are asked for soon.
_NAMES_LAST, _LISTINGS_REMEMBERED = 30.0, 8


class FtpAnswer(NamedTuple):
    head: Head
    body: bytes = b""


class _Folder(NamedTuple):
    entries: list[FtpEntry]
    identity: Identity
    gap: str  # why there may be more entries


@dataclass(slots=True)
class FtpServer:
    """Holds what a run has learned of one server."""

    seeds: Collection[str]  # each with a closing slash
    home: bytes | None = None  # where a login starts; ends in a slash
    has_let_us_in: bool = False
    has_mlsd: bool = False
    has_utf8: bool = False
    takes_all_flag: bool | None = None  # whether `LIST -a` works, once that is known
    lists_dots: bool = False
    identities: dict[bytes, Identity] = field(default_factory=dict)
    names: dict[bytes, tuple[float, dict[bytes, FtpEntryKind]]] = field(default_factory=dict)


def answer(server: FtpServer, request: Request, address: str) -> Steps[FtpAnswer | None]:
    """Return the answer, or None if a step has brought the file. `address` is the URL as sent."""
    if server.home is None:
        yield from _open(server)
    path = _path(server, address)
    if _CONTROL_CODE.search(path):
        return _refusal(403, Reason.NO_ACCESS, "its name has a control code, which FTP cannot send")
    if path.endswith(b"/"):
        return (yield from _answer_for_folder(server, request.url, address))
    refused = yield from _answer_for_file(server, request, path)
    if not isinstance(refused, FtpReply):
        return refused
    if request.may_be_absent:
        return _refusal(404, Reason.MISSING, str(refused))
    if (yield FtpStep([*_in_utf8(server, path), _enter(path)])).answers[-1].is_ok:
        return FtpAnswer(Head(301, {"location": request.url + "/"}))
    return (yield from _explain(server, path, refused))


def _open(server: FtpServer) -> Steps[None]:
    """Learn what the server can do. The transfer notes the home folder as it logs in."""
    features = (yield FtpStep([b"FEAT"])).answers[0].text.upper().split()
    server.has_mlsd = b"MLST" in features or b"MLSD" in features
    server.has_utf8 = b"UTF8" in features


def _path(server: FtpServer, address: str) -> bytes:
    """Return the absolute path. As for curl and wget, a URL's own starts at the login's home."""
    path = unquote_to_bytes(urls.path(address)[1:])
    return path if path.startswith(b"/") else (server.home or b"/") + path


def _in_utf8(server: FtpServer, path: bytes | None = None) -> list[bytes]:
    """Return the command that some servers need on each connection, before a name beyond ASCII."""
    return [b"OPTS UTF8 ON"] if server.has_utf8 and not (path and path.isascii()) else []


def _enter(path: bytes) -> bytes:
    # Some servers trim a command's end.
    bare = path.rstrip(b"/") or b"/"
    return b"CWD " + bare + b"/" * bare.endswith(b" ")


def _refusal(status: int, reason: Reason, detail: str) -> FtpAnswer:
    return FtpAnswer(Head(status, {}, verdict=Problem(reason, detail)))


# Files.


def _answer_for_file(
    server: FtpServer, request: Request, path: bytes
) -> Steps[FtpAnswer | FtpReply | None]:
    """Fetch the file if the request calls for that. A reply is the server's refusal."""
    commands, offset = [*_in_utf8(server, path), b"MDTM " + path], 0
    known, resumed = request.get("if-none-match"), request.get("if-range")
    if known or resumed or request.headers_only:
        # Some servers give a size only in binary mode.
        *_, date, _, size = (yield FtpStep([*commands, b"TYPE I", b"SIZE " + path])).answers
        fields = _fields(date, size.number)
        if known and known == fields.get("etag"):
            return FtpAnswer(Head(304, fields))
        if request.headers_only and size.number is not None:
            return FtpAnswer(Head(200, fields))
        if resumed and resumed == fields.get("etag") and size.number:
            offset = int(request.get("range").removeprefix("bytes=").removesuffix("-"))
    step = FtpStep(commands, path, head_of=partial(_head_of_file, offset), offset=offset)
    result = yield step
    if result.error in (pycurl.E_FTP_COULDNT_USE_REST, pycurl.E_BAD_DOWNLOAD_RESUME):
        result = yield FtpStep(commands, path, head_of=partial(_head_of_file, 0))
    if result.error and result.answers[-1].is_ok and _size(result) is None:
        # libcurl takes a refused SIZE for a missing file, and this one has a date.
        result = yield FtpStep(commands, path, head_of=partial(_head_of_file, 0), asks_size=False)
    return result.last if result.error else None


def _size(result: StepResult) -> int | None:
    return next((reply.number for reply in result.later if reply.code == 213), None)


def _head_of_file(offset: int, result: StepResult) -> Head:
    fields = _fields(result.answers[-1], size := _size(result))
    if not offset:
        return Head(200, fields)
    # Should the file have changed since it was asked about, this is no range that will be joined.
    fields = {"etag": '"changed"'} | fields
    fields.pop("content-length", None)
    return Head(206, fields | {"content-range": f"bytes {offset}-{(size or 0) - 1}/{size}"})


def _fields(date: FtpReply, size: int | None) -> dict[str, str]:
    """Describe a file by the replies to MDTM and SIZE."""
    now, modified = time.time(), read_moment(date.text) if date.is_ok else None
    fields = {"date": formatdate(now, usegmt=True)}
    if size is not None:
        fields["content-length"] = str(size)
    if modified:
        fields["last-modified"] = format_datetime(modified, usegmt=True)
        # Within its own second, a file could change again and keep its date.
        if not 0 <= now - modified.timestamp() < 1:
            fields["etag"] = f'"{modified:%Y%m%d%H%M%S}-{size}"'
    return fields


def _explain(server: FtpServer, path: bytes, refused: FtpReply) -> Steps[FtpAnswer]:
    """Tell what is gone from what may not be read, which FTP refuses with the same code.

    Only the whole listing of a folder above it shows that a name is gone.
    """
    child = path.rstrip(b"/")
    while child:
        parent, _, name = child.rpartition(b"/")
        if (names := (yield from _names_in(server, parent + b"/"))) is not None:
            is_file_for_folder = names.get(name) is FtpEntryKind.FILE and child != path
            if name not in names or is_file_for_folder:
                return _refusal(404, Reason.MISSING, str(refused))
            is_dead = names[name] is FtpEntryKind.LINK and child + b"/" == path
            if is_dead and not _DENIED.search(refused.text):
                return _refusal(409, Reason.DEAD_LINK, str(refused))
            break
        child = parent
    return _refusal(403, Reason.NO_ACCESS, str(refused))


def _names_in(server: FtpServer, path: bytes) -> Steps[dict[bytes, FtpEntryKind] | None]:
    read_at, names = server.names.get(path, (None, {}))
    if read_at is None or time.monotonic() - read_at > _NAMES_LAST:
        folder = yield from _list(server, path)
        if isinstance(folder, FtpReply) or folder.gap:
            return None
        if len(server.names) >= _LISTINGS_REMEMBERED:
            server.names.clear()
        names = {each.name: each.kind for each in folder.entries}
        server.names[path] = time.monotonic(), names
    return names


# Folders.


def _answer_for_folder(server: FtpServer, url: str, address: str) -> Steps[FtpAnswer]:
    path = _path(server, address)
    above = yield from _identify(server, _walked_through(server, url, path))
    folder = yield from _list(server, path)
    if isinstance(folder, FtpReply):
        return (yield from _explain(server, path, folder))
    if circles.leads_back(path, folder.identity, folder.entries, above):
        return _refusal(409, Reason.DEAD_LINK, "it leads back to a folder above")
    entries = [
        each for each in folder.entries if each.kind in (FtpEntryKind.FILE, FtpEntryKind.FOLDER)
    ]
    entries += yield from _follow_links(server, path, folder)
    rows = [
        {
            "name": each.name.decode(errors="surrogateescape"),
            "is_folder": each.kind is FtpEntryKind.FOLDER,
            "size": each.size,
            "modified": each.modified,
        }
        for each in sorted(entries, key=lambda each: each.name)
    ]
    body = json.dumps({"entries": rows, "gap": folder.gap}).encode()
    fields = {"content-type": "application/json", "content-length": str(len(body))}
    return FtpAnswer(Head(200, fields), body)


def _list(server: FtpServer, path: bytes) -> Steps[_Folder | FtpReply]:
    """List a folder in the best way that the server has. A reply is its refusal."""
    if server.has_mlsd:
        found = yield from _list_with(server, path, b"MLSD")
        if not (isinstance(found, FtpReply) and found.code in _UNKNOWN_COMMAND):
            return found
        server.has_mlsd = False
    if server.takes_all_flag is not False:
        found = yield from _list_with(server, path, b"LIST -a")
        if isinstance(found, _Folder) and found.entries:
            server.takes_all_flag = True
        if server.takes_all_flag:
            return found
    # Some servers take the flag for a name, and find nothing.
    found = yield from _list_with(server, path, b"LIST")
    if isinstance(found, _Folder) and found.entries and server.takes_all_flag is None:
        server.takes_all_flag = False
    return found


def _list_with(server: FtpServer, path: bytes, command: bytes) -> Steps[_Folder | FtpReply]:
    first = _in_utf8(server)
    asking_identity = [_enter(path), b"PWD", *([b"MLST ."] if server.has_mlsd else [])]
    result = yield FtpStep([*first, *asking_identity], path, command)
    entered, *described = result.answers[len(first) :]
    if not entered.is_ok:
        return entered
    if result.error or not result.last.is_ok:
        return result.last
    is_mlsd = command == b"MLSD"
    entries, unread = read_entries(result.listing, is_mlsd=is_mlsd, now=datetime.now(UTC))
    # A folder that can be read has "." at least, on a server that lists it.
    if not (entries or unread) and (server.lists_dots or _NOT_LISTED.search(result.last.text)):
        return result.last
    server.lists_dots |= any(each.kind is FtpEntryKind.DOT for each in entries)
    gap = ""
    if unread:
        gap = f"a line of the listing cannot be read: {unread[0][:100].decode(errors='replace')!r}"
    elif _CUT_SHORT.search(result.last.text):
        gap = f"the server cut the listing short: {result.last}"
    return _Folder(entries, _remember(server, path, described, entries), gap)


def _remember(
    server: FtpServer, path: bytes, replies: list[FtpReply], entries: list[FtpEntry]
) -> Identity:
    """Read and keep a folder's identity, from the replies to PWD and MLST and from its listing."""
    real = replies[0].path and replies[0].path.rstrip(b"/") + b"/"
    parent, _, name = path[:-1].rpartition(b"/")
    if name and real in (path, None) and (above := server.identities.get(parent + b"/")):
        real = above.real_path_of(name) or real
    lines = (line.strip() for reply in replies[1:] for line in reply.text.split(b"\n"))
    facts = next(filter(None, map(read_facts, lines)), None)
    if len(server.identities) >= _FOLDERS_REMEMBERED:
        server.identities.clear()
    targets = {each.name: each.target for each in entries if each.target}
    identity = Identity(real, facts.unique if facts else b"", targets)
    server.identities[path] = identity
    return identity


def _walked_through(server: FtpServer, url: str, path: bytes) -> list[bytes]:
    """List the folders from the nearest seed down to this one's parent.

    What lies above a seed does not count: many servers have a `pub` that links to their root.
    """
    folders = []
    while url not in server.seeds and urls.path(url).strip("/"):
        url, path = urls.folder(url[:-1]), path[:-1].rpartition(b"/")[0] + b"/"
        folders.append(path)
    return folders[::-1]


def _identify(server: FtpServer, paths: list[bytes]) -> Steps[dict[bytes, Identity]]:
    """Return the identities of these folders. A run that resumes a pass has to list them again."""
    found = {}
    for path in paths:
        if identity := server.identities.get(path):
            found[path] = identity
        elif isinstance(folder := (yield from _list(server, path)), _Folder):
            found[path] = folder.identity
    return found


def _follow_links(server: FtpServer, path: bytes, folder: _Folder) -> Steps[list[FtpEntry]]:
    """Return each link as what it leads to, but for those that lead upwards.

    One that leads nowhere passes for a folder, which is always requested, and so is reported.
    """
    beside = {
        each.name: each
        for each in folder.entries
        if each.kind in (FtpEntryKind.FILE, FtpEntryKind.FOLDER)
    }
    found, unknown = [], []
    for link in (each for each in folder.entries if each.kind is FtpEntryKind.LINK):
        if link.target in beside:
            found.append(beside[link.target]._replace(name=link.name))
        elif _CONTROL_CODE.search(link.name):
            found.append(FtpEntry(link.name, FtpEntryKind.FILE))
        elif not circles.points_upwards(link, folder.identity.real_path or path):
            unknown.append(link.name)
    if not unknown:
        return found
    commands = [*_in_utf8(server), b"TYPE I"]
    for whole in (path + name for name in unknown):
        commands += [_enter(whole), b"SIZE " + whole, b"MDTM " + whole]
    replies = (yield FtpStep(commands)).answers[-3 * len(unknown) :]
    for number, name in enumerate(unknown):
        entered, size, date = replies[3 * number : 3 * number + 3]
        modified = in_utc(read_moment(date.text)) if date.is_ok else None
        if entered.is_ok or (size.code == 550 and not date.is_ok):
            found.append(FtpEntry(name, FtpEntryKind.FOLDER))
        else:
            found.append(FtpEntry(name, FtpEntryKind.FILE, size.number, modified))
    return found
