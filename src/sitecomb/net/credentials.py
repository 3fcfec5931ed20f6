"""The user's headers and passwords, put on the requests that they are for.

A password goes as an Authorization header with the first request. Waiting to be challenged would
have libcurl send each request twice, the second time unpaced.
"""

import base64
import os
import re

import pycurl

from sitecomb import urls
from sitecomb.job import Job
from sitecomb.model import REDACTED
from sitecomb.net.request import Request

# In a response these describe the response, even if they equal what was sent.
_NO_ECHO = (b"content-", b"cache-control", b"connection", b"pragma")


class Credentials:
    def __init__(self, job: Job) -> None:
        self._origins = job.logins.origins
        self._headers: list[bytes] = []
        self._cookies: list[bytes] = []
        self._names: list[bytes] = []
        self._echoes: list[re.Pattern[bytes]] = []
        for line in job.header:
            name, _, value = os.fsencode(line).partition(b": ")
            self._names.append(name)
            if not name.lower().startswith(_NO_ECHO):
                echo = rb"(?im)^(%b):[ \t]*%b(?=\s*$)" % (re.escape(name), re.escape(value))
                self._echoes.append(re.compile(echo))
            if name.lower() == b"cookie":
                self._cookies += filter(None, map(bytes.strip, value.split(b";")))
            else:
                # `Name;` is libcurl's spelling of a header with no value.
                self._headers.append(name + b": " + value if value else name + b";")
        has_own = b"authorization" in map(bytes.lower, self._names)
        self._passwords = {
            origin: b"Authorization: Basic " + base64.b64encode(login.name + b":" + login.password)
            for origin, login in ({} if has_own else job.logins.passwords).items()
        }

    def headers(self, url: str) -> list[bytes]:
        origin = urls.origin(url)
        if origin in self._passwords:
            return [*self._headers, self._passwords[origin]]
        return self._headers if origin in self._origins else []

    def names(self, url: str) -> list[bytes]:
        """Of all the user's headers that go with this URL."""
        origin = urls.origin(url)
        if origin in self._passwords:
            return [*self._names, b"Authorization"]
        return self._names if origin in self._origins else []

    def overrule(self, request: Request) -> Request:
        """A page's script may set a header that the user has set too, and one line must go."""
        taken = {name.lower() for name in self.names(request.url)}
        kept = [line for line in request.headers if line.partition(b":")[0].lower() not in taken]
        return request._replace(headers=kept)

    def hide_echoes(self, head: bytes) -> bytes:
        """Some servers answer with the very header that they were sent."""
        for echo in self._echoes:
            head = echo.sub(rb"\1: " + REDACTED, head)
        return head

    def set_cookies(self, curl: pycurl.Curl, url: str) -> None:
        """Add the user's cookies to the site's own, less any that the site has set anew.

        As a header they would be a second Cookie line, of which many servers read only one. In
        the jar they would reach every port of the host.
        """
        if not self._cookies:
            return
        curl.unsetopt(pycurl.COOKIE)
        if urls.origin(url) in self._origins:
            replaced = _names_in_jar(curl, url)
            if kept := [pair for pair in self._cookies if pair.partition(b"=")[0] not in replaced]:
                curl.setopt(pycurl.COOKIE, b"; ".join(kept))


def _names_in_jar(curl: pycurl.Curl, url: str) -> set[bytes]:
    """The cookies that libcurl holds for this URL."""
    host, path = b"." + urls.host(url).encode(), urls.path(url).encode()
    names = set()
    for line in curl.getinfo_raw(pycurl.INFO_COOKIELIST):
        domain, _, folder, _, _, name = line.removeprefix(b"#HttpOnly_").split(b"\t")[:6]
        # A leading dot takes in subdomains.
        is_for_host = host.endswith(domain) if domain.startswith(b".") else host[1:] == domain
        if is_for_host and (path + b"/").startswith(folder.rstrip(b"/") + b"/"):
            names.add(name)
    return names
