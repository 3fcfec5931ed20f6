"""One origin's robots.txt (RFC 9309), as it applies to our token."""

from protego import Protego

LIFETIME = 24 * 3_600.0
MOST_REDIRECTS = 5


class Robots:
    def __init__(self, content: bytes, token: str) -> None:
        self._rules = Protego.parse(content.decode("utf-8-sig", "replace")) if content else None
        self._token = token

    def allows(self, url: str) -> bool:
        return self._rules is None or self._rules.can_fetch(url, self._token)

    @property
    def crawl_delay(self) -> float:
        return (self._rules and self._rules.crawl_delay(self._token)) or 0.0
