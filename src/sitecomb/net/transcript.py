"""An exchange in the words that went over the wire, for an archive.

libcurl shows a request only to a debugging callback, which would also be called for every piece
of every body. So the request is written out again here, as libcurl writes it.
"""

import time

from sitecomb import urls
from sitecomb.job import Job
from sitecomb.model import REDACTED, Wire
from sitecomb.net.credentials import Credentials


class Transcript:
    def __init__(self, job: Job, credentials: Credentials | None) -> None:
        self._agent = job.user_agent.encode()
        self._credentials = credentials

    def request(self, url: str, headers: list[bytes]) -> bytes:
        """`headers` are our own, without the user's."""
        secret = self._credentials.names(url) if self._credentials else []
        replaced = {name.lower() for name in secret}
        usual = {b"Host": urls.site(url).encode(), b"User-Agent": self._agent, b"Accept": b"*/*"}
        lines = [
            f"GET {url[url.index('/', 8) :]} HTTP/1.1".encode(),
            *[name + b": " + usual[name] for name in usual if name.lower() not in replaced],
            *headers,
            *[name + b": " + REDACTED for name in secret],
        ]
        return b"\r\n".join(lines) + b"\r\n\r\n"

    def wire(self, request: bytes, response: bytes, address: str, age: float) -> Wire:
        if self._credentials:
            response = self._credentials.hide_echoes(response)
        return Wire(request, response, address, time.time() - age)
