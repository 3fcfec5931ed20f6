"""Defines the rules that a feature can add to a plan. They are pure, and the parsers share them."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Protocol

from sitecomb.common.model import Document, Reason, Role, Task
from sitecomb.extract.fetched import Fetched
from sitecomb.links import Link
from sitecomb.store.frontier import Frontier, Record
from sitecomb.store.state import State

if TYPE_CHECKING:
    from sitecomb.links.html import Page


class ContentRule:
    """Judges pages by their text. This base class lets every page through."""

    reads_pages = False

    def describe(self, document: Document, fetched: Fetched) -> Document:
        """Add to a page's document what the rule needs to know of it."""
        return document

    def can_judge(self, document: Document) -> bool:
        """Whether a stored document has that."""
        return True

    def refusal(self, role: Role, document: Document) -> Reason | None:
        """Say why the page is no result, if it is not."""
        return None

    def strays(self, role: Role, document: Document) -> bool:
        """Whether the page is so far from what is wanted that its links count for less."""
        return False

    def is_dead_end(self, page: Record) -> bool:
        """Whether the links of such a page count for nothing."""
        return False

    def is_due_again(self, record: Record, before: Task) -> bool:
        """Whether a page that it refused would now pass."""
        return False


class SafetyRule(ABC):
    """Keeps a crawl from following the links whose requests may change the site."""

    @abstractmethod
    def mark(self, pages: list["Page"], url: str, lines: list[str]) -> list[str]:
        """Return a page's links with its buttons marked. It may come as sent and as rendered."""

    @abstractmethod
    def remember(self, state: State, lines: list[str]) -> None:
        """Store those marks, in the transaction in which the page's links are followed."""

    @abstractmethod
    def may_follow(self, page: Record, link: Link) -> bool | None:
        """Whether a link that looks like a button may be followed. None for any other link."""

    @abstractmethod
    def needs_all_parameters(self, url: str) -> bool:
        """Whether the URL must be judged as it is, with none of its parameters dropped."""


class LocalSite(Protocol):
    """Answers for a site whose files are on this machine."""

    def answer(
        self, frontier: Frontier, url: str, most_bytes: int
    ) -> tuple[int, list[tuple[str, str]], bytes] | None:
        """Return a status, headers and a body, or None if the URL is another host's to answer."""
