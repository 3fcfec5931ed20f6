from abc import abstractmethod

from sitecomb.cli.closing import Closing
from sitecomb.engine.writers.base import Writer


class Show(Writer):
    """A writer that also has its say in the summary."""

    @abstractmethod
    def closing(self) -> Closing: ...
