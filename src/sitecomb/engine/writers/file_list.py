from collections.abc import Iterable, Iterator

from sitecomb.engine.writers.base import OutputSummary, Stage, Writer
from sitecomb.outputs.file_list import FileList, Item
from sitecomb.store.state import Result
from sitecomb.units import show_count


class ListWriter(Writer):
    def __init__(self, listing: FileList, stage: Stage) -> None:
        self._listing = listing
        self._sink = stage.sink
        self._results = stage.crawl.results(listing)
        self._count = 0

    def step(self, final: bool) -> None:
        if self._listing.format == "text" and self._sink.path is None:
            self._sink.write(r.url for r in self._counted(self._results.new(final=final)))
        elif final and self._listing.format == "text":
            self._sink.write(r.url for r in self._counted(self._results.by_url()))
        elif final:
            results = self._counted(self._results.by_url())
            self._sink.write(self._listing.lines(Item.of(r.url, r.data, r.listed) for r in results))

    def closing(self) -> OutputSummary:
        return OutputSummary(f"{show_count(self._count, 'file')} listed{self._sink.where()}")

    def _counted(self, results: Iterable[Result]) -> Iterator[Result]:
        for result in results:
            self._count += 1
            yield result
