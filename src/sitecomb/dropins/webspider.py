"""WebSpider, which is `list` and `get` from one pass over a directory listing."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sitecomb import __version__
from sitecomb.common.errors import UsageError
from sitecomb.common.units import parse_duration
from sitecomb.config import options
from sitecomb.config.job import Job
from sitecomb.config.options import whole
from sitecomb.config.seeds import read_seed_list
from sitecomb.dropins.base import NO_TIMEOUT, Tool, Translation, naming_options, own
from sitecomb.engine.output.base import Output, places_of
from sitecomb.jobs.registry import check_apart
from sitecomb.outputs.file_list import FileList
from sitecomb.outputs.mirror.output import Files

_ROBOT = "WebSpider"
_SHORTEST = 0.001
# Go has these, and Python would refuse them or, worse, read them as something else.
_GO_SPELLINGS = {
    r"\z": r"\Z",
    "[:alnum:]": "0-9A-Za-z",
    "[:alpha:]": "A-Za-z",
    "[:ascii:]": r"\x00-\x7f",
    "[:blank:]": r"\t ",
    "[:cntrl:]": r"\x00-\x1f\x7f",
    "[:digit:]": "0-9",
    "[:graph:]": "!-~",
    "[:lower:]": "a-z",
    "[:print:]": " -~",
    "[:punct:]": r"!-/:-@\[-`{-~",
    "[:space:]": r"\s",
    "[:upper:]": "A-Z",
    "[:word:]": "0-9A-Za-z_",
    "[:xdigit:]": "0-9A-Fa-f",
}


def _duration_or_zero(value: object) -> float:
    return parse_duration(str(value)) and options.duration(value)


@dataclass(frozen=True, kw_only=True)
class WebSpider(Tool):
    """List the files under a URL, and download them.

    A flag takes one dash or two, and a switch is turned off with -flag=false. Exits with 0 after
    a crawl, 1 for a bad pattern or list, or 2 for a bad flag.
    """

    name = "webspider"
    has_go_flags = True
    bad_flag = 2
    examples = r"""
        sitecomb as webspider -url https://example.org/pub/ -accept '\.pdf$' -discover-only
        sitecomb as webspider -urls discovered-urls.txt -special-rate
    """

    url: str = own("", options.text, "The folder to start from.", metavar="URL")
    urls: str = own("", options.text, "Download just the URLs in this file.", metavar="FILE")
    discover_only: bool = own(False, options.switch, "Write the list, and download nothing.")
    depth: int = own(3, whole(0), "Levels of folders; 1 is the URL's own.")
    output: Path = own(Path("downloads"), options.path, "Where to save.", metavar="DIR")
    save_list: Path = own(
        Path("discovered-urls.txt"), options.file, "Where to write the list.", metavar="FILE"
    )
    accept: str = own("", options.text, "Keep only files whose URL matches.", metavar="RE")
    reject: str = own("", options.text, "Leave out files whose URL matches.", metavar="RE")
    rate: float | None = own(1.0, options.number, "Requests a second; 0 lifts it.")
    special_rate: bool = own(False, options.switch, "Also keep to the next three.")
    max_requests: int = own(2, whole(1), "Most requests in any time window.")
    time_window: float = own(5.0, options.duration, "Length of that window.")
    block_duration: float = own(10.0, _duration_or_zero, "Silence after a refusal.", metavar="TIME")
    timeout: float = own(
        30.0, _duration_or_zero, "Time to connect, and time without progress.", metavar="TIME"
    )
    ignore_robots: bool = own(False, options.switch, "Disregard robots.txt and nofollow.")
    user_agent: str = own(
        f"{_ROBOT} (sitecomb/{__version__})", options.text, "Who is asking.", metavar="TEXT"
    )
    verbose: bool = own(False, options.switch, "Log each request.")

    def translate(self) -> Translation:
        settings = self.politeness() | self._burst_window()
        settings["timeout"] = self.timeout or NO_TIMEOUT
        settings["user_agent"] = self.user_agent or WebSpider.user_agent
        settings["robots_name"] = _ROBOT
        # As in the list, so that -discover-only names exactly what would be downloaded.
        files = Files(output=self.output, path_template="{site}/{path}", walk_listed_pages=False)
        outputs: list[Output] = [files]
        names = {"accept": "-accept", "reject": "-reject", "user_agent": "-user-agent"}
        with naming_options(
            names | {"seeds": "-urls" if self.urls else "-url", "output": "-output"}
        ):
            if self.urls:
                job = Job(seeds=tuple(read_seed_list(Path(self.urls))), seeds_only=True, **settings)
            elif self.url:
                settings |= {"accept": _pattern(self.accept), "reject": _pattern(self.reject)}
                job = Job(seeds=(self.url,), depth=self.depth, **settings)
                outputs = [
                    FileList(output=self.save_list),
                    *([] if self.discover_only else [files]),
                ]
            else:
                raise UsageError("give -url or -urls")
            check_apart(places_of(outputs))
        return Translation(job, outputs)

    def _burst_window(self) -> dict[str, Any]:
        if not self.special_rate:
            return {}
        return {
            "max_requests": self.max_requests,
            "time_window": self.time_window,
            "block_duration": self.block_duration or _SHORTEST,
        }


def _pattern(go: str) -> tuple[str, ...]:
    spelled = re.sub(r"\\.|\[:\w+:\]", lambda part: _GO_SPELLINGS.get(part[0], part[0]), go)
    return (spelled,) if go else ()
