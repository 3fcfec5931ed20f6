"""The edits that the references of a saved file need, in order.

None among them stands for work that needed no edit, so that the caller may stop.
"""

import copy
import re
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import quote, unquote

from sitecomb.common import limits, media
from sitecomb.links import css, lazy, playlists, scripts
from sitecomb.links.references import srcset_spans
from sitecomb.links.scripts import ReferenceKind, StringLiteral
from sitecomb.rewrite import edits, tags
from sitecomb.rewrite.edits import ByteEdit, ScannedFile
from sitecomb.rewrite.linker import Linker, MirrorLookup
from sitecomb.rewrite.sprites import Icons
from sitecomb.rewrite.tags import Attribute, InlineScript, Sheet, Tag

# From disk every request crosses origins, and one with these must pass CORS, which no file does.
_NEED_CORS = ("integrity", "crossorigin")
_HAS_BASE = re.compile(r"<base\s", re.IGNORECASE)
_IN_PLAYLISTS = "%/:?#[]@!$&'()*+,;=|"
_END_OF_BODY = re.compile(r"</body[\s>]", re.IGNORECASE)
_REFRESH = re.compile(
    r"""\s*+[\d.]++\s*+[;,]?+\s*+(?:url\s*+=\s*+)?+(?:"([^"]*)|'([^']*)|(.*))""",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)


