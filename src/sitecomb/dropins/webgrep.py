"""WebGrep, which is `grep` with one report at the end."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from sitecomb.common.errors import UsageError
from sitecomb.config import options
from sitecomb.config.job import Job
from sitecomb.config.options import choice, whole
from sitecomb.dropins.base import Tool, Translation, assume_http, naming_options, own, timeout_of
from sitecomb.outputs.grep.matching.fuzzy import count_letters
from sitecomb.outputs.grep.output import Grep

_SHORT_KEYWORD = 4


@dataclass(frozen=True, kw_only=True)
class WebGrep(Tool):
    """Count a keyword on a site, in a file or in a folder.

    Exits with 0 whether or not it is found, 1 for bad arguments, or 2 for a fatal error.
    """

    name = "webgrep"
    fatal = 2
    examples = """
        sitecomb as webgrep -u example.org -k budget -d 2
        sitecomb as webgrep -F reports -k Kowalski -m fuzzy -o json
    """
    own_names: ClassVar = {"scope": "--allow-external"}

    url: str | None = own(None, options.text, "Where to start.", metavar="URL", short="-u")
    file: Path | None = own(
        None, options.path, "Search this file instead.", metavar="FILE", short="-f"
    )
    folder: Path | None = own(
        None, options.path, "Search this folder instead.", metavar="DIR", short="-F"
    )
    keyword: str | None = own(
        None, options.text, "What to look for. Required.", metavar="TEXT", short="-k"
    )
    mode: str = own(
        "default",
        choice("default", "exact", "fuzzy"),
        "Ignore case; match literally; or allow a typo in up to 4 letters, and two in more.",
        short="-m",
    )
    depth: int = own(1, whole(0), "Links from the URL; 0 is itself.", short="-d")
    max_pages: int = own(5000, whole(1), "Stop after N URLs.", short="-p")
    max_hits: int = own(0, whole(0), "Stop once N matches are found; 0 never does.", short="-n")
    max_bytes: int = own(10_485_760, options.size, "Skip larger files.", metavar="N", short="-b")
    timeout_ms: int = own(
        20_000, whole(0), "Time to connect, and time without progress.", short="-t"
    )
    delay_ms: int = own(100, whole(0), "Time between requests to a host.", short="-r")
    allow_external: bool = own(False, options.switch, "Follow links to any host.", short="-e")
    insecure: bool = own(False, options.switch, "Do not verify certificates.", short="-i")
    output: str = own("text", choice("text", "json"), "The report's format.", short="-o")

    def translate(self) -> Translation:
        source = self._source()
        if self.keyword is None:
            raise UsageError("give the keyword with -k")
        with naming_options({"seeds": "--url", "keyword": "--keyword"}):
            grep = Grep(
                keyword=self.keyword,
                mode=self.mode,
                edits=_edits(self.keyword) if self.mode == "fuzzy" else None,
                # The text report is made from the JSON one, and has no use for excerpts.
                format="json",
                count=self.output == "text",
            )
            job = Job(max_bytes=self.max_bytes, **source)
        remarks = ["--max-hits is left out: a job searches to the end."] if self.max_hits else []
        return Translation(job, [grep], remarks)

    def _source(self) -> dict[str, Any]:
        if [self.url, self.file, self.folder].count(None) != 2:
            raise UsageError("give one of -u URL, -f FILE and -F FOLDER")
        if self.file and not self.file.is_file():
            raise UsageError(f"--file: {self.file} is not a file")
        if self.folder and not self.folder.is_dir():
            raise UsageError(f"--folder: {self.folder} is not a folder")
        if self.url is None:
            return {"paths": (self.file or self.folder,)}
        return self.politeness(self.delay_ms / 1000) | {
            "seeds": (assume_http(self.url),),
            "scope": "any" if self.allow_external else "host",
            "depth": self.depth,
            "max_pages": self.max_pages,
            "timeout": timeout_of(self.timeout_ms),
            "insecure": self.insecure,
        }


def as_text(report: dict[str, Any]) -> Iterator[str]:
    """The lines of WebGrep's own report, from `grep`'s JSON."""
    stats = report["stats"]
    yield "--- WebGrep Results ---"
    yield f"Total matches found: {stats['total_matches']}"
    yield f"Pages visited: {stats['pages_visited']}"
    yield f"Pages successfully parsed: {stats['pages_parsed']}"
    yield from ("", "Detailed Stats:")
    yield from (f"  {name.upper()}: {count}" for name, count in stats["errors"].items())
    if report["results"]:
        yield from ("", "Found in:")
        yield from (f"{result['url']} ({result['count']})" for result in report["results"])


def _edits(keyword: str) -> int:
    letters = count_letters(keyword)
    # With as many edits as letters, any text would match.
    return 0 if letters <= 1 else 1 if letters <= _SHORT_KEYWORD else 2
