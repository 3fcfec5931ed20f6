"""What the engine asks of an output."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol

from sitecomb.config import options
from sitecomb.config.job import Filters
from sitecomb.config.options import Settings, option
from sitecomb.layout import Layout
from sitecomb.media import FileType
from sitecomb.model import (
    Capture,
    Document,
    Effect,
    Extract,
    Hop,
    Need,
    Prose,
    Reason,
    Row,
    Task,
    Text,
)


class Content(Protocol):
    """A result as an output sees it. Each part is worked out only if it is asked for."""

    @property
    def url(self) -> str: ...
    @property
    def document(self) -> Document: ...
    @property
    def capture(self) -> Capture | None:
        """The response as it was sent. None if it is unchanged, or no output needed its body."""

    @property
    def suggested_name(self) -> str | None: ...
    def references(self) -> list[tuple[Hop, str]]:
        """What it links to and embeds, each kind in document order."""

    def kept(self, cache_key: str) -> str | None:
        """The data of the row that an earlier pass made in answer to this, if it is unchanged."""

    # The rest need a capture.
    def text(self) -> Text | None:
        """None if it holds no text."""

    def is_archive(self) -> bool:
        """Whether its first bytes are those of a zip, a tar file or the like."""

    def prose(self) -> Prose:
        """Of a page, less what --drop-other-languages drops."""

    def body(self) -> bytes:
        """Without its content coding."""

    def title_and_text(self) -> tuple[str, str]:
        """Of a page. The text is what it shows, less what --drop-other-languages drops."""

    def with_text(self, text: Text) -> "Content":
        """The same result, for which another reader has found the text."""

    def new_path(self) -> str:
        """A name in the staging folder, for an effect too large for memory."""


@dataclass(slots=True)
class Backpressure:
    """Shut by whoever reads an output's rows, while behind. No new request starts meanwhile."""

    is_on: bool = False


class Destination(NamedTuple):
    folder: Path
    layout: Layout


def file_option(help_text: str = "Write to this file.") -> Path | None:
    """The --output of a result that otherwise goes to standard output."""
    help_text += " Its ending picks the format, unless one is given."
    return option(None, options.file, help_text, metavar="FILE", short="-o", group="Output")


@dataclass(frozen=True, kw_only=True)
class Output(Settings, ABC):
    """Its options, and a few pure questions. It is copied to the parser processes."""

    # What has no annotation is no field, though a subclass may make it one.
    name = ""
    takes_files: ClassVar[bool] = True
    # Images, styles and scripts that pages embed.
    takes_assets = True
    takes_only_text = False
    # Whether a zip or tar file, whose text it cannot get at, is reported as unread.
    names_archives: ClassVar[bool] = False
    # Whether its row comes from the body, and so must be kept for a 304 to be of use.
    keeps_rows: ClassVar[bool] = False
    # The largest body that it takes unless --max-bytes says otherwise.
    most_bytes: ClassVar[int | None] = None

    filters: Filters = Filters()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.home:
            options.checked("output", options.folder, self.home)

    def crawl_config(self) -> dict[str, object]:
        return super().crawl_config() | self.filters.crawl_config()

    @cached_property
    def cache_key(self) -> str:
        """What its rows are the answer to."""
        return json.dumps([self.name, self.crawl_config()], sort_keys=True)

    @property
    def opens_listed_pages(self) -> bool:
        """Whether pages that a directory listing names are worth a request for their links."""
        return True

    @property
    def takes_listings(self) -> bool:
        return False

    @property
    def extract(self) -> Extract:
        """What `effects` will ask of a page. Asking for more costs a second parse."""
        return Extract.NOTHING

    @property
    def is_choosy(self) -> bool:
        return self.takes_only_text or not (self.takes_files and self.takes_assets)

    @property
    def home(self) -> Path | None:
        """The folder that it fills, which holds the state unless the job has its own."""
        return self.destination and self.destination.folder

    @property
    def result_file(self) -> Path | None:
        """The file that its rows are written to, if it names one and fills no folder."""
        return None if self.home else getattr(self, "output", None)

    @property
    def destination(self) -> Destination | None:
        """Where its `Place` effects go, if it has any."""
        return None

    @property
    def backpressure(self) -> Backpressure | None:
        return None

    @property
    def checks_links(self) -> bool:
        """Whether it wants an answer from what pages link to, even beyond the scope."""
        return False

    def refuses(self, kind: FileType, name: str) -> Reason | None:
        """Why a file of this type is of no use to it."""
        return None if self.takes_files or kind.family == "page" else Reason.NOT_A_PAGE

    def kept_rows(self, content: Content) -> list[Row]:
        """For a result that is unchanged, and so came with no body."""
        data = content.kept(self.cache_key)
        return [Row(self.name, data)] if data else []

    @abstractmethod
    def need(self, task: Task) -> Need:
        """How much must be fetched for this URL to be a result."""

    @abstractmethod
    def effects(self, content: Content) -> Iterable[Effect]:
        """What to record for a result."""
