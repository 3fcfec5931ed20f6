"""Keeps a crawl's FTP connections, and runs the transfers on them."""

from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

from sitecomb.common import urls
from sitecomb.config.job import Job
from sitecomb.net.ftp.dialogue import FtpServer
from sitecomb.net.ftp.threads import LoopCalls
from sitecomb.net.ftp.transfer import FtpTransfer
from sitecomb.net.transfer import Transfer

# libcurl looks once a second whether it is to go on.
_LONGEST_CLOSING = 1.5


class FtpPool:
    """Does for FTP what the fetcher's multi handle does for HTTP."""

    def __init__(self, job: Job, parts: tuple[Any, ...], most_idle: int, wake: Callable[[], None]):
        """`parts` are the arguments of a `Transfer`."""
        seeds = {seed.removesuffix("/") + "/" for seed in job.seeds}
        self._servers = {origin: FtpServer(seeds) for origin in job.file_servers}
        self._calls, self._parts, self._most_idle = LoopCalls(wake), parts, most_idle
        self._idle: list[FtpTransfer] = []  # the longest unused first
        self._active: set[FtpTransfer] = set()
        self._closing: list[FtpTransfer] = []

    def start(self, url: str, prepare: Callable[[Transfer], None]) -> None:
        server = self._servers[urls.origin(url)]
        if transfer := next((each for each in reversed(self._idle) if each.server is server), None):
            self._idle.remove(transfer)
        else:
            transfer = FtpTransfer(server, self._calls, *self._parts)
        self._active.add(transfer)
        prepare(transfer)
        transfer.thread.perform(partial(self._end_step, transfer))

    def collect(self) -> None:
        """Tell the listeners what has happened."""
        self._calls.make_all()

    def end_stalled(self, now: float, *, we_were_away: bool) -> None:
        for transfer in self._active:
            if we_were_away:
                transfer.forgive(now)
            elif problem := transfer.stall(now):
                transfer.cut_off(problem)

    def drop_all(self) -> None:
        """End every transfer without telling its listener."""
        while self._active:
            transfer = self._active.pop()
            transfer.drop()
            self._close(transfer)

    def close(self) -> None:
        self.drop_all()
        while self._idle:
            self._close(self._idle.pop())
        until = perf_counter() + _LONGEST_CLOSING
        while any(each.thread.is_alive for each in self._closing) and perf_counter() < until:
            self._calls.make_next(perf_counter() + 0.002)

    def _end_step(self, transfer: FtpTransfer, code: int, message: str) -> None:
        if transfer not in self._active:
            return
        if transfer.has_next_step(code, message):
            transfer.thread.perform(partial(self._end_step, transfer))
            return
        self._active.remove(transfer)
        try:
            transfer.finish(transfer.problem(code, message) if code else None, perf_counter())
        finally:
            self._put_away(transfer)

    def _put_away(self, transfer: FtpTransfer) -> None:
        # One without a connection would make a new one, while another's lies idle.
        if not (transfer.is_reusable and transfer.is_connected):
            self._close(transfer)
            return
        self._idle.append(transfer)
        if len(self._idle) > self._most_idle:
            self._close(self._idle.pop(0))

    def _close(self, transfer: FtpTransfer) -> None:
        transfer.thread.close()
        self._closing = [each for each in self._closing if each.thread.is_alive] + [transfer]
