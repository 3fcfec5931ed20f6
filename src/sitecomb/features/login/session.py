"""Keeps the crawl logged in.

No answer proves by itself that a session has ended: a 403, a 404, a redirect or a page without its
link to log out may be just what a member gets. So such an answer is held back from its handler,
and a page that worked before is requested again. If that still works, the held answers are real.
If not, they are dropped, and their requests are repeated after a new login.
"""

from collections import Counter
from math import inf
from time import perf_counter
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.common.model import Problem, Reason
from sitecomb.config.job import Job
from sitecomb.config.logins import FormLogin
from sitecomb.engine.fetch.request_headers import ACCEPT_PAGE
from sitecomb.engine.observer import Observer
from sitecomb.engine.schedule import retries
from sitecomb.engine.schedule.budget import Stop
from sitecomb.engine.schedule.requests import Exchange, Handler, Interceptor, PendingRequest
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.features.login import answers
from sitecomb.features.login.answers import SessionSign
from sitecomb.features.login.form import read_form
from sitecomb.features.login.handler import FormHandler, Landing
from sitecomb.net.request import Request
from sitecomb.store.state import State

# One check answers for up to this many, so doubts cost few requests and an ended session few too.
_MOST_HELD = 16
# A URL at which this many sessions have ended is taken to end them itself.
_MOST_ENDINGS = 3
_MOST_FRUITLESS_LOGINS = 8
_FOLDERS_REMEMBERED = 1_000


class _Held(NamedTuple):
    """Holds an answer that may have been made for a visitor."""

    exchange: Exchange
    sign: SessionSign
    came_at: float


