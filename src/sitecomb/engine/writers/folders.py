"""`get` and `archive`, whose results the engine itself puts on disk."""

from sitecomb.engine.writers.base import OutputSummary, Stage, Writer
from sitecomb.outputs.base import Output
from sitecomb.units import show_count


class FolderWriter(Writer):
    def __init__(self, output: Output, stage: Stage) -> None:
        self._output = output
        self._results = stage.crawl.results(output)

    def step(self, final: bool) -> None:
        pass

    def closing(self) -> OutputSummary:
        home = self._output.home
        if self._output.destination:
            return OutputSummary(f"{show_count(self._results.saved(), 'file')} in {home}")
        return OutputSummary(f"{show_count(self._results.count(), 'URL')} archived in {home}")
