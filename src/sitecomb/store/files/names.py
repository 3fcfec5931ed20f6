"""Turns a URL into a path that works on Linux, macOS and Windows, changed only where it must be.

Two URLs may ask for the same name here. The file store, which knows what is taken, decides.
The server's own names, which `--names exact` prefers, are spelled as in `raw_bytes`.
"""

import hashlib
import re
from functools import lru_cache
from urllib.parse import quote, unquote, unquote_to_bytes

from sitecomb.common import media, urls
from sitecomb.common.layout import missing_ending
from sitecomb.common.media import FileType
from sitecomb.common.model import Place
from sitecomb.common.patterns import lazy_regex
from sitecomb.store.files import raw_bytes

_NAME_BYTES = 255
# macOS allows 1,024 bytes for the output folder, these folders and the name together.
_FOLDER_BYTES = 600
# Besides what Windows forbids: control codes, bytes that are not UTF-8, and text-direction marks.
_UNSAFE = lazy_regex(
    r'[<>:"/\\|?*\x00-\x1f\x7f-\x9f\udc80-\udcff\u202a-\u202e\u2066-\u2069\ufffe\uffff]|[. ]\Z'
)
_DEVICE = lazy_regex(r"(con|prn|aux|nul|(?:com|lpt)[0-9¹²³]|conin\$|conout\$)(?= *(\.|\Z))", re.I)
_ENDING = lazy_regex(r"(?<=.)(\.tar)?\.[a-z0-9]{1,8}\Z", re.IGNORECASE | re.ASCII)


def in_tree(url: str, kind: FileType, suggested: str | None) -> Place:
    return _place(folders(urls.folder(url)), *_own_name(url, kind, suggested), url, kind)


def by_type(url: str, kind: FileType, suggested: str | None) -> Place:
    stem, ending = _own_name(url, kind, suggested)
    own = media.extension(stem + ending)
    if kind.extension and media.usual_extension(own) != kind.extension:
        stem, ending, own = stem + ending, f".{kind.extension}", kind.extension
    folder = own if "." in own or not kind.extension else kind.extension
    return _place((_portable(folder or "other"),), stem, ending, url, kind)


def at(path: str, url: str) -> Place:
    """Return the place for a path that the user's template gave. A colon in it stays."""
    *folders, name = (
        ":".join(map(_portable, segment.split(":"))) for segment in path.split("/") if segment
    )
    stem, ending = _split(name)
    spare = _with_digest(stem, ending, url)
    return Place(_shortened([_fit(f, "", f) for f in folders]), _fit(stem, ending, url), spare)


def own(url: str) -> str:
    """Return the server's own name for the last step of a URL's path. It may be unsafe."""
    return unquoted(url.partition("?")[0].rpartition("/")[2])


def own_folders(folder: str) -> list[tuple[str, str]]:
    """Return the URL and the server's own name of each folder, from the top down to this one."""
    found, url = [], urls.origin(folder) + "/"
    for segment in urls.path(folder).split("/")[1:-1]:
        url += segment + "/"
        if segment:
            found.append((url, unquoted(segment)))
    return found


def portable(name: str) -> str:
    """Return one of the server's own names without the characters that some systems refuse."""
    return _portable(raw_bytes.to_surrogates(name))


def portable_folder(name: str) -> str:
    """Return the same, cut short if it is too long."""
    return _fit(portable(name), "", raw_bytes.to_surrogates(name))


def is_portable(name: str) -> bool:
    """Whether every system can hold the name."""
    return portable_folder(name) == name


def spare(name: str, url: str) -> str:
    """Return the name that a file gets when its own is taken."""
    return _with_digest(*_split(name), url)


def for_browsers(place: Place, url: str, mime: str | None) -> Place:
    """Add the ending that a browser needs to open the file from disk."""
    name, spare = place.name, place.spare_name
    if ending := missing_ending(name, mime):
        name = _fit(name, ending, url)
    return place._replace(name=name, spare_name=spare + missing_ending(spare, mime))


def reference(source: str, target: str) -> str:
    """Return the link from one saved file to another, in characters that suit every syntax."""
    folders, steps = source.split("/")[:-1], target.split("/")
    shared = 0
    while shared < min(len(folders), len(steps) - 1) and folders[shared] == steps[shared]:
        shared += 1
    path = "/".join([".."] * (len(folders) - shared) + steps[shared:])
    return quote(path if path.isascii() else raw_bytes.to_bytes(path), safe="/@=+")


def unquoted(text: str) -> str:
    """Return the path that a reference, or a part of a URL, spells."""
    return raw_bytes.from_bytes(unquote_to_bytes(text)) if "%" in text else text


@lru_cache(maxsize=1024)
def folders(url: str) -> tuple[str, ...]:
    """Return the portable path of a server's folder, which starts with its host."""
    steps = [re.sub(r"[\[\]]", "", urls.site(url)).replace(":", "_")]
    steps += [_decode(segment) for segment in urls.path(url).split("/")[1:-1] if segment]
    return _shortened([_fit(_portable(folder), "", folder) for folder in steps])


def _shortened(names: list[str]) -> tuple[str, ...]:
    kept, length = 0, 0
    while kept < len(names) and (length := length + len(names[kept].encode()) + 1) < _FOLDER_BYTES:
        kept += 1
    if kept < len(names):
        names[kept:] = ["~" + _digest("/".join(names[kept:]))]
    return tuple(names)


def _own_name(url: str, kind: FileType, suggested: str | None) -> tuple[str, str]:
    """Return the stem and the extension, with its dot. A page is never named as a file."""
    stem, ending = _given_name(url, kind, suggested)
    if kind.extension in ("html", "xhtml") and media.names_file(stem + ending):
        return stem + ending, f".{kind.extension}"
    return stem, ending


def _given_name(url: str, kind: FileType, suggested: str | None) -> tuple[str, str]:
    name, query = _decode(urls.path(url).rpartition("/")[2]), urls.query(url)
    if suggested and (query or not media.names_file(name)):
        return _split(suggested)
    stem, ending = _split(name) if name else ("index", f".{kind.extension or 'html'}")
    if not query:
        return stem, ending
    stem = f"{stem}@{_decode(query)}"
    if kind.extension and (not ending or media.by_name(name) == media.UNKNOWN):
        # `view.php?id=7` must be renamed anyway, so it may as well open.
        ending = f".{kind.extension}"
    return stem, ending


def _place(folders: tuple[str, ...], stem: str, ending: str, url: str, kind: FileType) -> Place:
    stem = _portable(stem + ending).removesuffix(ending)
    spare_ending = ending or (".html" if kind.family == "page" else "")
    return Place(folders, _fit(stem, ending, url), _with_digest(stem, spare_ending, url))


def _split(name: str) -> tuple[str, str]:
    match = _ENDING.search(name)
    return (name[: match.start()], match[0]) if match else (name, "")


def _decode(segment: str) -> str:
    return unquote(segment, errors="surrogateescape")


def _portable(name: str) -> str:
    name = _UNSAFE.sub(_escape, name)
    device = _DEVICE.match(name)
    return f"{device[1]}_{name[device.end() :]}" if device else name


def _escape(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode(errors="surrogateescape"))


def _fit(stem: str, ending: str, whole: str) -> str:
    fits = len((stem + ending).encode()) <= _NAME_BYTES
    return stem + ending if fits else _with_digest(stem, ending, whole)


def _with_digest(stem: str, ending: str, whole: str) -> str:
    return f"{stem.encode()[:200].decode(errors='ignore')}~{_digest(whole)}{ending}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:8]
