"""Which headers pass between the browser and a site."""

import re

from sitecomb import urls
from sitecomb.access.headers import Header
from sitecomb.job import Job
from sitecomb.model import REDACTED, Head
from sitecomb.net.browser.messages import Fields

# The fetcher says who is asking, and always asks for the whole of a thing.
_OURS = re.compile(
    r"host|user-agent|cookie|connection|content-length|transfer-encoding|accept-encoding"
    r"|if-.*|proxy-.*|sec-.*|upgrade.*"
)
# Whatever else a script sets may be a key or a token.
_PLAIN = re.compile(
    rb"(?i)accept(-encoding|-language)?|content-type|origin|range|referer|x-requested-with"
)
# Cookies and echoed secrets are not for scripts to read. The rest would make the browser act.
_WITHHELD = re.compile(
    r"(set-)?cookie2?|.*authori[sz]ation|.*authenticat.*|content-(encoding|length|disposition)"
    r"|transfer-encoding|connection|refresh|link|alt-svc|nel|report.*|clear-site-data"
)
_NOT_TO_KEEP = re.compile(r"no-store|no-cache|max-age=0")


def request_lines(url: str, fields: Fields, job: Job) -> tuple[bytes, ...]:
    """The user's own headers win over a script's."""
    users = {header.name.lower() for header in job.logins.headers.get(urls.origin(url), ())}
    users |= {"authorization"} if urls.origin(url) in job.logins.passwords else set()
    kept = [
        f"{name}: {value}".encode()
        for name, value in sorted(fields)
        if not (_OURS.fullmatch(name) or name in users) and value and value.isprintable()
    ]
    return (b"Accept-Encoding: gzip", *kept)


def shown_to_browser(head: Head, job: Job) -> Fields:
    users = {name for name in _users_names(job) if not name.startswith("content-")}
    return [
        (name, job.logins.secrets.reveal(value) if name == "location" else value)
        for name, values in head.fields.items()
        if not (_WITHHELD.fullmatch(name) or name in users)
        for value in values.split("\n")
    ]


def of_page(head: Head, body: bytes, job: Job) -> Fields:
    """The browser must take it for a page, in the encoding that the parsers would."""
    from sitecomb.read import html

    declared = head.get("content-type")
    kind = "application/xhtml+xml" if "xhtml" in declared.lower() else "text/html"
    encoding = html.parse(body, declared).encoding
    others = [field for field in shown_to_browser(head, job) if field[0] != "content-type"]
    return [("content-type", f"{kind}; charset={encoding}"), *others]


def redacted(request: bytes, lines: tuple[bytes, ...]) -> bytes:
    """A request's head for the archive."""
    head, gap, body = request.partition(b"\r\n\r\n")
    for line in lines:
        name = line.partition(b":")[0]
        if not _PLAIN.fullmatch(name):
            head = re.sub(rb"(?<=\n%b: )[^\r]*" % re.escape(name), REDACTED, head)
    return head + gap + body


def may_be_shared(head: Head) -> bool:
    """Whether a browser would use this data again for the next page."""
    control = head.fields.get("cache-control", "").lower()
    has_lifetime = "max-age" in control or "last-modified" in head.fields
    return has_lifetime and not _NOT_TO_KEEP.search(control)


def _users_names(job: Job) -> set[str]:
    return {Header.parse(line).name.lower() for line in job.header}
