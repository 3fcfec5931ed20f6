"""Holds the six tools. Each one's docstring is its description, which is all that a model sees."""

import asyncio
import re
import time
from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Any

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, TextContent
from pydantic import Field

from sitecomb.assistant import answers, pages
from sitecomb.assistant.answers import (
    MOST_CHARACTERS,
    MOST_WITH_FIND,
    ChangeRow,
    ChangesAnswer,
    PageAnswer,
    SearchAnswer,
    SectionRow,
    SiteRow,
    SitesAnswer,
    ToolAnswer,
)
from sitecomb.assistant.bounds import AssistantBounds
from sitecomb.assistant.library import Library
from sitecomb.assistant.pages import PageSections
from sitecomb.assistant.robots import RememberedRobots
from sitecomb.assistant.sites import SavedSite, shown_date
from sitecomb.common import urls
from sitecomb.common.errors import CrawlError, SitecombError, UsageError
from sitecomb.inspect.changes import changes

_WAIT_SECONDS = 25
_PAGES_KEPT = 4
# Each has a parser process, and a time limit that should not be spent in a queue.
_PAGES_AT_ONCE = 8
_LEFT_OUT = re.compile(r"(?<!\S)-([^\W\d]\S*)")

_Url = Annotated[
    str, Field(description="A URL. With a #fragment, only that section.", max_length=8000)
]
_Start = Annotated[int, Field(description="Where to go on, as an earlier answer says.", ge=0)]
_Most = Annotated[int, Field(description="The longest answer wanted.", ge=1_000, le=1_000_000)]
_MostOfPage = Annotated[
    int | None,
    Field(
        description=f"The longest answer wanted: {MOST_CHARACTERS}, or {MOST_WITH_FIND} with find.",
        ge=1_000,
        le=1_000_000,
    ),
]
_Find = Annotated[
    str, Field(description="A few words in a row, as in an excerpt: start just before them.")
]
_Links = Annotated[bool, Field(description="False leaves out links' targets, which is shorter.")]
_Site = Annotated[str, Field(description="A name that `sites` gives, or a site's URL or host.")]


