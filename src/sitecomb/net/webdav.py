"""Asks for a `dav://` or `davs://` URL: with PROPFIND if it is a folder, and else with GET.

It is HTTP underneath, so logins, cookies, ranges and validators work as they do for a web site.
"""

import re
from typing import Any

import pycurl

from sitecomb.common import schemes, urls
from sitecomb.common.model import REDIRECTS, Head, Problem, Reason
from sitecomb.net import headers
from sitecomb.net.request import Request
from sitecomb.net.transfer import Listener, Transfer

_PROPERTIES = (
    b'<?xml version="1.0" encoding="utf-8"?><propfind xmlns="DAV:"><prop>'
    b"<resourcetype/><getcontentlength/><getlastmodified/><getetag/></prop></propfind>"
)
_XML = b"Content-Type: application/xml; charset=utf-8"
_IS_A_FOLDER = re.compile(rb"<(?:[\w.-]+:)?collection[\s/>]")
_MULTI_STATUS, _METHOD_NOT_ALLOWED = 207, 405
_NOT_IMPLEMENTED = (400, 405, 501)
_LONGEST_DESCRIPTION = 100_000
# The listing gives a file its name, and no answer leads anywhere else.
_IGNORED = ("content-disposition", "link", "refresh")
# A folder's own validators need not change when a file in it does.
_IGNORED_FOR_A_FOLDER = (*_IGNORED, "etag", "last-modified")


class DavTransfer(Transfer):
    protocol = "dav"

    def __init__(self, unknown: set[str], *others: Any) -> None:
        """`unknown` has the URLs that may be folders, though they do not end in a slash."""
        super().__init__(*others)
        self._unknown = unknown

    def prepare(self, request: Request, listener: Listener) -> None:
        url, translator = request.url, _Translator(request, listener)
        is_known = request.headers_only or any(map(request.has, ("range", "if-none-match")))
        if request.method == "GET" and url.endswith("/"):
            request = _propfind(request, b"Depth: 1", b"Accept-Encoding: gzip")
        elif url in self._unknown and not is_known:
            request = _propfind(request, b"Depth: 0", b"Accept-Encoding: identity")
            translator = _FileOrFolder(request, listener, self._unknown)
        super().prepare(request, translator)
        address = schemes.replaced(self._credentials.address(url), schemes.of(url).carrier)
        self.curl.setopt(pycurl.URL, address)
        if self._route and self._route.forwards(url):
            self.curl.setopt(pycurl.REQUEST_TARGET, address)


def _propfind(request: Request, *lines: bytes) -> Request:
    changes: dict[str, Any] = {"method": "PROPFIND", "body": _PROPERTIES, "headers_only": False}
    return request._replace(headers=[*lines, _XML], **changes)


class _Translator:
    """Passes an answer on as that of a server whose folders are listings."""

    def __init__(self, request: Request, listener: Listener) -> None:
        self._url, self._is_get, self._listener = request.url, request.verb == "GET", listener

    def on_send(self, now: float) -> bool:
        return self._listener.on_send(now)

    def on_head(self, head: Head, now: float) -> bool:
        return self._listener.on_head(self._translated(head), now)

    def on_data(self, data: bytes) -> bool:
        return self._listener.on_data(data)

    def on_end(self, problem: Problem | None, now: float) -> None:
        self._listener.on_end(problem, now)

    def _translated(self, head: Head) -> Head:
        is_folder, status = self._url.endswith("/"), head.status
        ignored = _IGNORED_FOR_A_FOLDER if is_folder else _IGNORED
        head = head._replace(fields={k: v for k, v in head.fields.items() if k not in ignored})
        if status in (401, 403):
            advice = "; it wants a login, or another password: see --user" * (status == 401)
            return head._replace(verdict=Problem(Reason.NO_ACCESS, f"HTTP {status}{advice}"))
        if status in REDIRECTS and (target := self._target(head)):
            return head._replace(fields=head.fields | {"location": target})
        if status == _METHOD_NOT_ALLOWED and self._is_get and not is_folder:
            # rclone says so of a folder that is named without its slash, where others redirect.
            return Head(301, {"location": self._url + "/"})
        if is_folder and status == _MULTI_STATUS:
            return head._replace(status=200)
        if is_folder and (status < 300 or status in _NOT_IMPLEMENTED):
            detail = f"HTTP {status} to PROPFIND, so this is no WebDAV folder"
            return head._replace(status=405, verdict=Problem(Reason.HTTP_ERROR, detail))
        return head

    def _target(self, head: Head) -> str | None:
        """Return where a redirect leads. On the same host, that is WebDAV too."""
        scheme = schemes.of(self._url)
        target = headers.location(head, schemes.replaced(self._url, scheme.carrier))
        if not target or urls.host(target) != urls.host(self._url) or urls.query(target):
            return target
        # A server behind a proxy that ends TLS writes `http:` for its own address.
        is_own = scheme.is_encrypted and urls.site(target) == urls.site(self._url)
        return schemes.replaced(target, "davs" if is_own or target.startswith("https:") else "dav")


class _FileOrFolder(_Translator):
    """Answers with a redirect: to the URL with a slash if it is a folder, and else to itself.

    So the request for the file or the listing has a turn of the pace to itself.
    """

    def __init__(self, request: Request, listener: Listener, unknown: set[str]) -> None:
        super().__init__(request, listener)
        self._unknown = unknown
        self._description: bytearray | None = None

    def on_head(self, head: Head, now: float) -> bool:
        if head.status >= 300 and head.status not in (403, *_NOT_IMPLEMENTED):
            return super().on_head(head, now)
        self._description = bytearray()
        return head.status == _MULTI_STATUS

    def on_data(self, data: bytes) -> bool:
        if self._description is None:
            return super().on_data(data)
        self._description += data
        return len(self._description) < _LONGEST_DESCRIPTION

    def on_end(self, problem: Problem | None, now: float) -> None:
        if self._description is not None and not problem:
            if _IS_A_FOLDER.search(self._description):
                head = Head(301, {"location": self._url + "/"})
            else:
                self._unknown.discard(self._url)
                head = Head(307, {"location": self._url})
            self._listener.on_head(head, now)
        super().on_end(problem, now)
