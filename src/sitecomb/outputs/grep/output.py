"""`grep`: one row for each document searched, with its matches."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sitecomb.common import limits
from sitecomb.common.errors import OptionError
from sitecomb.common.model import Effect, ExitCode, Extract, Passage, Problem, Reason, Verdict
from sitecomb.common.units import printable, readable, show_count
from sitecomb.config import options
from sitecomb.config.options import choice, option
from sitecomb.config.term_lists import read_terms
from sitecomb.engine.output.base import LocalInput, OutputSummary, Writer, file_option
from sitecomb.engine.output.content import Content
from sitecomb.engine.output.result_files import Sink
from sitecomb.engine.output.results import Results
from sitecomb.outputs.documents import DocumentOutput, hits_in, notes_on_covers
from sitecomb.outputs.formats import csv_line, json_array
from sitecomb.outputs.grep.term_counts import describe
from sitecomb.store.state import Result

if TYPE_CHECKING:
    from sitecomb.outputs.grep.matching.terms import Finder

_search = partial(option, group="Search", shapes_crawl=True)
_CONTEXT = 60
# A result that has only changed these is not lost.
_PROVENANCE = re.compile(r', "(?:sha256|fetched_at|term|text)": (?:null|"(?:[^"\\]|\\.)*+")')


class MatchRow(NamedTuple):
    page: int | None
    place: str | None
    before: str
    words: str
    after: str
    term: int = 0  # its number in `Grep.terms`
    is_ocr: bool = False

    @property
    def snippet(self) -> str:
        return self.before + self.words + self.after


class Found(NamedTuple):
    """A document's matches. `total` counts those beyond the ones kept, too."""

    total: int
    matches: list[MatchRow]
    counts: Sequence[tuple[int, int]] = ()  # each term's number and count, even if `all` fails
    sha256: str | None = None
    fetched_at: str | None = None
    has_unread_cover: bool = False

    @classmethod
    def of(cls, data: str) -> "Found":
        total, matches, *rest = json.loads(data)
        return cls(total, [MatchRow(*match) for match in matches], *rest)


