"""Decides which of the browser's requests are made, and which headers pass either way."""

import json
import re

from sitecomb.common import limits, media, urls
from sitecomb.common.model import REDACTED, REDIRECTS, Head, Hop, Reason, Role
from sitecomb.config.cookies import enclosing
from sitecomb.config.headers import Header
from sitecomb.config.job import Job
from sitecomb.engine.observer import Observer
from sitecomb.engine.policy.plan import Plan
from sitecomb.features.render.browser.messages import Ask, Fields
from sitecomb.features.render.tabs import Key, Visit
from sitecomb.rules.scope import Scope

_MOST_NOTES = 20
# Cloudflare's own scripts report there, on the site's host.
_NOT_THE_SITES = "/cdn-cgi/"
_KEYS = {"query", "variables", "operationName", "extensions"}
_START = re.compile(r"(?:\s|#[^\r\n]*+)*+(?:query\b|fragment\b|\{)")
# Wherever the word stands. A query that is refused for a field of that name is reported.
_WRITES = re.compile(r"\bmutation\b")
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


class Refusals:
    """Decides which of the browser's requests are not made, and tells the user."""

    def __init__(self, plan: Plan, scope: Scope, observer: Observer) -> None:
        self._pages, self._job, self._scope, self._observer = plan.pages, plan.job, scope, observer
        self._noted: set[tuple[str, str]] = set()

    def refuses(self, visit: Visit, ask: Ask, url: str) -> bool:
        """Whether this request is not to be made. If so, the user is told why."""
        page, logins = visit.capture.url, self._job.logins
        if self._job.external == "none" and self._scope.role(page, Hop.EMBED, url) is Role.OUTSIDE:
            self._say(url, "on another host, and --external is none")
        elif reason := self._pages.refuses_request(url, Role.ASSET):
            self._say(url, reason.phrase)
        elif not _is_read_only(ask):
            cause = f"a {ask.method[:20]}, which could change the site"
            if ask.method == "POST" and _may_bring_content(visit, url):
                visit.blame(f"{shown(url)}: {cause}")
            else:
                self.note(visit, url, cause)
        elif logins.apply_to(url) and not (ask.is_code or logins.apply_to(page)):
            # The browser does not know that a login is sent, so it might let the page read this.
            self.note(visit, url, "behind a login, and asked for by a page on another site")
        elif limits.is_too_long(url):
            self.note(visit, url, Reason.LONG_URL.phrase)
        else:
            return False
        return True

    def note(self, visit: Visit, url: str, cause: str) -> None:
        """Note that the page goes without this URL, and not by the user's choice."""
        visit.lack = visit.lack or f"{shown(url)}: {cause}"
        self._say(url, cause)

    def _say(self, url: str, cause: str) -> None:
        """Tell the user once for a host, since every page is likely to ask again."""
        kind = url.split("/")[2], cause
        if kind not in self._noted and len(self._noted) < _MOST_NOTES:
            self._noted.add(kind)
            self._observer.note(f"rendering without {shown(url)} and its like: {cause}")


def shown(url: str) -> str:
    """Shorten a URL for a message. Its query goes, as a script may have put a token there."""
    return url.partition("?")[0][:200]


def _is_read_only(ask: Ask) -> bool:
    return ask.method in ("GET", "HEAD") or (ask.method == "POST" and is_query(ask.body))


def _may_bring_content(visit: Visit, url: str) -> bool:
    """Whether a POST may fetch content. One to another domain or from an embed counts visits."""
    own, other = (enclosing(urls.host(each))[-1] for each in (visit.capture.url, url))
    is_report = urls.path(url).startswith(_NOT_THE_SITES)
    return own == other and visit.task.role is not Role.ASSET and not is_report


def is_query(body: bytes) -> bool:
    """Whether the body holds only GraphQL queries. One sent as a hash alone could be anything."""
    try:
        sent = json.loads(body)
    except (ValueError, RecursionError):
        return False
    return bool(sent) and all(map(_only_reads, sent if isinstance(sent, list) else [sent]))


def _only_reads(operation: object) -> bool:
    if not (isinstance(operation, dict) and operation.keys() <= _KEYS):
        return False
    query = operation.get("query")
    return isinstance(query, str) and bool(_START.match(query)) and not _WRITES.search(query)


def request_lines(url: str, fields: Fields, job: Job) -> tuple[bytes, ...]:
    """Return the headers to send for the browser. The user's own win over a script's."""
    users = {header.name.lower() for header in job.logins.headers.get(urls.origin(url), ())}
    users |= {"authorization"} if urls.origin(url) in job.logins.passwords else set()
    kept = [
        f"{name}: {value}".encode()
        for name, value in sorted(fields)
        if not (_OURS.fullmatch(name) or name in users) and value and value.isprintable()
    ]
    return (b"Accept-Encoding: gzip", *kept)


def shown_to_browser(head: Head, job: Job) -> Fields:
    """Return the headers of a response that the browser may see."""
    names = (Header.parse(line).name.lower() for line in job.header)
    users = {name for name in names if not name.startswith("content-")}
    return [
        (name, job.logins.secrets.reveal(value) if name == "location" else value)
        for name, values in head.fields.items()
        if not (_WITHHELD.fullmatch(name) or name in users)
        for value in values.split("\n")
    ]


def of_page(head: Head, body: bytes, job: Job) -> Fields:
    """Return headers that make the browser read a page in the encoding that the parsers would."""
    from sitecomb.links import html

    declared = head.get("content-type")
    kind = "application/xhtml+xml" if "xhtml" in declared.lower() else "text/html"
    encoding = html.parse(body, declared).encoding
    others = [field for field in shown_to_browser(head, job) if field[0] != "content-type"]
    return [("content-type", f"{kind}; charset={encoding}"), *others]


def redacted(request: bytes, lines: tuple[bytes, ...]) -> bytes:
    """Return a request as it is recorded, without the header values that may be secrets."""
    head, gap, body = request.partition(b"\r\n\r\n")
    for line in lines:
        name = line.partition(b":")[0]
        if not _PLAIN.fullmatch(name):
            head = re.sub(rb"(?<=\n%b: )[^\r]*" % re.escape(name), REDACTED, head)
    return head + gap + body


def stands_for_its_url(key: Key, head: Head) -> bool:
    """Whether the answer to a script can be taken for the crawl's own.

    Some servers give a script data or a part of a page, at the very URL of that page.
    """
    sent = {line.partition(b":")[0].lower() for line in key.lines}
    varies = set(re.findall(rb"[\w-]+", head.fields.get("vary", "").lower().encode()))
    is_plain = all(map(_PLAIN.fullmatch, sent))
    is_html = "html" in head.get("content-type").lower()
    may_differ = (
        (varies & sent) - {b"accept-encoding", b"origin"}
        or b"x-requested-with" in sent
        or (is_html and not is_plain)
    )
    if key.method != "GET" or (may_differ and not media.names_file(urls.name(key.url))):
        return False
    # The crawl follows a redirect for itself, without the script's headers.
    return head.status == 200 or (head.status in REDIRECTS and is_plain)


def may_be_shared(head: Head) -> bool:
    """Whether a browser would use this data again for the next page."""
    control = head.fields.get("cache-control", "").lower()
    has_lifetime = "max-age" in control or "last-modified" in head.fields
    return has_lifetime and not _NOT_TO_KEEP.search(control)
