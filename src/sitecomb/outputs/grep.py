"""`grep`: one row for each document searched, with its matches."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sitecomb import limits
from sitecomb.config import options
from sitecomb.config.options import choice, option
from sitecomb.errors import OptionError
from sitecomb.model import Effect, ExitCode, Extract, Passage, Problem, Reason, Verdict
from sitecomb.outputs.base import OutputSummary, Writer, file_option
from sitecomb.outputs.content import Content
from sitecomb.outputs.documents import DocumentOutput, hits_in
from sitecomb.outputs.formats import csv_line, json_array
from sitecomb.outputs.result_files import Sink
from sitecomb.outputs.results import Results
from sitecomb.store.state import Result
from sitecomb.units import printable, readable, show_count

if TYPE_CHECKING:
    from sitecomb.outputs.matching import Matcher

_search = partial(option, group="Search", shapes_crawl=True)


class Match(NamedTuple):
    page: int | None
    place: str | None
    before: str
    words: str
    after: str

    @property
    def snippet(self) -> str:
        return self.before + self.words + self.after


class Found(NamedTuple):
    """A document's matches. `total` counts those beyond the ones kept, too."""

    total: int
    matches: list[Match]

    @classmethod
    def of(cls, data: str) -> "Found":
        total, matches = json.loads(data)
        return cls(total, [Match(*match) for match in matches])


@dataclass(frozen=True, kw_only=True)
class Grep(DocumentOutput):
    name = "grep"
    code_when_empty = ExitCode.NOT_AS_HOPED  # 0 would say that there was a match
    extract = Extract.TEXT
    shown_options = ("keyword", "mode")

    keyword: str
    mode: str = _search(
        "default",
        choice("default", "exact", "fuzzy", "regex"),
        "Ignore case, typography and line ends; match literally; allow typos too; or read "
        "KEYWORD as a regular expression.",
        short="-m",
    )
    edits: int | None = _search(
        None,
        options.whole(0, 9),
        "Typos allowed in fuzzy mode. [default: 0 up to 3 letters, 1 up to 7, else 2]",
    )
    whole_words: bool = _search(False, options.switch, "Match whole words only.", short="-w")
    urls_only: bool = _search(
        False, options.switch, "Print only the URLs that match.", short="-l", group="Output"
    )
    count: bool = _search(
        False, options.switch, "Print each matching URL's count.", short="-c", group="Output"
    )
    format: str = option(
        "text",
        choice("text", "json", "jsonl", "csv"),
        "A line a match, one report, a line a document, or a row a match.",
    )
    output: Path | None = file_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.edits is not None and self.mode != "fuzzy":
            raise OptionError("edits", "it applies only in fuzzy mode")
        try:
            object.__setattr__(self, "keyword", _as_typed(options.text(self.keyword)))
            _matcher(self.keyword, self.mode, self.whole_words, self.edits)
        except ValueError as error:
            raise OptionError("keyword", str(error)) from None

    def crawl_config(self) -> dict[str, object]:
        return super().crawl_config() | {"keyword": self.keyword}

    def writer(self, results: Results, sink: Sink) -> Writer:
        return GrepWriter(self, results, sink)

    def empty_result(self) -> Iterable[str]:
        nothing = Search("", None, 0, 0, 0, Counter(), [])
        return report(self, nothing, ()) if self.format == "json" else header(self)

    def effects(self, content: Content) -> Iterable[Effect]:
        return self.row_of_text(content, lambda passages: json.dumps(self._search(passages)))

    def _search(self, passages: Iterable[Passage]) -> Found:
        from sitecomb.outputs.matching.excerpts import excerpt

        matcher = _matcher(self.keyword, self.mode, self.whole_words, self.edits)
        most = 0 if self.urls_only or self.count else limits.MATCHES_SHOWN
        total, matches = 0, []
        for passage in passages:
            page, place = passage.page, passage.place
            for text, (start, end) in hits_in(passage, matcher.find):
                total += 1
                if total <= most:
                    matches.append(Match(page, place, *map(readable, excerpt(text, start, end))))
        return Found(total, matches)


def _as_typed(keyword: str) -> str:
    """Decode the bytes of an argument that the locale could not, as under `LC_ALL=C`."""
    try:
        return keyword.encode("utf-8", "surrogateescape").decode()
    except UnicodeError:
        raise ValueError(
            "the keyword is neither in the locale's encoding nor in UTF-8; "
            "set LC_ALL to the terminal's locale"
        ) from None


@lru_cache(maxsize=4)
def _matcher(keyword: str, mode: str, whole_words: bool, edits: int | None) -> "Matcher":
    from sitecomb.outputs.matching import make_matcher

    return make_matcher(keyword, mode, whole_words=whole_words, edits=edits)


