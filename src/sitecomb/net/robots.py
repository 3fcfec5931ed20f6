"""One origin's robots.txt (RFC 9309), as it applies to our token.

Protego does the matching. Where it departs from the standard, it is given a text that it reads
rightly.
"""

import re
from urllib.parse import quote, unquote

from protego import Protego

LIFETIME = 24 * 3_600.0
MOST_REDIRECTS = 5
NOTE = "robots.txt of "  # with an origin, the key of a note in the state
_US, _THEM = "us", "them"
_AGENT = re.compile(r"(?im)^[^\S\n]*user[- ]?agent(?![\w-])(?::|[^\S\n])*(.*)")
# Protego would end a group at any other record, such as a Crawl-delay between two user agents.
_OF_A_GROUP = re.compile(r"(?im)^[^\S\n]*(?:user-agent|allow|di[a-z]+w)\b.*")
# It would take this rule to allow the folder too.
_ALLOWED_INDEX = re.compile(r"(?m)^(?i:[^\S\n]*allow)\b.*/index\.html(?=[^\S\n]*$)")
_ESCAPES = re.compile(r"(?i)(?:%[89a-f][0-9a-f])+")


class Robots:
    def __init__(self, content: bytes, token: str) -> None:
        lines = (line.partition(b"#")[0] for line in content.splitlines())
        text = b"\n".join(lines).decode("utf-8-sig", "backslashreplace")
        text = _AGENT.sub(lambda line: f"User-agent: {_party(line[1], token)}", text)
        records = Protego.parse(text)
        self.sitemaps = list(records.sitemaps)
        self.crawl_delay = records.crawl_delay(_US) or 0.0
        groups = _ALLOWED_INDEX.sub(r"\g<0>*", "\n".join(_OF_A_GROUP.findall(text)))
        self._rules = Protego.parse(_with_every_byte(groups)) if groups else None

    def allows(self, url: str) -> bool:
        return self._rules is None or self._rules.can_fetch(_with_every_byte(url), _US)


def _party(agent: str, token: str) -> str:
    """Protego would miss `sitecomb/1.0`, take `site` for us, and copy each rule for each agent."""
    if re.match(rf"(?i){re.escape(token)}(?![\w-])", agent):
        return _US
    return "*" if agent.split()[:1] == ["*"] else _THEM


def _with_every_byte(text: str) -> str:
    """Protego would take all bytes that are not UTF-8 for one and the same."""
    if "%" not in text:
        return text
    return _ESCAPES.sub(lambda run: quote(unquote(run[0], errors="backslashreplace")), text)
