"""The edits that the references of a page or stylesheet need, in order.

None among them stands for work that needed no edit, so that the caller may stop.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sitecomb import urls
from sitecomb.read.references import resolve_all
from sitecomb.read.rewriting import edits, tags
from sitecomb.read.rewriting.edits import Edit, Source
from sitecomb.read.rewriting.tags import Attribute, Sheet, Tag

_BLANK = "".join(map(chr, range(0x21)))
_SPACE = r"[ \t\r\n\f]"
_ESCAPE = rf"\\(?:[0-9a-f]{{1,6}}+(?:\r\n|{_SPACE})?+|\r\n|.)"
_STRING = rf"""(?:"(?:[^"\\\n]++|{_ESCAPE})*+"?+|'(?:[^'\\\n]++|{_ESCAPE})*+'?+)"""
_BARE = rf"""(?:[^ \t\r\n\f"'()\\]++|{_ESCAPE})*+"""
_FLAGS = re.IGNORECASE | re.DOTALL | re.ASCII
_TOKEN = re.compile(
    rf"""/\*.*?(?:\*/|\Z) | \\. | [();{{}}] | @import\b | @namespace\b | image-set\(
    | (?<![\w-])url\({_SPACE}*+(?!["'])(?P<bare>{_BARE}){_SPACE}*+\)?
    | (?<![\w-])url\( | (?P<string>{_STRING})""",
    _FLAGS | re.VERBOSE,
)
_ESCAPED = re.compile(_ESCAPE, _FLAGS)
_NOT_PLAIN = re.compile(r"""[^!-~]|["'()\\<>&]""")
# From disk every request crosses origins, and one with these must pass CORS, which no file does.
_NEED_CORS = ("integrity", "crossorigin")
_HAS_BASE = re.compile(r"<base\s", re.IGNORECASE)
_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|(?:[^,(]++|\([^)]*+\)?)*+)", re.ASCII)
_REFRESH = re.compile(
    r"""\s*+[\d.]++\s*+[;,]?+\s*+(?:url\s*+=\s*+)?+(?:"([^"]*)|'([^']*)|(.*))""",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)


class Relinked(NamedTuple):
    reference: str | None  # None if it is right as it is
    was_own: bool = False  # it is saved, or on the page's origin, where no CORS was needed


class Linker:
    """`locate` gives the relative reference to a URL's saved file, if it has one."""

    def __init__(self, url: str, encoding: str, locate: Callable[[str], str | None]) -> None:
        self._url = self._base = url
        self._encoding = encoding
        self._locate = locate

    def set_base(self, reference: str) -> None:
        self._base = urls.resolve(self._url, reference) or self._url

    def __call__(self, reference: str, *, needs_server: bool = False) -> Relinked:
        address, mark, fragment = reference.strip(_BLANK).partition("#")
        if not address and self._base == self._url:
            return Relinked(None)
        found = resolve_all([address], self._base, self._encoding) if address else [self._base]
        if not found:
            return Relinked(None)
        url = found[0]
        if local := None if needs_server else self._locate(urls.identity(url)):
            is_right = address.removeprefix("./") == local
            return Relinked(None if is_right else local + mark + fragment, True)
        is_right = address.lower().startswith(("http://", "https://"))
        was_own = urls.origin(url) == urls.origin(self._url)
        return Relinked(None if is_right else url + mark + fragment, was_own)


def _css_spans(source: str) -> Iterator[tuple[int, int] | None]:
    """Of each URL, without its quotes. None is for any other token, so the caller may stop."""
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


def _css_unescape(text: str) -> str:
    return _ESCAPED.sub(_character, text)


def _css_escape(text: str) -> str:
    """Fit for any quotes or none, in any encoding, and inside HTML too."""
    return _NOT_PLAIN.sub(lambda match: f"\\{ord(match[0]):06x}", text)


def _character(match: re.Match[str]) -> str:
    escaped = match[0][1:]
    if escaped[0] not in "0123456789abcdefABCDEF":
        return escaped.strip("\r\n\f")
    code = int(escaped, 16)
    return chr(code) if 0 < code < 0xD800 or 0xE000 <= code <= 0x10FFFF else "\ufffd"


def rewrite(
    body: bytes,
    name: str,
    mime: str | None,
    origin: tuple[str, str | None],
    locate: Callable[[str], str | None],
    must_stop: Callable[[], bool],
) -> tuple[bytes, bytes] | None:
    """The new bytes and a patch for `undo`, or None if it had to stop.

    `origin` is the URL that it came from and the header's charset. `locate` is as for `Linker`.
    """
    url, stated = origin
    syntax = "css" if mime == "text/css" else "xml" if name.lower().endswith(".xhtml") else "html"
    encoding = edits.encoding_of(body, syntax, stated)
    source = Source(body, encoding)
    editor = Editor(source, Linker(url, "UTF-8" if syntax == "css" else encoding, locate))
    if syntax == "css":
        steps = editor.of_stylesheet()
    else:
        steps = editor.of_page(is_xhtml=mime != "text/html")
    declaration = edits.declaration(body, source.view, syntax, encoding) if stated else None
    splicer = edits.Splicer(body)
    for edit in steps:
        if must_stop():
            return None
        if edit:
            if declaration and declaration.start <= edit.start:
                splicer.add(*source.in_bytes(*declaration))
                declaration = None
            splicer.add(*source.in_bytes(*edit))
    if declaration:
        splicer.add(*source.in_bytes(*declaration))
    return splicer.finish()


