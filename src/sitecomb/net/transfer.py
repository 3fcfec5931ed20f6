"""One reusable libcurl handle, and the exchange that it is running."""

import errno
import re
import socket
import time
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from time import perf_counter
from typing import Any, Protocol

import pycurl

from sitecomb.common import limits, urls
from sitecomb.common.errors import CrawlError
from sitecomb.common.model import REDACTED, Head, Problem, Reason, Wire
from sitecomb.common.patterns import lazy_regex
from sitecomb.common.units import show_duration
from sitecomb.config.job import Job
from sitecomb.net.credentials import Credentials
from sitecomb.net.guard import AddressGuard
from sitecomb.net.pacing import Bandwidth
from sitecomb.net.request import HANDSHAKE, Request
from sitecomb.net.routes import Route, go_through
from sitecomb.net.trust import Trust

_SECRET = lazy_regex(rb"^(cookie|authorization|proxy-authorization):.*", re.IGNORECASE)
_CERTIFICATE_ERRORS = (pycurl.E_PEER_FAILED_VERIFICATION, pycurl.E_SSL_CACERT_BADFILE)
_FINAL_STATUS = lazy_regex(rb"^HTTP/\S* +([2-9]\d\d)", re.MULTILINE)
# With thousands of hosts in turn, libcurl's 60 s would be over before a host's next request.
_ADDRESS_LIFETIME = 1_800
ABORT = 0  # what a callback returns to end its transfer
SOCKET_BAD = -1


class Transcript:
    """Gives an exchange in the words that went over the wire, for an archive.

    libcurl shows a request only to a debugging callback, which would also be called for every
    piece of every body. So the request is written out again here, as libcurl writes it.
    """

    def __init__(self, job: Job, credentials: Credentials) -> None:
        self._agent = job.user_agent.encode()
        self._credentials = credentials

    def wire(self, request: Request, head: bytes, address: str, age: float) -> Wire:
        start = _FINAL_STATUS.search(head)
        response = self._credentials.hide_echoes(head[start.start() if start else 0 :])
        return Wire(self._request(request), response, address, time.time() - age)

    def _request(self, request: Request) -> bytes:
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


@lru_cache(maxsize=64)
def _fields(site: str, agent: bytes, lines: tuple[bytes, ...], secret: tuple[bytes, ...]) -> bytes:
    """Most of the requests that one page leads to have the same."""
    own = [_SECRET.sub(rb"\1: " + REDACTED, line) for line in lines]
    replaced = {line.partition(b":")[0].lower() for line in (*own, *secret)}
    usual = {b"Host": site.encode(), b"User-Agent": agent, b"Accept": b"*/*"}
    kept = [name + b": " + usual[name] for name in usual if name.lower() not in replaced]
    return b"\r\n".join([*kept, *own, *(name + b": " + REDACTED for name in secret)])


class Listener(Protocol):
    """Receives one exchange. Answering False ends it early, which is not a problem."""

    def on_send(self, now: float) -> bool: ...
    def on_head(self, head: Head, now: float) -> bool: ...
    def on_data(self, data: bytes) -> bool: ...
    def on_end(self, problem: Problem | None, now: float) -> None: ...


class _Socket(socket.socket):
    """pycurl duplicates the descriptor and drops this object, which would warn if left open."""

    def __del__(self) -> None:
        self.close()


