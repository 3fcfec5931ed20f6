"""Where a page's tags and attributes are, by the rules of the HTML standard's tokenizer."""

import html
import re
from bisect import bisect_left
from collections.abc import Iterator
from html.entities import html5
from typing import NamedTuple

_RAW_TEXT = ("script", "style", "title", "textarea", "xmp", "iframe", "noembed", "noframes")
_MEDIA = ("img", "source", "iframe", "video", "audio", "script", "embed")
_ON_ANY_TAG = ("href", "xlink:href", "src", "srcset", "imagesrcset", "style", "background")
_ON_SOME_TAGS = {
    "data": ("object",),
    "data-src": _MEDIA,
    "data-srcset": _MEDIA,
    "poster": ("video",),
    "cite": ("blockquote", "q", "del", "ins"),
    "longdesc": ("img", "frame", "iframe"),
    "action": ("form",),
    "formaction": ("button", "input"),
}
_OF_INTEREST = "|".join([*_ON_ANY_TAG, *_ON_SOME_TAGS])
_S = r" \t\r\n\f"
_TAG_NAME = rf"[a-z][^{_S}/>]*+"
_NAME = rf"[^{_S}/>][^{_S}/>=]*+"
_VALUE = rf"""(?:"[^"]*+"?+|'[^']*+'?+|[^{_S}>]*+)"""
_EQUALS = rf"[{_S}]*+=[{_S}]*+"
_ANY = rf"{_NAME}(?:{_EQUALS}{_VALUE})?+"
_GAP = rf"[{_S}/]*+"
_FLAGS = re.IGNORECASE | re.DOTALL | re.ASCII | re.VERBOSE
# Most of a page has no reference, and is passed over without a step in Python.
_DULL = re.compile(
    rf"""(?: [^<]++ | <(?![a-z/!?])
    | </{_TAG_NAME}(?:{_GAP}{_ANY})*+{_GAP}>
    | <(?!(?:{"|".join(_RAW_TEXT)}|meta|head|plaintext)[{_S}/>]){_TAG_NAME}
        (?:{_GAP}(?!(?:{_OF_INTEREST})[{_S}=/>]){_ANY})*+{_GAP}>
    | <!--(?:-?>|.*?(?:--!?>|\Z)) | <(?:[!?]|/(?![a-z]))[^>]*+>?
    ){{0,5000}}+""",
    _FLAGS,
)
_START = re.compile(rf"</?({_TAG_NAME})(?:{_GAP}{_ANY})*+({_GAP})(>?)", _FLAGS)
_ATTRIBUTE = re.compile(rf"({_NAME})(?:{_EQUALS}({_VALUE}))?+", _FLAGS)
_ENDS = {name: re.compile(rf"</{name}[{_S}/>]", _FLAGS) for name in _RAW_TEXT}
_IN_SCRIPT = re.compile(rf"<!(?=--)|-->|</?script[{_S}/>]", _FLAGS)
_ENTITY = re.compile(r"&(?:#[0-9]{1,9};?|#x[0-9a-f]{1,9};?|[a-z0-9]++(?:;|(?!=)))", re.I | re.A)
_NOT_PLAIN = re.compile(r"""[^!-~]|["'<>]""")


class Attribute(NamedTuple):
    start: int
    end: int
    value: str  # as it is written, without quotes
    value_start: int


class Tag(NamedTuple):
    name: str
    attributes: dict[str, Attribute]
    end: int
    text_end: int  # of the raw text that follows it


def scan(source: str, *, is_xhtml: bool) -> Iterator[Tag | None]:
    """The start tags that may bear on links. None is for a long stretch that has none."""
    at = 0
    while dull := _DULL.match(source, at):
        start = _START.match(source, at := dull.end())
        if at == len(source) or (start and (not start[3] or start[1].lower() == "plaintext")):
            return
        if start is None or source[at + 1] == "/":
            yield None
            continue
        name, at = start[1].lower(), start.end()
        # SVG has a title and a style too, and there they may close themselves.
        is_closed = start[2].endswith("/") and (is_xhtml or name in ("title", "style"))
        if name in _RAW_TEXT and not is_closed:
            at = _text_end(source, name, at)
        yield Tag(name, _attributes(source, start.end(1), start.start(2)), start.end(), at)


def holds_references(tag: Tag, attribute: str) -> bool:
    return attribute in _ON_ANY_TAG or tag.name in _ON_SOME_TAGS.get(attribute, ())


def unescape(value: str) -> str:
    """Unlike in text, `&copy=1` in an attribute is no entity."""
    return _ENTITY.sub(_character, value)


def escape(text: str) -> str:
    """Fit for any quotes or none, in any encoding."""
    return _NOT_PLAIN.sub(lambda match: f"&#{ord(match[0])};", text.replace("&", "&amp;"))


class Unescaped:
    """A value whose own syntax may be written in entities, with the way back to its places."""

    def __init__(self, value: str) -> None:
        self._places: list[int] = []
        self._losses = [0]
        self.text = _ENTITY.sub(self._replace, value)

    def place_of(self, index: int) -> int:
        return index + self._losses[bisect_left(self._places, index)]

    def _replace(self, match: re.Match[str]) -> str:
        character = _character(match)
        if len(character) != 1:
            return match[0]
        self._places.append(match.start() - self._losses[-1])
        self._losses.append(self._losses[-1] + len(match[0]) - 1)
        return character


def _character(match: re.Match[str]) -> str:
    return html.unescape(match[0]) if match[0][1] == "#" else html5.get(match[0][1:], match[0])


def _attributes(source: str, start: int, end: int) -> dict[str, Attribute]:
    found: dict[str, Attribute] = {}
    for match in _ATTRIBUTE.finditer(source, start, end):
        value, value_start = (match[2], match.start(2)) if match[2] else ("", match.end())
        if value.startswith(("'", '"')):
            value, value_start = value[1:-1], value_start + 1
        found.setdefault(match[1].lower(), Attribute(*match.span(), value, value_start))
    return found


def _text_end(source: str, name: str, start: int) -> int:
    if name != "script":
        end = _ENDS[name].search(source, start)
        return end.start() if end else len(source)
    # Inside `<!--`, a script may write out another, end tag and all.
    in_comment = is_nested = False
    for match in _IN_SCRIPT.finditer(source, start):
        if match[0] in ("<!", "-->"):
            in_comment = match[0] == "<!"
            is_nested &= in_comment
        elif match[0][1] != "/":
            is_nested = in_comment
        elif is_nested:
            is_nested = False
        else:
            return match.start()
    return len(source)
