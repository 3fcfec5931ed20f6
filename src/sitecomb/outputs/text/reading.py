"""From a page or document to its row. It runs in the parser processes."""

import hashlib
import json
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from turbohtml import Document, Element

from sitecomb.common import urls
from sitecomb.common.model import Effect, Problem, Reason, Row
from sitecomb.config.languages import parse_language
from sitecomb.documents.text import PageText
from sitecomb.engine.output.content import Content
from sitecomb.extract import language, main_content
from sitecomb.extract.main_content import Metadata
from sitecomb.extract.main_content.cleaning import body_of, drop_hidden
from sitecomb.extract.markdown import Rendered, from_document, from_html, relink
from sitecomb.extract.markdown.characters import one_line
from sitecomb.outputs.documents import unread
from sitecomb.outputs.text.fields import Field, Selectors
from sitecomb.outputs.text.records import COLUMNS, pack

# Links are resolved as URLs, so a file on this machine is given one for the while.
_LOCAL = "http://file.invalid"
_PARTS_OF_A_WHOLE = ("li", "dt", "dd", "td", "th", "tr", "thead", "tbody", "tfoot")
_BLOCKS = "p, li, dt, dd, h1, h2, h3, h4, h5, h6, td, th, div, blockquote, caption, figcaption"
_LANGUAGE_SAMPLE = 1_500  # characters
_ESCAPED_WORD = re.compile(r"(?<![^\s(\[])[^\s\\(\[]*+\\[^\s)\]]*+")
# Few lines of main content come again, so remembering many would only take memory.
_clues = language.Clues(500_000)


class _Reading(NamedTuple):
    rendered: Rendered
    metadata: Metadata
    fields: dict[str, list[str]]
    matched: list[str] | None = None  # the options whose selectors matched a page
    identity: str = ""  # what, besides its text, must be equal in a duplicate


def effects(output: str, asked: Selectors, content: Content, ocr: str) -> Iterator[Effect]:
    """Yield the row of a result that has a body, and what could not be read of it."""
    if content.capture and content.capture.record:
        yield _row_of_record(output, asked, content.capture.record)
        return
    if content.document.type.family == "page":
        yield _row(output, content, _read_page(asked, content))
        return
    assert content.fetched
    capture, body = content.fetched.capture, content.fetched.body
    found = from_document(*content.file(), base=base_of(capture.url), ocr=ocr)
    if found is None:
        yield unread(content.document.type)
        return
    is_blank = not (found.text or found.markdown or body.read().strip())
    if found.text or is_blank:
        rendered = Rendered(with_paths(found.markdown, capture.url), found.text)
        metadata = Metadata(found.title, found.author, found.published, None)
        fields: dict[str, list[str]] = {field.name: [] for field in asked.fields}
        yield _row(output, content, _Reading(rendered, metadata, fields, None, found.markdown))
    if found.gap and not is_blank:
        yield Problem(Reason.TOO_LARGE if found.is_too_large else Reason.UNREADABLE, found.gap)


def base_of(url: str, tree: Document | None = None) -> str:
    """Return the URL that the links of a page, a document or a local file start from."""
    if not urls.is_web(url):
        path = Path(os.path.abspath(url)).as_posix().lstrip("/")
        url = f"{_LOCAL}/{quote(path, errors='replace')}"
    stated = tree.select_one("base[href]") if tree else None
    return (stated and urls.resolve(url, stated.attr("href") or "")) or url


def with_paths(markdown: str, url: str) -> str:
    """Return the Markdown of a local file with its links to other files as paths again."""
    if urls.is_web(url):
        return markdown
    base = base_of(url)
    return relink(markdown, lambda target: _as_path(target, base))


def _as_path(target: str, base: str) -> str | None:
    if not target.startswith(_LOCAL + "/"):
        return None
    path, folder = urls.path(target), urls.path(urls.folder(base))
    # A link that starts with a slash means the top of the site, wherever that is on the disk.
    is_from_the_top = posixpath.commonpath([path, folder]) == "/"
    return path if is_from_the_top else posixpath.relpath(path, folder).replace(":", "%3A")


