"""Which proxy a request goes through, and whose fault it is when that fails.

libcurl would read the environment itself, but the address guard and the archive must know the
route before the request starts.
"""

import ipaddress
import os
import re
from functools import lru_cache
from math import inf

import pycurl

from sitecomb.common import schemes, urls
from sitecomb.common.errors import CrawlError, UsageError
from sitecomb.common.model import Head, Problem, Reason
from sitecomb.config.proxy import DIRECT, Proxy, parse_proxy

# Less than it takes to give a host up, so that the queue is still there for the next run.
_LEAST_PATIENCE, _MOST_PATIENCE = 5.0, 900.0
_UNREACHED = (
    pycurl.E_COULDNT_RESOLVE_PROXY,
    pycurl.E_COULDNT_CONNECT,
    pycurl.E_OPERATION_TIMEDOUT,
)
# libcurl's CURLPX_ codes, which pycurl does not name.
_SOCKS_LOGIN = (12, 33)
_SOCKS_REPLIES = range(17, 27)


class Route:
    """One proxy. When it is dead, so is every site, and the crawl stops instead of failing each."""

    def __init__(self, proxy: Proxy, variable: str | None) -> None:
        self.proxy = proxy
        self._name = f"the proxy at {proxy.address}" + (f" (from {variable})" if variable else "")
        self._first_worked = self._failing_since = inf

    def forwards(self, url: str) -> bool:
        """Whether the proxy reads the request, and is no mere tunnel."""
        return url.startswith(schemes.PLAIN_HTTP) and self.proxy.scheme.startswith("http")

    def own_answer(self, url: str, head: Head, now: float) -> Problem | None:
        """The problem, if this is the proxy's error page and not the site's."""
        if head.status >= 400 and self.forwards(url) and _is_from_proxy(head):
            return self._answered(head.status, url, now)
        self.worked(now)
        return None

    def no_connection(
        self, url: str, curl: pycurl.Curl, code: int, message: str, now: float
    ) -> Problem | None:
        """What the proxy has to do with a request that failed before it was sent."""
        status = curl.getinfo(pycurl.HTTP_CONNECTCODE)
        if status >= 300:
            return self._answered(status, url, now)
        if status:
            return None
        if (socks := curl.getinfo(pycurl.PROXY_ERROR)) in _SOCKS_LOGIN:
            return self._broken(self._login_fault, now)
        if socks in _SOCKS_REPLIES:
            self.worked(now)
            return Problem(Reason.NETWORK, f"{self._name} could not reach {urls.site(url)}")
        if code in _UNREACHED and not curl.getinfo(pycurl.CONNECT_TIME):
            return self._broken(f"cannot be reached: {message.rpartition(' ms: ')[2]}", now)
        return None

    def mentioned_in(self, problem: Problem) -> Problem:
        if self._name in problem.detail:
            return problem
        return problem._replace(detail=f"through {self._name}: {problem.detail}")

    @property
    def _login_fault(self) -> str:
        if self.proxy.login:
            return "refused the name and password"
        return (
            f"wants a login; write it as {self.proxy.scheme}://NAME:PASSWORD@{self.proxy.address}"
        )

    def _answered(self, status: int, url: str, now: float) -> Problem:
        if status in (401, 407):
            return self._broken(self._login_fault, now)
        self.worked(now)
        what = "refused to go to" if status < 500 else "could not reach"
        return Problem(Reason.NETWORK, f"{self._name} {what} {urls.site(url)}: HTTP {status}")

    def worked(self, now: float) -> None:
        """Note that the proxy has carried a request."""
        self._first_worked, self._failing_since = min(self._first_worked, now), inf

    def _broken(self, fault: str, now: float) -> Problem:
        """The longer it has served, the longer it is waited for."""
        self._failing_since = min(self._failing_since, now)
        served = self._failing_since - self._first_worked
        patience = min(max(served / 2, _LEAST_PATIENCE), _MOST_PATIENCE)
        if self._first_worked == inf or now - self._failing_since > patience:
            raise CrawlError(f"{self._name} {fault}")
        return Problem(Reason.NETWORK, f"{self._name} {fault}")


class Routes:
    def __init__(self, proxy: str | None, *, with_ftp: bool = False) -> None:
        """`proxy` is the job's. It takes everything, whatever no_proxy says."""
        self._exempt: list[str] = []
        self._by_scheme: dict[str, Route | None]
        names = ("http", "https", *["ftp", "ftps"] * with_ftp)
        if proxy:
            route = None if proxy == DIRECT else Route(parse_proxy(proxy), None)
            self._by_scheme = dict.fromkeys(names, route)
        else:
            self._by_scheme = {scheme: _from_environment(scheme) for scheme in names}
            self._exempt = _variable("no_proxy")[1].lower().replace(",", " ").split()
        self._of_origin = lru_cache(maxsize=4096)(self._choose)

    def __bool__(self) -> bool:
        return any(self._by_scheme.values())

    def of(self, url: str) -> Route | None:
        return self._of_origin(urls.origin(url))

    def _choose(self, origin: str) -> Route | None:
        if any(_exempts(entry, origin) for entry in self._exempt):
            return None
        return self._by_scheme[schemes.of(origin).carrier]


def go_through(curl: pycurl.Curl, route: Route | None) -> None:
    curl.setopt(pycurl.PROXY, route.proxy.url if route else "")
    if route and route.proxy.login:
        curl.setopt(pycurl.PROXYUSERNAME, route.proxy.login.name)
        curl.setopt(pycurl.PROXYPASSWORD, route.proxy.login.password)
    else:
        curl.unsetopt(pycurl.PROXYUSERNAME)
        curl.unsetopt(pycurl.PROXYPASSWORD)


def _is_from_proxy(head: Head) -> bool:
    if "x-squid-error" in head.fields or head.get("server").startswith("tinyproxy"):
        return True
    # A proxy adds Via to what it relays.
    return head.status == 407 and "via" not in head.fields


def _variable(name: str) -> tuple[str, str]:
    """Its name as it is set, and its value."""
    # Under CGI, a visitor's Proxy header would arrive as HTTP_PROXY.
    is_forgeable = name == "http_proxy" and "REQUEST_METHOD" in os.environ
    if name not in os.environ and not is_forgeable:
        name = name.upper()
    return name, os.environ.get(name, "").strip()


def _from_environment(scheme: str) -> Route | None:
    for name, value in map(_variable, (f"{scheme}_proxy", "all_proxy")):
        if value:
            try:
                return Route(parse_proxy(value), name)
            except ValueError as error:
                raise UsageError(f"the variable {name}: {error}") from None
    return None


def _exempts(entry: str, origin: str) -> bool:
    """Whether an entry of no_proxy takes in this origin."""
    host = urls.host(origin).rstrip(".")
    if match := re.fullmatch(r"(\[.*\]|[^:]*):(\d+)", entry):
        if int(match[2]) != urls.port(origin):
            return False
        entry = match[1]
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        is_name = not host.rpartition(".")[2].isdecimal()
        domain = entry.lstrip("*").strip(".")
        return entry == "*" or (is_name and f".{host}".endswith(f".{domain}"))
