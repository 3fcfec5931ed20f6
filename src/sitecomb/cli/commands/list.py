from typing import Any

from sitecomb.cli.closing import Closing
from sitecomb.cli.display import Display
from sitecomb.cli.flags import build, build_job
from sitecomb.cli.runner import run
from sitecomb.cli.sink import checked_target, open_sink
from sitecomb.engine.crawl import Crawl
from sitecomb.outputs.file_list import FileList, Item


def run_list(values: dict[str, Any]) -> int:
    listing = build(FileList, values)
    job = build_job(values)
    target = checked_target(listing.output)

    def stream(crawl: Crawl, display: Display) -> Closing:
        results = crawl.results(listing)
        with open_sink(None, crawl, display) as sink:
            for final in crawl.run():
                sink.write(result.url for result in results.new(final=final))
        return Closing("listed")

    def write_sorted(crawl: Crawl, display: Display) -> Closing:
        crawl.run_to_end()
        display.stop()
        items = (Item.of(r.url, r.data, r.listed) for r in crawl.results(listing).by_url())
        with open_sink(target, crawl, display) as sink:
            sink.write(listing.lines(items))
        return Closing(f"listed in {target}" if target and not crawl.was_cut_short else "listed")

    streams = listing.format == "text" and target is None
    return run(job, listing, values, stream if streams else write_sorted)
