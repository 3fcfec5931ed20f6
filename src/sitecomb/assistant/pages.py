"""Reads one page or document as its sections, from the live site or from what is saved."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import unquote

from sitecomb.api.calls import chunks_async
from sitecomb.api.results import Chunk, Results
from sitecomb.api.summary import Summary
from sitecomb.assistant import fetching
from sitecomb.assistant.bounds import AssistantBounds
from sitecomb.assistant.sites import SavedSite
from sitecomb.common import urls
from sitecomb.common.errors import CrawlError, SitecombError, StorageError, UsageError
from sitecomb.engine.feature import Feature
from sitecomb.features.local.feature import Local

# No section is split, so that the chunks together are the page.
_WHOLE_SECTIONS = 1_000_000_000
_MOST_FORWARDS = 3
# A page that sends its reader on says no more than this itself.
_LONGEST_NOTICE = 300
_ADVICE = {
    "robots": "The site's robots.txt forbids this page to programs. Look for it elsewhere",
    "scope": "It redirects to another host. Only the user can allow that, with --allow-host",
    "listing": "It is a directory listing. Fetch a file in it, or crawl it and then search",
    "no_text": "It holds no text, as a picture or a program does not",
    "max_bytes": "It is larger than this server may download",
    "result": "It has no text. It may need JavaScript, which this server does not run",
}
_IS_PRIVATE = "It is on a private network. Only the user can allow that, with --allow-private"
_IS_MISSING = "Check the URL, or fetch a page above it and follow its links"
_NEEDS_A_LOGIN = "This server never logs in. Look for a public copy"
_IS_FOR_THE_USER = "Only the user can mend that, so tell them"
_ON_FAILURE = (
    *((sign, _IS_PRIVATE) for sign in ("private address", " is at ")),
    ("robots.txt)", _ADVICE["robots"]),
    *((f"HTTP {status}", _IS_MISSING) for status in (404, 410)),
    *((f"HTTP {status}", _NEEDS_A_LOGIN) for status in (401, 403)),
    ("left alone", "The site has asked for a pause. Ask it for nothing more until then"),
    ("crawl state", _IS_FOR_THE_USER),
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

    address: str  # with no fragment
    title: str | None
    date: str | None
    chunks: list[Chunk]
    gap: str = ""  # why some of it could not be read
    fragment: str = ""  # of the section, if it is not the whole page

    @classmethod
    def of(cls, chunks: Results[Chunk], url: str, date: str | None) -> "PageSections":
        """Take the chunks of the page at that URL, or raise the error that says why it has none."""
        gap = next((each.detail for each in chunks.summary.failures), "")
        if not chunks:
            raise CrawlError(why_nothing(url, chunks.summary))
        first = chunks[0]
        # A file's own name may have a `#` in it.
        address = first.url.partition("#")[0] if urls.is_web(url) else url
        return cls(address, first.title, first.fetched_at or date, list(chunks), gap)

    @property
    def url(self) -> str:
        return f"{self.address}#{self.fragment}" if self.fragment else self.address

    @property
    def markdown(self) -> str:
        return "\n\n".join(each.markdown for each in self.chunks)

    def outline(self) -> Iterator[Landmark]:
        """Yield each heading once, in order."""
        start, seen, fragments = 0, set[tuple[str, ...]](), {""}
        for chunk in self.chunks:
            fragment, path = self._anchor_of(chunk), tuple(chunk.headings)
            if path and (path not in seen or (fragment not in fragments and "=" not in fragment)):
                own = "" if fragment in fragments else fragment
                yield Landmark(len(path), path[-1], own, start)
            seen.add(path)
            fragments.add(fragment)
            start += len(chunk.markdown) + 2

    def section(self, fragment: str, headings: list[str] | None = None) -> "PageSections | None":
        """Return the section that has this anchor, or else these headings, with those under it."""
        anchors = [unquote(self._anchor_of(each)) for each in self.chunks]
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
        return replace(self, chunks=self.chunks[found[0] : end], fragment=fragment)

    def _anchor_of(self, chunk: Chunk) -> str:
        return chunk.url[len(self.address) + 1 :]


async def fetch(url: str, bounds: AssistantBounds, robots: Feature, *, links: bool) -> PageSections:
    """Fetch one URL, or the one that its page only sends the reader on to."""
    patience = {"retries": 1, "timeout": 15, "max_time": fetching.SECONDS}
    options = {**bounds.job_options(), **patience, **_as_sections(links=links)}
    for forwards in range(_MOST_FORWARDS + 1):
        one = fetching.OneFetch()
        try:
            chunks = await chunks_async(url, [robots, one], seeds_only=True, **options)
        except CrawlError as error:
            raise CrawlError(with_advice(error)) from None
        is_notice = sum(len(each.text) for each in chunks) <= _LONGEST_NOTICE
        if not (is_notice and one.forwarded_to and forwards < _MOST_FORWARDS):
            break
        if one.forwarded_to == url:
            break
        url = bounds.checked_url(one.forwarded_to)
    return PageSections.of(chunks, url, None)


async def read(url: str, site: SavedSite, *, links: bool) -> PageSections:
    """Read the saved document at a URL."""
    only: dict[str, Any] = {"accept": f"^{re.escape(url)}$"} if urls.is_web(url) else {}
    files = Local(partial(site.copies.documents, url))
    chunks = await chunks_async(site.path, [files], **only, **_as_sections(links=links))
    # No pattern picks a path out of a corpus.
    name = url if only or os.path.exists(url) else url.replace("%3F", "?")
    own = [each for each in chunks if only or f"{each.url}#".startswith(f"{name}#")]
    return PageSections.of(Results(own, chunks.summary), name, site.date)


def why_nothing(url: str, summary: Summary) -> str:
    """Say why a crawl has given no page, and what to do next."""
    if summary.failures:
        return with_advice(f"{summary.failures[0].url}: {summary.failures[0].detail}")
    if summary.stopped_at:
        return f"{url} took too long. Try again later"
    advice = (text for name, text in _ADVICE.items() if name in summary.reasons)
    return f"{url}: {next(advice, _ADVICE['no_text'])}"


def with_advice(error: SitecombError | str) -> str:
    """Word a crawl's error for a model, which cannot give the options that it may name."""
    if isinstance(error, StorageError):
        return f"{error}. {_IS_FOR_THE_USER}"
    problem = str(error).removeprefix("no seed could be crawled: ")
    problem = re.sub(r" \([^()]*see --[^)]*\)|; see --[\w-]+", "", problem)
    return f"{problem}. {next(advice for sign, advice in _ON_FAILURE if sign in problem)}"


def missing_section(page: PageSections, fragment: str) -> UsageError:
    """Return the error for an anchor that leads to none of a page's sections."""
    import difflib

    known = {each.fragment.lower(): each.fragment for each in page.outline() if each.fragment}
    near = [
        f"#{known[each]}" for each in difflib.get_close_matches(fragment.lower(), known, 5, 0.5)
    ]
    hint = f" The nearest are: {', '.join(near)}." if near else ""
    return UsageError(
        f"{page.url} has no section #{fragment}.{hint} Leave it out, and give words to find"
    )


def _as_sections(*, links: bool) -> dict[str, Any]:
    return {"chunk_size": _WHOLE_SECTIONS, "no_links": not links}
