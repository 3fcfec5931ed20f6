"""Reads a page, a document or a corpus's record for `text`: whole, in chunks or in rows."""

import copy
import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from turbohtml import Document, Element

from sitecomb.common import urls
from sitecomb.documents.body import Body
from sitecomb.extract import main_content, sections
from sitecomb.extract.main_content import Metadata
from sitecomb.extract.main_content.cleaning import body_of, drop_hidden
from sitecomb.extract.markdown import DocumentMarkdown, Rendered, from_document, from_html
from sitecomb.extract.markdown.characters import one_line
from sitecomb.extract.markdown.document import HtmlPart, html_parts_of, tree_of
from sitecomb.extract.markdown.rendering import simplified
from sitecomb.outputs.text.local_links import base_of, is_local, with_paths
from sitecomb.outputs.text.selectors import Field, TextChoices
from sitecomb.saved import corpus

_PARTS_OF_A_WHOLE = ("li", "dt", "dd", "td", "th", "tr", "thead", "tbody", "tfoot")
_BLOCKS = "p, li, dt, dd, h1, h2, h3, h4, h5, h6, td, th, div, blockquote, caption, figcaption"


class Portion(NamedTuple):
    """What one record holds of a page: all of its content, a chunk of that, or one element."""

    markdown: str
    text: str
    fields: Mapping[str, Any]  # the user's own
    chunk: sections.SectionPart | None = None


class ReadText(NamedTuple):
    """What has been read from one page or document."""

    portions: list[Portion]
    metadata: Metadata
    matched: list[str] | None = None  # the options whose selectors matched a page
    identity: str = ""  # what, besides its text, must be equal in a duplicate

    @property
    def text(self) -> str:
        return "\n\n".join(each.text for each in self.portions)


def read_page(
    asked: TextChoices, tree: Document, url: str, unwanted: Iterable[str] = ()
) -> ReadText:
    """Read a page, whose tree is used up. Blocks that hold only `unwanted` lines are left out."""
    base, metadata = base_of(url, tree), main_content.metadata(tree)
    fields = {} if asked.each else {f.name: _values(tree, f, base) for f in asked.fields}
    found = {selector: tree.select(selector) for selector in (*asked.select, *asked.drop)}
    matched = [f"--select {each}" for each in asked.select if found[each]]
    matched += [f"--drop {each}" for each in asked.drop if found[each]]

    if asked.chunk_size:
        sections.mark(tree)
    if asked.select:
        _keep_only(tree, ", ".join(asked.select))
    for selector in asked.drop:
        for element in found[selector]:
            element.extract()
    if asked.select or asked.each:
        root = body_of(tree)
    else:
        root = (main_content.drop_invisible if asked.whole_page else main_content.extract)(tree)
    if lines := set(map(_letters_of, unwanted)):
        _drop_lines(root, lines)

    # As they are written, since the same page at another URL resolves them differently.
    links = root.iter_elements(("a", "img"))
    targets = digest(each.attr("href") or each.attr("src") or "" for each in links)
    if asked.each:
        portions = [_row(asked, each, base) for each in tree.select(asked.each)]
        matched += [f"--each {asked.each}"] if portions else []
    else:
        portions = _written(asked, [(root, base, None)], url, fields)
    given = {name for each in portions for name, value in each.fields.items() if value}
    matched += [f"--field {field.name}" for field in asked.fields if field.name in given]
    return ReadText(_with_paths(portions, url), metadata, matched, targets)


def read_document(
    asked: TextChoices, file: tuple[Body, str, str], url: str, ocr: str = ""
) -> tuple[ReadText, DocumentMarkdown] | None:
    """Read a file, which is given as its body, name and type. None if it holds no text."""
    is_reworked = bool(asked.chunk_size or asked.no_links)
    found = from_document(*file, base=base_of(url), ocr=ocr, keeps_html=is_reworked)
    if found is None:
        return None
    fields: dict[str, list[str]] = {field.name: [] for field in asked.fields}
    portions = [Portion(found.markdown, found.text, fields)]
    if is_reworked:
        portions = _reworked(asked, found.html_parts, url, fields)
    metadata = Metadata(found.title, found.author, found.published, None)
    portions = [] if asked.each else _with_paths(portions, url)
    return ReadText(portions, metadata, None, found.markdown), found


def read_record(asked: TextChoices, record: Mapping[str, Any]) -> list[Portion]:
    """Read a corpus's record, with those of its own fields that are asked for again."""
    fields = {}
    for field in asked.fields:
        found = record.get(field.name)
        fields[field.name] = list(map(str, found)) if isinstance(found, list) else []
    if asked.each:
        return []
    url, chunks = record["url"], record.get(corpus.CHUNKS)
    if asked.chunk_size and chunks:
        pieces = (
            p for each in chunks for p in _rechunked(asked, sections.SectionPart(**each), url)
        )
        return [Portion(each.markdown, each.text, fields, each) for each in pieces]
    if not (asked.chunk_size or asked.no_links):
        return [Portion(record["markdown"], record["text"], fields)]
    parts = html_parts_of(record["markdown"], base_of(url))
    return _with_paths(_reworked(asked, parts, url, fields), url)


