"""`check`: the broken references of a site or a build folder, each with its page and line."""

import json
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sitecomb.common import media, urls
from sitecomb.common.errors import OptionError
from sitecomb.common.model import Effect, ExitCode, Reason, Row
from sitecomb.common.units import parse_duration, show_count, show_duration
from sitecomb.config import options
from sitecomb.config.cluster import DatabaseUrl
from sitecomb.config.job import Job
from sitecomb.config.options import choice, option, shown_as
from sitecomb.config.seeds import parse_seed, require_http
from sitecomb.engine.output.base import LocalInput, Output, OutputSummary, Writer, file_option
from sitecomb.engine.output.content import Content
from sitecomb.engine.output.result_files import Sink
from sitecomb.engine.output.results import Results
from sitecomb.outputs.check import formats, static_host, targets
from sitecomb.outputs.check.finding import Finding
from sitecomb.outputs.check.judge import Judge, nofollow_notes
from sitecomb.outputs.formats import json_array
from sitecomb.rules.link_verdicts import LinkVerdict
from sitecomb.store.queries import StateQueries

if TYPE_CHECKING:
    from sitecomb.engine.feature import Feature

_UNCHECKED_SHOWN = 10


@shown_as("URL")
def _base_url(value: object) -> str:
    spelled = options.text(value).strip()
    is_path = spelled.startswith("/") and not spelled.startswith("//")
    url = parse_seed(static_host.NOWHERE + spelled if is_path else spelled).partition("?")[0]
    require_http(url)
    is_folder = not media.names_page(urls.name(url))
    return static_host.shown(url + "/" if is_folder else urls.folder(url))


@shown_as("TIME")
def _age(value: object) -> float:
    return parse_duration(str(value))


@dataclass(frozen=True, kw_only=True)
class Check(Output):
    """Holds the options of `check`. Its feature, `LinkCheck`, makes the rows that it reads."""

    name = "check"
    local_input = LocalInput.SITE
    takes_listings = True
    takes_files = takes_assets = False

    output: Path | None = file_option()
    format: str = option(
        "text",
        choice("text", "json", "jsonl", "junit", "github"),
        "A line for each fault, a row for each reference, or a report for a CI system.",
    )
    base_url: str = option("", _base_url, "Where the folder will be published.")
    strict: bool = option(False, options.switch, "Fail on a link that could not be checked too.")
    redirects: bool = option(False, options.switch, "List the links that have moved permanently.")
    max_cache_age: float = option(
        86_400.0,
        _age,
        "With --state, how long a good answer of another host stands; 0 asks again.",
    )

    @property
    def listed(self) -> list[LinkVerdict]:
        """These are the verdicts that its result has."""
        wanted: dict[LinkVerdict, bool] = {
            "broken": True,
            "unchecked": self.strict,
            "moved": self.redirects,
        }
        return [verdict for verdict, is_wanted in wanted.items() if is_wanted]

    @property
    def usual_name(self) -> str:
        endings = {"junit": "xml", "github": "txt", "text": "txt"}
        return f"{self.name}.{endings.get(self.format, self.format)}"

    def check_job(self, job: Job, outputs: Sequence[Output]) -> None:
        if job.seeds_only:
            raise OptionError("seeds_only", "it leaves no link to check; use depth = 0")
        if not job.paths:
            if self.base_url:
                raise OptionError("base_url", "it is for a folder, and a site has its own URLs")
            return
        if len(job.paths) > 1 or not os.path.isdir(job.paths[0]):
            raise OptionError("seeds", "give one folder, the top of the site, or else URLs")
        names = (name for _, _, found in os.walk(job.paths[0]) for name in found)
        if not any(media.by_name(n).family == "page" or static_host.is_markdown(n) for n in names):
            raise OptionError(
                "seeds",
                f"{job.paths[0]} holds no HTML page or Markdown file; has the site been built?",
            )
        if len(outputs) > 1:
            raise OptionError("seeds", "a folder is checked with no other result beside it")
        if isinstance(job.state, DatabaseUrl):
            raise OptionError("state", "a folder is read on one machine, so give a folder for it")

    def features(self) -> Sequence["Feature"]:
        from sitecomb.outputs.check.feature import LinkCheck
        from sitecomb.outputs.large_rows import LargeRows

        return [LinkCheck(), LargeRows()]

    def effects(self, content: Content) -> Iterable[Effect]:
        yield Row(self.name, "")

    def writer(self, results: Results, sink: Sink) -> Writer:
        return CheckWriter(self, results, sink)

    def empty_result(self) -> Iterable[str]:
        if self.format == "junit":
            return formats.junit([], None)
        return ["[]"] if self.format == "json" else []

    def entries(self, path: Path) -> Iterator[str]:
        # A fault that is no longer listed has been fixed, and is no loss.
        return iter(())


