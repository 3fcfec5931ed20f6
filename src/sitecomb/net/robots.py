"""One origin's robots.txt (RFC 9309), as it applies to our token."""

import re

from protego import Protego

LIFETIME = 24 * 3_600.0
MOST_REDIRECTS = 5
NOTE = "robots.txt of "  # with an origin, the key of a note in the state
_US = "_us_"


class Robots:
    def __init__(self, content: bytes, token: str) -> None:
        text = content.decode("utf-8-sig", "replace")
        # Protego would miss a group for `sitecomb/1.0`, and take one for `site` as ours.
        ours = rf"(?<![^\r\n])[ \t]*user[- ]?agent[ \t:]+{re.escape(token)}(?![\w-])[^\r\n]*"
        text, named = re.subn(ours, f"User-agent: {_US}", text, flags=re.IGNORECASE)
        self._rules = Protego.parse(text) if text else None
        self._token = _US if named else "*"

    def allows(self, url: str) -> bool:
        return self._rules is None or self._rules.can_fetch(url, self._token)

    @property
    def sitemaps(self) -> list[str]:
        return list(self._rules.sitemaps) if self._rules else []

    @property
    def crawl_delay(self) -> float:
        return (self._rules and self._rules.crawl_delay(self._token)) or 0.0
