"""An exchange in the words that went over the wire, for an archive.

libcurl shows a request only to a debugging callback, which would also be called for every piece
of every body. So the request is written out again here, as libcurl writes it.
"""

import re
import time
from functools import lru_cache

from sitecomb import urls
from sitecomb.job import Job
from sitecomb.model import REDACTED, Wire
from sitecomb.net.credentials import Credentials
from sitecomb.net.request import Request

_SECRET = re.compile(rb"^(cookie|authorization|proxy-authorization):.*", re.IGNORECASE)


class Transcript:
    def __init__(self, job: Job, credentials: Credentials) -> None:
        self._agent = job.user_agent.encode()
        self._credentials = credentials

    def request(self, request: Request) -> bytes:
        url, body = request.url, (request.body or b"") if request.has_body else b""
        secret = self._credentials.names(url)
        body = self._credentials.hide(body)
        lines = [
            f"{request.verb} {url[url.index('/', 8) :]} HTTP/1.1".encode(),
            _fields(urls.site(url), self._agent, tuple(request.headers), tuple(secret)),
            *([b"Content-Length: %d" % len(body)] if request.has_body else []),
        ]
        # A script's Referer may have a secret too.
        return self._credentials.hide(b"\r\n".join(lines)) + b"\r\n\r\n" + body

    def wire(self, request: bytes, response: bytes, address: str, age: float) -> Wire:
        response = self._credentials.hide_echoes(response)
        return Wire(request, response, address, time.time() - age)


@lru_cache(maxsize=16)
def _fields(site: str, agent: bytes, lines: tuple[bytes, ...], secret: tuple[bytes, ...]) -> bytes:
    """Nearly all of a site's requests have the same."""
    own = [_SECRET.sub(rb"\1: " + REDACTED, line) for line in lines]
    replaced = {line.partition(b":")[0].lower() for line in (*own, *secret)}
    usual = {b"Host": site.encode(), b"User-Agent": agent, b"Accept": b"*/*"}
    kept = [name + b": " + usual[name] for name in usual if name.lower() not in replaced]
    return b"\r\n".join([*kept, *own, *(name + b": " + REDACTED for name in secret)])
