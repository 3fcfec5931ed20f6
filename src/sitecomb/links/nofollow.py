"""Reads whether a page's meta tags or its X-Robots-Tag header say not to follow its links."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from turbohtml import Element

_RULES_WITH_VALUES = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")


def says_nofollow(metas: list["Element"], x_robots_tag: str, token: str) -> bool:
    """Whether they tell the crawler with this token so, or all crawlers."""
    token = token.lower()
    rules = x_robots_tag.split("\n")
    for meta in metas:
        if (meta.attr("name") or "").strip().lower() in ("robots", token):
            rules.append(meta.attr("content") or "")
    return any(_forbids(line.lower(), token) for line in rules if line)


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
