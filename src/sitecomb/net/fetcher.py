"""Runs many transfers at once on libcurl's multi interface, and is the crawl's one place to wait.

It drives `CurlMulti` itself. Going through asyncio costs about twice the CPU for each
request, and needs a special event loop on Windows. It follows no redirects and retries nothing:
every request must come through the scheduler. FTP alone runs on threads, in `ftp.pool`.
"""

import select
import socket
import sys
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import inf
from time import perf_counter
from typing import TYPE_CHECKING

import pycurl
from pycurl import CSELECT_IN, CSELECT_OUT, POLL_IN, POLL_OUT

from sitecomb.common import schemes, urls
from sitecomb.common.model import Problem, Reason
from sitecomb.config.job import Job
from sitecomb.net.credentials import Credentials
from sitecomb.net.guard import AddressGuard
from sitecomb.net.pacing import Bandwidth
from sitecomb.net.request import HANDSHAKE, Request
from sitecomb.net.routes import Route, Routes
from sitecomb.net.transfer import Listener, Transcript, Transfer
from sitecomb.net.trust import Trust

if TYPE_CHECKING:
    from sitecomb.net.ftp.pool import FtpPool

_WATCH_EVERY = 0.1
# Hosts are served in rotation, so a pool smaller than their number would never be of use.
_IDLE_CONNECTIONS = 500
_UNREACHED = (pycurl.E_COULDNT_RESOLVE_HOST, pycurl.E_COULDNT_CONNECT, pycurl.E_OPERATION_TIMEDOUT)
# Two addresses tried at once, a part file, and an idle connection beside it.
_FILES_A_TRANSFER = 4
_OTHER_FILES = 48
_WINDOWS_SELECT_LIMIT = 512


