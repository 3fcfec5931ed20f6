"""Cuts each document into the sections that are indexed, in the parser processes."""

import json
import marshal
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from turbohtml import Element, Text

from sitecomb.common import urls
from sitecomb.common.model import Effect, Extract, Problem, Reason, Write
from sitecomb.engine.output.content import Content
from sitecomb.extract import main_content, sections
from sitecomb.extract.markdown.characters import one_line
from sitecomb.extract.markdown.document import HtmlPart, from_document, html_parts_of, tree_of
from sitecomb.extract.markdown.links import pages_behind
from sitecomb.extract.markdown.rendering import simplified
from sitecomb.extract.sections.passages import SectionText, plain_texts, section_texts
from sitecomb.outputs.documents import ContentOutput, unread
from sitecomb.outputs.text import language
from sitecomb.outputs.text.local_links import base_of
from sitecomb.ranking import schema, words
from sitecomb.saved import corpus

_LONGEST_LABEL = 120
_LONGEST_TITLE = 300


class Indexed(NamedTuple):
    """What the index takes of one document."""

    sections: list[tuple[str, str, str, str, bytes]]  # `above`, `heading`, `body`, `forms`, `shown`
    title: str
    page: str
    stemmer: str
    labels: list[tuple[str, str]]  # the page that each link leads to, and the stems of its words


@dataclass(frozen=True, kw_only=True)
class SectionsToIndex(ContentOutput):
    """Hands each document's sections to the process that writes the index."""

    name = "search"
    extract = Extract.TREE
    keeps_rows = names_archives = False

    def effects(self, content: Content) -> Iterable[Effect]:
        fetched = content.fetched
        if fetched is None:
            yield from self.without_body(content)
            return
        reader, url = _Reader(content.fetched_at), fetched.capture.url
        if record := fetched.capture.record:
            title, declared = record.get("title"), record.get("language")
            if chunks := record.get(corpus.CHUNKS):
                reader.texts += (
                    SectionText(c["fragment"], c["headings"], c["text"]) for c in chunks
                )
            else:
                reader.read_parts(html_parts_of(record["markdown"], base_of(url)))
            reader.texts += plain_texts(dict.fromkeys(record[corpus.ADDED]))
        elif content.document.type.family == "page":
            tree = fetched.take_tree()
            base, (title, declared) = base_of(url, tree), main_content.title_and_language(tree)
            sections.mark(tree)
            reader.read(main_content.extract(tree), base)
        elif found := from_document(*content.file(), base=base_of(url), keeps_html=True):
            title, declared = found.title, None
            reader.read_parts(found.html_parts)
            if found.gap and fetched.body.read().strip():
                reason = Reason.TOO_LARGE if found.is_too_large else Reason.UNREADABLE
                yield Problem(reason, found.gap)
        else:
            yield unread(content.document.type)
            return
        stated = (one_line(each) if isinstance(each, str) else "" for each in (title, declared))
        yield Write(self.name, marshal.dumps(tuple(reader.indexed(content.url, *stated))), ())


class _Reader:
    """Gathers the sections and the links of one document."""

    def __init__(self, fetched_at: str | None) -> None:
        self._fetched_at = fetched_at
        self.texts: list[SectionText] = []
        self._links: set[tuple[str, str]] = set()
        self._linked = 0  # characters
        self._outline = sections.Outline()

    def read(self, root: Element, base: str, page: int | None = None) -> None:
        links = [(a.attr("href") or "", a.text) for a in root.iter_elements("a")]
        self._linked += sum([len(label) for href, label in links if href])
        distinct = {(href.partition("#")[0], label) for href, label in links}
        targets = pages_behind({href for href, _ in distinct if href}, base)
        self._links.update((targets[href], label) for href, label in distinct if href in targets)
        # Only their words are wanted. Elsewhere, links may be all that parts two words.
        content = simplified(root.strip_tags("code a, dt a"), base, in_place=True)
        for struck in list(content.tree.iter_elements("del")):
            if struck.text.strip():
                # In an excerpt, an old price must not read as the present one.
                struck.insert(0, Text("~~"))
                struck.append(Text("~~"))
        self.texts += section_texts(self._outline, content, page)

    def read_parts(self, parts: Iterable[HtmlPart]) -> None:
        for part in parts:
            self.read(tree_of(part.html), part.base, part.page)

    def indexed(self, url: str, title: str, declared: str) -> Indexed:
        # A few sections tell the language well enough to choose a stemmer.
        sample = "\n".join(each.text for each in self.texts[:: 1 + len(self.texts) // 4])
        stemmer = words.stemmer_for(language.likeliest(language.weigh(sample, declared or None)))
        page = schema.page_key(base_of(url))
        headings = (each.headings[0] for each in self.texts if each.headings)
        title = title[:_LONGEST_TITLE] or next(headings, "") or _name_of(url)
        found = list(self._sections(url, title, stemmer, page))
        targets = {url: schema.page_key(url) for url, _ in self._links}
        labels = {
            (targets[url], words.stems_in(label[:_LONGEST_LABEL], stemmer))
            for url, label in self._links
            if targets[url] != page
        }
        return Indexed(found, words.stems_in(title, stemmer), page, stemmer, sorted(labels))

    def _sections(
        self, url: str, title: str, stemmer: str, page: str
    ) -> Iterator[tuple[str, str, str, str, bytes]]:
        is_contents = 2 * self._linked > sum(len(each.text) for each in self.texts)
        for number, (fragment, headings, text, is_start) in enumerate(self.texts):
            # A section's later parts are under its heading, and are not what that names.
            above, own = (headings[:-1], headings[-1:]) if is_start else (headings, [])
            shown: list[object] = [url + fragment, title, headings, text, stemmer, page, is_start]
            shown += [self._fetched_at, is_contents]
            yield (
                words.stems_in(" ".join(above), stemmer),
                words.stems_in(" ".join(own), stemmer),
                words.stems_in(text, stemmer),
                words.forms_in(text if number else f"{title} {text}"),
                json.dumps(shown, ensure_ascii=False).encode(errors="replace"),
            )


def _name_of(url: str) -> str:
    return (urls.name(url) if urls.is_web(url) else os.path.basename(url)) or url