@dataclass(frozen=True, kw_only=True)
class Grep(DocumentOutput):
    name = "grep"
    local_input = LocalInput.WORDS
    code_when_empty = ExitCode.NOT_AS_HOPED  # 0 would say that there was a match
    extract = Extract.TEXT
    shown_options = ("keyword", "mode", "subject")

    keyword: str | None = None
    term: tuple[str, ...] = option(
        (),
        options.texts,
        "Look for this. Repeatable. With -e or -f, give no KEYWORD.",
        metavar="TERM",
        short="-e",
        group="Search",
        repeatable=True,
    )
    term_file: tuple[Path, ...] = option(
        (),
        options.files,
        "Look for each line of this file; - is stdin.",
        metavar="FILE",
        short="-f",
        group="Search",
        repeatable=True,
    )
    all: bool = option(False, options.switch, "Only documents with every term.", group="Search")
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
    ignore_case: bool = option(
        False,
        options.switch,
        "Ignore case in regex mode, as default and fuzzy mode always do.",
        short="-i",
        group="Search",
    )
    context: int = option(
        _CONTEXT, options.whole(0, limits.CONTEXT), "Characters shown on each side of a match."
    )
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
        if self.ignore_case and self.mode == "exact":
            raise OptionError("ignore_case", "exact mode minds case; use the default mode")
        key = "term_file" if self.term_file else "term" if self.term else "keyword"
        try:
            self._gather_terms()
            self._make_finder()
        except ValueError as error:
            raise OptionError(key, str(error)) from None

    def _gather_terms(self) -> None:
        """Move the files' terms into `term`, so that no copy of the options reads them again."""
        terms = list(self.term)
        for path in self.term_file:
            terms += read_terms(
                None if str(path) == "-" else path, are_patterns=self.mode == "regex"
            )
        object.__setattr__(self, "term", tuple(map(_as_typed, dict.fromkeys(terms))))
        object.__setattr__(self, "term_file", ())
        if self.keyword is not None:
            object.__setattr__(self, "keyword", _as_typed(options.text(self.keyword)))
        if not self.terms:
            raise ValueError("it is missing, and there is no term or term_file")
        if len(self.terms) > limits.TERMS:
            raise ValueError(f"{len(self.terms):,} terms are over the limit of {limits.TERMS:,}")
        if sum(map(len, self.terms)) > limits.TERM_CHARACTERS:
            raise ValueError(f"the terms have over {limits.TERM_CHARACTERS:,} characters in all")

    @cached_property
    def terms(self) -> tuple[str, ...]:
        """All that it looks for, each once."""
        keyword = () if self.keyword is None else (self.keyword,)
        return tuple(dict.fromkeys((*keyword, *self.term)))

    @property
    def subject(self) -> str:
        """What it looks for, in a few words."""
        first, *others = self.terms
        return f"{first} and {len(others):,} more" if others else first

    def crawl_config(self) -> dict[str, object]:
        # It is stored with each document, so a list is named by its digest.
        digest = hashlib.sha256(json.dumps(self.terms).encode()).hexdigest()
        # These are left out at their defaults, which keeps the hash of an older crawl.
        newer = {
            "terms": len(self.terms) > 1 and digest,
            "all": len(self.terms) > 1 and self.all,
            "ignore_case": self.mode == "regex" and self.ignore_case,
            "context": self.context != _CONTEXT and str(self.context),
        }
        given = {key: value for key, value in newer.items() if value}
        return super().crawl_config() | {"keyword": self.terms[0]} | given

    def _make_finder(self) -> "Finder":
        from sitecomb.outputs.grep.matching.terms import make_finder

        return make_finder(
            self.terms,
            self.mode,
            whole_words=self.whole_words,
            edits=self.edits,
            ignore_case=self.ignore_case,
        )

    @cached_property
    def _find(self) -> "Finder":
        """The finder of a parser process. It cannot be pickled, so no other process keeps one."""
        return self._make_finder()

    def entries(self, path: Path) -> Iterator[str]:
        return (_PROVENANCE.sub("", entry) for entry in super().entries(path))

    def writer(self, results: Results, sink: Sink) -> Writer:
        return GrepWriter(self, results, sink)

    def empty_result(self) -> Iterable[str]:
        nothing = Search("", None, 0, 0, 0, Counter(), [], Counter())
        return report(self, nothing, ()) if self.format == "json" else header(self)

    def effects(self, content: Content) -> Iterable[Effect]:
        def row(passages: Iterable[Passage], has_unread_cover: Callable[[], bool]) -> str:
            found = self._search(content, passages)
            return json.dumps(found._replace(has_unread_cover=has_unread_cover()))

        return self.row_of_text(content, row)

    def _search(self, content: Content, passages: Iterable[Passage]) -> Found:
        from sitecomb.outputs.grep.matching.excerpts import excerpt

        shown = limits.MATCHES_SHOWN * _CONTEXT // max(self.context, _CONTEXT)
        most = 0 if self.urls_only or self.count else shown
        counts: Counter[int] = Counter()
        matches: list[MatchRow] = []
        total = 0
        for _, document in groupby(passages, attrgetter("document")):
            own: Counter[int] = Counter()
            earlier = len(matches)
            for passage in document:
                for text, (start, end, term) in hits_in(passage, self._find):
                    own[term] += 1
                    if len(matches) < most:
                        before, words, after = map(
                            readable, excerpt(text, start, end, self.context)
                        )
                        page, place, is_ocr = passage.page, passage.place, passage.is_ocr
                        matches.append(MatchRow(page, place, before, words, after, term, is_ocr))
            counts.update(own)
            if self.all and len(own) < len(self.terms):
                del matches[earlier:]
            else:
                total += own.total()
        sha256, fetched_at = content.document.sha256, content.fetched_at
        return Found(total, matches, list(counts.items()), sha256, fetched_at)


def _as_typed(keyword: str) -> str:
    """Decode the bytes of an argument that the locale could not, as under `LC_ALL=C`."""
    try:
        return keyword.encode("utf-8", "surrogateescape").decode()
    except UnicodeError:
        raise ValueError(
            "the keyword is neither in the locale's encoding nor in UTF-8; "
            "set LC_ALL to the terminal's locale"
        ) from None