class Tools:
    """Answers the calls of one client."""

    def __init__(self, library: Library, bounds: AssistantBounds, *, is_offline: bool) -> None:
        self._library, self._bounds, self._is_offline = library, bounds, is_offline
        self._robots, self._room = RememberedRobots(), asyncio.Semaphore(_PAGES_AT_ONCE)
        # The last few pages, by where they are from, as a long one is read in several calls.
        self._recent: dict[tuple[object, ...], PageSections] = {}

    async def fetch(
        self,
        url: _Url,
        find: _Find = "",
        start: _Start = 0,
        max_characters: _MostOfPage = None,
        links: _Links = True,
    ) -> Annotated[CallToolResult, PageAnswer]:
        """Get one web page or document (PDF, Word and so on) from the live site, as Markdown.

        Menus and footers are left out. A long page comes with its outline, and says how to get the
        rest. To answer questions from many pages of one site, use crawl and then search.
        """
        key = address, _ = self._bounds.checked_url(url), links
        page = self._recent.get(key) if start else None
        async with self._room:
            page = page or await pages.fetch(address, self._bounds, self._robots, links=links)
        self._remember(key, page)
        # Many fragments are for a page's scripts, or lead into the middle of a section.
        section = page.section(fragment) if (fragment := url.partition("#")[2]) else None
        return _result(answers.page_answer(section or page, "fetch", find, start, max_characters))

    async def crawl(
        self,
        url: Annotated[str, Field(description="The top page, such as https://example.org/docs/")],
        context: Context[Any, Any],
        max_pages: Annotated[int | None, Field(description="Stop sooner than usual.", ge=1)] = None,
    ) -> Annotated[CallToolResult, SiteRow]:
        """Save a site for search and read: the pages and documents in the URL's folder and below.

        If it is saved already, this refreshes it. It returns when done, or within 30 seconds with
        its progress, and then goes on in the background. What is saved so far can be searched.
        """
        library, deadline = self._library, time.monotonic() + _WAIT_SECONDS
        site = library.crawl(self._bounds.checked_url(url), max_pages or self._bounds.max_pages)
        reported = -1
        while True:
            if crawl := library.crawl_of(site):
                await asyncio.wait([crawl], timeout=1)
            row = await asyncio.to_thread(self._row_of, site)
            if error := library.errors.get(site.name):
                raise CrawlError(error)
            if row["state"] != "running" or time.monotonic() > deadline:
                return _result(ToolAnswer(answers.site_text(row), row))
            if (done := row["pages"] or 0) > reported:
                await context.report_progress(reported := done, done + row["queued"] or None)
            await asyncio.sleep(0 if crawl else 1)

    async def sites(self) -> Annotated[CallToolResult, SitesAnswer]:
        """List the saved sites, with how fresh each is and how far its crawl has got."""
        sites = self._library.sites()
        rows = await asyncio.to_thread(lambda: list(map(self._row_of, sites)))
        return _result(answers.sites_answer(rows, "" if rows else self._nothing_saved))

    async def search(
        self,
        query: Annotated[
            str, Field(description='Key words. "A phrase" must be there, and -word must not.')
        ],
        site: _Site | None = None,
        limit: Annotated[int, Field(description="How many sections.", ge=1, le=100)] = 6,
        max_characters: _Most = MOST_CHARACTERS,
    ) -> Annotated[CallToolResult, SearchAnswer]:
        """Find the best sections of the saved sites, or of one. This does not search the web.

        Each result has an excerpt, and a URL that gives the whole section when passed to read.
        If that is long, also pass a few words of the excerpt as find.
        """
        sites = self._library.named(site) if site else self._library.sites()
        notes, rows = await self._make_ready(sites), list[SectionRow]()
        running = (each.name for each in sites if self._library.crawl_of(each))
        notes += (f"{name} is still being saved, so there may be more later." for name in running)
        if ready := {str(each.path): each for each in sites if each.is_searchable}:
            first, *others = (each.index for each in ready.values())
            found = await asyncio.to_thread(first.search, query, limit, others)
            for each in (r for r in found.results if not ready[r.source].hides(r.url)):
                date = each.fetched_at or ready[each.source].date
                rows.append(
                    SectionRow(
                        url=each.url,
                        title=each.title,
                        headings=each.headings,
                        snippet=each.snippet,
                        date=date,
                    )
                )
            notes += [f"{len(found.unread)} files could not be read."] if found.unread else []
            if found.suggestion:
                notes.append(
                    "The query was searched as typed, with no correction. "
                    f"Did you mean: {found.suggestion[:200].strip()}? If so, search for that."
                )
        if left_out := _LEFT_OUT.search(query):
            notes.append(
                f'{left_out[0][:50]} leaves results out. To find it, write "{left_out[0][:50]}".'
            )
        if not rows:
            nothing = "Nothing found. Try fewer or other words."
            notes.insert(0, nothing if sites else self._nothing_saved)
        return _result(answers.search_answer(rows, " ".join(notes[-8:]), max_characters))

    async def read(
        self,
        url: _Url,
        find: _Find = "",
        start: _Start = 0,
        max_characters: _MostOfPage = None,
        links: _Links = True,
    ) -> Annotated[CallToolResult, PageAnswer]:
        """Get a saved page as Markdown or, if the URL has a #fragment, only that section.

        It takes the URLs that search gives and those in saved pages, and makes no request.
        """
        sites = sorted(self._library.sites(), key=lambda each: each.date, reverse=True)
        notes = await self._make_ready(sites)
        if (holder := await asyncio.to_thread(_holder_of, url.strip(), sites)) is None:
            address = url.partition("#")[0]
            advice = "Use search to find a page" + ", or else fetch it" * (not self._is_offline)
            advice = advice if "://" in address else f"Give a whole URL. {advice}"
            raise UsageError(" ".join([*notes, f"{address[:300]} is not saved. {advice}"]))
        site, address, fragment = holder
        key = address, links, site.name, site.index.version
        if (page := self._recent.get(key)) is None:
            async with self._room:
                page = await pages.read(address, site, links=links)
        self._remember(key, page)
        headings = site.index.outline(address).get(fragment)
        section = page.section(fragment, headings) if fragment else page
        if section is None:
            raise pages.missing_section(page, fragment[:200])
        return _result(answers.page_answer(section, "read", find, start, max_characters))

    async def changes(
        self, site: _Site, start: _Start = 0, max_characters: _Most = MOST_CHARACTERS
    ) -> Annotated[CallToolResult, ChangesAnswer]:
        """List the pages that a site's last refresh found new, changed or gone, with their diffs.

        This makes no request. To look for newer changes, call crawl on the site first.
        """
        one, *others = self._library.named(site)
        if others:
            raise UsageError(f"Say which site: {', '.join(e.name for e in (one, *others[:20]))}")
        try:
            found = await asyncio.to_thread(changes, one.path, diff=True)
        except UsageError:
            raise UsageError(
                f"{one.name} has no finished crawl to compare. Let one finish first"
            ) from None
        before = shown_date(found.before) if found.before else None
        after = shown_date(found.after)
        new, changed, gone, unchanged, unchecked = found.counts
        note = f"From {before} to {after}: {new} new, {changed} changed, {gone} gone, "
        note += f"{unchanged} unchanged."
        note = (
            note if before else f"It was first saved at {after}. Call crawl again to find changes."
        )
        note += f" {unchecked} could not be checked." if unchecked else ""
        note += "" if found.is_latest else " A later refresh is not finished."
        rows = [ChangeRow(url=each.url, change=each.change, diff=each.diff) for each in found]
        whole = ChangesAnswer(
            site=one.name, before=before, after=after, changes=rows, next_start=None, note=note
        )
        return _result(answers.changes_answer(whole, start, max_characters))

    @property
    def _nothing_saved(self) -> str:
        return "Nothing is saved." + ("" if self._is_offline else " Save a site with crawl.")

    async def _make_ready(self, sites: list[SavedSite]) -> list[str]:
        """Wait for the sites' indexes, and return what is to be said of those that are behind."""
        notes, deadline = [], time.monotonic() + _WAIT_SECONDS
        for site in sites:
            try:
                if not await site.is_ready(deadline - time.monotonic()):
                    done, total = site.indexed
                    notes.append(
                        f"{site.name} is being indexed ({done} of {total}). Try again soon."
                    )
            except SitecombError as error:
                notes.append(f"{site.name} cannot be searched: {error}.")
        return notes

    def _remember(self, key: tuple[object, ...], page: PageSections) -> None:
        self._recent.pop(key, None)
        self._recent[key] = page
        while len(self._recent) > _PAGES_KEPT:
            del self._recent[next(iter(self._recent))]

    def _row_of(self, site: SavedSite) -> SiteRow:
        is_running = self._library.crawl_of(site) is not None
        row = SiteRow(
            site=site.name,
            url=site.seed,
            date=site.date,
            state="saved",
            pages=None,
            queued=0,
            failed=0,
            note="",
        )
        if not site.path.exists():
            return row | {"state": "stopped", "note": "It has been deleted."}
        if (status := site.status()) is None:
            return row | {"state": "running" if is_running else "stopped" if site.seed else "saved"}
        state = "running" if is_running else status.condition.replace("killed", "stopped")
        note = {
            "running": "What is saved so far can be searched. Call sites to see how far it is.",
            "finished": "Some pages could not be saved." if status.incomplete else "",
            "stopped": "It is not whole." + " Call crawl again to go on." * bool(site.seed),
        }[state]
        if state == "stopped" and (status.stopped_by or "").startswith("--"):
            limit = "pages" if status.stopped_by == "--max-pages" else "bytes"
            note = f"It has reached its limit of {limit}. {note}"
        if state == "finished" and (counts := self._library.changes.get(site.name)):
            found = f"{counts.new} new, {counts.changed} changed and {counts.gone} gone"
            note = f"The last refresh found {found}. {note}".strip()
        return row | {
            "url": site.seed or next(iter(status.seeds), None),
            "date": shown_date(status.updated) if status.updated else row["date"],
            "state": state,
            "pages": status.reasons.get("result", 0),
            "queued": status.urls["queued"],
            "failed": status.urls["failed"],
            "note": note,
        }


