import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sitecomb import media
from sitecomb.cli.closing import Closing
from sitecomb.cli.display import Display
from sitecomb.cli.flags import build, build_job
from sitecomb.cli.runner import run
from sitecomb.cli.sink import checked_target, open_sink
from sitecomb.engine.crawl import Crawl
from sitecomb.engine.summary import ExitCode
from sitecomb.errors import UsageError
from sitecomb.outputs import grep_formats
from sitecomb.outputs.grep import Found, Grep
from sitecomb.units import show_count

_HOST = re.compile(r"localhost|\[.*|.*:\d+|[^.~].*\..*", re.IGNORECASE)


@dataclass(slots=True)
class _Tally:
    searched: int = 0
    matching: int = 0
    matches: int = 0

    def add(self, found: Found) -> None:
        self.searched += 1
        self.matching += found.total > 0
        self.matches += found.total


def run_grep(values: dict[str, Any]) -> int:
    grep = build(Grep, values, keyword=values["keyword"])
    paths = [argument for argument in values["seeds"] if _is_path(argument)]
    seeds = [argument for argument in values["seeds"] if argument not in paths]
    job = build_job(values | {"seeds": seeds}, paths=tuple(map(Path, paths)))
    target = checked_target(grep.output)

    def drive(crawl: Crawl, display: Display) -> Closing:
        results, tally = crawl.results(grep), _Tally()
        with open_sink(target, crawl, display) as sink:
            sink.write(grep_formats.header(grep))
            for final in crawl.run():
                # The JSON report is not streamed, so it is counted from the rows as they end up.
                for result in results.new(final=final) if grep.format != "json" else ():
                    tally.add(found := Found.of(result.data))
                    if found.total:
                        sink.write(grep_formats.lines(grep, result.url, found, sink.has_colour))
                    if 0 < len(found.matches) < found.total:
                        shown = f"{len(found.matches):,} of {found.total:,} matches"
                        display.error(f"{result.url}: only the first {shown} are shown")
            if grep.format == "json":
                for result in results.by_url():
                    tally.add(Found.of(result.data))
                search = grep_formats.Search(
                    url=(job.seeds or paths)[0],
                    depth=job.depth_limit,
                    matches=tally.matches,
                    visited=results.visited(),
                    parsed=tally.searched,
                    reasons=crawl.summary().census.reasons,
                    unsearched=results.problems(grep_formats.UNSEARCHED),
                )
                ranked = ((result.url, Found.of(result.data)) for result in results.by_count())
                sink.write(grep_formats.report(grep, search, (r for r in ranked if r[1].total)))
        matches = f"{tally.matches:,} {'match' if tally.matches == 1 else 'matches'}"
        found_in = f"{matches} in {tally.matching:,} of" if tally.matches else "No match in"
        return Closing(
            headline=f"{found_in} {show_count(tally.searched, 'document')} searched",
            exit_code=ExitCode.FINISHED if tally.matches else ExitCode.NOT_AS_HOPED,
        )

    return run(job, grep, values, drive)


def _is_path(argument: str) -> bool:
    """A mistyped path must not be looked up as a host."""
    if "://" in argument:
        return False
    if os.path.lexists(argument):
        return True
    first, slash, _ = argument.partition("/")
    is_file_name = media.names_file(first) or media.by_name(first).family == "page"
    if "\\" in argument or not _HOST.fullmatch(first) or (is_file_name and not slash):
        raise UsageError(f"{argument}: no such file or folder; for a site, write it with https://")
    return False
