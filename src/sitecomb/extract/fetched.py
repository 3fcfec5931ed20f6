"""Holds a response's decoded body in a parser process, with what has been read from it."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from sitecomb.common.model import RENDERED, Capture, Extract, Prose

if TYPE_CHECKING:
    from turbohtml import Document as Tree

    from sitecomb.documents.text import PageText
    from sitecomb.links.html import Page


class Body(NamedTuple):
    """Holds a decoded body: in memory, or as the path of a large one."""

    content: bytes | str
    size: int
    sha256: str
    start: bytes

    def read(self, most: int = -1) -> bytes:
        """Return the body, or at least so much of its start."""
        if isinstance(self.content, bytes):
            return self.content
        with open(self.content, "rb") as file:
            return file.read(most)


class Fetched:
    """Parses a body at most once. The readers are imported late, as only parsers need them."""

    def __init__(self, capture: Capture, body: Body, new_path: Callable[[], str]) -> None:
        self.capture = capture
        self.body = body
        self.new_path = new_path
        self.page: Page | None = None  # if its links have been read

    def parse(self) -> "Page":
        """Return the page, as its scripts left it if it was rendered."""
        if self.page is None:
            from sitecomb.links.html import Page

            self.page = Page(*self._markup(), self.capture.url)
        return self.page

    def take_tree(self) -> "Tree":
        """Return a tree that the caller may change. Whoever asks next gets a new one."""
        from sitecomb.links import html

        page, self.page = self.page, None
        return page.tree if page else html.parse(*self._markup())

    @cached_property
    def page_text(self) -> "PageText":
        from sitecomb.documents import text

        return text.page_parts(self.take_tree())

    @cached_property
    def prose(self) -> Prose:
        from sitecomb.extract import language

        return language.judge(self.page_text)

    def prepare(self, extract: Extract) -> Iterator[None]:
        """Work that much out ahead of the outputs, pausing after each step.

        No tree is kept over a pause, as even a small page can make a large one.
        """
        if extract is Extract.TREE:
            return
        if extract >= Extract.TEXT:
            _ = self.page_text
        self.page = None
        yield
        if extract is Extract.PROSE:
            _ = self.prose
            yield

    def _markup(self) -> tuple[bytes, str]:
        if self.capture.rendered is not None:
            return self.capture.rendered, RENDERED
        return self.body.read(), self.capture.head.get("content-type")