class GrepWriter(Writer):
    """Streams matches as they are committed, or writes one report at the end."""

    output: Grep

    def __init__(self, output: Grep, results: Results, sink: Sink) -> None:
        super().__init__(output, results, sink)
        self._searched = self._matching = self._matches = 0
        self.sink.write(header(output))

    def step(self, final: bool) -> None:
        if self.output.format != "json":
            for result in self.results.new(final=final):
                if (found := self._count(result)).total:
                    colour = self.sink.has_colour
                    self.sink.write(lines(self.output, result.url, found, colour))
        elif final:
            self._write_report()

    def summary(self) -> OutputSummary:
        matches = show_count(self._matches, "match")
        found_in = f"{matches} in {self._matching:,} of" if self._matches else "No match in"
        return OutputSummary(
            f"{found_in} {show_count(self._searched, 'document')} searched{self.sink.where(',')}",
            exit_code=ExitCode.FINISHED if self._matches else ExitCode.NOT_AS_HOPED,
        )

    def _count(self, result: Result) -> Found:
        found = Found.of(result.data)
        self._searched += 1
        self._matching += found.total > 0
        self._matches += found.total
        if 0 < len(found.matches) < found.total:
            shown = f"{len(found.matches):,} of {found.total:,} matches"
            self.results.observer.error(f"{result.url}: only the first {shown} are shown")
        return found

    def _write_report(self) -> None:
        for result in self.results.by_url():
            self._count(result)
        job = self.results.job
        search = Search(
            url=job.seeds[0] if job.seeds else str(job.paths[0]),
            depth=job.depth_limit,
            matches=self._matches,
            visited=self.results.visited(),
            parsed=self._searched,
            reasons=self.results.reasons(),
            unsearched=self.results.problems(UNSEARCHED),
        )
        ranked = ((result.url, Found.of(result.data)) for result in self.results.by_count())
        self.sink.write(report(self.output, search, (r for r in ranked if r[1].total)))


_COUNTERS = {
    Reason.UNREADABLE: "parse_error",
    Reason.TOO_LARGE: "skipped_size",
    Reason.MAX_BYTES: "skipped_size",
    Reason.UNSEARCHED: "parse_error",
    Reason.UNRENDERED: "parse_error",
    Reason.UNSEARCHED_LARGE: "skipped_size",
}
_BY_TYPE = (Reason.NO_TEXT, Reason.EMBEDDED, Reason.TYPE, Reason.REJECT_TYPE)
_ERRORS = ("network_error", "blocked", "parse_error", "skipped_size", "skipped_type")
# What is named in the report though the user did not ask for it to be left out.
UNSEARCHED = tuple(
    reason
    for reason in Reason
    if reason.verdict is Verdict.FAILED
    or reason.incomplete
    or reason in (Reason.MAX_BYTES, Reason.ROBOTS)
)


class Search(NamedTuple):
    """A whole run, for the JSON report."""

    url: str
    depth: int | None
    matches: int
    visited: int
    parsed: int
    reasons: Counter[Reason]
    unsearched: list[tuple[str, Problem]]


def header(grep: Grep) -> list[str]:
    if grep.format != "csv":
        return []
    columns = ["count"] if grep.count else ["page", "snippet", "place"]
    return [csv_line(["url"] if grep.urls_only else ["url", *columns])]


def lines(grep: Grep, url: str, found: Found, colour: bool) -> Iterator[str]:
    """One document's matches, in any of the formats that stream."""
    if grep.format == "jsonl":
        yield _as_json(url, found)
    elif grep.format == "csv" and (grep.urls_only or grep.count):
        yield csv_line((url,) if grep.urls_only else (url, found.total))
    elif grep.format == "csv":
        yield from (csv_line((url, m.page, m.snippet, m.place)) for m in found.matches)
    else:
        yield from _as_text(grep, printable(url), found, colour)


def report(grep: Grep, search: Search, results: Iterable[tuple[str, Found]]) -> Iterator[str]:
    """`results` come highest count first."""
    errors = dict.fromkeys(_ERRORS, 0)
    errors["skipped_type"] = sum(search.reasons[reason] for reason in _BY_TYPE)
    blocked: list[str] = []
    others: list[str] = []
    for url, problem in search.unsearched:
        counter = "blocked" if _is_blocked(problem) else _COUNTERS.get(problem.reason)
        if counter or problem.reason.verdict is Verdict.FAILED:
            errors[counter or "network_error"] += 1
        entry = json.dumps({"url": url, "reason": problem.describe()})
        (blocked if counter == "blocked" else others).append(entry)
    query = {"url": search.url, "keyword": grep.keyword, "depth": search.depth, "mode": grep.mode}
    stats = {
        "total_matches": search.matches,
        "pages_visited": search.visited,
        "pages_parsed": search.parsed,
        "pages_blocked": len(blocked),
        "errors": errors,
    }
    yield f'{{"query": {json.dumps(query)},'
    yield f'"stats": {json.dumps(stats)},'
    yield from json_array((_as_json(*result) for result in results), '"results": ', ",")
    yield from json_array(blocked, '"blocked": ', ",")
    yield from json_array(others, '"unsearched": ', "}")


def _is_blocked(problem: Problem) -> bool:
    refused = "HTTP 403" in problem.detail or "HTTP 429" in problem.detail
    return problem.reason is Reason.CHALLENGE or (refused and problem.reason not in _COUNTERS)


def _as_json(url: str, found: Found) -> str:
    matches = [
        {"page": m.page, "snippet": m.snippet, "place": m.place and printable(m.place)}
        for m in found.matches
    ]
    result = {"url": printable(url), "count": found.total, "matches": matches}
    return json.dumps(result, ensure_ascii=False)


def _as_text(grep: Grep, url: str, found: Found, colour: bool) -> Iterator[str]:
    def paint(code: str, text: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if colour else text

    if grep.urls_only or grep.count:
        yield paint("35", url) + ("" if grep.urls_only else f":{found.total}")
        return
    for _, place, before, words, after in found.matches:
        where = f" ({paint('32', printable(place))})" if place else ""
        yield f"{paint('35', url)}{where}: {before}{paint('1;31', words)}{after}"
