"""What the engine asks of an output."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol

from sitecomb.media import FileType
from sitecomb.model import Document, Effect, Hop, Need, Reason, Task, Text
from sitecomb.options import Settings


class Content(Protocol):
    """A result as an output sees it. Each part is worked out only if it is asked for."""

    @property
    def url(self) -> str: ...
    @property
    def document(self) -> Document: ...
    @property
    def has_body(self) -> bool:
        """False if it is unchanged, or no output needed it."""

    @property
    def suggested_name(self) -> str | None: ...
    def text(self) -> Text | None:
        """None if it holds no text. Needs the body."""

    def references(self) -> list[tuple[Hop, str]]:
        """What it links to and embeds, each kind in document order."""


class Destination(NamedTuple):
    folder: Path
    layout: str


@dataclass(frozen=True, kw_only=True)
class Output(Settings, ABC):
    """Its options, and a few pure questions. It is copied to the parser processes."""

    name: ClassVar[str]
    # Whether pages that a directory listing names are worth a request for their links.
    opens_listed_pages: ClassVar[bool] = True
    takes_listings: ClassVar[bool] = False
    takes_files: ClassVar[bool] = True
    # Images, styles and scripts that pages embed.
    takes_assets: ClassVar[bool] = True
    # Whether its row comes from the text, and so must be kept for a 304 to be of use.
    reads_text: ClassVar[bool] = False
    # The largest body that it takes unless --max-bytes says otherwise.
    most_bytes: ClassVar[int | None] = None

    @property
    def destination(self) -> Destination | None:
        """Where its `Place` effects go, if it has any."""
        return None

    @property
    def checks_links(self) -> bool:
        """Whether it wants an answer from what pages link to, even beyond the scope."""
        return False

    def refuses(self, kind: FileType, name: str) -> Reason | None:
        """Why a file of this type is of no use to it."""
        return None if self.takes_files or kind.family == "page" else Reason.NOT_A_PAGE

    @abstractmethod
    def need(self, task: Task) -> Need:
        """How much must be fetched for this URL to be a result."""

    @abstractmethod
    def effects(self, content: Content) -> Iterable[Effect]:
        """What to record for a result."""