class Editor:
    def __init__(self, source: Source, linker: Linker) -> None:
        self._source = source
        self._linker = linker
        self._was_own = False

    def of_stylesheet(self) -> Iterator[Edit | None]:
        return self._of_sheet(Sheet(0, len(self._source.view)))

    def of_page(self, *, is_xhtml: bool) -> Iterator[Edit | None]:
        view = self._source.view
        # A base governs the links before it too.
        if _HAS_BASE.search(view):
            for tag in tags.scan(view, is_xhtml=is_xhtml):
                if isinstance(tag, Tag) and tag.name == "base" and "href" in tag.attributes:
                    *_, value, at = tag.attributes["href"]
                    self._linker.set_base(self._text(at, at + len(value)))
                    break
                yield None
        for part in tags.scan(view, is_xhtml=is_xhtml):
            yield None
            if isinstance(part, Tag):
                yield from self._of_tag(part)
            elif part:
                yield from self._of_sheet(part)

    def _of_sheet(self, sheet: Sheet) -> Iterator[Edit | None]:
        at, written = sheet.start, self._source.view[sheet.start : sheet.end]
        read = self._text if sheet.has_entities else self._source.text
        for span in _spans("style", written) if sheet.has_entities else _css_spans(written):
            new = span and self._in_css(read(at + span[0], at + span[1]))
            yield Edit(at + span[0], at + span[1], new) if span and new else None

    def _of_tag(self, tag: Tag) -> Iterator[Edit | None]:
        edits, self._was_own = [], False
        for name, attribute in tag.attributes.items():
            if (tag.name, name) == ("base", "href"):
                edits.append(Edit(attribute.start, attribute.end, ""))
            elif tags.holds_references(tag, name):
                for edit in self._of_attribute(tag, name, attribute):
                    edits += [edit] if edit else []
                    yield None
            elif name == "content" and _word(tag, "http-equiv") == "refresh":
                edits += filter(None, self._of_attribute(tag, name, attribute))
        if self._was_own:
            found = filter(None, map(tag.attributes.get, _NEED_CORS))
            edits += (Edit(attribute.start, attribute.end, "") for attribute in found)
        yield from sorted(edits)

    def _of_attribute(self, tag: Tag, name: str, attribute: Attribute) -> Iterator[Edit | None]:
        value, at = attribute.value, attribute.value_start
        for span in _spans(name, value):
            new = span and self._in_attribute(tag, name, self._text(at + span[0], at + span[1]))
            if not (span and new):
                yield None
            elif value:
                yield Edit(at + span[0], at + span[1], tags.escape(new))
            else:
                yield Edit(attribute.start, attribute.end, f'{name}="{tags.escape(new)}"')

    def _in_attribute(self, tag: Tag, name: str, reference: str) -> str | None:
        if name == "style":
            return self._in_css(reference)
        # An empty source loads nothing, and a bare fragment in SVG means this page under any base.
        is_link = tag.name in ("a", "area") or name in ("content", "cite")
        if not (is_link or reference.strip().partition("#")[0]):
            return None
        is_posted = "post" in (_word(tag, "method"), _word(tag, "formmethod"))
        relinked = self._linker(
            reference, needs_server=is_posted or _word(tag, "rel") == "canonical"
        )
        self._was_own |= relinked.was_own
        new = relinked.reference
        return new.replace("'", "%27") if new and name == "content" else new

    def _in_css(self, written: str) -> str | None:
        reference = _css_unescape(written).strip()
        new = self._linker(reference).reference if reference.partition("#")[0] else None
        return new and _css_escape(new)

    def _text(self, start: int, end: int) -> str:
        return tags.unescape(self._source.text(start, end))


def _spans(name: str, value: str) -> Iterator[tuple[int, int] | None]:
    """Of the URLs in an attribute's value."""
    if name not in ("style", "content") and not name.endswith("srcset"):
        yield 0, len(value)
        return
    plain = tags.Unescaped(value)
    if name == "style":
        found = _css_spans(plain.text)
    elif name == "content":
        match = _REFRESH.match(plain.text)
        group = (match and match.lastindex) or 0
        found = iter([match.span(group)] if match and match[group] else [])
    else:
        candidates = _CANDIDATE.finditer(plain.text)
        found = ((m.start(), m.start() + len(m[1].rstrip(","))) for m in candidates)
    for span in found:
        yield span and (plain.place_of(span[0]), plain.place_of(span[1]))


def _word(tag: Tag, name: str) -> str:
    return tag.attributes[name].value.strip().lower() if name in tag.attributes else ""
