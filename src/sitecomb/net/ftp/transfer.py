"""Runs the steps of an FTP request on one libcurl handle, and says why one could not be run.

libcurl logs in, keeps the connections and carries the data. Its replies come as header lines.
It runs on the handle's own thread, and so do `_hear`, `_gather` and `_watch`. All else, and so
every call to the listener, happens on the crawl's thread while the handle's waits.
"""

import re
import socket
from collections.abc import Callable
from functools import partial
from time import perf_counter, sleep
from typing import Any
from urllib.parse import quote

import pycurl

from sitecomb.common import limits, urls
from sitecomb.common.model import Head, Problem, Reason
from sitecomb.common.units import show_size
from sitecomb.config.job import Job
from sitecomb.config.seeds import Login
from sitecomb.net.ftp import dialogue
from sitecomb.net.ftp.dialogue import FtpAnswer, FtpServer
from sitecomb.net.ftp.steps import NO_REPLY, FtpReply, FtpStep, ReplyReader, StepResult
from sitecomb.net.ftp.threads import HandleThread, LoopCalls
from sitecomb.net.request import Request
from sitecomb.net.transfer import ABORT, SOCKET_BAD, Listener, Transfer, milliseconds

_ANONYMOUS = Login(b"anonymous", b"sitecomb@")
_ANONYMOUS_NAMES = (b"anonymous", b"ftp")
# The code for this is 421, but several servers say it with that of a wrong password.
_IS_BUSY = re.compile(rb"(?i)too many|maximum|max\.? (?:number|users|clients)|try (?:again )?later")
_ENTERING_PASSIVE_MODE = (227, 229)
_NO_PASSIVE_MODE = (pycurl.E_FTP_WEIRD_PASV_REPLY, pycurl.E_FTP_WEIRD_227_FORMAT)
_CANNOT_RESUME = (pycurl.E_FTP_COULDNT_USE_REST, pycurl.E_BAD_DOWNLOAD_RESUME)
_NOT_LET_IN = (pycurl.E_LOGIN_DENIED, pycurl.E_FTP_WEIRD_SERVER_REPLY)
_LONGEST_REPLY = 1_000_000
# A file's bytes cross between the threads once there are so many, or they are so old.
_BATCH_BYTES, _BATCH_SECONDS = 1 << 20, 0.05
_MOST_IDLE_TURNS = 12


