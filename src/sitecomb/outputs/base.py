"""What the engine asks of an output."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from sitecomb.model import Document, Effect, Need, Task
from sitecomb.options import Settings


class Content(NamedTuple):
    """A body that has just been fetched."""

    suggested_name: str | None


class Destination(NamedTuple):
    folder: Path
    layout: str


@dataclass(frozen=True, kw_only=True)
class Output(Settings, ABC):
    """Its options, and two pure questions. It is copied to the parser processes."""

    name: ClassVar[str]
    # Whether pages that a directory listing names are worth a request for their links.
    opens_listed_pages: ClassVar[bool] = True

    @property
    def destination(self) -> Destination | None:
        """Where its `Place` effects go, if it has any."""
        return None

    @abstractmethod
    def need(self, task: Task) -> Need:
        """How much must be fetched for this URL to be a result."""

    @abstractmethod
    def effects(self, url: str, document: Document, content: Content | None) -> Iterable[Effect]:
        """What to record for a result. There is no content if it is unchanged or was not needed."""
