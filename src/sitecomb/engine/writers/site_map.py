from collections import deque
from collections.abc import Iterator

from sitecomb.engine.summary import ExitCode
from sitecomb.engine.writers.base import OutputSummary, Stage, Writer
from sitecomb.outputs.site_map import Entry, SiteMap
from sitecomb.units import show_count


class MapWriter(Writer):
    def __init__(self, site_map: SiteMap, stage: Stage) -> None:
        self._map = site_map
        self._sink = stage.sink
        self._results = stage.crawl.results(site_map)
        # A page that waits for its targets holds up those behind it, which stay in the state.
        self._waiting: Entry | None = None
        self._unsettled: deque[str] = deque()
        self._count = 0
        # For each broken target: why, the first page that has it, and how many do.
        self._broken: dict[str, tuple[str, str, int]] = {}
        self._sink.write(site_map.header)

    def step(self, final: bool) -> None:
        if self._map.format != "json":
            self._sink.write(self._lines(final))
            return
        # The comma leads, so that each entry is a whole line as soon as it is known.
        self._sink.write(("[" if self._count == 1 else ",") + line for line in self._lines(final))
        if final:
            self._sink.write(["]" if self._count else "[]"])

    def closing(self) -> OutputSummary:
        headline = f"{show_count(self._count, 'page')} mapped{self._sink.where()}"
        if self._map.check:
            headline += f", {show_count(len(self._broken), 'broken target')}"
        details = [
            f"broken: {url} ({reason}), on {first}"
            + (f" and {show_count(count - 1, 'other page')}" if count > 1 else "")
            for url, (reason, first, count) in sorted(self._broken.items())
        ]
        code = ExitCode.NOT_AS_HOPED if self._broken else ExitCode.FINISHED
        return OutputSummary(headline, details, code)

    def _lines(self, final: bool) -> Iterator[str]:
        new = self._results.new(final=final)
        while True:
            if self._waiting is None:
                if (result := next(new, None)) is None:
                    return
                self._waiting = Entry.of(result.url, result.data)
                if self._map.check:
                    self._unsettled = deque(self._waiting.assets + self._waiting.links)
            while self._unsettled and (final or self._results.is_settled(self._unsettled[0])):
                self._unsettled.popleft()
            if self._unsettled:
                return
            entry, self._waiting = self._waiting, None
            self._count += 1
            yield from self._map.lines(entry, self._broken_on(entry) if self._map.check else {})

    def _broken_on(self, entry: Entry) -> dict[str, str]:
        problems = self._results.broken(entry.assets + entry.links)
        reasons = {target: problem.describe() for target, problem in problems.items()}
        for target, reason in reasons.items():
            _, first, count = self._broken.get(target, (reason, entry.url, 0))
            self._broken[target] = reason, first, count + 1
        return reasons
