"""One origin's robots.txt (RFC 9309), as it applies to our token.

Protego does the matching. Where it departs from the standard, it is given a text that it reads
rightly.
"""

import re
from urllib.parse import quote, unquote_to_bytes

from protego import Protego

LIFETIME = 24 * 3_600.0
MOST_REDIRECTS = 5
NOTE = "robots.txt of "  # with an origin, the key of a note in the state
_US, _THEM = "us", "them"
_AGENT = re.compile(r"(?im)^[^\S\n]*user[- ]?agent(?![\w-])(?::|[^\S\n])*(.*)")
# Protego would end a group at any other record, such as a Crawl-delay between two user agents.
_OF_A_GROUP = re.compile(r"(?im)^[^\S\n]*(?:user-agent|allow|di[a-z]+w)\b.*")
# It would take this rule to allow the folder too.
_ALLOWED_INDEX = re.compile(r"(?m)^((?i:[^\S\n]*allow)\b.*/index\.htm)l(?=[^\S\n]*$)")
_HIGH_BYTES = re.compile(r"%[89a-fA-F][0-9a-fA-F]|[^\x00-\x7f\s]")


class Robots:
    def __init__(self, content: bytes, token: str) -> None:
        lines = (line.partition(b"#")[0] for line in content.splitlines())
        text = b"\n".join(lines).decode("utf-8-sig", "surrogateescape")
        text = _AGENT.sub(lambda line: f"User-agent: {_party(line[1], token)}", text)
        records = Protego.parse(text.encode(errors="replace").decode())
        self.sitemaps = list(records.sitemaps)
        self.crawl_delay = records.crawl_delay(_US) or 0.0
        groups = _byte_by_byte("\n".join(_OF_A_GROUP.findall(text)))
        self._rules = self._of_folders = Protego.parse(groups) if groups else None
        # A rule of the same length keeps its rank.
        if (respelled := _ALLOWED_INDEX.sub(r"\1*", groups)) != groups:
            self._of_folders = Protego.parse(respelled)

    def allows(self, url: str) -> bool:
        rules = self._of_folders if url.endswith("/") else self._rules
        return rules is None or rules.can_fetch(_byte_by_byte(url), _US)


def _party(agent: str, token: str) -> str:
    """Protego would miss `sitecomb/1.0`, take `site` for us, and copy each rule for each agent."""
    if re.match(rf"(?i){re.escape(token)}(?![\w-])", agent):
        return _US
    return "*" if agent.split()[:1] == ["*"] else _THEM


def _byte_by_byte(text: str) -> str:
    """Protego compares characters of UTF-8, so each byte is made a character of its own."""
    if text.isascii() and "%" not in text:
        return text
    return _HIGH_BYTES.sub(lambda found: quote(_bytes_of(found[0]).decode("latin-1")), text)


def _bytes_of(spelled: str) -> bytes:
    return unquote_to_bytes(spelled.encode(errors="surrogateescape"))