class Findings:
    """Yields the findings that the options ask for, and groups all of them on the way."""

    def __init__(self, output: Check, results: Results) -> None:
        self._output = output
        self.judge = Judge(
            results.state, results.name_of, results.job.skip, lists_redirects=output.redirects
        )
        self.groups = formats.FaultGroups()

    def __iter__(self) -> Iterator[Finding]:
        listed = self._output.listed
        for finding, fault in self.judge.everything(self._output.name):
            self.groups.add(finding, fault)
            if finding.verdict in listed:
                yield finding


class CheckWriter(Writer):
    """Writes when the crawl has stopped, as only then is it known how often a fault occurs."""

    output: Check

    def step(self, final: bool) -> None:
        if not final:
            return
        self._findings = findings = Findings(self.output, self.results)
        lack, style = self._lack(), self.output.format
        self.sink.is_fragment = lack is not None
        if style in ("json", "jsonl"):
            rows = (json.dumps(finding._asdict()) for finding in findings)
            self.sink.write(json_array(rows) if style == "json" else rows)
            return
        deque(findings, maxlen=0)
        groups = findings.groups.having(*self.output.listed)
        if style == "junit":
            self.sink.write(formats.junit(groups, lack))
        else:
            self.sink.write(formats.github(groups) if style == "github" else formats.text(groups))

    def summary(self) -> OutputSummary:
        output, groups = self.output, self._findings.groups
        broken, unchecked = groups.having("broken"), groups.having("unchecked")
        headline = (
            f"{show_count(self._findings.judge.references, 'link')} on "
            f"{show_count(self.results.count(), 'page')}: {len(broken):,} broken"
            + f", {len(unchecked):,} not checked" * bool(unchecked)
            + f", {len(groups.having('moved')):,} moved" * output.redirects
            + self.sink.where(", listed")
        )
        notes = nofollow_notes(self.results.state)
        if unchecked and not output.strict:
            notes += formats.text(unchecked[:_UNCHECKED_SHOWN])
            notes.append("--strict lists every link that was not checked, and fails on it")
        if recalled := len(StateQueries(self.results.state).having(targets.RECALLED_ROW)):
            notes.append(
                f"not asked again: {show_count(recalled, 'URL')} on other hosts, fine within the "
                f"last {show_duration(output.max_cache_age)} (see --max-cache-age)"
            )
        for note in notes:
            self.results.observer.note(note)
        if not self.results.count():
            return OutputSummary(
                "No page was read, so no link was checked", (), ExitCode.INCOMPLETE
            )
        has_failed = broken or (unchecked and output.strict)
        return OutputSummary(
            headline, (), ExitCode.NOT_AS_HOPED if has_failed else ExitCode.FINISHED
        )

    def _lack(self) -> str | None:
        """Say why the result is a fragment, which must not pass for a clean report, if it is."""
        frontier = self.results.state.frontier
        if not self.results.count():
            return "no page could be read"
        is_cut = frontier.has_queued() or frontier.ended_as(Reason.QUARANTINED, limit=1)
        return "the run ended early" if is_cut else None