class GrepWriter(Writer):
    """Streams matches as they are committed, or writes one report at the end."""

    output: Grep

    def __init__(self, output: Grep, results: Results, sink: Sink) -> None:
        super().__init__(output, results, sink)
        self._searched = self._matching = self._matches = self._covers = 0
        self._counts: Counter[str] = Counter()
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
        terms, matches = self.output.terms, show_count(self._matches, "match")
        found_in = f"{matches} in {self._matching:,} of" if self._matches else "No match in"
        if self._counts and self.output.all and len(terms) > 1 and not self._matches:
            found_in = "None has every term, of"
        notes = list(describe(terms, self._counts)) if len(terms) > 1 else []
        if not (self._searched or self.output.ocr) and self.results.reasons()[Reason.NO_TEXT]:
            notes.append("To search pictures, add --ocr.")
        notes += notes_on_covers(self._covers)
        return OutputSummary(
            f"{found_in} {show_count(self._searched, 'document')} searched{self.sink.where(',')}",
            exit_code=ExitCode.FINISHED if self._matches else ExitCode.NOT_AS_HOPED,
            notes=notes,
        )

    def _count(self, result: Result) -> Found:
        found = Found.of(result.data)
        self._searched += 1
        self._covers += found.has_unread_cover
        self._matching += found.total > 0
        self._matches += found.total
        for term, count in found.counts:
            self._counts[self.output.terms[term]] += count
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
            counts=self._counts,
        )
        ranked = ((row.url, Found.of(row.data)) for row in self.results.by_count())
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
    counts: Counter[str]  # of each term


def header(grep: Grep) -> list[str]:
    if grep.format != "csv":
        return []
    columns = ["count"] if grep.count else ["page", "snippet", "place", *["term"] * bool(grep.term)]
    return [csv_line(["url"] if grep.urls_only else ["url", *columns])]


def lines(grep: Grep, url: str, found: Found, colour: bool) -> Iterator[str]:
    """One document's matches, in any of the formats that stream."""
    if grep.format == "jsonl":
        yield _as_json(grep, url, found)
    elif grep.format == "csv" and (grep.urls_only or grep.count):
        yield csv_line((url,) if grep.urls_only else (url, found.total))
    elif grep.format == "csv":
        for m in found.matches:
            term = [printable(grep.terms[m.term])] if grep.term else []
            yield csv_line((url, m.page, m.snippet, m.place, *term))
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
    if grep.term:
        counts = {term: search.counts[term] for term in grep.terms}
        yield f'"terms": {json.dumps(counts)},'
    yield from json_array((_as_json(grep, *result) for result in results), '"results": ', ",")
    yield from json_array(blocked, '"blocked": ', ",")
    yield from json_array(others, '"unsearched": ', "}")


def _is_blocked(problem: Problem) -> bool:
    refused = "HTTP 403" in problem.detail or "HTTP 429" in problem.detail
    return problem.reason is Reason.CHALLENGE or (refused and problem.reason not in _COUNTERS)


def _as_json(grep: Grep, url: str, found: Found) -> str:
    matches = [
        {
            "page": m.page,
            "snippet": m.snippet,
            "place": m.place and printable(m.place),
            "term": printable(grep.terms[m.term]),
            "text": m.words,
            **({"ocr": True} if m.is_ocr else {}),
        }
        for m in found.matches
    ]
    result = {
        "url": printable(url),
        "count": found.total,
        "sha256": found.sha256,
        "fetched_at": found.fetched_at,
        "matches": matches,
    }
    return json.dumps(result, ensure_ascii=False)


def _as_text(grep: Grep, url: str, found: Found, colour: bool) -> Iterator[str]:
    def paint(code: str, text: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if colour else text

    if grep.urls_only or grep.count:
        yield paint("35", url) + ("" if grep.urls_only else f":{found.total}")
        return
    for _, place, before, words, after, *_ in found.matches:
        where = f" ({paint('32', printable(place))})" if place else ""
        yield f"{paint('35', url)}{where}: {before}{paint('1;31', words)}{after}"
