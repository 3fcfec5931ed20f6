"""Where a page's tags and attributes are, by the rules of the HTML standard's tokenizer."""

import html
import re
from bisect import bisect_left
from collections.abc import Iterator
from html.entities import html5
from typing import NamedTuple

from sitecomb.links import lazy

_RAW_TEXT = ("script", "style", "title", "textarea", "xmp", "iframe", "noembed", "noframes")
_ON_ANY_TAG = ("href", "xlink:href", "src", "srcset", "imagesrcset", "style", "background")
_ON_SOME_TAGS = {
    "data": ("object",),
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
_MAY_BE_LAZY = rf"""[^{_S}/>=-]*+-[^{_S}/>=]*+{_EQUALS}["']?+[^"'<>./]{{0,200}}+[./]"""
_FLAGS = re.IGNORECASE | re.DOTALL | re.ASCII | re.VERBOSE
_TEXT = r"[^<]++ | <(?![a-z/!?])"
_COMMENT = r"<!--(?:-?>|.*?(?:--!?>|\Z)) | <(?:[!?]|/(?![a-z]))[^>]*+>?"
# Most of a page has no reference, and is passed over without a step in Python.
_DULL = re.compile(
    rf"""(?: {_TEXT}
    | </{_TAG_NAME}(?:{_GAP}{_ANY})*+{_GAP}>
    | <(?!(?:{"|".join((*_RAW_TEXT, *lazy.TAGS))}|meta|plaintext|svg|math)[{_S}/>]){_TAG_NAME}
        (?:{_GAP}(?!(?:{_OF_INTEREST})[{_S}=/>]|{_MAY_BE_LAZY}){_ANY})*+{_GAP}>
    | {_COMMENT}
    ){{0,5000}}+""",
    _FLAGS,
)
# In SVG every tag counts, so only what lies between two is passed over.
_BETWEEN_TAGS = re.compile(
    rf"((?:{_TEXT})++) | <!\[(?-i:CDATA)\[(.*?)(?:\]\]>|\Z) | {_COMMENT} |", _FLAGS
)
_TAG = re.compile(rf"</?({_TAG_NAME})(?:{_GAP}{_ANY})*+({_GAP})(>?)", _FLAGS)
_ATTRIBUTE = re.compile(rf"({_NAME})(?:{_EQUALS}({_VALUE}))?+", _FLAGS)
_ENDS = {name: re.compile(rf"</{name}[{_S}/>]", _FLAGS) for name in _RAW_TEXT}
_IN_SCRIPT = re.compile(rf"<!(?=--)|-->|</?script[{_S}/>]", _FLAGS)
_ENTITY = re.compile(r"&(?:#[0-9]{1,9};?|#x[0-9a-f]{1,9};?|[a-z0-9]++(?:;|(?!=)))", re.I | re.A)
_NOT_PLAIN = re.compile(r"""[^!-~]|["'<>]""")
# Under each root, the elements whose content is HTML again.
_HOLD_HTML = {"svg": ("foreignobject", "desc", "title"), "math": ("mi", "mo", "mn", "ms", "mtext")}
_ONLY_HTML = frozenset(
    ("b", "big", "blockquote", "body", "br", "center", "code", "dd", "div", "dl", "dt", "em")
) | {
    *("embed", "h1", "h2", "h3", "h4", "h5", "h6", "head", "hr", "i", "img", "li", "listing"),
    *("menu", "meta", "nobr", "ol", "p", "pre", "ruby", "s", "small", "span", "strike", "strong"),
    *("sub", "sup", "table", "tt", "u", "ul", "var"),
}
# Browsers nest no deeper, and it bounds the search for an end tag's element.
_DEEPEST = 512


class Attribute(NamedTuple):
    start: int
    end: int
    value: str  # as it is written, without quotes
    value_start: int


class Tag(NamedTuple):
    name: str
    attributes: dict[str, Attribute]


class Sheet(NamedTuple):
    """The place of a style element's text, or of a part of it."""

    start: int
    end: int
    has_entities: bool = False


class InlineScript(NamedTuple):
    """The place of a script element's text."""

    start: int
    end: int
    tag: Tag


def scan(source: str, *, is_xhtml: bool) -> Iterator[Tag | Sheet | InlineScript | None]:
    """Yield the start tags, styles and scripts that may bear on links, and None for the rest."""
    at, foreign = 0, Foreign()
    while at < len(source):
        dull = (_BETWEEN_TAGS if foreign.open else _DULL).match(source, at)
        assert dull
        at = dull.end()
        is_style = dull.lastindex and foreign.open[-1] == "style"
        yield Sheet(*dull.span(dull.lastindex or 0), dull.lastindex == 1) if is_style else None
        if not (tag := _TAG.match(source, at)):
            continue
        if not tag[3]:
            return
        name, at, closes_itself = tag[1].lower(), tag.end(), tag[2].endswith("/")
        if tag[0].startswith("</"):
            foreign.end(name)
            continue
        yield (opening := Tag(name, _attributes(source, tag.end(1), tag.start(2))))
        if foreign.start(name, closes_itself=closes_itself) or (closes_itself and is_xhtml):
            continue
        if name == "plaintext":
            return
        if name in _RAW_TEXT:
            at = _text_end(source, name, at)
            yield Sheet(tag.end(), at) if name == "style" else None
            yield InlineScript(tag.end(), at, opening) if name == "script" else None
            # Its end tag must not close an SVG element of the same name.
            at = end.end() if (end := _TAG.match(source, at)) else at


def holds_references(tag: Tag, attribute: str) -> bool:
    return attribute in _ON_ANY_TAG or tag.name in _ON_SOME_TAGS.get(attribute, ())


def unescape(value: str) -> str:
    """Unlike in text, `&copy=1` in an attribute is no entity."""
    return _ENTITY.sub(_character, value)


def escape(text: str) -> str:
    """Fit for any quotes or none, in any encoding."""
    return _NOT_PLAIN.sub(lambda match: f"&#{ord(match[0])};", text.replace("&", "&amp;"))


def quoted(text: str) -> str:
    """Return an attribute's whole value with its quotes, fit for any encoding."""
    return f'"{html.escape(text)}"'.encode("ascii", "xmlcharrefreplace").decode()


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


class Foreign:
    """Tracks SVG and MathML, where no element holds raw text and any may close itself.

    These are the HTML standard's rules, but for one. It lets an end tag close such content if an
    HTML element of that name is open around it. The scan does not know those, and goes by the name.
    """

    def __init__(self) -> None:
        self.open: list[str] = []
        self._roots: list[str] = []  # of each that is open

    def start(self, name: str, *, closes_itself: bool) -> bool:
        """Take in a start tag, and tell whether its element is foreign."""
        if name in _ONLY_HTML:
            self._leave()
        root = self._roots[-1] if self._is_inside() else name
        if root in _HOLD_HTML and not closes_itself and len(self.open) < _DEEPEST:
            self.open.append(name)
            self._roots.append(root)
        return root in _HOLD_HTML

    def end(self, name: str) -> None:
        if name in self.open:
            while self._close() != name:
                pass
        elif name in _ONLY_HTML:
            self._leave()

    def _is_inside(self) -> bool:
        return bool(self.open) and self.open[-1] not in _HOLD_HTML[self._roots[-1]]

    def _leave(self) -> None:
        while self._is_inside():
            self._close()

    def _close(self) -> str:
        self._roots.pop()
        return self.open.pop()
