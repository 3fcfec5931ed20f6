"""The edits that the references of a page or stylesheet need, in order.

None among them stands for work that needed no edit, so that the caller may stop.
"""

import re
from collections.abc import Iterator

from sitecomb.read.rewriting import css, tags
from sitecomb.read.rewriting.edits import Edit
from sitecomb.read.rewriting.linker import Linker
from sitecomb.read.rewriting.source import Source
from sitecomb.read.rewriting.tags import Attribute, Sheet, Tag

# From disk every request crosses origins, and one with these must pass CORS, which no file does.
_NEED_CORS = ("integrity", "crossorigin")
_HAS_BASE = re.compile(r"<base\s", re.IGNORECASE)
_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|(?:[^,(]++|\([^)]*+\)?)*+)", re.ASCII)
_REFRESH = re.compile(
    r"""\s*+[\d.]++\s*+[;,]?+\s*+(?:url\s*+=\s*+)?+(?:"([^"]*)|'([^']*)|(.*))""",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)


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
        for span in _spans("style", written) if sheet.has_entities else css.spans(written):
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
        reference = css.unescape(written).strip()
        new = self._linker(reference).reference if reference.partition("#")[0] else None
        return new and css.escape(new)

    def _text(self, start: int, end: int) -> str:
        return tags.unescape(self._source.text(start, end))


def _spans(name: str, value: str) -> Iterator[tuple[int, int] | None]:
    """Of the URLs in an attribute's value."""
    if name not in ("style", "content") and not name.endswith("srcset"):
        yield 0, len(value)
        return
    plain = tags.Unescaped(value)
    if name == "style":
        found = css.spans(plain.text)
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
