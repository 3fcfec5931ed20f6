"""A page as a user's code sees it, and the form in which it waits in the state."""

import base64
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Literal

from isal import isal_zlib
from turbohtml import Document

from sitecomb.api.results import Chunk
from sitecomb.applications import APPLICATIONS
from sitecomb.common import urls
from sitecomb.common.model import RENDERED, Hop, Text
from sitecomb.engine.output.content import Content
from sitecomb.links import html
from sitecomb.outputs.site_map import assets_among, links_among
from sitecomb.outputs.text.selectors import TextChoices

if TYPE_CHECKING:
    from sitecomb.outputs.text.reading import ReadText

_NOT_PACKED = ("_rendered", "change")
_SECRET_HEADER = re.compile(r"cookie|authorization|authentication")
# A PDF has these for a hyphen that ends a line, and for glyphs with no known meaning.
_CLEAN = {0xFFFE: "-\n"} | dict.fromkeys((*range(9), *range(14, 32)))


@dataclass(frozen=True, kw_only=True, repr=False)
class Page:
    """A page or document that was fetched."""

    url: str
    status: int
    headers: Mapping[str, str]  # names in lower case; without cookies or credentials
    type: str | None  # the media type
    is_html: bool
    title: str
    text: str
    links: list[str]
    assets: list[str]
    body: bytes  # as it was served, without its content coding
    depth: int = 0  # links from a seed
    parent: str | None = None  # the URL through which it was found
    # Against the last finished pass, so None without a state.
    change: Literal["new", "changed", "unchanged"] | None = field(default=None, compare=False)
    _fetched_at: str | None = field(default=None, compare=False)
    _rendered: bytes | None = field(default=None, compare=False)
    _name: str = field(default="", compare=False)  # of the file
    _own_pages: list[str] | None = field(default=None, compare=False)  # from the user's reader

    def __repr__(self) -> str:
        return f"<Page {self.url}>"

    def __hash__(self) -> int:
        return hash(self.url)

    @cached_property
    def tree(self) -> Document:
        """The parsed HTML, for CSS selectors and XPath. It is empty for any other type."""
        return html.parse(*self._markup)

    @cached_property
    def html(self) -> str:
        """After its scripts, if it was rendered. It is empty for any other type."""
        # Importing it registers the codecs.
        import turbohtml.detect  # noqa: F401

        return self._markup[0].decode(f"whatwg-{self.tree.encoding}", "replace").lstrip("\ufeff")

    @property
    def markdown(self) -> str:
        """The main content as Markdown, as `text` gives it. It is worked out when asked for."""
        return self._content[0]

    @property
    def main_text(self) -> str:
        """The same content as plain text."""
        return self._content[1]

    @property
    def pages(self) -> list[str]:
        """The text of each page, slide or sheet of a document. It is empty if there are none."""
        return self._content[2] if self._own_pages or not self.is_html else []

    @cached_property
    def chunks(self) -> list[Chunk]:
        """The sections of the main content, as `text` with `chunks` gives them."""
        from sitecomb.outputs.text import language, rows
        from sitecomb.outputs.text.output import CHUNK_SIZE

        read, _ = self._read(TextChoices(chunk_size=CHUNK_SIZE))
        weights = language.weigh(read.text, read.metadata.language, self._page_weights)
        described = {"type": self.type, "fetched_at": self._fetched_at, **rows.stated_in(read)}
        described["language"] = language.likeliest(weights)
        records = (rows.values_of(each, described) for each in read.portions)
        return [Chunk.of({"url": self.url + at, "aliases": [], **values}) for at, values in records]

    @cached_property
    def _content(self) -> tuple[str, str, list[str]]:
        read, pages = self._read(TextChoices())
        markdown = "".join(each.markdown for each in read.portions)
        return markdown, read.text if self._own_pages is None else self.text, pages

    def _read(self, asked: TextChoices) -> tuple["ReadText", list[str]]:
        """Return the main content, and the text of each page of a document."""
        from sitecomb.extract.main_content import Metadata
        from sitecomb.outputs.text import reading

        if self._own_pages is not None:
            lines = "".join(f"<p>{escape(line)}</p>" for line in self.text.splitlines())
            tree = html.parse(lines.encode(errors="replace"), RENDERED)
            read = reading.read_page(asked._replace(whole_page=True), tree, self.url)
            return read._replace(metadata=Metadata(self.title, None, None, None)), self._own_pages
        if self.is_html:
            return reading.read_page(asked, html.parse(*self._markup), self.url), []
        file = self.body, self._name, self.headers.get("content-type", "")
        if (both := reading.read_document(asked, file, self.url)) is None:
            return reading.ReadText([], Metadata(None, None, None, None)), []
        return both[0], both[1].pages

    def _page_weights(self) -> dict[str, int]:
        from sitecomb.documents.text import page_parts
        from sitecomb.extract.language import judge

        return judge(page_parts(html.parse(*self._markup))).weights

    @property
    def _markup(self) -> tuple[bytes, str]:
        if self._rendered is not None:
            return self._rendered, RENDERED
        return self.body if self.is_html else b"", self.headers.get("content-type", "")


def page_of(content: Content, text: Text | None, *, is_own: bool = False) -> Page:
    """`text` is that of a document; a page has its own. `is_own` if the user's reader gave it."""
    capture, kind = content.capture, content.document.type
    assert capture
    is_html, body = kind.family == "page", content.body()
    title, words = content.title_and_text() if is_html else (text.title if text else "", "")
    if text:
        words = "\n\n".join(passage.text for passage in text.passages).translate(_CLEAN)
    references = content.references()
    if is_html and content.document.links is None:
        # The crawl had no use for its links.
        markup = (capture.rendered, RENDERED) if capture.rendered is not None else None
        parsed = html.Page(*markup or (body, capture.head.get("content-type")), capture.url)
        references = [(Hop(line[0]), line[1:]) for line in APPLICATIONS.link_lines(parsed)]
    return Page(
        url=content.url,
        # A download that was resumed is whole by now.
        status=200 if capture.head.status == 206 else capture.head.status,
        headers={
            name: value.replace("\n", ", ")
            for name, value in capture.head.fields.items()
            if not _SECRET_HEADER.search(name)
        },
        type=kind.mime,
        is_html=is_html,
        title=title,
        text=words,
        links=links_among(references),
        assets=assets_among(references),
        body=body,
        depth=min(content.task.depth, content.task.depth_away),
        parent=capture.parent,
        _fetched_at=content.fetched_at,
        _rendered=capture.rendered,
        _name=content.suggested_name or urls.name(content.url),
        _own_pages=[each.text for each in text.passages if each.page] if text and is_own else None,
    )


def pack(page: Page) -> str:
    """Not a pickle: a state may come from someone else."""
    fields = {name: value for name, value in vars(page).items() if name not in _NOT_PACKED}
    fields["body"] = len(page.body)
    whole = b"".join([json.dumps(fields).encode(), b"\n", page.body, page._rendered or b""])
    return base64.b64encode(isal_zlib.compress(whole, 1)).decode()


def unpack(packed: str) -> Page:
    line, _, rest = isal_zlib.decompress(base64.b64decode(packed)).partition(b"\n")
    fields = json.loads(line)
    size = fields.pop("body")
    return Page(**fields, body=rest[:size], _rendered=rest[size:] or None)
