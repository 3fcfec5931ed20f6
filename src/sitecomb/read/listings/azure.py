"""Reading the XML listing of an Azure Blob Storage container."""

from dataclasses import dataclass, field
from urllib.parse import unquote
from xml.parsers import expat

from sitecomb import urls
from sitecomb.read import headers
from sitecomb.read.listings.bucket import key_entry, parameters, with_parameters
from sitecomb.read.listings.reading import Entry, Listing
from sitecomb.read.xml_parser import new_parser


@dataclass(slots=True)
class _Result:
    container: str = ""
    next_marker: str = ""
    # For each Blob or BlobPrefix: its tag, and its Name and Properties.
    items: list[tuple[str, dict[str, str]]] = field(default_factory=list)


def read_container(body: bytes, url: str) -> Listing | None:
    """Return None for a copy that is served as a file. Raise `ValueError` if the body is broken."""
    result, asked = _parse(body), parameters(url)
    is_own_address = urls.name(url) in ("", result.container) or asked.get("comp") == "list"
    if not (result.container and is_own_address):
        return None
    root = url.partition("?")[0].removesuffix("/") + "/"
    entries: dict[str, Entry] = {}
    for tag, item in result.items:
        name, entry = item.get("Name", ""), None
        if tag == "BlobPrefix" and name not in ("", asked.get("prefix")):
            entry = Entry(with_parameters(url, {"prefix": name}), True, None, False, None)
        elif tag == "Blob" and item.get("ResourceType") != "directory":
            modified = headers.iso_date(item.get("Last-Modified", ""))
            entry = key_entry(root, name, item.get("Content-Length", ""), modified)
        if entry:
            entries.setdefault(entry.url, entry)
    marker = result.next_marker
    # A cache that ignores the query sends the first page again and again.
    is_stuck = bool(marker) and marker == asked.get("marker")
    more = (with_parameters(url, {"marker": marker}),) if marker and not is_stuck else ()
    return Listing(tuple(entries.values()), more, True, is_cut_short=is_stuck)


def _parse(body: bytes) -> _Result:
    result = _Result()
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