def digest(parts: Iterable[str]) -> str:
    """Return a short digest of some texts."""
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:32]


def _rechunked(
    asked: TextChoices, piece: sections.SectionPart, url: str
) -> list[sections.SectionPart]:
    """Write a corpus's chunk again if it must change. Its Markdown no longer has its anchor."""
    if not asked.no_links and len(piece.markdown) <= asked.chunk_size:
        return [piece]
    root = tree_of("".join(part.html for part in html_parts_of(piece.markdown, "")))
    if asked.no_links:
        _unlink(root)
    content = simplified(root, base_of(url), in_place=True)
    parts = list(sections.cut_again(piece, content, asked.chunk_size))
    if len(parts) == 1 and not asked.no_links:
        return [piece]
    return [each._replace(markdown=with_paths(each.markdown, url)) for each in parts]


def _reworked(
    asked: TextChoices, parts: Iterable[HtmlPart], url: str, fields: Mapping[str, Any]
) -> list[Portion]:
    """Write a document's parts again, in chunks or without their links."""
    trees = ((tree_of(each.html), each.base, each) for each in parts)
    return _written(asked, trees, url, fields)


def _written(
    asked: TextChoices,
    trees: Iterable[tuple[Element, str, HtmlPart | None]],
    url: str,
    fields: Mapping[str, Any],
) -> list[Portion]:
    """Write a page's content, or a document's parts. Each tree comes with its links' base."""
    chunker = sections.Chunker(url, asked.chunk_size)
    chunks: list[sections.SectionPart] = []
    wholes: list[Rendered] = []
    for root, base, part in trees:
        if asked.no_links:
            _unlink(root)
        if asked.chunk_size:
            content = simplified(root, base, in_place=True)
            chunks += chunker.pieces(content, part.page if part else None)
        else:
            wholes += [Rendered(part.comment, "")] if part else []
            wholes.append(from_html(root, base, in_place=True))
    if chunks:
        return [Portion(each.markdown, each.text, fields, each) for each in chunks]
    if asked.chunk_size:
        return []
    markdown = "\n\n".join(each.markdown for each in wholes if each.markdown)
    return [Portion(markdown, "\n\n".join(each.text for each in wholes if each.text), fields)]


def _row(asked: TextChoices, element: Element, base: str) -> Portion:
    fields = {}
    for field in asked.fields:
        inside = element.select(field.selector) if field.selector else []
        if not inside and (not field.selector or element.matches(field.selector)):
            inside = [element]
        fields[field.name] = next(_values_of(inside, field, base), None)
    root = copy.copy(element)
    drop_hidden(root)
    if asked.no_links:
        _unlink(root)
    return Portion(*from_html(root, base, in_place=True), fields)


def _unlink(root: Element) -> None:
    for link in root.iter_elements("a", include_self=True):
        if "href" in link.attrs:
            del link.attrs["href"]


def _with_paths(portions: list[Portion], url: str) -> list[Portion]:
    return [each._replace(markdown=with_paths(each.markdown, url)) for each in portions]


def _keep_only(tree: Document, selector: str) -> None:
    """Leave the matches, each on its own line, in the lists and tables that hold them."""
    matches = tree.select(selector)
    tree.prune(selector)
    chosen = set(matches)
    for element in matches:
        if chosen.isdisjoint(element.ancestors):
            drop_hidden(element)
            if element.tag not in (*_PARTS_OF_A_WHOLE, "html", "body"):
                element.wrap(Element("div"))


def _values(tree: Document, field: Field, base: str) -> list[str]:
    return list(_values_of(tree.select(field.selector), field, base))


def _values_of(elements: Iterable[Element], field: Field, base: str) -> Iterator[str]:
    for element in elements:
        if field.attribute is None:
            # A script, such as JSON-LD, shows nothing and may still be what is wanted.
            is_plain = element.find(True) is None and element.tag != "pre"
            yield one_line(element.text) if is_plain else from_html(element, base).text
        elif (value := element.attr(field.attribute)) is not None:
            is_link = field.attribute in ("href", "src") and not is_local(base)
            address, mark, fragment = one_line(value).partition("#")
            yield ((is_link and urls.resolve(base, address)) or address) + mark + fragment


def _letters_of(line: str) -> str:
    """Return a line less its spaces and signs, which rendering may add to."""
    return re.sub(r"[\W_]+", "", line)


def _drop_lines(root: Element, unwanted: set[str]) -> None:
    for block in root.select(_BLOCKS):
        if block.select_one(f"{_BLOCKS}, pre") is None:
            lines = filter(None, map(_letters_of, from_html(block, "").text.splitlines()))
            if (found := set(lines)) and found <= unwanted:
                block.clear()