class Fetcher:
    def __init__(self, job: Job, guard: AddressGuard, *, transcribes: bool = False) -> None:
        self._guard = guard
        self._bandwidth = Bandwidth(job.bandwidth) if job.bandwidth else None
        self._credentials = Credentials(job)
        self._ftp_servers = {each for each in job.file_servers if each.startswith(schemes.FTP)}
        self._routes = Routes(job.proxy, with_ftp=bool(self._ftp_servers)) or None
        transcript = Transcript(job, self._credentials) if transcribes else None
        parts = job, guard, self._bandwidth, self._credentials, transcript
        self._new_transfer = {
            protocol: partial(kind, *parts) for protocol, kind in _kinds_of_transfer(job).items()
        }
        self._unreached: set[str] = set()
        self.trust = Trust(job)
        self._poller = Poller()
        self._wake_reader, self._wake_writer = socket.socketpair()
        self._wake_writer.setblocking(False)
        self._poller.watch(POLL_IN, self._wake_reader.fileno())
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._poller.watch)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._set_timer)
        connections = min(max(job.concurrency, _IDLE_CONNECTIONS), most_transfers())
        self._multi.setopt(pycurl.M_MAXCONNECTS, connections)
        self._ftp: FtpPool | None = None
        if self._ftp_servers:
            from sitecomb.net.ftp import pool

            self._ftp = pool.FtpPool(job, parts, connections, self.wake)
        self.waited = 0.0  # the seconds that `poll` has had nothing to do
        self._timer = inf
        self._watched_at = perf_counter()
        self._ready: deque[tuple[int, int]] = deque()
        self._idle = defaultdict[str, list[Transfer]](list)  # by protocol
        self._active: dict[pycurl.Curl, Transfer] = {}
        self._paused: deque[Transfer] = deque()
        self._barred: deque[tuple[Listener, Problem]] = deque()

    def start(self, request: Request, listener: Listener) -> None:
        scheme = schemes.of(request.url)
        if scheme.protocol == "ftp" and (problem := self._refusal_of_ftp(request)):
            self._bar(listener, problem)
            return
        route = self._routes.of(request.url) if self._routes is not None else None
        if problem := self._guard.refusal(request.url, is_proxied=bool(route)):
            self._bar(listener, problem)
            return
        if self._ftp and scheme.protocol == "ftp":
            self._ftp.start(request.url, partial(self._prepare, request, listener, route))
            return
        idle = self._idle[scheme.protocol]
        transfer = idle.pop() if idle else self._new_transfer[scheme.protocol]()
        self._prepare(request, listener, route, transfer)
        self._active[transfer.curl] = transfer
        self._multi.add_handle(transfer.curl)

    def send(self) -> None:
        """Set the requests just started on their way, without waiting for the next `poll`."""
        if perf_counter() >= self._timer:
            self._timer = inf
            _, running = self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
            if running < len(self._active):
                self.wake()

    def wake(self) -> None:
        """End the current `poll`. Safe from other threads and from signal handlers."""
        with suppress(OSError):
            self._wake_writer.send(b"!")

    def poll(self, until: float, *, singly: bool = False) -> None:
        """Wait for anything to happen, at most until that time, and tell the listeners.

        `singly` returns at the first transfer that ends. That costs more CPU in all, but its
        successor need not wait while the other answers are read.
        """
        until = min(until, self._timer, self._watched_at + _WATCH_EVERY)
        if self._bandwidth and self._paused:
            until = min(until, self._bandwidth.opens_at)
        if not (ready := self._ready):
            began = perf_counter()
            ready.extend(self._poller.wait(until - began))
            self.waited += perf_counter() - began
        while ready:
            fd, events = ready.popleft()
            if fd == self._wake_reader.fileno():
                self._wake_reader.recv(4096)
            elif self._multi.socket_action(fd, events)[1] < len(self._active) and singly:
                break
        now = perf_counter()
        if now >= self._timer:
            self._timer = inf
            self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        if self._bandwidth:
            self._share_bandwidth(self._bandwidth)
        self._collect()
        if now - self._watched_at >= _WATCH_EVERY:
            self._end_stalled(now)

    def drop_all(self) -> None:
        """End every transfer without telling its listener."""
        for transfer in self._active.values():
            self._multi.remove_handle(transfer.curl)
            self._put_away(transfer)
        self._active.clear()
        self._paused.clear()
        self._barred.clear()
        if self._ftp:
            self._ftp.drop_all()

    def close(self) -> None:
        self.drop_all()
        if self._ftp:
            self._ftp.close()
        for transfer in (each for idle in self._idle.values() for each in idle):
            transfer.curl.close()
        for resource in (self._multi, self.trust, self._wake_reader, self._wake_writer):
            resource.close()

    def _prepare(
        self, request: Request, listener: Listener, route: Route | None, transfer: Transfer
    ) -> None:
        transfer.use(route)
        if not request.url.startswith(schemes.PLAIN_HTTP) or (
            route and route.proxy.scheme == "https"
        ):
            transfer.verify_with(self.trust)
            if self.trust.has_intermediates(origin := urls.origin(request.url)):
                transfer.complete_chain(self.trust, origin)
        transfer.prepare(self._credentials.overrule(request), listener)
        if self._unreached and urls.origin(request.url) in self._unreached:
            self._unreached.remove(urls.origin(request.url))
            transfer.look_up_afresh()

    def _refusal_of_ftp(self, request: Request) -> Problem | None:
        if urls.origin(request.url) not in self._ftp_servers:
            return Problem(Reason.FOREIGN_FTP)
        if request.method == HANDSHAKE:
            # libcurl would go on to log in, to a server that it has not verified.
            return Problem(Reason.CERTIFICATE, "an FTP server's certificates are not fetched")
        return None

    def _bar(self, listener: Listener, problem: Problem) -> None:
        self._barred.append((listener, problem))
        self.wake()

    def _collect(self) -> None:
        while self._barred:
            listener, problem = self._barred.popleft()
            listener.on_end(problem, perf_counter())
        _, finished, failed = self._multi.info_read()
        for curl in finished:
            self._end(self._active[curl], None)
        for curl, code, message in failed:
            transfer = self._active[curl]
            if code in _UNREACHED:
                self._unreached.add(urls.origin(transfer.url))
            self._end(transfer, transfer.problem(code, message))
        if self._ftp:
            self._ftp.collect()

    def _end(self, transfer: Transfer, problem: Problem | None) -> None:
        self._multi.remove_handle(transfer.curl)
        del self._active[transfer.curl]
        if transfer in self._paused:
            self._paused.remove(transfer)
        try:
            transfer.finish(problem, perf_counter())
        finally:
            self._put_away(transfer)

    def _put_away(self, transfer: Transfer) -> None:
        if transfer.is_reusable:
            self._idle[transfer.protocol].append(transfer)
        else:
            transfer.curl.close()

    def _end_stalled(self, now: float) -> None:
        # After Ctrl-Z, a laptop's sleep or a blocked pipe, the silence was ours.
        we_were_away = now - self._watched_at > 10 * _WATCH_EVERY
        self._watched_at = now
        if self._ftp:
            self._ftp.end_stalled(now, we_were_away=we_were_away)
        for transfer in list(self._active.values()):
            if we_were_away:
                transfer.forgive(now)
            elif transfer.is_declined(now):
                self._end(transfer, None)
            elif problem := transfer.stall(now):
                self._end(transfer, problem)

    def _share_bandwidth(self, bandwidth: Bandwidth) -> None:
        """Let paused transfers go on in turn."""
        self._paused.extend(t for t in self._active.values() if t.paused and t not in self._paused)
        while self._paused and bandwidth.opens_at <= (now := perf_counter()):
            transfer = self._paused.popleft()
            transfer.paused = False
            transfer.forgive(now)
            try:
                transfer.curl.pause(pycurl.PAUSE_CONT)
            except pycurl.error as error:
                self._end(transfer, transfer.problem(*error.args))
            if transfer.paused:
                self._paused.append(transfer)

    def _set_timer(self, milliseconds: int) -> None:
        self._timer = inf if milliseconds < 0 else perf_counter() + milliseconds / 1000


