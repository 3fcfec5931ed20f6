from abc import ABC, abstractmethod
from typing import NamedTuple

from sitecomb.engine.crawl import Crawl
from sitecomb.engine.observer import Observer
from sitecomb.engine.writers.sink import Sink
from sitecomb.job import Job


class Stage(NamedTuple):
    job: Job
    crawl: Crawl
    display: Observer
    sink: Sink


class Writer(ABC):
    @abstractmethod
    def step(self, final: bool) -> None:
        """Write what is ready. Called after each commit, and once when the crawl has ended."""
