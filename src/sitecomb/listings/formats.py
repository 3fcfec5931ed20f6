"""Recognising the listings that are data and not HTML, by their first bytes."""

from sitecomb.common import media, schemes, urls
from sitecomb.common.media import FileType
from sitecomb.common.model import Head, Task
from sitecomb.common.patterns import lazy_regex

# They are walked as pages are. The whole body may yet prove to be an ordinary file.
XML = FileType("xml", "application/xml", "page")
JSON = FileType("json", "application/json", "page")
TYPES = (XML, JSON)

JSONP_CALL = rb"/\* callback \*/\s*[\w.]+\("
_JSON_ROW = lazy_regex(
    rb"""(?x) (?:%s)? \s*\[\s*\{\s*"name":\s*"(?:[^"\\]|\\.)*+",\s*
    (?: "type":\s*"(?:file|directory|other)",\s*"mtime": | "size":\s*\d+,\s*"url":\s*"\./ )"""
    % JSONP_CALL.replace(b" ", rb"\ ")
)
_XML_ROW = lazy_regex(rb'(?:<\?xml[^>]*>)?\s*<list>\s*<(?:file|directory|other) mtime="')
_EMPTY = lazy_regex(
    rb"(?:%s)?(?:\[\s*\]|null)(?:\);)?\s*|<\?xml[^>]*>\s*<list>\s*</list>\s*" % JSONP_CALL
)
_EMPTY_FROM_NGINX = lazy_regex(rb'\[\r\n\]|<\?xml version="1.0"\?>\s+<list>\s+</list>\s+')
_ROOT = lazy_regex(
    rb"""(?sx) (?:\xef\xbb\xbf)?
    (?: \s | <\?[^>]*> | <!--.*?--> | <!DOCTYPE(?:[^\[>]|\[.*?\])*+> )*+ <(\w+)"""
)


def identify(kind: FileType, task: Task, head: Head, start: bytes | None) -> FileType | None:
    """Return a listing's type in place of `kind`, or None if the first bytes are needed."""
    if task.url.startswith(schemes.FILE_SERVERS):
        is_folder = urls.without_fragment(task.url).endswith("/")
        return kind if not is_folder else JSON if task.url.startswith(schemes.FTP) else XML
    name = urls.name(task.url)
    # A bucket's name, such as `data.example.org`, may pass for that of a file.
    is_xml = kind.extension == "xml" or head.get("content-type").startswith(
        ("application/xml", "text/xml")
    )
    if not (is_xml or (not name and kind.extension in ("json", "js"))):
        return kind
    if start is None:
        return None
    if not name and _is_autoindex(task, head, start):
        return XML if is_xml else JSON
    root = found[1] if is_xml and (found := _ROOT.match(start)) else None
    if root == b"ListBucketResult":
        is_copy = media.names_file(name) and f"<Name>{name}</Name>".encode() not in start
        return kind if is_copy else XML
    is_azure = root == b"EnumerationResults" and b"ContainerName=" in start
    return XML if is_azure and not media.names_file(name) else kind


def _is_autoindex(task: Task, head: Head, start: bytes) -> bool:
    if _JSON_ROW.match(start) or _XML_ROW.match(start):
        return True
    # Any API may answer `[]`. It counts if a listing gave the URL as a folder, with its date, or
    # if it is spelled as by nginx, which sends no validator with a listing.
    if task.facts.modified and _EMPTY.fullmatch(start):
        return True
    has_validator = head.get("etag") or head.get("last-modified")
    return not has_validator and _EMPTY_FROM_NGINX.fullmatch(start) is not None