def _result(answer: ToolAnswer) -> CallToolResult:
    content = TextContent(type="text", text=answer.text)
    return CallToolResult(content=[content], structured_content=answer.structure)


def _holder_of(typed: str, sites: list[SavedSite]) -> tuple[SavedSite, str, str] | None:
    """Return the first site that has a page, the page's name there, and the typed fragment."""
    sites = [each for each in sites if each.is_searchable]
    address, _, fragment = typed.partition("#")
    spellings = list(_spellings(address))
    # A file's own name may have a `#` in it.
    path = typed.replace("?", "%3F")
    paths = [] if urls.is_web(typed) else [(path, ""), path.rpartition("#")[::2]]
    names = [*((each, fragment) for each in spellings), *paths]
    url = next(filter(urls.is_web, spellings[1:]), None)
    found = chain(
        ((site, *name) for name in names for site in sites),
        ((s, end, fragment) for s in sites if url and (end := s.copies.target_of(url))),
    )
    return next(((s, n, f) for s, n, f in found if s.index.outline(n) and not s.hides(n)), None)


def _spellings(typed: str) -> Iterator[str]:
    """Yield the names under which a page may be saved, the likeliest first."""
    yield typed
    for scheme in ("", "https://", "http://"):
        whole = scheme + typed.partition("://")[2] if scheme and "://" in typed else scheme + typed
        if urls.is_web(whole.lower()) and (url := urls.resolve(whole, whole)):
            yield from (url, urls.identity(url), *(urls.index_pair(url) or [f"{url}/"]))
