"""Showing what `grep` found, and what it could not search."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sitecomb.model import Problem, Reason, Verdict
from sitecomb.outputs.formats import csv_line, json_array
from sitecomb.outputs.grep import Found, Grep
from sitecomb.units import printable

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
    job_info = ("url",) if grep.urls_only else ("url", "count")
    return [
        csv_line(job_info if grep.urls_only or grep.count else ("url", "page", "snippet", "place"))
    ]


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
