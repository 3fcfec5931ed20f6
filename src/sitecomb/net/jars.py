"""The cookies of a run, which libcurl keeps in memory.

A logged-in crawl has a second jar for the requests that must not carry the session. Marking its
cookies Secure would not do: the site may renew one without the mark, and ports have none.
"""

from contextlib import closing

import pycurl

from sitecomb.access.cookies import Cookie
from sitecomb.access.logins import Logins


class Jars:
    def __init__(self, logins: Logins) -> None:
        self._logins = logins or None
        self._own, self._strangers = _new_jar(), _new_jar()
        with closing(pycurl.Curl()) as curl:
            curl.setopt(pycurl.SHARE, self._own)
            for cookie in logins.cookies:
                curl.setopt(pycurl.COOKIELIST, _line(cookie))

    def of(self, url: str) -> pycurl.CurlShare:
        if self._logins is None or self._logins.may_have_cookies(url):
            return self._own
        return self._strangers

    def close(self) -> None:
        self._own.close()
        self._strangers.close()


def _new_jar() -> pycurl.CurlShare:
    jar = pycurl.CurlShare()
    jar.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_COOKIE)
    return jar


def _line(cookie: Cookie) -> bytes:
    """It lasts for the run. Whether the session does is for the site to say."""
    subdomains, secure = (str(flag).upper() for flag in (cookie.has_subdomains, cookie.is_secure))
    fields = (cookie.domain, subdomains, cookie.path, secure, "0", cookie.name, cookie.value)
    return "\t".join(fields).encode(errors="replace")
