"""Reads a WebDAV folder from its answer to PROPFIND (RFC 4918)."""

import re
from urllib.parse import quote, unquote_to_bytes
from xml.parsers import expat

from sitecomb.common import urls
from sitecomb.common.xml_parser import new_parser
from sitecomb.listings.reading import Entry, Listing
from sitecomb.net import headers

_ORIGIN = re.compile(r"(?i)\Ahttps?://[^/]*")
_SIZE = re.compile(r"[0-9]{1,18}")
_STRONG_ETAG = re.compile(r'"([!#-~]{1,128})"')
_FAILED = re.compile(r"\S+ [45]\d\d")
_PROPERTIES = ("getcontentlength", "getlastmodified", "getetag")

_Path = tuple[bytes, ...]


def read_collection(body: bytes, url: str) -> Listing:
    """Return the folder's listing. Raise `ValueError` if the body is none."""
    asked = _segments(urls.path(url), ())
    responses = {_segments(each.get("href", ""), asked): each for each in _parse(body)}
    if not responses:
        raise ValueError("the listing does not even name its folder")
    # Behind a proxy, the server may know the folder by another path.
    is_as_asked = all(path[: len(asked)] == asked for path in responses)
    own = asked if is_as_asked else min(responses, key=len)
    itself = responses.pop(own, {})
    if "getcontentlength" in itself and not ("collection" in itself or responses):
        raise ValueError("it is a file, and not a folder")
    status = itself.get("status", "")
    gap = f"the server did not list it all: {status[:100]}" if _FAILED.match(status) else ""
    entries = []
    for path, response in responses.items():
        if path[:-1] == own and path[-1] not in (b".", b"..") and b"/" not in path[-1]:
            entries.append(_entry(url + quote(path[-1]), response))
        else:
            gap = f"the listing names what is not in its folder: {response.get('href', '')[:100]!r}"
    return Listing(tuple(sorted(entries, key=lambda each: each.url)), (), True, gap)


def _segments(href: str, folder: _Path) -> _Path:
    path = _ORIGIN.sub("", href)
    start = () if path.startswith("/") else folder
    return (*start, *(unquote_to_bytes(each) for each in path.split("/") if each not in ("", ".")))


def _entry(url: str, response: dict[str, str]) -> Entry:
    modified = headers.iso_date(response.get("getlastmodified", ""))
    if "collection" in response or response["href"].endswith("/"):
        return Entry(url + "/", True, None, False, modified)
    size = _SIZE.fullmatch(response.get("getcontentlength", ""))
    etag = _STRONG_ETAG.fullmatch(response.get("getetag", ""))
    facts = int(size[0]) if size else None, size is not None, modified
    return Entry(url, False, *facts, etag[1] if etag else "")


def _parse(body: bytes) -> list[dict[str, str]]:
    """Return the href, the status and the properties of each response."""
    responses: list[dict[str, str]] = []
    open_tags: list[str] = []
    text: list[str] = []

    def start(tag: str, _attributes: object) -> None:
        open_tags.append(tag.rpartition(":")[2])
        text.clear()
        if open_tags[0] != "multistatus":
            raise ValueError
        if len(open_tags) == 2 and open_tags[1] == "response":
            responses.append({})

    def end(_tag: str) -> None:
        name, value = open_tags.pop(), "".join(text).strip()
        text.clear()
        if len(open_tags) < 2 or open_tags[1] != "response":
            return
        if len(open_tags) == 2 or name == "collection" or (name in _PROPERTIES and value):
            responses[-1].setdefault(name, value)

    try:
        new_parser(start, end, text.append).Parse(body, True)
    except (expat.ExpatError, ValueError, LookupError):
        raise ValueError("the folder's listing is not well-formed WebDAV") from None
    return responses