def _read_page(asked: Selectors, content: Content) -> _Reading:
    assert content.fetched
    url, unwanted = content.fetched.capture.url, _unwanted_lines(content)
    tree = content.fetched.take_tree()
    base, metadata = base_of(url, tree), main_content.metadata(tree)
    fields = {field.name: _values(tree, field, base) for field in asked.fields}
    found = {selector: tree.select(selector) for selector in (*asked.select, *asked.drop)}
    matched = [f"--select {each}" for each in asked.select if found[each]]
    matched += [f"--drop {each}" for each in asked.drop if found[each]]
    matched += [f"--field {name}" for name, values in fields.items() if values]

    if asked.select:
        _keep_only(tree, ", ".join(asked.select))
    for selector in asked.drop:
        for element in found[selector]:
            element.extract()
    if asked.select:
        root = body_of(tree)
    else:
        root = (main_content.drop_invisible if asked.whole_page else main_content.extract)(tree)
    if unwanted:
        _drop_lines(root, unwanted)

    # As they are written, since the same page at another URL resolves them differently.
    links = root.iter_elements(("a", "img"))
    targets = _digest(each.attr("href") or each.attr("src") or "" for each in links)
    markdown, text = from_html(root, base, in_place=True)
    return _Reading(Rendered(with_paths(markdown, url), text), metadata, fields, matched, targets)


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
    values = []
    for element in tree.select(field.selector):
        if field.attribute is None:
            # A script, such as JSON-LD, shows nothing and may still be what is wanted.
            is_plain = element.find(True) is None and element.tag != "pre"
            values.append(one_line(element.text) if is_plain else from_html(element, base).text)
        elif (value := element.attr(field.attribute)) is not None:
            is_link = field.attribute in ("href", "src") and not base.startswith(_LOCAL)
            address, mark, fragment = one_line(value).partition("#")
            values.append(((is_link and urls.resolve(base, address)) or address) + mark + fragment)
    return values


def _unwanted_lines(content: Content) -> set[str]:
    """Return the lines of the page that --drop-other-languages drops."""
    if not (content.languages and content.fetched):
        return set()
    paragraphs = content.fetched.prose.paragraphs
    return {one_line(text) for text, code in paragraphs if code and code not in content.languages}


def _drop_lines(root: Element, unwanted: set[str]) -> None:
    for block in root.select(_BLOCKS):
        if block.select_one(f"{_BLOCKS}, pre") is None:
            lines = filter(None, map(one_line, from_html(block, "").text.splitlines()))
            if (found := set(lines)) and found <= unwanted:
                block.clear()


def _row(output: str, content: Content, reading: _Reading) -> Row:
    (markdown, text), metadata, fields = reading.rendered, reading.metadata, reading.fields
    if not (markdown.strip() or any(map(any, fields.values()))):
        return Row(output, pack("", reading.matched, {}))
    hide = content.hide
    values: dict[str, Any] = {
        "type": content.document.type.mime,
        "fetched_at": content.fetched_at,
        "sha256": content.document.sha256,
        **{
            name: hide(one_line(value or "")) or None
            for name, value in zip(("title", "author", "published"), metadata, strict=False)
        },
        "language": _language(text, metadata.language),
        **{name: list(map(hide, found)) for name, found in fields.items()},
        "markdown": _hidden_in_markdown(markdown, hide),
        "text": hide(text),
    }
    same = _digest([metadata.title or "", text, reading.identity, json.dumps(fields)])
    return Row(output, pack(same, reading.matched, values))


def _row_of_record(output: str, asked: Selectors, record: dict[str, Any]) -> Row:
    """Return the row of a corpus's record as it is, with those of its fields that are asked for."""
    described = {name: record.get(name) for name in COLUMNS[2:-2]}
    values: dict[str, Any] = {k: v if isinstance(v, str) else None for k, v in described.items()}
    for field in asked.fields:
        found = record.get(field.name)
        values[field.name] = list(map(str, found)) if isinstance(found, list) else []
    values |= {name: record[name] for name in COLUMNS[-2:]}
    return Row(output, pack(_digest([json.dumps(values)]), None, values))


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:32]


def _language(text: str, declared: str | None) -> str | None:
    """Return what most of the text is in. Templates often declare another, so that comes last."""
    lines = list(filter(None, text.split("\n")))[:: 1 + len(text) // _LANGUAGE_SAMPLE]
    sample = "\n".join(line[:_LANGUAGE_SAMPLE] for line in lines)[: 2 * _LANGUAGE_SAMPLE]
    if weights := language.judge(PageText("", [], sample), _clues).weights:
        return max(weights, key=weights.__getitem__)
    with suppress(ValueError):
        return parse_language(declared) if declared else None
    return None


def _hidden_in_markdown(markdown: str, hide: Callable[[str], str]) -> str:
    """Hide the login's secrets, even one that an escape such as `\\_` has split."""

    def hide_word(word: re.Match[str]) -> str:
        bare = word[0].replace("\\", "")
        return word[0] if hide(bare) == bare else re.sub(r"([^\w-]|_)", r"\\\1", hide(bare))

    markdown = hide(markdown)
    bare = markdown.replace("\\", "")
    return markdown if hide(bare) == bare else _ESCAPED_WORD.sub(hide_word, markdown)
