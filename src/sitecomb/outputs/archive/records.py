"""Makes the archive's records of an exchange, of a page's text, and of the crawl itself."""

import re
import time
from collections.abc import Callable
from operator import itemgetter

from sitecomb import __version__
from sitecomb.common import limits, urls
from sitecomb.common.model import NO_CONTENT, RENDERED, Capture, Document, Head, Prose, Wire
from sitecomb.config.job import Job
from sitecomb.outputs.archive import warc
from sitecomb.outputs.archive.index import Append, Series, search_key
from sitecomb.store.warc_index import RecordFacts

_PROFILES = "http://netpreserve.org/warc/1.1/revisit/"
_RESPONSE = "application/http; msgtype=response"
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}", re.ASCII)
_MOST_LANGUAGES = 3


def warcinfo(job: Job, name: str) -> bytes:
    described = {
        "software": f"sitecomb/{__version__}",
        "format": "WARC File Format 1.1",
        "conformsTo": "https://iipc.github.io/warc-specifications/specifications/warc-format/"
        "warc-1.1/",
        "robots": "ignore" if job.ignore_robots else "obey",
        "http-header-user-agent": job.user_agent,
    }
    block = "".join(f"{key}: {value}\r\n" for key, value in described.items()).encode()
    fields: warc.Fields = {
        "WARC-Type": "warcinfo",
        "WARC-Date": warc.date(time.time()),
        "WARC-Filename": name,
        "WARC-Record-ID": warc.new_id(),
        "WARC-Block-Digest": warc.digest(block),
        "Content-Type": "application/warc-fields",
    }
    return warc.record(fields, block)


def exchange(
    capture: Capture,
    new_path: Callable[[], str],
    *,
    source: str | None = None,
    title: str | None = None,
) -> Append:
    """Record a response and its request. A body that the archive has is not stored again."""
    head, body, original = capture.head, capture.body, capture.original
    assert head.wire
    start = warc.stored_head(head.wire.response, head.status, capture.size)
    mime = _MEDIA_TYPE.match(head.get("content-type"))
    entry = _entry(capture.url, head.wire, _kind(capture), warc.digest(body))._replace(
        status=head.status, mime=mime[0].lower() if mime else "unk", source=source, title=title
    )
    fields = _fields("response", entry, head.wire) | {"WARC-Truncated": capture.truncated}
    if original and entry.kind == "whole" and original.digest == entry.digest:
        entry, body = entry._replace(mime="warc/revisit", revisits=original.id, title=None), b""
        fields |= _revisit("identical-payload-digest", original) | {"WARC-Truncated": "length"}
    fields |= {"WARC-Block-Digest": warc.digest(start, body), "Content-Type": _RESPONSE}
    request = _request(entry, head.wire)
    if isinstance(body, bytes):
        response = warc.record(fields, start + body)
        return Append(Series.WARC, response + request, len(response), entry)
    with open(path := new_path(), "wb") as file:
        file.writelines(warc.large_record(fields, start, body))
        length = file.tell()
        file.write(request)
    return Append(Series.WARC, path, length, entry)


def as_data(append: Append, capture: Capture) -> Append:
    """Mark the record as what a script asked for, as a pass keeps one record of each kind.

    The crawl may want the same URL as a page, and queries by POST share a URL.
    """
    assert capture.head.wire
    query = capture.head.wire.request.partition(b"\r\n\r\n")[2]
    kind = f"data {warc.digest(query)}" if query else "data"
    return append._replace(entry=append.entry._replace(kind=kind))


def has_text(document: Document) -> bool:
    """Whether the WET has a record for such a document."""
    is_readable = (document.facts.size or 0) <= limits.PAGE_BYTES
    return document.type.family == "page" and not document.is_listing and is_readable


def not_modified(url: str, head: Head, original: RecordFacts) -> Append:
    """Record a revisit without the 304 itself, which pywb would replay as an empty page."""
    assert head.wire
    entry = _entry(url, head.wire, "whole", original.digest)._replace(
        status=original.status, mime="warc/revisit", revisits=original.id
    )
    fields = _fields("revisit", entry, head.wire) | _revisit("server-not-modified", original)
    revisit = warc.record(fields, b"")
    return Append(Series.WARC, revisit + _request(entry, head.wire), len(revisit), entry)


def conversion(
    capture: Capture, prose: Prose, response: RecordFacts | None, source: str | None
) -> Append:
    """Record a page's text, with the fields that Common Crawl gives it, in the same order."""
    assert capture.head.wire
    text = "\n".join([*map(itemgetter(0), prose.paragraphs), ""])
    block = text.encode(errors="replace")
    entry = RecordFacts(
        urls.identity(capture.url),
        capture.url,
        "text",
        warc.new_id(),
        warc.date(capture.head.wire.began),
        warc.digest(block),
        source=source,
    )
    languages = sorted(prose.weights, key=lambda code: (-prose.weights[code], code))
    fields = _converted(entry, response) | {
        "WARC-Identified-Content-Language": ",".join(languages[:_MOST_LANGUAGES]),
        "Content-Type": "text/plain",
    }
    member = warc.record(fields, block)
    return Append(Series.WET, member, len(member), entry)


def rendering(html: bytes, response: RecordFacts) -> Append:
    """Record a page as its scripts left it."""
    url, target, date = response.url, response.target, response.date
    entry = RecordFacts(url, target, "rendered", warc.new_id(), date, warc.digest(html))
    member = warc.record(_converted(entry, response) | {"Content-Type": RENDERED}, html)
    return Append(Series.WARC, member, len(member), entry._replace(source=response.source))


def _converted(entry: RecordFacts, response: RecordFacts | None) -> warc.Fields:
    return {
        "WARC-Type": "conversion",
        "WARC-Target-URI": entry.target,
        "WARC-Date": entry.date,
        "WARC-Record-ID": entry.id,
        "WARC-Refers-To": (response.revisits or response.id) if response else None,
        "WARC-Block-Digest": entry.digest,
    }


def _kind(capture: Capture) -> str:
    status = capture.head.status
    if 300 <= status < 400:
        return "redirect"
    return "failure" if capture.truncated or status >= 400 or status in NO_CONTENT else "whole"


def _entry(url: str, wire: Wire, kind: str, digest: str) -> RecordFacts:
    date = warc.date(wire.began)
    return RecordFacts(urls.identity(url), url, kind, warc.new_id(), date, digest, search_key(url))


def _fields(kind: str, entry: RecordFacts, wire: Wire) -> warc.Fields:
    return {
        "WARC-Type": kind,
        "WARC-Target-URI": entry.target,
        "WARC-Date": entry.date,
        "WARC-Record-ID": entry.id,
        "WARC-IP-Address": wire.address,
        "WARC-Protocol": warc.protocol(wire.response),
        "WARC-Payload-Digest": entry.digest,
    }


def _revisit(profile: str, original: RecordFacts) -> warc.Fields:
    return {
        "WARC-Type": "revisit",
        "WARC-Profile": _PROFILES + profile,
        "WARC-Refers-To": original.id,
        "WARC-Refers-To-Target-URI": original.target,
        "WARC-Refers-To-Date": original.date,
    }


def _request(response: RecordFacts, wire: Wire) -> bytes:
    fields = _fields("request", response, wire) | {
        "WARC-Record-ID": warc.new_id(),
        "WARC-Payload-Digest": None,
        "WARC-Concurrent-To": response.id,
        "WARC-Block-Digest": warc.digest(wire.request),
        "Content-Type": "application/http; msgtype=request",
    }
    return warc.record(fields, wire.request)
