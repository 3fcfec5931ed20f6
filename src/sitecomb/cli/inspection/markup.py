"""Builds HTML in which a string is text unless it is marked as markup."""

import re
from collections.abc import Iterable
from html import escape
from urllib.parse import unquote

from sitecomb.common.units import printable

_LONGEST_TEXT = 400
_LONGEST_LABEL = 140
_LONGEST_LINK = 2_000
# A report is sent on, and a URL's parameters can be what lets someone in.
_SECRET = re.compile(
    r"((?:[?&;]|%3F|%26)(?:[\w.-]{0,40}"
    r"(?:token|secret|passw(?:or)?d|signature|credential|api_?key|access_?key(?:_?id)?|sess(?:ion)?_?id)"
    r"|(?:[\w.-]{0,40}[_.-])?(?:key|sig|auth|authorization|pass|pwd|jwt|hmac|session|sid|ticket))"
    r"(?:=|%3D))[^&\s]+",
    re.IGNORECASE,
)


class Markup(str):
    __slots__ = ()


Content = str | Iterable["Content"] | None


def tag(name: str, *content: Content, **attributes: object) -> Markup:
    """Return an element. Write `class_` for `class`, and `_` for `-`."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{pairs}>{join(content)}</{name}>")


def join(content: Content) -> Markup:
    if isinstance(content, Markup):
        return content
    if isinstance(content, str):
        return Markup(escape(printable(_shortened(_masked(content), _LONGEST_TEXT))))
    return Markup("".join(map(join, content or ())))


def link(url: str, home: str = "") -> Markup:
    """Show a URL as people read it, and only its path if it is on the origin `home`."""
    masked = _masked(url)
    label = masked.removeprefix(home) if home and url.startswith(home + "/") else masked
    label = _shortened(decoded(label), _LONGEST_LABEL)
    if masked != url or len(url) > _LONGEST_LINK or not url.startswith(("http://", "https://")):
        return tag("span", label, class_="url")
    return tag("a", label, href=url, class_="url")


def decoded(url: str) -> str:
    try:
        plain = unquote(url, errors="strict")
    except UnicodeDecodeError:
        return url
    return plain if plain.isprintable() else url


def table(heads: Iterable[str], rows: Iterable[Iterable[Content]], kind: str) -> Markup:
    head = tag("thead", tag("tr", (tag("th", text, scope="col") for text in heads)))
    body = tag("tbody", (tag("tr", (tag("td", cell) for cell in row)) for row in rows))
    return tag("table", head, body, class_=kind)


def more(shown: int, total: int) -> Markup | None:
    return tag("p", f"and {total - shown:,} more", class_="more") if total > shown else None


def _masked(text: str) -> str:
    return _SECRET.sub(r"\1…", text)


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-most // 3 :]}"