class Transfer:
    """Speaks HTTP. The transfers for other protocols build on it."""

    protocol = "http"
    listener: Listener

    def __init__(
        self,
        job: Job,
        guard: AddressGuard,
        bandwidth: Bandwidth | None,
        credentials: Credentials,
        transcript: Transcript | None,
    ) -> None:
        self._timeout = job.timeout
        self._guard = guard
        self._bandwidth = bandwidth
        self._transcript = transcript
        self._header_lines: list[bytes] = []
        self._verb = "GET"
        self._headers: list[bytes] = []
        self._credentials = credentials
        self._has_trust = False
        self.is_reusable = True  # not once it has options that no other request may have
        self._route: Route | None = None
        self.curl = curl = pycurl.Curl()
        curl.setopt(pycurl.NOSIGNAL, True)
        curl.setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS)
        curl.setopt(pycurl.PROXY, "")
        curl.setopt(pycurl.NOPROXY, "")
        curl.setopt(pycurl.DNS_CACHE_TIMEOUT, _ADDRESS_LIFETIME)
        curl.setopt(pycurl.USERAGENT, job.user_agent.encode())
        curl.setopt(pycurl.CONNECTTIMEOUT_MS, milliseconds(job.connect_timeout or job.timeout))
        curl.setopt(pycurl.BUFFERSIZE, min(max((job.bandwidth or 1 << 30) // 10, 1024), 1 << 17))
        # It sizes the HTTP/2 window. A paused stream would otherwise go on arriving, into memory.
        curl.setopt(pycurl.MAX_RECV_SPEED_LARGE, min(2 * (job.bandwidth or 0), 1 << 40))
        curl.setopt(pycurl.OPENSOCKETFUNCTION, self._guarded(self._open_socket, SOCKET_BAD))
        curl.setopt(pycurl.PREREQFUNCTION, self._guarded(self._sending, pycurl.PREREQFUNC_ABORT))
        # The head is parsed once, when the body starts, to spare a Python call for each line.
        curl.setopt(pycurl.HEADERFUNCTION, self._header_lines.append)
        curl.setopt(pycurl.WRITEFUNCTION, self._guarded(self._write, ABORT))

    def verify_with(self, trust: Trust) -> None:
        """It is put off until TLS is needed, as the system's store must be read for it."""
        if not self._has_trust:
            self._has_trust = True
            trust.apply(self.curl)

    def complete_chain(self, trust: Trust, origin: str) -> None:
        """Verify with the intermediate certificates that were fetched for this origin."""
        self.is_reusable = False
        trust.apply_intermediates(self.curl, origin)

    def use(self, route: Route | None) -> None:
        if route is not self._route:
            self._route = route
            go_through(self.curl, route)

    def _begin(self, request: Request, listener: Listener) -> None:
        self.listener = listener
        self._request = request
        self.url = request.url
        self.paused = self._stopped = self._head_given = False
        self._refused_address: str | None = None
        self._failure: Exception | None = None
        self._proxy_fault: Problem | None = None
        self._mark: float | None = None
        self._since_mark = 0
        self._header_lines.clear()

    def prepare(self, request: Request, listener: Listener) -> None:
        self._begin(request, listener)
        self._challenge = self._credentials.challenge_for(request.url)
        address = self._credentials.address(request.url)
        self.curl.setopt(pycurl.URL, address)
        # libcurl would change the case of escapes, which breaks a signature.
        start = 0 if self._route and self._route.forwards(self.url) else self.url.index("/", 8)
        self.curl.setopt(pycurl.REQUEST_TARGET, address[start:])
        headers = request.headers + self._credentials.headers(request, self._challenge)
        if request.has_body:
            # libcurl would invent a type, and ask leave before it sends a long body.
            headers += [b"Expect:"] + ([] if request.has("content-type") else [b"Content-Type:"])
        if headers != self._headers:
            self._headers = headers
            self.curl.setopt(pycurl.HTTPHEADER, headers)
        if request.verb != self._verb or request.method != "GET":
            self._set_method(request)
        if request.logs_in:
            self.is_reusable = False
            self.curl.setopt(pycurl.FRESH_CONNECT, True)

    def look_up_afresh(self) -> None:
        """Drop what the DNS cache holds for this host, which may be a failure."""
        place = urls.site(self._route.proxy.url if self._route else self.url)
        if not place.rpartition(":")[2].isdecimal():
            place += f":{urls.port(self.url)}"
        self.curl.setopt(pycurl.RESOLVE, [f"-{place}"])

    def stall(self, now: float) -> Problem | None:
        """The problem, if a whole timeout has passed with next to nothing received."""
        if self._mark is None or self.paused:
            return None
        if self._since_mark >= limits.SLOWEST_BYTES_A_SECOND * self._timeout:
            self.forgive(now)
        elif now - self._mark > self._timeout:
            what = "no progress" if self._head_given else "no answer"
            return Problem(Reason.TIMEOUT, f"{what} for {show_duration(self._timeout)}")
        return None

    def forgive(self, now: float) -> None:
        """Start the timeout afresh."""
        if self._mark is not None:
            self._mark, self._since_mark = now, 0

    def problem(self, code: int, message: str) -> Problem | None:
        if self._stopped:
            return None
        if self._refused_address and self._mark is None:
            return Problem(Reason.PRIVATE, f"{urls.host(self.url)} is at {self._refused_address}")
        if self._route and self._mark is None:
            now = perf_counter()
            if fault := self._route.no_connection(self.url, self.curl, code, message, now):
                return fault
        if code in _CERTIFICATE_ERRORS:
            return Problem(Reason.CERTIFICATE, f"{message}; see --ca-cert and --insecure")
        timed_out = code == pycurl.E_OPERATION_TIMEDOUT
        return Problem(Reason.TIMEOUT if timed_out else Reason.NETWORK, message)

    def finish(self, problem: Problem | None, now: float) -> None:
        if self._failure:
            raise self._failure
        if self._verb == HANDSHAKE and not problem:
            self.listener.on_data(self._certificates())
        lines = self._header_lines
        while not (self._head_given or problem) and lines and lines[-1].strip():
            # Trailers after an empty body, which libcurl hands over as more headers.
            lines.pop()
        self.is_declined(now)
        if self._route:
            problem = self._proxy_fault or (problem and self._route.mentioned_in(problem))
        self.listener.on_end(problem, now)

    def is_declined(self, now: float) -> bool:
        """Hand over a whole head that no body has followed yet. True if the body is unwanted."""
        lines = self._header_lines
        if self._head_given or self._mark is None or not lines or lines[-1].strip():
            return False
        return any(map(_FINAL_STATUS.match, lines)) and not self._give_head(now)

    def _set_method(self, request: Request) -> None:
        self._verb = request.verb
        self.curl.setopt(pycurl.HTTPGET, True)
        self.curl.setopt(pycurl.CUSTOMREQUEST, request.verb)
        if request.verb == HANDSHAKE:
            self.is_reusable = False
            for option in (pycurl.CONNECT_ONLY, pycurl.FRESH_CONNECT, pycurl.OPT_CERTINFO):
                self.curl.setopt(option, True)
            for option in (pycurl.SSL_VERIFYPEER, pycurl.SSL_SESSIONID_CACHE):
                self.curl.setopt(option, False)
        elif request.verb == "HEAD":
            self.curl.setopt(pycurl.NOBODY, True)
        elif request.has_body:
            self.curl.setopt(pycurl.POSTFIELDS, request.body or b"")

    def _certificates(self) -> bytes:
        """Return those that the server sent, in PEM."""
        described = self.curl.getinfo_raw(pycurl.INFO_CERTINFO)
        return b"\n".join(text for each in described for name, text in each if name == b"Cert")

    def _guarded(self, callback: Callable[..., Any], abort: int) -> Callable[..., Any]:
        """pycurl would print an exception and carry on; `finish` raises it instead."""

        def call(*arguments: Any) -> Any:
            try:
                return callback(*arguments)
            except Exception as error:
                self._failure = error
                return abort

        return call

    def _open_socket(self, _purpose: int, target: Any) -> socket.socket | int:
        # With a route, this is the user's own proxy, wherever that is.
        if not self._route and not self._guard.permits(urls.host(self.url), target.addr[0]):
            self._refused_address = target.addr[0]
            return SOCKET_BAD
        try:
            return _Socket(target.family, target.socktype, target.protocol)
        except OSError as error:
            if error.errno in (errno.EMFILE, errno.ENFILE):
                raise CrawlError("too many open files; lower --concurrency") from None
            # No IPv6 here, say: libcurl goes on to the host's next address.
            return SOCKET_BAD

    def _sending(self, peer: str, *_others: Any) -> int:
        self._mark = self._sent_at = now = perf_counter()
        self._peer = "" if self._route else peer
        # Anything so far is a proxy's answer to CONNECT.
        self._header_lines.clear()
        self._stopped = not self.listener.on_send(now)
        return pycurl.PREREQFUNC_ABORT if self._stopped else pycurl.PREREQFUNC_OK

    def _write(self, data: bytes) -> int | None:
        if not self._head_given and not self._give_head(perf_counter()):
            self._stopped = True
            return ABORT
        if self._bandwidth:
            now = perf_counter()
            if self._bandwidth.opens_at > now:
                self.paused = True
                return pycurl.WRITEFUNC_PAUSE
            self._bandwidth.spend(len(data), now)
        self._since_mark += len(data)
        if self.listener.on_data(data):
            return None
        self._stopped = True
        return ABORT

    def _give_head(self, now: float) -> bool:
        self._head_given = True
        self.forgive(now)
        head = _parse_head(self._header_lines)
        if self._route and (fault := self._route.own_answer(self.url, head, now)):
            self._proxy_fault = fault
            return False
        head = self._credentials.receive(self._request, head, self._challenge)
        if self._transcript and head.status and not self._request.logs_in:
            lines = b"".join(self._header_lines)
            wire = self._transcript.wire(self._request, lines, self._peer, now - self._sent_at)
            head = head._replace(wire=wire)
        return head.status >= 200 and self.listener.on_head(head, now)


def _parse_head(lines: list[bytes]) -> Head:
    # Interim responses come first, each with headers of its own.
    rest = iter(lines)
    start = next(filter(None, map(_FINAL_STATUS.match, rest)), None)
    if start is None:
        return Head(0, {})
    pairs = list(filter(None, map(_field, rest)))
    fields = dict(pairs)
    if len(fields) < len(pairs):
        repeats = defaultdict(list)
        for name, value in pairs:
            repeats[name].append(value)
        fields = {name: "\n".join(values) for name, values in repeats.items()}
    return Head(int(start[1]), fields)


@lru_cache(maxsize=64)
def _field(line: bytes) -> tuple[str, str] | None:
    """Most lines are the same in each of a server's answers."""
    name, colon, value = line.decode("latin-1").partition(":")
    return (name.lower(), value.strip(" \t\r\n")) if name and colon else None


def milliseconds(seconds: float) -> int:
    return min(max(1, round(seconds * 1000)), 2**31 - 1)