def _kinds_of_transfer(job: Job) -> dict[str, Callable[..., Transfer]]:
    """Return them by protocol. WebDAV's is imported only if the job has a file server."""
    if not job.file_servers:
        return {"http": Transfer}
    from sitecomb.net.webdav import DavTransfer

    return {"http": Transfer, "dav": partial(DavTransfer, set(job.seeds))}


def most_transfers() -> int:
    """How many can run before the system refuses a socket, which would look like a dead host."""
    if sys.platform == "win32":
        return _WINDOWS_SELECT_LIMIT // _FILES_A_TRANSFER
    import resource

    allowed, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if allowed == resource.RLIM_INFINITY:
        return sys.maxsize
    return max(1, (allowed - _OTHER_FILES) // _FILES_A_TRANSFER)


class Poller:
    """Waits on libcurl's sockets.

    libcurl changes what it waits for twice in each request. With `selectors` each change costs
    objects and a system call; here it is a dictionary entry.
    """

    def __init__(self) -> None:
        self._wanted: dict[int, int] = {}
        if sys.platform != "win32":
            self._poll = select.poll()

    def watch(self, what: int, fd: int, *_others: object) -> None:
        """Serve as libcurl's socket callback. `what` is one of its POLL_ values."""
        reads, writes = what & POLL_IN, what & POLL_OUT
        if reads or writes:
            self._wanted[fd] = what
            if sys.platform != "win32":
                self._poll.register(fd, (reads and select.POLLIN) | (writes and select.POLLOUT))
        elif self._wanted.pop(fd, None) and sys.platform != "win32":
            self._poll.unregister(fd)

    def wait(self, seconds: float) -> list[tuple[int, int]]:
        """Each ready socket, with libcurl's CSELECT_ bits for it."""
        seconds = max(0.0, seconds)
        if sys.platform == "win32":
            readers = [fd for fd, what in self._wanted.items() if what & POLL_IN]
            writers = [fd for fd, what in self._wanted.items() if what & POLL_OUT]
            readable, writable, failed = select.select(readers, writers, writers, seconds)
            ready = [(fd, CSELECT_IN) for fd in readable]
            return ready + [(fd, CSELECT_OUT) for fd in writable + failed]
        events = self._poll.poll(int(seconds * 1000))
        if not events and 0 < seconds < 0.001:
            # Rounding up to poll's whole milliseconds would cost a fast pace several percent.
            time.sleep(seconds)
        return [
            (fd, (bits & ~select.POLLOUT and CSELECT_IN) | (bits & select.POLLOUT and CSELECT_OUT))
            for fd, bits in events
        ]
