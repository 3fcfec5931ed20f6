"""What a request says of who is asking: the user's headers, passwords and the cookies."""

import re
from urllib.parse import quote

from sitecomb.common import urls
from sitecomb.common.model import REDACTED, Head
from sitecomb.config.cookies import as_sent
from sitecomb.config.job import Job
from sitecomb.config.login_answers import Sent
from sitecomb.net.http_auth import Challenge, HttpAuth
from sitecomb.net.jars import Jar
from sitecomb.net.request import Request

# In a response these describe the response, even if they equal what was sent.
_NO_ECHO = ("content-", "cache-control", "connection", "pragma")
# These are read for links, and the links are then hidden like any others.
LEADING_ON = ("refresh", "link")


class Credentials:
    def __init__(self, job: Job) -> None:
        self._logins = logins = job.logins
        self._secrets = logins.secrets
        self._secrets.forget_learned()
        logins.answers.clear()
        self._is_logged_in = bool(logins)
        self._jar, self._anonymous_jar = Jar(logins.cookies), Jar([])
        self._has_own = bool(logins.headers)
        self._auths = {
            origin: HttpAuth(login, waits_for_challenge=origin in logins.wait_for_challenge)
            for origin, login in logins.passwords.items()
            if not logins.has_authorization(origin)
        }
        self._echoes = [
            re.compile(
                as_sent(rf"(?im)^({re.escape(name)}):[ \t]*{value}(?=\s*$)").encode("latin-1")
            )
            for name, value in {
                (header.name, re.escape(header.value))
                for headers in logins.headers.values()
                for header in headers
                if not header.name.lower().startswith(_NO_ECHO)
            }
        ]

    def address(self, url: str) -> str:
        """Return the URL as it is sent, with the secrets that it was kept without.

        Another site gets the placeholders. A link to it is skipped, but robots.txt may lead there.
        """
        return url if self._logins.gives_secret_away(url) else self._secrets.reveal(url)

    def challenge_for(self, url: str) -> Challenge | None:
        """Return what a request for this URL is to answer with a password, if anything."""
        auth = self._auth_for(url)
        return auth.challenge_for(url) if auth else None

    def headers(self, request: Request, challenge: Challenge | None) -> list[bytes]:
        """Return the lines to add. The cookies share one, as many servers read no second."""
        url, address = request.url, self.address(request.url)
        cookies, own = self._jar_for(url).for_url(address), self._own(url)
        if request.is_anonymous:
            headers = self._logins.headers.get(urls.origin(url), ())
            secret = {each.name for each in headers if each.may_be_secret}
            cookies, own = [], [(name, value) for name, value in own if name not in secret]
        if challenge and (auth := self._auth_for(url)):
            target = address[address.index("/", 8) :]
            own.append(("Authorization", auth.authorization(challenge, request.verb, target)))
        if not (cookies or own):
            return []
        pairs = [f"{cookie.name}={cookie.value}" for cookie in cookies]
        renewed, lines = {cookie.name for cookie in cookies}, []
        for name, value in own:
            if name.lower() == "cookie":
                given = filter(None, (pair.strip(" \t") for pair in value.split(";")))
                pairs += [pair for pair in given if pair.partition("=")[0] not in renewed]
            else:
                # `Name;` is libcurl's spelling of a header with no value.
                lines.append(f"{name}: {value}" if value else f"{name};")
        lines += ["Cookie: " + "; ".join(pairs)] if pairs else []
        return [line.encode("latin-1") for line in lines]

    def names(self, url: str) -> list[bytes]:
        """List the user's headers that go with this URL."""
        names = [name.encode() for name, _ in self._own(url)]
        return [*names, b"Authorization"] if self.challenge_for(url) else names

    def overrule(self, request: Request) -> Request:
        """A page's script may set a header that the user has set too, and one line must go."""
        if not (taken := {name.lower() for name in self.names(request.url)}):
            return request
        kept = [line for line in request.headers if line.partition(b":")[0].lower() not in taken]
        return request._replace(headers=kept)

    def receive(self, request: Request, head: Head, answered: Challenge | None) -> Head:
        """Take a response's cookies, and return its head without the secrets that it echoes."""
        url = request.url
        if "set-cookie" in head.fields and not request.is_anonymous:
            self._take_cookies(request, head.fields["set-cookie"].split("\n"))
        auth = self._auth_for(url)
        is_repeat = bool(auth and auth.is_repeat(url))
        if auth and auth.calls_for_repeat(url, head, answered):
            head = head._replace(wants_password=True)
        elif auth or self._sends_session(request):
            is_authorized = bool(answered) or self._logins.has_authorization(urls.origin(url))
            sent = Sent.AUTHORIZATION if is_authorized else Sent.NOTHING if auth else Sent.SESSION
            self._logins.answers.note(url, head.status, sent, is_repeat=is_repeat)
        if not self._secrets:
            return head
        fields = head.fields
        if self._secrets.occur_in("\n".join(fields.values())):
            hide = self._secrets.hide
            fields = {k: v if k in LEADING_ON else hide(v) for k, v in fields.items()}
        if target := self._hidden_target(url, head):
            fields = fields | {"location": target}
        return head._replace(fields=fields, learned=self._secrets.learned)

    def hide(self, text: bytes) -> bytes:
        return self._secrets.hide_bytes(text) if self._secrets else text

    def hide_echoes(self, head: bytes) -> bytes:
        """Some servers answer with the very header that they were sent, or with part of it."""
        for echo in self._echoes:
            head = echo.sub(rb"\1: " + REDACTED, head)
        return self.hide(head)

    def _sends_session(self, request: Request) -> bool:
        """Whether it has the user's cookies or token. `--login` judges its own session."""
        logins = self._logins
        is_judged = self._is_logged_in and logins.has_session and not logins.form
        return is_judged and not request.is_anonymous and urls.origin(request.url) in logins.origins

    def _jar_for(self, url: str) -> Jar:
        # Requests that must not carry the session have a jar of their own. Marking its cookies
        # Secure would not do: the site may renew one without the mark, and ports have none.
        is_barred = self._is_logged_in and not self._logins.may_have_cookies(url)
        return self._anonymous_jar if is_barred else self._jar

    def _own(self, url: str) -> list[tuple[str, str]]:
        if not self._has_own:
            return []
        headers = self._logins.headers.get(urls.origin(url), ())
        return [(each.name, as_sent(each.value)) for each in headers]

    def _auth_for(self, url: str) -> HttpAuth | None:
        return self._auths.get(urls.origin(url)) if self._auths else None

    def _take_cookies(self, request: Request, lines: list[str]) -> None:
        url = request.url
        jar, address = self._jar_for(url), self.address(url)
        hosts = (value for name, value in self._own(url) if name.lower() == "host")
        alias = next(hosts, "").partition(":")[0].lower() or None
        for line in lines:
            cookie = jar.take(address, line, alias)
            if cookie and jar is self._jar and self._logins.apply_to(url):
                self._logins.note_cookie(cookie, is_from_login=request.logs_in)

    def _hidden_target(self, url: str, head: Head) -> str | None:
        """Return the Location in full, if it has a secret or what could pass for a placeholder."""
        given = quote(head.get("location").encode("latin-1"), bytes(range(128)))
        target = urls.resolve(url, given) if given else None
        if target is None:
            return None
        hidden = self._secrets.hide_in_url(target, url)
        return hidden if hidden != target or self._secrets.occur_in(given) else None
