"""Makes the requests of one login: for the page, with the filled-in form, and the redirects after.

A page that has no form may ask for the password with a 401, and then set a session's cookie.
A password that may have been refused is never sent again, as a few tries can lock an account.
"""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from sitecomb.common import limits, urls
from sitecomb.common.model import REDIRECTS, Head, Problem, Reason
from sitecomb.config.job import Job
from sitecomb.config.logins import FormLogin
from sitecomb.engine.fetch.request_headers import ACCEPT_PAGE, referer
from sitecomb.engine.schedule import retries
from sitecomb.engine.schedule.budget import Stop
from sitecomb.engine.schedule.requests import Exchange, Handler, PendingRequest
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.features.login import answers
from sitecomb.features.login.answers import LARGEST_PAGE, page_of
from sitecomb.features.login.form import LoginForm, read_form
from sitecomb.links import html, page_policies
from sitecomb.links.referrer_policy import DEFAULT, Referrer
from sitecomb.net import headers, http_auth
from sitecomb.net.request import Request
from sitecomb.rules.challenge import is_challenge
from sitecomb.store import notes
from sitecomb.store.state import State

_KEEP_THE_POST = (307, 308)
_MOST_POSTS = 3
_FAILURE = re.compile(r"(?:^|[&=_])(?:error|fail|invalid|denied)", re.IGNORECASE)
_INSTEAD = "log in with a browser and give its cookies with --cookies"


class LoginStep(Enum):
    """Says which request of a login is under way."""

    PAGE = auto()
    POST = auto()  # or else the answer to a 401
    LANDING = auto()


class Landing(NamedTuple):
    """Describes the page at which a login has ended."""

    url: str | None  # None if it cannot be asked for again
    offers_logout: bool


@dataclass(slots=True)
class _Attempt:
    """Holds what the requests of one login hand on to each other."""

    step: LoginStep = LoginStep.PAGE
    page: Referrer | None = None  # that had the form
    challenge: http_auth.Challenge | None = None  # what a page with no form has asked for
    posts: int = 0
    has_set_cookie: bool = False


class _Post(Exchange):
    """Carries the password, which libcurl is not let send again if the connection dies."""

    was_sent = False

    def on_send(self, now: float) -> bool:
        if self.was_sent:
            self.must_restart = True
            return False
        self.was_sent = super().on_send(now)
        return self.was_sent


