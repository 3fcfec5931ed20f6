"""Reads one page or document as its sections, from the live site or from what is saved."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from sitecomb.api.calls import chunks_async
from sitecomb.api.results import Chunk, Results
from sitecomb.api.summary import Summary
from sitecomb.assistant.bounds import Bounds
from sitecomb.common import urls
from sitecomb.common.errors import CrawlError, UsageError
from sitecomb.engine.feature import Feature

# No section is split, so that the chunks together are the page.
_WHOLE_SECTIONS = 1_000_000_000
_FETCH_SECONDS = 45
_ADVICE = {
    "robots": "The site's robots.txt forbids this page to programs. Look for it elsewhere",
    "scope": "It redirects to another host. Only the user can allow that, with --allow-host",
    "listing": "It is a directory listing. Fetch a file in it, or crawl it and then search",
    "no_text": "It holds no text, as a picture or a program does not",
    "max_bytes": "It is larger than this server may download",
    "result": "It has no text. It may need JavaScript, which this server does not run",
}
_IS_PRIVATE = "It is on a private network. Only the user can allow that, with --allow-private"
_ON_FAILURE = (
    *((sign, _IS_PRIVATE) for sign in ("private address", " is at ")),
    ("robots.txt)", _ADVICE["robots"]),
    ("HTTP 404", "Check the URL, or fetch a page above it and follow its links"),
    ("HTTP 40", "This server never logs in. Look for a public copy"),
    ("challenge", "The site turns programs away. Look for it elsewhere"),
    ("", "Check the URL, or try again later"),
)


class Landmark(NamedTuple):
    """A heading in a page's outline."""

    depth: int
    heading: str
    fragment: str  # without its `#`; empty if it has no anchor of its own
    start: int  # in the page's Markdown


@dataclass(frozen=True)
class PageSections:
    """Holds a page, or some of its sections."""

    url: str
    title: str | None
    date: str | None
    chunks: list[Chunk]
    gap: str = ""  # why some of it could not be read

    @classmethod
    def of(cls, chunks: Results[Chunk], url: str, date: str | None) -> "PageSections":
        """Take the chunks of the page at that URL, or raise the error that says why it has none."""
        gap = next((each.detail for each in chunks.summary.failures), "")
        if not chunks:
            raise CrawlError(why_nothing(url, chunks.summary))
        first = chunks[0]
        return cls(_split(first)[0], first.title, first.fetched_at or date, list(chunks), gap)

    @property
    def markdown(self) -> str:
        return "\n\n".join(each.markdown for each in self.chunks)

    def outline(self) -> Iterator[Landmark]:
        """Yield each heading once, in order."""
        start, seen, fragments = 0, set[tuple[str, ...]](), {""}
        for chunk in self.chunks:
            fragment, path = _split(chunk)[1], tuple(chunk.headings)
            if path and (path not in seen or (fragment not in fragments and "=" not in fragment)):
                own = "" if fragment in fragments else fragment
                yield Landmark(len(path), path[-1], own, start)
            seen.add(path)
            fragments.add(fragment)
            start += len(chunk.markdown) + 2

    def section(self, fragment: str, headings: list[str] | None = None) -> "PageSections | None":
        """Return the section that has this anchor, or else these headings, with those under it."""
        anchors = [unquote(_split(each)[1]) for each in self.chunks]
        found = [n for n, each in enumerate(anchors) if each == unquote(fragment)]
        found = found or [n for n, each in enumerate(self.chunks) if each.headings == headings]
        if not found:
            return None
        end, path = found[0] + 1, self.chunks[found[0]].headings
        has_subsections = bool(path) and not fragment.startswith("page=")
        while end < len(anchors):
            below = self.chunks[end].headings
            is_under = has_subsections and below[: len(path)] == path
            is_twin = below == path == self.chunks[end - 1].headings
            if anchors[end] != anchors[found[0]] and (is_twin or not is_under):
                break
            end += 1
        chunks = self.chunks[found[0] : end]
        return PageSections(f"{self.url}#{fragment}", self.title, self.date, chunks, self.gap)


async def fetch(url: str, bounds: Bounds, robots: Feature, *, links: bool) -> PageSections:
    """Fetch one URL, and follow none of its links."""
    patience = {"retries": 1, "timeout": 15, "max_time": _FETCH_SECONDS}
    options = {**bounds.job_options(), **patience, **_as_sections(links=links)}
    try:
        chunks = await chunks_async(url, [robots], seeds_only=True, **options)
    except CrawlError as error:
        raise CrawlError(with_advice(str(error))) from None
    return PageSections.of(chunks, url, None)


async def read(url: str, holder: Path, date: str, *, links: bool) -> PageSections:
    """Read the document at a URL, from its own file or from an archive or corpus that holds it."""
    only: dict[str, Any] = {"accept": f"^{re.escape(url)}$"} if urls.is_web(url) else {}
    chunks = await chunks_async(holder, [], **only, **_as_sections(links=links))
    return PageSections.of(chunks, url, date)


def why_nothing(url: str, summary: Summary) -> str:
    """Say why a crawl has given no page, and what to do next."""
    if summary.failures:
        return with_advice(f"{summary.failures[0].url}: {summary.failures[0].detail}")
    if summary.stopped_at:
        return f"{url} took too long. Try again later"
    advice = (text for name, text in _ADVICE.items() if name in summary.reasons)
    return f"{url}: {next(advice, _ADVICE['no_text'])}"


def with_advice(problem: str) -> str:
    """Word a crawl's error for a model, which cannot give the options that it may name."""
    problem = problem.removeprefix("no seed could be crawled: ")
    problem = re.sub(r" \(see --[^)]*\)|; see --[\w-]+", "", problem)
    return f"{problem}. {next(advice for sign, advice in _ON_FAILURE if sign in problem)}"


def missing_section(page: PageSections, fragment: str) -> UsageError:
    """Return the error for an anchor that leads to none of a page's sections."""
    import difflib

    known = [each.fragment for each in page.outline() if each.fragment]
    near = difflib.get_close_matches(fragment, known, 5, 0.5)
    hint = f" The nearest are: {', '.join(f'#{each}' for each in near)}." if near else ""
    return UsageError(
        f"{page.url} has no section #{fragment}.{hint} Leave it out, and give words to find"
    )


def _as_sections(*, links: bool) -> dict[str, Any]:
    return {"chunk_size": _WHOLE_SECTIONS, "no_links": not links}


def _split(chunk: Chunk) -> tuple[str, str]:
    url, _, fragment = chunk.url.partition("#")
    return url, fragment
