"""Reading the XML listing of an S3 bucket, in both versions, or of an Azure container."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, unquote_plus
from xml.parsers import expat

from sitecomb.common import media, urls
from sitecomb.common.xml_parser import new_parser
from sitecomb.listings.reading import Entry, Listing
from sitecomb.net import headers

_ROOT = "ListBucketResult"
_NO_NEXT_PAGE = "the bucket has more keys, but the server does not give the next page"
_POSITION = ("marker", "continuation-token", "start-after")
_MODIFIED = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.\d+)?(?:Z|\+00:?00)")
# S3 writes a key's control codes as references that XML forbids. They pass through the parser
# moved to the last private-use plane.
_CONTROL_CODE = re.compile(rb"&#x0*([01]?[0-9a-f]);", re.IGNORECASE)
_MOVED_BY = 0x10FF00
_MOVED_BACK = {_MOVED_BY + code: code for code in range(0x20)}
_ETAG = re.compile(r'"?([!#-~]{1,128})"?')
_SIZE = re.compile(r"[0-9]{1,19}")


@dataclass(slots=True)
class _Result:
    fields: dict[str, str] = field(default_factory=dict)
    # Contents and CommonPrefixes, told apart by having a Key or a Prefix.
    items: list[dict[str, str]] = field(default_factory=list)

    def decoded(self, text: str) -> str:
        if self.fields.get("EncodingType") == "url":
            return unquote_plus(text, errors="surrogateescape")
        return text.translate(_MOVED_BACK)

    def text(self, name: str) -> str:
        return self.decoded(self.fields.get(name, ""))


def read_bucket(body: bytes, url: str) -> Listing | None:
    """None for any other XML, and for a copy of a listing that is served as a file."""
    if _ROOT.encode() not in body[:1024] or (result := _parse(body)) is None:
        return None
    address = url.partition("?")[0]
    if not address.endswith("/") and urls.name(url) != result.fields.get("Name"):
        return None
    root = address.removesuffix("/") + "/"
    prefix = result.text("Prefix")
    if "prefix" not in _parameters(url) and prefix and unquote(root).endswith("/" + prefix):
        # A proxy has turned the path into a prefix, and keys still start at the bucket.
        root = root.rsplit("/", prefix.count("/") + 1)[0] + "/"

    entries: dict[str, Entry] = {}
    for item in result.items:
        if "Key" in item:
            entry = _file(root, result.decoded(item["Key"]), item)
        else:
            entry = _folder(url, result.decoded(item.get("Prefix", "")), result)
        if entry:
            entries.setdefault(entry.url, entry)
    is_truncated = result.fields.get("IsTruncated", "").strip().lower() == "true"
    more = _next_page(url, result) if is_truncated else ()
    return Listing(tuple(entries.values()), more, True, _NO_NEXT_PAGE * (is_truncated and not more))


def is_malformed(body: bytes) -> bool:
    return _parse(body) is None


def _file(root: str, key: str, item: dict[str, str]) -> Entry | None:
    modified = _MODIFIED.fullmatch(item.get("LastModified", "").strip())
    date = modified[1] + "Z" if modified else None
    return _key_entry(root, key, item.get("Size", ""), date, item.get("ETag", ""))


def _key_entry(
    root: str, key: str, stated_size: str, modified: str | None, etag: str
) -> Entry | None:
    """Return the entry for an object's key, unless the key only stands for a folder."""
    # No URL can name the keys "." and "..".
    if key in ("", ".", "..") or key.endswith("/"):
        return None
    # URL parsers fold dot segments away, escaped or not, but S3 takes %2F for a slash.
    has_dots = not {".", ".."}.isdisjoint(key.split("/"))
    path = quote(key, safe="" if has_dots else "/", errors="surrogateescape")
    size = _SIZE.fullmatch(stated_size.strip())
    tag = _ETAG.fullmatch(etag.strip())
    facts = int(size[0]) if size else None, size is not None, modified
    return Entry(root + path, False, *facts, tag[1] if tag else "")


def _folder(url: str, prefix: str, result: _Result) -> Entry | None:
    if prefix in ("", result.text("Prefix")):
        return None
    delimiter = result.text("Delimiter") or _parameters(url).get("delimiter", "/")
    return Entry(
        _with_parameters(url, {"prefix": prefix, "delimiter": delimiter}), True, None, False, None
    )


def _next_page(url: str, result: _Result) -> tuple[str, ...]:
    asked = _parameters(url)
    if token := result.fields.get("NextContinuationToken"):
        if token == asked.get("continuation-token"):
            return ()
        return (_with_parameters(url, {"list-type": "2", "continuation-token": token}),)

    name = "start-after" if "KeyCount" in result.fields and "list-type" in asked else "marker"
    if marker := result.text("NextMarker"):
        # Some stores make this an opaque token, so its order says nothing.
        return () if marker == asked.get("marker") else (_with_parameters(url, {"marker": marker}),)
    keys = (result.decoded(item.get("Key") or item.get("Prefix", "")) for item in result.items)
    last = max(keys, default="")
    # A cache that ignores the query sends the first page again and again.
    return (_with_parameters(url, {name: last}),) if last > asked.get(name, "") else ()


