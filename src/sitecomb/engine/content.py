"""A result's content, as outputs are shown it."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sitecomb import urls
from sitecomb.model import Document, Head, Hop, Passage, Text
from sitecomb.read import headers, links

if TYPE_CHECKING:
    from sitecomb.read.html import Page

_HOPS = {hop.value: hop for hop in Hop}


class Body(NamedTuple):
    """Decoded: in memory, or the path of a large one."""

    content: bytes | str
    size: int
    sha256: str
    start: bytes

    def read(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else Path(self.content).read_bytes()


class Fetched(NamedTuple):
    head: Head
    body: Body
    page: "Page | None" = None  # if it has been parsed already


class Content(NamedTuple):
    url: str
    document: Document
    fetched: Fetched | None = None

    @property
    def has_body(self) -> bool:
        return self.fetched is not None

    @property
    def suggested_name(self) -> str | None:
        return self.fetched and headers.file_name(self.fetched.head)

    def text(self) -> Text | None:
        # Only a parser process gets here, and only it should pay for these imports.
        from sitecomb.read import documents, html, text

        assert self.fetched
        head, body, page = self.fetched
        content_type = head.get("content-type")
        if self.document.type.family != "page":
            name = self.suggested_name or urls.name(self.url)
            return documents.read_text(body.content, name, content_type)
        tree = page.tree if page else html.parse(body.read(), content_type)
        return Text([Passage(text.page_text(tree))])

    def references(self) -> list[tuple[Hop, str]]:
        lines = links.unpack(self.document.links) if self.document.links else []
        return [(_HOPS[line[0]], line[1:].partition("\t")[0]) for line in lines]
