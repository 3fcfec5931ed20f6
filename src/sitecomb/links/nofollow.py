"""Reads whether a page's meta tags or its X-Robots-Tag header say not to follow its links."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from turbohtml import Element

_RULES_WITH_VALUES = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")


def says_nofollow(metas: list["Element"], x_robots_tag: str, token: str) -> bool:
    """Whether the header or one of these meta tags tells the crawler with this token so."""
    rules = x_robots_tag.split("\n") + [meta.attr("content") or "" for meta in metas]
    return any(_forbids(line.lower(), token.lower()) for line in rules if line)


def _forbids(line: str, token: str) -> bool:
    addressed = True
    for rule in line.split(","):
        name, colon, rest = (part.strip() for part in rule.partition(":"))
        if colon:
            # A name with a space in it is the tail of a date, not a crawler.
            if name in _RULES_WITH_VALUES or " " in name:
                continue
            addressed, rule = name == token, rest
        if addressed and ":" not in rule and {"nofollow", "none"} & set(rule.split()):
            return True
    return False