class Session(Handler, Interceptor):
    """Holds the site's requests until the crawl is logged in, and its answers while in doubt.

    As a handler, it makes the requests that check the session.
    """

    is_urgent = goes_alone = True

    def __init__(
        self,
        job: Job,
        login: FormLogin,
        state: State,
        scheduler: Scheduler,
        stop: Stop,
        observer: Observer,
    ) -> None:
        self._job, self._login, self._scheduler = job, login, scheduler
        self._stop, self._observer = stop, observer
        self._form = FormHandler(job, login, state, scheduler, stop, self._logged_in)
        self._is_busy = False  # with a login or a check
        self._began_at = inf  # the present session; inf while there is none
        self._held: list[_Held] = []
        self._was_false_alarm = False
        self._endings = Counter[str]()
        self._fruitless_logins = 0
        # Pages that worked. The first is known to be for members; of the rest, that is only hoped.
        self._members_page: str | None = None
        self._landing: str | None = None
        self._latest: str | None = None
        self._first_in: dict[str, str] = {}
        self._shows_logout = False  # on the first of those

    def close(self) -> None:
        """Let go of the held answers, whose URLs stay queued for the next run."""
        while self._held:
            self._held.pop().exchange.abandon()

    def admits(self, pending: PendingRequest) -> bool:
        if not self._job.logins.shares_session(pending.url):
            return True
        if self._began_at == inf and not self._is_busy:
            # Not sooner, so that robots.txt has set the pace, and only a worker with work logs in.
            self._log_in()
        return not self._is_busy

    def intercepts(self, exchange: Exchange, now: float) -> bool:
        pending, url = exchange.pending, exchange.request.url
        if pending.handler.is_urgent or not self._job.logins.shares_session(url):
            return False
        if retries.failure_of(exchange) or retries.is_challenged(exchange):
            return False
        sign = self._sign_of(exchange)
        if not self._is_doubtful(exchange, sign):
            self._note_good(exchange, sign)
            return False
        self._scheduler.heed(exchange, now)
        if exchange.sent_at < self._began_at:
            self._repeat(exchange)
            return True
        self._held.append(_Held(exchange, sign, now))
        is_alarming = sign is SessionSign.VISITOR and not self._was_false_alarm
        # Only a task can wait: a page that is being rendered has a time limit.
        can_wait = pending.task and len(self._held) < _MOST_HELD and url not in self._endings
        if is_alarming or not can_wait:
            self._check()
        return True

    def on_idle(self, origin: str) -> None:
        if any(
            origin in (each.exchange.origin, each.exchange.pending.owner) for each in self._held
        ):
            self._check()

    def start(self, pending: PendingRequest) -> Exchange:
        lines = [b"Accept-Encoding: gzip", b"Cache-Control: no-cache", ACCEPT_PAGE]
        request = Request(pending.url, lines)
        return Exchange(pending, request, self._job.timeout, answers.LARGEST_PAGE)

    def take(self, exchange: Exchange, now: float) -> None:
        pending = exchange.pending
        if problem := retries.failure_of(exchange):
            if not self._scheduler.failed(exchange, problem, now):
                return
            if pending.tries <= self._job.retries:
                self._scheduler.add(pending)
            else:
                self.fail(pending, problem)
            return
        self._scheduler.succeeded(exchange, now)
        sign = self._sign_of(exchange)
        if sign is not SessionSign.MEMBER and self._is_doubtful(exchange, sign):
            self._members_page = pending.url
            if sign is SessionSign.ODD:
                # It may have been deleted, and would then seem to end every session.
                self._forget(pending.url)
            self._ended()
        elif pending.subject and sign is not SessionSign.MEMBER:
            self._ask(pending.subject)
        else:
            self._was_false_alarm = True
            self._release(before=exchange.sent_at)
            self._go_on()

    def fail(self, pending: PendingRequest, problem: Problem) -> None:
        """Have the answers that could not be checked count as failed tries."""
        self._forget(pending.url)
        held, self._held = self._held, []
        for exchange, _, _ in held:
            exchange.abandon()
            if exchange.pending.task:
                self._scheduler.retry(exchange, problem, perf_counter())
            else:
                exchange.pending.handler.fail(exchange.pending, problem)
        self._go_on()

    def _sign_of(self, exchange: Exchange) -> SessionSign:
        return answers.sign_of(exchange, self._login.url, trusts_logout=self._form.trusts_logout)

    def _is_doubtful(self, exchange: Exchange, sign: SessionSign) -> bool:
        if sign is not SessionSign.PLAIN:
            return sign in (SessionSign.ODD, SessionSign.VISITOR)
        # What a script fetches is seldom a whole page.
        return self._shows_logout and bool(
            exchange.pending.task or exchange.pending.handler is self
        )

    def _note_good(self, exchange: Exchange, sign: SessionSign) -> None:
        """Learn from an answer that goes straight to its handler."""
        url, head = exchange.request.url, exchange.head
        self._fruitless_logins = 0
        if sign is SessionSign.MEMBER:
            self._form.is_password_good = True
            self._release(before=exchange.sent_at)
        if not (exchange.pending.task and head and head.status == 200):
            return
        if sign is SessionSign.MEMBER:
            self._members_page, self._shows_logout = url, True
        elif sign is SessionSign.PLAIN:
            self._latest, self._landing = url, self._landing or url
            if len(self._first_in) < _FOLDERS_REMEMBERED:
                self._first_in.setdefault(urls.folder(url), url)

    def _check(self) -> None:
        """Find out whether the session lasts, and hold the site's other requests until then."""
        if self._is_busy:
            return
        self._is_busy = True
        near = self._first_in.get(urls.folder(self._held[-1].exchange.request.url))
        hoped = (near, self._landing, self._latest)
        pages = [self._members_page] if self._members_page else list(filter(None, hoped))
        if pages:
            self._ask(list(dict.fromkeys(pages)))
        elif self._form.is_password_good and any(h.sign is SessionSign.VISITOR for h in self._held):
            self._ended()
        else:
            self._release(before=inf)
            self._go_on()

    def _ask(self, pages: list[str]) -> None:
        self._scheduler.add(PendingRequest(pages[0], self, subject=pages[1:]))

    def _forget(self, url: str) -> None:
        """Check with this page no more."""
        self._shows_logout &= url != self._members_page
        self._members_page, self._landing, self._latest = (
            None if each == url else each
            for each in (self._members_page, self._landing, self._latest)
        )
        self._first_in.pop(urls.folder(url), None)

    def _release(self, before: float) -> None:
        """Give their handlers the answers that came before the session was seen to last."""
        cleared = [each for each in self._held if each.came_at <= before]
        self._held = [each for each in self._held if each.came_at > before]
        for exchange, sign, _ in cleared:
            self._fruitless_logins = 0
            if sign is SessionSign.VISITOR and self._stands_in_for_a_page(exchange):
                self._reject(exchange, "it asks for a login, though the crawl is logged in")
            else:
                exchange.pending.handler.take(exchange, perf_counter())

    def _stands_in_for_a_page(self, exchange: Exchange) -> bool:
        """Whether the answer is the form that was filled in, at an address that is not its own."""
        url, head, own = exchange.request.url, exchange.head, self._form.form
        if not (own and head and head.status < 300) or answers.is_login_page(url, self._login.url):
            return False
        form = read_form(answers.page_of(exchange) or b"", head.get("content-type"), url)
        return form is not None and form.field_names == own.field_names

    def _ended(self) -> None:
        """Log in again, and queue the requests that met the ended session."""
        # A page that has stopped working shows that it was the password that had opened it.
        self._form.is_password_good, self._was_false_alarm = True, False
        held = sorted((each.exchange for each in self._held), key=lambda each: each.sent_at)
        self._held = []
        if held:
            # It goes last, in case it is a link that logs out.
            held.append(first := held.pop(0))
            self._endings[first.request.url] += 1
            if self._endings[first.request.url] >= _MOST_ENDINGS:
                self._reject(held.pop(), "the session ended each time that it was requested")
        for exchange in held:
            self._repeat(exchange)
        self._observer.note("the session has ended; logging in again")
        self._log_in()

    def _repeat(self, exchange: Exchange) -> None:
        exchange.abandon()
        self._scheduler.add(exchange.pending)

    def _reject(self, exchange: Exchange, detail: str) -> None:
        exchange.abandon()
        exchange.pending.handler.fail(exchange.pending, Problem(Reason.LOGGED_OUT, detail))

    def _log_in(self) -> None:
        self._is_busy, self._began_at = True, inf
        self._fruitless_logins += 1
        if self._fruitless_logins <= _MOST_FRUITLESS_LOGINS:
            self._form.log_in()
        else:
            error = f"each session from {self._login.url} ends before it has brought a page"
            self._stop.error = self._stop.error or error

    def _logged_in(self, landing: Landing) -> None:
        self._began_at = perf_counter()
        if landing.url and self._job.logins.shares_session(landing.url):
            if landing.offers_logout:
                self._members_page, self._shows_logout = landing.url, True
            else:
                self._landing = landing.url
        self._go_on()

    def _go_on(self) -> None:
        self._is_busy = False
        self._scheduler.ask_interceptors_again()
        if self._held:
            self._check()
