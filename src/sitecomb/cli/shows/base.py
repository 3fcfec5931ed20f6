from abc import ABC, abstractmethod
from typing import NamedTuple

from sitecomb.cli.closing import Closing
from sitecomb.cli.display import Display
from sitecomb.cli.sink import Sink
from sitecomb.engine.crawl import Crawl
from sitecomb.job import Job


class Stage(NamedTuple):
    job: Job
    crawl: Crawl
    display: Display
    sink: Sink


class Show(ABC):
    @abstractmethod
    def step(self, final: bool) -> None:
        """Write what is ready. Called after each commit, and once when the crawl has ended."""

    @abstractmethod
    def closing(self) -> Closing: ...
