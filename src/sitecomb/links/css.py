"""Finds the places of the URLs in CSS."""

import re
from collections.abc import Iterator

from sitecomb.common.patterns import lazy_regex

_SPACE = r"[ \t\r\n\f]"
_ESCAPE = rf"\\(?:[0-9a-f]{{1,6}}+(?:\r\n|{_SPACE})?+|\r\n|.)"
_STRING = rf"""(?:"(?:[^"\\\n]++|{_ESCAPE})*+"?+|'(?:[^'\\\n]++|{_ESCAPE})*+'?+)"""
_BARE = rf"""(?:[^ \t\r\n\f"'()\\]++|{_ESCAPE})*+"""
_FLAGS = re.IGNORECASE | re.DOTALL | re.ASCII
_TOKEN = lazy_regex(
    rf"""/\*.*?(?:\*/|\Z) | \\. | [();{{}}] | @import\b | @namespace\b | image-set\(
    | (?<![\w-])url\({_SPACE}*+(?!["'])(?P<bare>{_BARE}){_SPACE}*+\)?
    | (?<![\w-])url\( | (?P<string>{_STRING})""",
    _FLAGS | re.VERBOSE,
)
_ESCAPED = lazy_regex(_ESCAPE, _FLAGS)
_NOT_PLAIN = lazy_regex(r"""[^!-~]|["'()\\<>&]""")


def spans(source: str) -> Iterator[tuple[int, int] | None]:
    """Yield each URL's place, inside any quotes. None is for other tokens, so a caller may stop."""
    rule = ""
    functions: list[bool] = []  # for each that is open, whether a string in it is a URL
    for match in _TOKEN.finditer(source):
        token, span = match[0], None
        if match.lastgroup == "bare":
            span = match.span("bare") if token[-1] == ")" else None
        elif match.lastgroup == "string":
            is_url = functions[-1] if functions else rule == "@import"
            if is_url and token[1:].endswith(token[0]):
                span = match.start() + 1, match.end() - 1
        elif token[0] == "@":
            rule = token.lower()
        elif token in ";{}":
            rule, functions = "", []
        elif token == ")":
            del functions[-1:]
        elif token[0] not in "/\\":
            functions.append(token != "(")
        # A namespace is a name that only looks like a URL.
        yield None if rule == "@namespace" else span


def in_image_sets(source: str) -> list[str]:
    """Return the URLs of CSS that has an `image-set()`, whose strings the HTML parser misses."""
    if "image-set(" not in source.lower():
        return []
    return [unescape(source[span[0] : span[1]]) for span in spans(source) if span]


def unescape(text: str) -> str:
    """Return the text that a URL's escapes stand for."""
    return _ESCAPED.sub(_character, text)


def escape(text: str) -> str:
    """Make a URL fit for any quotes or none, in any encoding, and inside HTML too."""
    return _NOT_PLAIN.sub(lambda match: f"\\{ord(match[0]):06x}", text)


def _character(match: re.Match[str]) -> str:
    escaped = match[0][1:]
    if escaped[0] not in "0123456789abcdefABCDEF":
        return escaped.strip("\r\n\f")
    code = int(escaped, 16)
    return chr(code) if 0 < code < 0xD800 or 0xE000 <= code <= 0x10FFFF else "\ufffd"
