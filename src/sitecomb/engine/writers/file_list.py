from collections.abc import Iterable, Iterator

from sitecomb.engine.writers.base import Stage, Writer
from sitecomb.outputs.file_list import FileList, Item
from sitecomb.store.state import Result


class ListWriter(Writer):
    def __init__(self, listing: FileList, stage: Stage) -> None:
        self._listing = listing
        self._stage = stage
        self._results = stage.crawl.results(listing)
        self._count = 0

    def step(self, final: bool) -> None:
        sink = self._stage.sink
        if self._listing.format == "text" and sink.final_name is None:
            sink.write(result.url for result in self._counted(self._results.new(final=final)))
        elif final and self._listing.format == "text":
            sink.write(result.url for result in self._counted(self._results.by_url()))
        elif final:
            items = (
                Item.of(r.url, r.data, r.listed) for r in self._counted(self._results.by_url())
            )
            sink.write(self._listing.lines(items))

    def _counted(self, results: Iterable[Result]) -> Iterator[Result]:
        for result in results:
            self._count += 1
            yield result