def _parameters(url: str) -> dict[str, str]:
    """Return the decoded parameters of the URL's query."""
    pairs = (pair.partition("=") for pair in urls.query(url).split("&"))
    return {name: unquote_plus(value, errors="surrogateescape") for name, _, value in pairs}


def _with_parameters(url: str, changes: dict[str, str]) -> str:
    """`url` with these parameters set, and without the position that it was read from."""
    address, _, query = url.partition("?")
    if media.names_file(urls.name(url)):
        # Or the pages of a bucket named `example.zip` would be taken for files.
        address += "/"
    dropped = {"", *_POSITION, *changes}
    pairs = [pair for pair in query.split("&") if pair.partition("=")[0] not in dropped]
    for name, value in changes.items():
        pairs.append(f"{name}={quote(value, safe='', errors='surrogateescape')}")
    return f"{address}?{'&'.join(pairs)}"


def _parse(body: bytes) -> _Result | None:
    result = _Result()
    open_tags: list[str] = []
    text: list[str] = []

    def start(tag: str, _attributes: object) -> None:
        open_tags.append(tag.rpartition(":")[2])
        text.clear()
        if open_tags[0] != _ROOT:
            raise ValueError("not a bucket")
        if len(open_tags) == 2 and open_tags[1] in ("Contents", "CommonPrefixes"):
            result.items.append({})

    def end(_tag: str) -> None:
        name = open_tags.pop()
        if len(open_tags) == 1:
            result.fields[name] = "".join(text)
        elif len(open_tags) == 2 and open_tags[1] in ("Contents", "CommonPrefixes"):
            if name in result.items[-1]:
                # Some stores put every prefix in one CommonPrefixes.
                result.items.append({})
            result.items[-1][name] = "".join(text)
        text.clear()

    parser = new_parser(start, end, text.append)
    body = _CONTROL_CODE.sub(lambda code: b"&#%d;" % (_MOVED_BY + int(code[1], 16)), body)
    try:
        parser.Parse(body, True)
    except (expat.ExpatError, ValueError, LookupError):
        return None
    return result


@dataclass(slots=True)
class _Container:
    container: str = ""
    next_marker: str = ""
    # For each Blob or BlobPrefix: its tag, and its Name and Properties.
    items: list[tuple[str, dict[str, str]]] = field(default_factory=list)


def read_container(body: bytes, url: str) -> Listing | None:
    """Read Azure's. Return None for a copy served as a file; raise `ValueError` if it is broken."""
    result, asked = _parse_container(body), _parameters(url)
    is_own_address = urls.name(url) in ("", result.container) or asked.get("comp") == "list"
    if not (result.container and is_own_address):
        return None
    root = url.partition("?")[0].removesuffix("/") + "/"
    entries: dict[str, Entry] = {}
    for tag, item in result.items:
        name, entry = item.get("Name", ""), None
        if tag == "BlobPrefix" and name not in ("", asked.get("prefix")):
            entry = Entry(_with_parameters(url, {"prefix": name}), True, None, False, None)
        elif tag == "Blob" and item.get("ResourceType") != "directory":
            modified = headers.iso_date(item.get("Last-Modified", ""))
            entry = _key_entry(
                root, name, item.get("Content-Length", ""), modified, item.get("Etag", "")
            )
        if entry:
            entries.setdefault(entry.url, entry)
    marker = result.next_marker
    # A cache that ignores the query sends the first page again and again.
    is_stuck = bool(marker) and marker == asked.get("marker")
    more = (_with_parameters(url, {"marker": marker}),) if marker and not is_stuck else ()
    return Listing(tuple(entries.values()), more, True, _NO_NEXT_PAGE * is_stuck)


def _parse_container(body: bytes) -> _Container:
    result = _Container()
    open_tags: list[str] = []
    text: list[str] = []
    is_encoded = False

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal is_encoded
        open_tags.append(tag)
        text.clear()
        is_encoded = attributes.get("Encoded") == "true"
        if open_tags == ["EnumerationResults"]:
            # Before the version of 2013, this is a whole URL.
            result.container = attributes.get("ContainerName", "").rstrip("/").rpartition("/")[2]
        elif len(open_tags) == 3 and open_tags[1] == "Blobs":
            result.items.append((tag, {}))

    def end(tag: str) -> None:
        value = "".join(text)
        if len(open_tags) == 2 and tag == "NextMarker":
            result.next_marker = value.strip()
        elif len(open_tags) in (4, 5) and open_tags[1] == "Blobs" and open_tags[3] != "Metadata":
            result.items[-1][1][tag] = unquote(value) if is_encoded else value
        open_tags.pop()
        text.clear()

    try:
        new_parser(start, end, text.append).Parse(body, True)
    except (expat.ExpatError, ValueError, LookupError):
        raise ValueError("the container's listing is not well-formed XML") from None
    return result