def rewrite(
    body: bytes,
    name: str,
    mime: str | None,
    origin: tuple[str, str | None],
    locate: Callable[[str], str | None],
    must_stop: Callable[[], bool],
    *,
    folder: Callable[[str], str | None] = lambda _: None,
    svg: Callable[[str], bytes | None] = lambda _: None,
) -> tuple[bytes, bytes] | None:
    """The new bytes and a patch for `undo`, or None if it had to stop.

    `origin` is the URL that it came from and the header's charset. `locate`, `folder` and `svg`
    make up a `MirrorLookup`.
    """
    url, stated = origin
    is_xml = mime == media.SVG or name.lower().endswith(".xhtml")
    syntax = "css" if mime == "text/css" else "xml" if is_xml else "html"
    is_plain = mime in (*media.SCRIPTS, *media.PLAYLISTS)
    encoding = edits.encoding_of(body, "css" if is_plain else syntax, stated)
    # Nothing may follow the root of an SVG file, so it gets no copies of icons.
    mirror = MirrorLookup(locate, folder, (lambda _: None) if mime == media.SVG else svg)
    source = ScannedFile(body, encoding)
    editor = Editor(source, Linker(url, encoding if mime in media.PAGES else "UTF-8", mirror))
    if is_plain:
        steps = editor.of_script() if mime in media.SCRIPTS else editor.of_playlist()
    elif syntax == "css":
        steps = editor.of_stylesheet()
    else:
        steps = editor.of_page(is_xhtml=mime != "text/html")
    can_declare = stated and not is_plain and mime != media.SVG
    declaration = edits.declaration(body, source.view, syntax, encoding) if can_declare else None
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
    def __init__(self, source: ScannedFile, linker: Linker, nesting: int = 0) -> None:
        self._source = source
        self._linker = linker
        self._nesting = nesting
        self._icons = Icons(linker.mirror.svg)
        self._was_own = False

    def of_stylesheet(self) -> Iterator[ByteEdit | None]:
        return self._of_sheet(Sheet(0, len(self._source.view)))

    def of_script(self) -> Iterator[ByteEdit | None]:
        # A file's workers go by the address of whichever page runs it.
        found = scripts.literals(self._source.view)
        return self._of_literals(
            each if each and each.kind != ReferenceKind.WORKER else None for each in found
        )

    def of_playlist(self) -> Iterator[ByteEdit | None]:
        for start, end in playlists.spans(self._source.view):
            new = self._linker(self._source.text(start, end)).reference
            yield ByteEdit(start, end, quote(new, safe=_IN_PLAYLISTS)) if new else None

    def of_page(self, *, is_xhtml: bool) -> Iterator[ByteEdit | None]:
        view = self._source.view
        # A base governs the links before it too.
        if _HAS_BASE.search(view):
            for tag in tags.scan(view, is_xhtml=is_xhtml):
                if isinstance(tag, Tag) and tag.name == "base" and "href" in tag.attributes:
                    *_, value, at = tag.attributes["href"]
                    self._linker.set_base(self._text(at, at + len(value)))
                    break
                yield None
        done = 0
        for part in tags.scan(view, is_xhtml=is_xhtml):
            yield None
            if isinstance(part, Tag):
                done = max([done, *(attribute.end for attribute in part.attributes.values())])
                yield from self._of_tag(part)
            elif part:
                done = part.end
                yield from (
                    self._of_sheet(part) if isinstance(part, Sheet) else self._of_inline(part)
                )
        if icons := self._icons.markup():
            at = max((end.start() for end in _END_OF_BODY.finditer(view, done)), default=len(view))
            yield ByteEdit(at, at, icons)

    def _of_inline(self, script: InlineScript) -> Iterator[ByteEdit | None]:
        kind, text = _word(script.tag, "type"), self._source.view[script.start : script.end]
        if kind == "importmap":
            yield from self._of_literals(scripts.literals_of_import_map(text), script.start)
        elif scripts.runs(kind):
            yield from self._of_literals(scripts.literals(text), script.start)

    def _of_literals(
        self, found: Iterable[StringLiteral | None], at: int = 0
    ) -> Iterator[ByteEdit | None]:
        for each in found:
            new = each and self._in_script(
                each.kind, self._source.text(at + each.start, at + each.end)
            )
            yield (
                ByteEdit(at + each.start, at + each.end, scripts.escape(new))
                if each and new
                else None
            )

    def _in_script(self, kind: ReferenceKind, written: str) -> str | None:
        if kind is ReferenceKind.INTEGRITY:
            # The modules may have changed, and under another key the digests are ignored.
            return "integrity-as-sent"
        reference = scripts.unescape(written)
        if scripts.is_bare(kind, reference):
            return None
        if kind is ReferenceKind.PREFIX:
            url = self._linker.resolve(reference)
            new = url and (self._linker.mirror.folder(url) or url)
        else:
            relinked = self._linker(reference)
            is_url = scripts.is_certain(kind, reference) or kind is ReferenceKind.MAPPED
            is_url |= relinked.is_saved and scripts.names_a_file(reference)
            new = relinked.reference if is_url else None
        return f"./{new}" if new and scripts.is_bare(kind, new) else new

    def _of_sheet(self, sheet: Sheet) -> Iterator[ByteEdit | None]:
        at, written = sheet.start, self._source.view[sheet.start : sheet.end]
        read = self._text if sheet.has_entities else self._source.text
        for span in _spans("style", written) if sheet.has_entities else css.spans(written):
            new = span and self._in_css(read(at + span[0], at + span[1]))
            yield ByteEdit(at + span[0], at + span[1], new) if span and new else None

    def _of_tag(self, tag: Tag) -> Iterator[ByteEdit | None]:
        changes: dict[str, list[ByteEdit]] = {}
        lazily: dict[str, str] = {}
        self._was_own = False
        for name, attribute in tag.attributes.items():
            found = changes[name] = []
            if (tag.name, name) == ("base", "href"):
                found.append(ByteEdit(attribute.start, attribute.end, ""))
            elif (tag.name, name) == ("iframe", "srcdoc"):
                yield from self._of_srcdoc(attribute, found)
            elif tags.holds_references(tag, name):
                for edit in self._of_attribute(tag, name, attribute):
                    found += [edit] if edit else []
                    yield None
            elif name == "content" and _word(tag, "http-equiv") == "refresh":
                found += filter(None, self._of_attribute(tag, name, attribute))
            elif "-" in name or tag.name in lazy.TAGS:
                yield from self._of_lazy(tag, name, found, lazily)
        if self._was_own:
            for name in filter(tag.attributes.__contains__, _NEED_CORS):
                changes[name] = [ByteEdit(tag.attributes[name].start, tag.attributes[name].end, "")]
        if lazily:
            self._show(tag, lazily, changes)
        yield from sorted(edit for found in changes.values() for edit in found)

    def _of_srcdoc(self, attribute: Attribute, found: list[ByteEdit]) -> Iterator[None]:
        if self._nesting >= limits.SRCDOC_NESTING:
            return
        body = self._value(attribute).encode(errors="replace")
        source, splicer = ScannedFile(body, "UTF-8"), edits.Splicer(body)
        inner = Editor(source, copy.copy(self._linker), self._nesting + 1)
        for edit in inner.of_page(is_xhtml=False):
            yield None
            if edit:
                splicer.add(*source.in_bytes(*edit))
        if (new := splicer.finish()[0]) != body:
            found.append(
                ByteEdit(attribute.start, attribute.end, f"srcdoc={tags.quoted(new.decode())}")
            )

    def _of_lazy(
        self, tag: Tag, name: str, found: list[ByteEdit], lazily: dict[str, str]
    ) -> Iterator[None]:
        """Relink an attribute that a script would read. If it is all saved, add it to `lazily`."""
        attribute = tag.attributes[name]
        plain, at = tags.Unescaped(attribute.value), attribute.value_start
        is_css, count, is_saved = "url(" in plain.text, 0, True
        for span in lazy.spans(tag.name, name, plain.text):
            start, end = at + plain.place_of(span[0]), at + plain.place_of(span[1])
            relinked = self._linker(self._text(start, end))
            count, is_saved = count + 1, is_saved and relinked.is_saved
            self._was_own |= relinked.is_saved
            # What is not saved may be no URL at all.
            if (new := relinked.reference) and (
                relinked.is_saved or lazy.is_certain(tag.name, name)
            ):
                found.append(ByteEdit(start, end, tags.escape(css.escape(new) if is_css else new)))
            yield None
        if count and is_saved:
            lazily[name] = self._value(attribute, found)

    def _show(self, tag: Tag, lazily: dict[str, str], changes: dict[str, list[ByteEdit]]) -> None:
        """Do what the page's script would do, which from disk may never run."""
        values = {name: self._value(attribute) for name, attribute in tag.attributes.items()}
        shown: dict[str, str] = {}
        # A name that says `src` outranks one such as `data-large-file`.
        for name in sorted(lazily, key=lambda name: "src" not in name):
            if target := lazy.stands_for(tag.name, name, values):
                shown.setdefault(target, lazily[name])
        if picture := shown.pop(lazy.BACKGROUND, None):
            if "url(" not in picture:
                start, end = next(srcset_spans(picture))
                picture = f"url({css.escape(picture[start:end])})"
            own = tag.attributes.get("style")
            before = self._value(own, changes["style"]).rstrip("; ") if own else ""
            shown["style"] = f"{before};background-image:{picture}".lstrip(";")
        if "src" in shown and values.get("srcset", "").lstrip().startswith("data:"):
            shown.setdefault("srcset", "")
        first = min(attribute.start for attribute in tag.attributes.values())
        for name, value in shown.items():
            own, text = tag.attributes.get(name), f"{name}={tags.quoted(value)}"
            changes[name] = [
                ByteEdit(own.start, own.end, text) if own else ByteEdit(first, first, text + " ")
            ]

    def _of_attribute(self, tag: Tag, name: str, attribute: Attribute) -> Iterator[ByteEdit | None]:
        value, at = attribute.value, attribute.value_start
        for span in _spans(name, value):
            new = span and self._in_attribute(tag, name, self._text(at + span[0], at + span[1]))
            if not (span and new):
                yield None
            elif value:
                yield ByteEdit(at + span[0], at + span[1], tags.escape(new))
            else:
                yield ByteEdit(attribute.start, attribute.end, f'{name}="{tags.escape(new)}"')

    def _in_attribute(self, tag: Tag, name: str, reference: str) -> str | None:
        if name == "style":
            return self._in_css(reference)
        # An empty source loads nothing, and a bare fragment in SVG means this page under any base.
        is_link = tag.name in ("a", "area") or name in ("content", "cite")
        if not (is_link or reference.strip().partition("#")[0]):
            return None
        if tag.name == "use" and (url := self._linker.resolve(reference)):
            icon = self._icons.add(url, unquote(reference.strip().partition("#")[2]))
            if icon:
                return f"#{icon}"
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

    def _value(self, attribute: Attribute, changes: Iterable[ByteEdit] = ()) -> str:
        """Return the text of an attribute's value, after these edits within it."""
        parts, at = [], attribute.value_start
        for start, end, text in changes:
            parts += [self._text(at, start), tags.unescape(text)]
            at = end
        return "".join([*parts, self._text(at, attribute.value_start + len(attribute.value))])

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
        found = srcset_spans(plain.text)
    for span in found:
        yield span and (plain.place_of(span[0]), plain.place_of(span[1]))


def _word(tag: Tag, name: str) -> str:
    return tag.attributes[name].value.strip().lower() if name in tag.attributes else ""
