"""Works out the texts by which two versions of a page or a document are compared.

Finding a page's main text costs several times what saving it does, so a first pass finds none.
When the bytes of a URL first differ, its old text is read from the copy that an output still has.
From then on the state has it. Only a rendered page is read at once, as no copy of it is kept.
"""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby
from urllib.parse import unquote

from sitecomb import limits, media, urls
from sitecomb.engine.policy.plan import Plan
from sitecomb.model import Capture, Document, Hop, Task, VersionText
from sitecomb.outputs.content import Content, Fetched
from sitecomb.read import coding, documents, html, links, volatile
from sitecomb.store import versions

# Pages link to these as a matter of course.
_NO_DOWNLOADS = ("css", "js", "rss", "atom")
_CELL = re.compile(r"[\t\n]")


def is_read(document: Document) -> bool:
    """Whether such a body has a text that is worth comparing."""
    has_text = document.is_listing or media.promises_text(document.type)
    return has_text and (document.facts.size or 0) <= limits.COMPARED_BYTES


def texts(plan: Plan, task: Task, document: Document, fetched: Fetched) -> list[VersionText]:
    """Return the text of a body that differs from the last version, and of that if it is needed."""
    last, found = fetched.capture.last_version, list[VersionText]()
    if last is None or not is_read(document):
        return found
    if last.sha256 in (None, document.sha256) and fetched.capture.rendered is None:
        return found
    # Whatever a reader makes of a body, the result itself is good. Its bytes then decide.
    with suppress(Exception):
        reader = _Reader(plan, task, document, fetched)
        new = reader.text_of(document, None)
        if new is None:
            return found
        found.append(reader.version(document, new))
        if last.document and last.sha256 != document.sha256:
            copy = last.copy() if last.copy else None
            old = reader.earlier_text(last.document, copy)
            found += [] if old is None else [reader.version(last.document, old)]
    return found


