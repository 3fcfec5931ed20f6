"""gcrawler, which is `map` over a whole host."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from sitecomb.config.job import Job
from sitecomb.config.options import whole
from sitecomb.dropins.base import (
    Tool,
    Translation,
    assume_http,
    naming_options,
    own,
    timeout_of,
    truth,
)
from sitecomb.outputs.site_map import SiteMap

_pair = partial(own, metavar="true|false")
_boolean = truth("true", "false")


@dataclass(frozen=True, kw_only=True)
class GCrawler(Tool):
    """Print each page of a host with its assets, as JSON.

    Exits with 0, or with 1 for bad arguments.
    """

    name = "gcrawler"
    argument = ("url", "URL")
    examples = """
        sitecomb as gcrawler example.org > map.json
        sitecomb as gcrawler --print-errors true --timeout-millis 2000 example.org
    """

    url: str
    print_errors: bool = _pair(False, _boolean, "Name each URL that fails, on stderr.")
    halt_on_error: bool = _pair(False, _boolean, "Stop at the first URL that fails.")
    normalize_urls: bool = _pair(True, _boolean, "Take /a? and /a as one page.")
    timeout_millis: int = own(5000, whole(0), "Time to connect, and time without progress.")
    concurrency: int | None = own(None, whole(1, 1000), "Requests in flight. [default: 4]")

    def translate(self) -> Translation:
        settings: dict[str, Any] = self.politeness()
        if self.concurrency:
            # There is one host, so its share is all that there is.
            settings |= {"concurrency": self.concurrency, "connections": self.concurrency}
        with naming_options({"seeds": "URL"}):
            job = Job(
                seeds=(assume_http(self.url),),
                scope="host",
                halt_on_error=self.halt_on_error,
                keep_empty_query=not self.normalize_urls,
                timeout=timeout_of(self.timeout_millis),
                **settings,
            )
        return Translation(job, [SiteMap()])