class FtpTransfer(Transfer):
    """Speaks FTP to one server."""

    protocol = "ftp"

    def __init__(self, server: FtpServer, calls: LoopCalls, job: Job, *others: Any) -> None:
        super().__init__(job, *others)
        self.server, self._calls, self._job, curl = server, calls, job, self.curl
        self.thread = HandleThread(curl, calls)
        self._is_cut_off = self._is_dropped = False
        sending = self._on_loop(self._sending, pycurl.PREREQFUNC_ABORT)
        curl.setopt(pycurl.PREREQFUNCTION, sending)
        curl.setopt(pycurl.WRITEFUNCTION, self._guarded(self._gather, ABORT))
        curl.setopt(pycurl.XFERINFOFUNCTION, self._guarded(self._watch, True))
        curl.setopt(pycurl.NOPROGRESS, False)
        curl.setopt(pycurl.MAXCONNECTS, 1)
        curl.setopt(pycurl.PROTOCOLS, pycurl.PROTO_FTP | pycurl.PROTO_FTPS)
        curl.setopt(pycurl.HEADERFUNCTION, self._guarded(self._hear, ABORT))
        # Or a server could have a connection made to any address.
        curl.setopt(pycurl.FTP_SKIP_PASV_IP, True)
        # Each data connection's port gets an entry there, and each transfer walks through them all.
        curl.setopt(pycurl.DNS_CACHE_TIMEOUT, 1)
        # A router may forget a control connection that is silent during a long download.
        curl.setopt(pycurl.TCP_KEEPALIVE, True)
        curl.setopt(pycurl.FTPSSLAUTH, pycurl.FTPAUTH_TLS)
        curl.setopt(pycurl.FTP_RESPONSE_TIMEOUT, milliseconds(job.timeout) // 1000 + 1)
        # Asked for an ftp:// URL, an HTTP proxy would answer with a page of its own making.
        curl.setopt(pycurl.HTTPPROXYTUNNEL, True)

    @property
    def is_connected(self) -> bool:
        return bool(self.curl.getinfo(pycurl.ACTIVESOCKET) != SOCKET_BAD)

    def prepare(self, request: Request, listener: Listener) -> None:
        self._begin(request, listener)
        self._origin = urls.origin(request.url)
        self._login = login = self._job.logins.passwords.get(self._origin, _ANONYMOUS)
        self.curl.setopt(pycurl.USERNAME, login.name)
        self.curl.setopt(pycurl.PASSWORD, login.password)
        is_secret = login.password and login.name.lower() not in _ANONYMOUS_NAMES
        self._needs_tls = bool(is_secret) and not self._job.insecure
        self.curl.setopt(
            pycurl.USE_SSL, pycurl.USESSL_ALL if self._needs_tls else pycurl.USESSL_TRY
        )
        self._is_sent = self._is_cut_off = False
        self._ending: FtpAnswer | Problem | None = None
        self._steps = dialogue.answer(self.server, request, self._credentials.address(self.url))
        self._go_on(None)

    def has_next_step(self, code: int, message: str) -> bool:
        """Take the end of a step, and say whether the handle is set up for another."""
        if self._batch and not (self._failure or self._stopped):
            self._guarded(self._write, ABORT)(bytes(self._batch))
        self._batch.clear()
        if self._failure or self._stopped or self._ending:
            return False
        result = self._result(code)
        self._ending = self._fault(result, message)
        if self._ending:
            return False
        if self._step.head_of and not (code or self._head_given):
            # An empty file has no first bytes.
            self._give_head(perf_counter())
        if self.server.home is None:
            # It is what libcurl was told when this connection logged in.
            home = self.curl.getinfo_raw(pycurl.FTP_ENTRY_PATH) or b""
            self.server.home = home.rstrip(b"/") + b"/" if home.startswith(b"/") else b"/"
        return self._go_on(result)

    def problem(self, code: int, message: str) -> Problem | None:
        return None if self._ending or self._stopped else super().problem(code, message)

    def stall(self, now: float) -> Problem | None:
        problem = None if self._is_cut_off else super().stall(now)
        return problem and self._located(problem)

    def cut_off(self, problem: Problem) -> None:
        """Have the step end with this problem, within a second."""
        self._ending, self._is_cut_off = problem, True

    def drop(self) -> None:
        """Have the step end, and tell the listener nothing more."""
        self._is_dropped = self._is_cut_off = True

    def finish(self, problem: Problem | None, now: float) -> None:
        if self._failure:
            raise self._failure
        ending = self._ending
        if isinstance(ending, FtpAnswer):
            head, body = ending
            verdict = head.verdict and self._without_password(head.verdict)
            if self.listener.on_head(head._replace(verdict=verdict), now) and body:
                self.listener.on_data(body)
        problem = ending if isinstance(ending, Problem) else problem
        if problem and self._route:
            problem = self._route.mentioned_in(problem)
        self.listener.on_end(problem and self._without_password(problem), now)

    def _go_on(self, result: StepResult | None) -> bool:
        """Set the handle up for the next step, and say whether there is one."""
        try:
            step = self._steps.send(result) if result else next(self._steps)
        except StopIteration as end:
            self._ending = end.value
            if result:
                return False
            # It is answered already, but only the end of a step ends a transfer.
            step = FtpStep([])
        self._step, self._reader, self._listing = step, ReplyReader(), bytearray()
        self._is_logged_in, self._unended, self._mark = False, 0, None
        self._batch, self._batch_since, self._idle_turns = bytearray(), 0.0, 0
        curl = self.curl
        # As one segment, the path reaches the server whole, and is not relative to the last folder.
        curl.setopt(pycurl.URL, f"{self._origin}/{quote(step.path, safe='')}")
        # A star lets a command fail.
        curl.setopt(pycurl.QUOTE, [b"*" + command for command in step.commands])
        # A path as the argument of LIST would be taken for a pattern, or for flags.
        method = pycurl.FTPMETHOD_SINGLECWD if step.lists_with else pycurl.FTPMETHOD_NOCWD
        curl.setopt(pycurl.FTP_FILEMETHOD, method)
        curl.setopt(pycurl.CUSTOMREQUEST, step.lists_with)
        curl.setopt(pycurl.NOBODY, not (step.lists_with or step.head_of))
        curl.setopt(pycurl.RESUME_FROM_LARGE, step.offset)
        curl.setopt(pycurl.IGNORE_CONTENT_LENGTH, not step.asks_size)
        return True

    def _result(self, code: int) -> StepResult:
        replies, count = self._reader.replies, len(self._step.commands) * self._is_logged_in
        answers = replies[:count] + [NO_REPLY] * (count - len(replies))
        return StepResult(code, answers, replies[count:], bytes(self._listing))

    def _fault(self, result: StepResult, message: str) -> FtpAnswer | Problem | None:
        """Say what has gone wrong, unless the step has its answer, which may be a no."""
        code, replies = result.error, self._reader.replies
        last = replies[-1] if replies else NO_REPLY
        if last.code == 421 and not self._head_given:
            return _busy(last)
        if not self._is_logged_in:
            return self._login_fault(code, message, last)
        if code in _NO_PASSIVE_MODE and last.code // 100 != 4:
            detail = f"the server has no passive mode, and active FTP is not supported ({last})"
            return Problem(Reason.NO_SESSION, detail)
        if not code or (
            not self._head_given and (result.last.is_final_no or code in _CANNOT_RESUME)
        ):
            return None
        problem = super().problem(code, message)
        assert problem
        return Problem(Reason.NETWORK, str(last)) if last.code >= 400 else self._located(problem)

    def _located(self, problem: Problem) -> Problem:
        """Say so if it was the data connection that failed, as it does behind a firewall."""
        replies = self._reader.replies
        if not replies or replies[-1].code not in _ENTERING_PASSIVE_MODE:
            return problem
        return problem._replace(detail=f"no data connection in passive mode: {problem.detail}")

    def _login_fault(self, code: int, message: str, last: FtpReply) -> FtpAnswer | Problem | None:
        if code == pycurl.E_USE_SSL_FAILED and self._needs_tls:
            detail = "the server offers no TLS; --insecure sends the password unencrypted"
            return Problem(Reason.NO_SESSION, detail)
        if last.code < 400 or code not in _NOT_LET_IN:
            return super().problem(code, message)
        if not last.is_final_no or self.server.has_let_us_in or _IS_BUSY.search(last.text):
            return _busy(last)
        if self._login is _ANONYMOUS:
            return Problem(Reason.NO_SESSION, f"it refused an anonymous login; see --user ({last})")
        return Problem(Reason.NO_SESSION, f"it refused the login's name or password ({last})")

    def _without_password(self, problem: Problem) -> Problem:
        """A server may quote the command that it refuses."""
        password = self._login.password.decode(errors="replace")
        start, code, quoted = problem.detail.partition("FTP ")
        if not password or self._login is _ANONYMOUS:
            return problem
        quoted = re.sub(rf"(?<!\w){re.escape(password)}(?!\w)", "***", quoted)
        return problem._replace(detail=start + code + quoted)

    def _on_loop(self, callback: Callable[..., Any], abort: int) -> Callable[..., Any]:
        """Return a callback for libcurl that has this one run on the crawl's thread."""
        guarded = self._guarded(callback, abort)

        def call(*arguments: Any) -> Any:
            return abort if self._is_dropped else guarded(*arguments)

        return lambda *arguments: self._calls.result_of(partial(call, *arguments))

    def _open_socket(self, purpose: int, target: Any) -> socket.socket | int:
        # The guard may learn from a host's first address. A data connection goes to the same one.
        opening = super()._open_socket
        opener = opening if self._is_logged_in else self._on_loop(opening, SOCKET_BAD)
        return opener(purpose, target)

    def _sending(self, peer: str, *_others: Any) -> int:
        self._reader, self._is_logged_in, self.server.has_let_us_in = ReplyReader(), True, True
        if self._route:
            self._route.worked(perf_counter())
        if self._is_sent:
            # All the steps of a request are one turn of the pace.
            self._mark, self._since_mark = perf_counter(), 0
            return pycurl.PREREQFUNC_OK
        self._is_sent = True
        return super()._sending(peer)

    def _hear(self, line: bytes) -> int | None:
        before = len(self._reader.replies)
        self._reader.take(line)
        self._unended, self._idle_turns = self._unended + len(line), 0
        if before < len(self._reader.replies) <= len(self._step.commands):
            self._unended = 0
            self.forgive(perf_counter())
        if self._unended <= _LONGEST_REPLY:
            return None
        self._ending = Problem(Reason.NETWORK, "the server's replies do not end")
        return ABORT

    def _gather(self, data: bytes) -> int | None:
        if not self._batch:
            self._batch_since = perf_counter()
        self._batch += data
        self._idle_turns = 0
        return self._hand_over() if self._bandwidth or len(self._batch) >= _BATCH_BYTES else None

    def _watch(self, *_progress: int) -> bool:
        """Say whether libcurl is to give up. It asks at each turn, and at least once a second."""
        self._idle_turns += 1
        if self._idle_turns > _MOST_IDLE_TURNS:
            # libcurl spins while data is waiting and the reply that announces it has not come.
            sleep(0.001)
        is_due = self._batch and perf_counter() - self._batch_since > _BATCH_SECONDS
        return self._is_cut_off or bool(is_due and self._hand_over() == ABORT)

    def _hand_over(self) -> int | None:
        """Have the batch written, once the limit on bandwidth allows it."""
        write, batch = self._on_loop(self._write, ABORT), bytes(self._batch)
        self._batch.clear()
        while (verdict := write(batch)) == pycurl.WRITEFUNC_PAUSE and self._bandwidth:
            sleep(min(max(0.0, self._bandwidth.opens_at - perf_counter()), 0.5))
            self.forgive(perf_counter())
            self.paused = False
        return None if verdict is None else ABORT

    def _write(self, data: bytes) -> int | None:
        if self._step.head_of:
            return super()._write(data)
        self._listing += data
        self._since_mark += len(data)
        if self._bandwidth:
            self._bandwidth.spend(len(data), perf_counter())
        if len(self._listing) <= limits.PAGE_BYTES:
            return None
        detail = f"the listing is over {show_size(limits.PAGE_BYTES)}"
        self._ending = FtpAnswer(Head(413, {}, verdict=Problem(Reason.TOO_LARGE, detail)))
        return ABORT

    def _give_head(self, now: float) -> bool:
        assert self._step.head_of
        self._head_given = True
        self.forgive(now)
        return self.listener.on_head(self._step.head_of(self._result(0)), now)


def _busy(reply: FtpReply) -> FtpAnswer:
    return FtpAnswer(Head(503, {}, verdict=Problem(Reason.REFUSED, str(reply))))