class _Reader:
    """Reads the versions of one URL, all in the same way."""

    def __init__(self, plan: Plan, task: Task, document: Document, fetched: Fetched) -> None:
        self._plan, self._task, self._document, self._fetched = plan, task, document, fetched
        self._listed: list[tuple[str, str]] = []  # the new body's links that its text leaves out

    def text_of(self, document: Document, body: bytes | None) -> str | None:
        """Return the text of that body, or with None of the one just fetched."""
        text, capture = self._known_text(document), self._fetched.capture
        content_type = capture.head.get("content-type")
        if document.is_listing or (text is not None and not self._has_link_lists(document)):
            return text
        if document.type.family != "page":
            data = self._fetched.body.content if body is None else body
            read = documents.read_text(data, f"file.{document.type.extension}", content_type)
            return None if not read or read.gap else "\n".join(p.text for p in read.passages)
        from sitecomb.read import main_content
        from sitecomb.read.main_content.link_lists import listed_links
        from sitecomb.read.markdown import from_html

        tree = self._fetched.take_tree() if body is None else html.parse(body, content_type)
        listed = listed_links(tree)
        if text is None:
            title = main_content.metadata(tree).title or ""
            main = from_html(main_content.extract(tree), capture.url, in_place=True)
            text = f"{title}\n{main.text}"
        shown = set(map(_squeezed, _CELL.split(text)))
        left_out = [(each.words, each.href) for each in listed if _squeezed(each.line) not in shown]
        if body is None:
            self._listed = left_out
        return "\n".join([text, *(words for words, _ in left_out)])

    def earlier_text(self, document: Document, copy: Capture | None) -> str | None:
        """Return the last version's text, from its body or from what an output has made of it."""
        if copy:
            packing = coding.in_transit(copy, urls.name(copy.url))
            return self.text_of(document, b"".join(coding.pieces(copy.body, packing)))
        known = self._known_text(document)
        return known and "\n".join([known, *self._listed_before(document)])

    def version(self, document: Document, text: str) -> VersionText:
        """Return a text as it is stored, with a digest that differs only if the URL has changed."""
        assert document.sha256
        lines = [line.rstrip() for line in text.splitlines() if line.strip()]
        if document.is_listing:
            gist = text
        elif document.type.family == "page":
            files = sorted(set(_linked_files(document)))
            gist = "\n".join([_gist(lines), *files])
            lines += (f"[file] {url}" for url in files)
        else:
            gist = document.sha256
        digest = hashlib.sha256(gist.encode(errors="replace")).hexdigest()[:32]
        text = "\n".join(lines)
        if len(text) > limits.DIFFED_CHARACTERS:
            return VersionText(document.sha256, digest, None)
        packed = versions.pack(self._plan.job.logins.secrets.hide(text))
        return VersionText(document.sha256, digest, packed)

    def _has_link_lists(self, document: Document) -> bool:
        """Whether it is a page of which the user has not chosen the part to compare."""
        is_chosen = any(output.chooses_text for output in self._plan.outputs)
        return document.type.family == "page" and not is_chosen

    def _listed_before(self, earlier: Document) -> Iterator[str]:
        """Yield what a version with no body listed, going by its links and by the new lists.

        A link that has gone was listed if it stood next to one that is. Only its URL is known.
        """
        if not self._listed:
            return
        base = self._fetched.parse().base
        listed = [(words, _steady(urls.resolve(base, href) or "")) for words, href in self._listed]
        before, now = (
            [_steady(link.url) for link in _links(each) if link.hop == Hop.LINK]
            for each in (earlier, self._document)
        )
        added = set(now).difference(before)
        yield from (words for words, url in listed if url not in added)
        kinds = dict.fromkeys(now, "other") | {url: "main" for _, url in listed}
        yield from (url for url in _next_to_main(before, kinds, str) if url not in kinds)

    def _known_text(self, document: Document) -> str | None:
        """Return the text that needs no body: a listing's rows, or what an output has made."""
        if document.is_listing:
            rows = (" ".join(str(part) for part in _row(link) if part) for link in _links(document))
            return "\n".join(sorted(rows))
        content = Content(self._task, document, None, self._plan.job.only_languages)
        made = (output.main_text(content) for output in self._plan.outputs)
        return next((text for text in made if text is not None), None)


def _squeezed(line: str) -> str:
    return "".join(line.split())


def _steady(url: str) -> str:
    return volatile.masked(urls.without_tokens(url))


def _gist(lines: list[str]) -> str:
    return " ".join(map(volatile.masked, lines))


def _next_to_main(lines: list[str], kinds: dict[str, str], key: Callable[[str], str]) -> list[str]:
    """Keep the lines whose kind is "main", and the runs of unknown ones that stand next to them."""
    runs = [(kind, list(run)) for kind, run in groupby(lines, lambda line: kinds.get(key(line)))]
    return [
        line
        for number, (kind, run) in enumerate(runs)
        if kind != "other" and any(k == "main" for k, _ in runs[max(number - 1, 0) : number + 2])
        for line in run
    ]


def _links(document: Document) -> Iterator[links.Link]:
    return map(links.Link.from_line, links.unpack(document.links) if document.links else [])


def _row(link: links.Link) -> tuple[object, ...]:
    return link.url, link.facts.size, link.facts.modified


def _linked_files(document: Document) -> Iterator[str]:
    """Yield the files that a page links to, without the signatures and counters in their URLs."""
    for link in _links(document):
        if link.hop in (Hop.LINK, Hop.FRAME):
            address, _, query = urls.without_tokens(link.url).partition("?")
            if _names_a_download(urls.name(address)):
                yield address
            else:
                named = (pair for pair in query.split("&") if _names_a_download(unquote(pair)))
                yield from (f"{address}?{pair}" for pair in named)


def _names_a_download(name: str) -> bool:
    return media.names_file(name) and media.by_name(name).extension not in _NO_DOWNLOADS
