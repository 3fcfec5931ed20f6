"""Reading a folder's listing as nginx writes it in JSON, JSONP or XML, and Caddy in JSON."""

import json
import re
from datetime import UTC, datetime
from html import unescape
from typing import Any
from urllib.parse import quote

from sitecomb.common import urls
from sitecomb.listings.formats import JSONP_CALL
from sitecomb.listings.reading import Entry, Listing
from sitecomb.net import headers

_CALL = re.compile(JSONP_CALL)
_KINDS = ("file", "directory", "other")
_NGINX_KEYS = {"name", "type", "mtime", "size"}
_CADDY_KEYS = {"name", "size", "url", "mod_time", "is_dir"}
# nginx copies a name's bytes, UTF-8 or not, and its control codes. No XML parser takes those.
_LIST = re.compile(r"(?:<\?xml[^>]*>)?\s*<list>(.*)</list>\s*", re.DOTALL)
_ROW = re.compile(r'<(\w+) mtime="([^"<]*)"(?: size="(\d{1,19})")?>([^<]*)</\1>')


def read_autoindex(body: bytes, url: str) -> Listing | None:
    """Return None unless every row is a server's. Raise `ValueError` if the body is broken."""
    if call := _CALL.match(body):
        body = body[call.end() :].rstrip().removesuffix(b");")
    text = body.decode(errors="surrogateescape")
    read = _xml_entries if text.lstrip().startswith("<") else _json_entries
    found = read(text, urls.folder(url))
    entries = tuple(filter(None, found))
    return Listing(entries, (), True) if len(entries) == len(found) else None


def _xml_entries(text: str, folder: str) -> list[Entry | None]:
    if not (whole := _LIST.fullmatch(text)):
        raise ValueError("the listing is not well-formed XML")
    if _ROW.sub("", whole[1]).strip():
        return [None]
    return [
        _entry(folder, unescape(name), kind, int(size) if size else None, _in_utc(mtime))
        for kind, mtime, size, name in _ROW.findall(whole[1])
    ]


def _json_entries(text: str, folder: str) -> list[Entry | None]:
    try:
        rows = json.loads(text, strict=False)
    except ValueError:
        raise ValueError("the listing is not well-formed JSON") from None
    return [_json_entry(row, folder) if isinstance(row, dict) else None for row in rows or ()]


def _json_entry(row: dict[str, Any], folder: str) -> Entry | None:
    name, size = row.get("name"), row.get("size")
    if not isinstance(name, str) or not (size is None or (type(size) is int and size >= 0)):
        return None
    if row.keys() >= _CADDY_KEYS:
        kind = "directory" if row["is_dir"] else "file"
        return _entry(folder, name.removesuffix("/"), kind, size, _in_utc(str(row["mod_time"])))
    if row.keys() <= _NGINX_KEYS and (modified := headers.iso_date(str(row.get("mtime")))):
        return _entry(folder, name, str(row.get("type")), size, modified)
    return None


def _entry(
    folder: str, name: str, kind: str, size: int | None, modified: str | None
) -> Entry | None:
    if kind not in _KINDS or name in ("", ".", "..") or "/" in name:
        return None
    url = folder + quote(name, errors="surrogateescape")
    if kind == "directory":
        return Entry(url + "/", True, None, False, modified)
    return Entry(url, False, size, size is not None, modified)


def _in_utc(date: str) -> str | None:
    try:
        moment = datetime.fromisoformat(date)
        moment = moment.replace(tzinfo=moment.tzinfo or UTC, microsecond=0).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    return moment.isoformat().replace("+00:00", "Z")
