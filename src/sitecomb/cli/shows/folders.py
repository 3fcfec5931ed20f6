"""`get` and `archive`, whose results the engine itself puts on disk."""

from sitecomb.cli.closing import Closing
from sitecomb.cli.shows.base import Show
from sitecomb.engine.writers.base import Stage
from sitecomb.outputs.base import Output
from sitecomb.units import show_count


class FolderShow(Show):
    def __init__(self, output: Output, stage: Stage) -> None:
        self._output = output
        self._results = stage.crawl.results(output)

    def step(self, final: bool) -> None:
        pass

    def closing(self) -> Closing:
        if self._output.destination:
            return Closing(f"{show_count(self._results.saved(), 'file')} in {self._output.home}")
        count = sum(1 for _ in self._results.by_url())
        return Closing(f"{show_count(count, 'URL')} archived in {self._output.home}")
