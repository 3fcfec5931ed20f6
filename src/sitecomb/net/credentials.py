"""What a request says of who is asking: the user's headers, passwords and the cookies.

A password goes as an Authorization header that is written here. Left to answer a challenge, libcurl
would send each request twice, the second time unpaced.
"""

import re
from urllib.parse import quote

from sitecomb import urls
from sitecomb.config.cookies import as_sent
from sitecomb.config.job import Job
from sitecomb.model import REDACTED, Head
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
        self._is_logged_in = bool(logins)
        self._jar, self._anonymous_jar = Jar(logins.cookies), Jar([])
        self._has_own = bool(logins.headers or logins.passwords)
        self._unasked = set(logins.wait_for_challenge)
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
        """Return the URL as it is sent, with the secrets that it was kept without."""
        return self._secrets.reveal(url)

    def headers(self, url: str) -> list[bytes]:
        """Return the lines to add. The cookies share one, as many servers read no second."""
        cookies, own = self._jar_for(url).for_url(self.address(url)), self._own(url)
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
        return [name.encode() for name, _ in self._own(url)]

    def overrule(self, request: Request) -> Request:
        """A page's script may set a header that the user has set too, and one line must go."""
        if not (taken := {name.lower() for name in self.names(request.url)}):
            return request
        kept = [line for line in request.headers if line.partition(b":")[0].lower() not in taken]
        return request._replace(headers=kept)

    def withholds_password(self, url: str) -> bool:
        return bool(self._unasked) and urls.origin(url) in self._unasked

    def receive(self, url: str, head: Head, *, lacked_password: bool) -> Head:
        """Take a response's cookies, and return its head without the secrets that it echoes."""
        if "set-cookie" in head.fields:
            self._take_cookies(url, head.fields["set-cookie"].split("\n"))
        if lacked_password and head.status == 401 and _takes_basic(head):
            self._unasked.discard(urls.origin(url))
            head = head._replace(wants_password=True)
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

    def _jar_for(self, url: str) -> Jar:
        # Requests that must not carry the session have a jar of their own. Marking its cookies
        # Secure would not do: the site may renew one without the mark, and ports have none.
        is_barred = self._is_logged_in and not self._logins.may_have_cookies(url)
        return self._anonymous_jar if is_barred else self._jar

    def _own(self, url: str) -> list[tuple[str, str]]:
        if not self._has_own:
            return []
        origin = urls.origin(url)
        own = [(each.name, as_sent(each.value)) for each in self._logins.headers.get(origin, ())]
        login = self._logins.passwords.get(origin)
        is_overruled = any(name.lower() == "authorization" for name, _ in own)
        if login and not is_overruled and origin not in self._unasked:
            own.append(("Authorization", f"Basic {self._logins.basic_token(login)}"))
        return own

    def _take_cookies(self, url: str, lines: list[str]) -> None:
        jar, address = self._jar_for(url), self.address(url)
        hosts = (value for name, value in self._own(url) if name.lower() == "host")
        alias = next(hosts, "").partition(":")[0].lower() or None
        for line in lines:
            cookie = jar.take(address, line, alias)
            if cookie and jar is self._jar and self._logins.apply_to(url):
                self._logins.note_cookie(cookie)

    def _hidden_target(self, url: str, head: Head) -> str | None:
        """Return the Location in full, if it has a secret or what could pass for a placeholder."""
        given = quote(head.get("location").encode("latin-1"), bytes(range(128)))
        target = urls.resolve(url, given) if given else None
        if target is None:
            return None
        hidden = self._secrets.hide_in_url(target, url)
        return hidden if hidden != target or self._secrets.occur_in(given) else None


def _takes_basic(head: Head) -> bool:
    """A server that offers only other schemes would be told the password for nothing."""
    offered = head.fields.get("www-authenticate", "")
    return not offered or bool(re.search(r"(?i)\bbasic\b", offered))
