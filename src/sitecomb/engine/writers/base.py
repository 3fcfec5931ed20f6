from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from sitecomb.engine.crawl import Crawl
from sitecomb.engine.summary import ExitCode
from sitecomb.observer import Observer
from sitecomb.outputs.result_files import Sink


class Stage(NamedTuple):
    crawl: Crawl
    observer: Observer
    sink: Sink


class OutputSummary(NamedTuple):
    """What one output adds to the summary."""

    headline: str
    details: Sequence[str] = ()
    exit_code: ExitCode = ExitCode.FINISHED


class Writer(ABC):
    @abstractmethod
    def step(self, final: bool) -> None:
        """Write what is ready. Called after each commit, and once when the crawl has ended."""

    @abstractmethod
    def closing(self) -> OutputSummary: ...