class FormHandler(Handler):
    """Logs in, or stops the crawl with the reason why it could not."""

    is_urgent = goes_alone = True

    def __init__(
        self,
        job: Job,
        login: FormLogin,
        state: State,
        scheduler: Scheduler,
        stop: Stop,
        on_success: Callable[[Landing], None],
    ) -> None:
        self._job, self._login, self._state = job, login, state
        self._scheduler, self._stop, self._on_success = scheduler, stop, on_success
        self._earlier_refusal = state.get(notes.LOGIN_REFUSAL)
        self.form: LoginForm | None = None
        self.trusts_logout = True  # whether only a member is shown a link to log out
        self.is_password_good = False  # a session has been seen to work

    def log_in(self) -> None:
        """Queue the first request."""
        self._scheduler.add(PendingRequest(self._login.url, self, subject=_Attempt()))

    def is_wanted(self, pending: PendingRequest) -> bool:
        is_post = pending.subject.step is LoginStep.POST
        if is_post and self._state.get(notes.LOGIN_REFUSAL) not in ("", self._earlier_refusal):
            self._give_up("it has just failed for another worker")
        return not self._stop

    def start(self, pending: PendingRequest) -> Exchange:
        attempt, timeout = pending.subject, self._job.timeout
        lines = [b"Accept-Encoding: gzip", ACCEPT_PAGE, *referer(pending.url, attempt.page)]
        if attempt.step is not LoginStep.POST:
            return Exchange(pending, Request(pending.url, lines), timeout, LARGEST_PAGE)
        if attempt.challenge:
            target = self._job.logins.secrets.reveal(pending.url)[len(urls.origin(pending.url)) :]
            answer = http_auth.authorization(attempt.challenge, self._login.login, "GET", target)
            lines.append(f"Authorization: {answer}".encode("latin-1"))
            return _Post(pending, Request(pending.url, lines, logs_in=True), timeout, LARGEST_PAGE)
        assert self.form
        kind, body = self.form.filled_in(self._login.login)
        origin = urls.origin(attempt.page.page) if attempt.page.told_to(pending.url) else "null"
        lines += [f"Origin: {origin}".encode(), f"Content-Type: {kind}".encode()]
        request = Request(pending.url, lines, method="POST", body=body, logs_in=True)
        return _Post(pending, request, timeout, LARGEST_PAGE)

    def take(self, exchange: Exchange, now: float) -> None:
        pending, head, attempt = exchange.pending, exchange.head, exchange.pending.subject
        if problem := retries.failure_of(exchange):
            self._retry(exchange, problem, now)
            return
        assert head
        self._scheduler.succeeded(exchange, now)
        page = page_of(exchange) or b""
        attempt.has_set_cookie |= attempt.step is not LoginStep.PAGE and "set-cookie" in head.fields
        if is_challenge(head, page):
            self._give_up(f"it is {Reason.CHALLENGE.phrase}")
        elif head.status in REDIRECTS:
            self._redirect(pending, head)
        elif attempt.step is LoginStep.PAGE:
            self._fill_in(pending, head, page)
        else:
            self._judge(pending, head, page)

    def fail(self, pending: PendingRequest, problem: Problem) -> None:
        is_private = problem.reason is Reason.PRIVATE
        self._give_up(f"it is {problem.reason.phrase}" if is_private else problem.describe())

    def _retry(self, exchange: Exchange, problem: Problem, now: float) -> None:
        pending = exchange.pending
        if isinstance(exchange, _Post) and exchange.was_sent:
            if not self.is_password_good:
                self._scheduler.heed(exchange, now)
                self._refused(f"{problem.describe()} after the password was sent")
                return
            # The form's token may be good for one use.
            pending.url, pending.subject = self._login.url, _Attempt()
        if not self._scheduler.failed(exchange, problem, now):
            return
        if pending.tries > self._job.retries:
            self.fail(pending, problem)
        else:
            self._scheduler.add(pending)

    def _redirect(self, pending: PendingRequest, head: Head) -> None:
        attempt, target = pending.subject, headers.location(head, pending.url)
        if not target or limits.is_too_long(target) or pending.redirects >= limits.REDIRECTS:
            self._give_up(f"it is {Reason.BAD_REDIRECT.phrase}")
        elif (
            attempt.step is LoginStep.POST
            and head.status in _KEEP_THE_POST
            and not attempt.challenge
        ):
            self._post(pending, target)
        elif self._job.logins.gives_secret_away(target):
            self._give_up(f"it would pass a secret of the login on to {urls.origin(target)}")
        else:
            attempt.step = LoginStep.PAGE if attempt.step is LoginStep.PAGE else LoginStep.LANDING
            self._scheduler.send_on(pending, target)

    def _fill_in(self, pending: PendingRequest, head: Head, page: bytes) -> None:
        secrets, url = self._job.logins.secrets, pending.url
        form = read_form(page, head.get("content-type"), url)
        offers_logout = self.trusts_logout and answers.offers_logout(page)
        challenge = _challenge_of(head) if form is None else None
        if form is None and head.status < 300 and (offers_logout or self.is_password_good):
            # The cookies are still good.
            self._on_success(Landing(url, offers_logout))
        elif form is None and head.status >= 300 and not challenge:
            self._give_up(f"HTTP {head.status}")
        elif form is None and not challenge:
            self._give_up(f"the page has no password form; if a script makes one, {_INSTEAD}")
        elif not self._login.may_go_to(url):
            self._give_up(
                f"it redirects to {urls.origin(url)}; if the password is for that site, give "
                f"--login {url.partition('?')[0][:200]}"
            )
        elif form is None:
            self._answer(pending, challenge)
        elif not (form.action and form.is_post):
            self._give_up(
                f"its form is sent by a script, or with the password in a URL; {_INSTEAD}"
            )
        else:
            if self.form is None:
                self.trusts_logout = not offers_logout
            parsed = html.Page(page, head.get("content-type"), url)
            policies = page_policies.read(parsed, head).for_link(form.action)
            self.form, pending.subject.page = form, Referrer(url, policies or (DEFAULT,))
            self._post(pending, secrets.hide_in_url(form.action, url))

    def _answer(self, pending: PendingRequest, challenge: http_auth.Challenge | None) -> None:
        """Repeat a request with the password that its 401 has asked for."""
        attempt, self._job.logins.answers.was_prompted = pending.subject, True
        attempt.step, attempt.posts, attempt.challenge = (
            LoginStep.POST,
            attempt.posts + 1,
            challenge,
        )
        self._scheduler.send_on(pending, pending.url)

    def _post(self, pending: PendingRequest, url: str) -> None:
        attempt = pending.subject
        is_downgrade = pending.url.startswith("https:") and url.startswith("http:")
        if is_downgrade or not self._login.may_go_to(url):
            self._give_up(
                f"it sends the password to {urls.origin(url)}, which is not the origin that "
                f"--login names; {_INSTEAD}"
            )
        elif attempt.posts >= _MOST_POSTS or (attempt.posts and url == pending.url):
            self._refused("it redirects the form without end")
        else:
            attempt.step, attempt.posts = LoginStep.POST, attempt.posts + 1
            self._scheduler.send_on(pending, url)

    def _judge(self, pending: PendingRequest, head: Head, page: bytes) -> None:
        """Say from the page at the end of a login whether it has worked."""
        attempt, status = pending.subject, head.status
        is_post = attempt.step is LoginStep.POST
        url = None if is_post or status >= 300 else pending.url
        lacks_session = attempt.challenge and not attempt.has_set_cookie
        may_answer = (
            not is_post and attempt.posts < _MOST_POSTS and self._login.may_go_to(pending.url)
        )
        if lacks_session and may_answer and (challenge := _challenge_of(head)):
            # The page has taken the password and redirected, as from /login to /login/.
            self._answer(pending, challenge)
        elif lacks_session and status < 300:
            self._give_up(
                "it takes the password but begins no session; give --user without --login"
            )
        elif answers.asks_for_code(page):
            self._refused(f"it asks for a one-time code; {_INSTEAD}")
        elif self.trusts_logout and answers.offers_logout(page):
            self.is_password_good = True
            self._on_success(Landing(url, True))
        elif read_form(page, head.get("content-type"), pending.url):
            self._refused("the name or the password was refused")
        elif status in (401, 403) or (is_post and status >= 300):
            self._refused(f"the name or the password was refused (HTTP {status})")
        elif _FAILURE.search(urls.query(pending.url)) or (is_post and answers.says_no(page)):
            self._refused("the name or the password was refused")
        elif is_post and not attempt.has_set_cookie:
            self._refused("the name or the password was refused: the site began no session")
        else:
            self._on_success(Landing(url, False))

    def _refused(self, cause: str) -> None:
        # By this note, the other workers of a shared crawl learn not to try.
        self._state.set(notes.LOGIN_REFUSAL, os.urandom(8).hex())
        self._give_up(cause)

    def _give_up(self, cause: str) -> None:
        message = self._job.logins.secrets.hide(f"cannot log in at {self._login.url}: {cause}")
        self._stop.error = self._stop.error or message


def _challenge_of(head: Head) -> http_auth.Challenge | None:
    header = head.fields.get("www-authenticate", "") if head.status == 401 else ""
    return http_auth.best_challenge(header)
