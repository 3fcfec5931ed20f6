from collections import deque
from collections.abc import Iterator
from typing import Any

from sitecomb.cli.closing import Closing
from sitecomb.cli.display import Display
from sitecomb.cli.flags import build, build_job
from sitecomb.cli.runner import run
from sitecomb.cli.sink import checked_target, open_sink
from sitecomb.engine.crawl import Crawl
from sitecomb.engine.results import Results
from sitecomb.engine.summary import ExitCode
from sitecomb.outputs.site_map import Entry, SiteMap
from sitecomb.units import show_count


class _Pages:
    """A map's lines, as each page and everything that it must wait for is settled."""

    def __init__(self, site_map: SiteMap, results: Results) -> None:
        self._map = site_map
        self._results = results
        # The page that is waiting holds up those behind it, which stay in the crawl's state.
        self._waiting: Entry | None = None
        self._unsettled: deque[str] = deque()
        self.count = 0
        # For each broken target: why, the first page that has it, and how many do.
        self.broken: dict[str, tuple[str, str, int]] = {}

    def lines(self, final: bool) -> Iterator[str]:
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
            self.count += 1
            yield from self._map.lines(entry, self._broken_on(entry) if self._map.check else {})

    def _broken_on(self, entry: Entry) -> dict[str, str]:
        problems = self._results.broken(entry.assets + entry.links)
        reasons = {target: problem.describe() for target, problem in problems.items()}
        for target, reason in reasons.items():
            _, first, count = self.broken.get(target, (reason, entry.url, 0))
            self.broken[target] = reason, first, count + 1
        return reasons


def run_map(values: dict[str, Any]) -> int:
    site_map = build(SiteMap, values)
    job = build_job(values)
    target = checked_target(site_map.output)
    is_array = site_map.format == "json"

    def drive(crawl: Crawl, display: Display) -> Closing:
        pages = _Pages(site_map, crawl.results(site_map))
        with open_sink(target, crawl, display) as sink:
            sink.write(site_map.header)
            for final in crawl.run():
                # The comma leads, so that each entry is a whole line as soon as it is known.
                sink.write(
                    f"{'[' if pages.count == 1 else ','}{line}" if is_array else line
                    for line in pages.lines(final)
                )
            sink.write(["]" if pages.count else "[]"] if is_array else [])
        headline = f"{show_count(pages.count, 'page')} mapped"
        if site_map.check:
            headline += f", {show_count(len(pages.broken), 'broken target')}"
        details = [
            f"broken: {url} ({reason}), on {first}"
            + (f" and {show_count(count - 1, 'other page')}" if count > 1 else "")
            for url, (reason, first, count) in sorted(pages.broken.items())
        ]
        code = ExitCode.NOT_AS_HOPED if pages.broken else ExitCode.FINISHED
        return Closing(headline=headline, details=details, exit_code=code)

    return run(job, site_map, values, drive)
