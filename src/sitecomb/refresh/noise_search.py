"""Finds which of the pages that differ have been edited, and which differ only in noise.

Where clocks, the template and earlier lessons do not settle it, a few pages are asked for again.
Those that differ where most others do go first, as what they show holds for their siblings.
"""

import heapq
import time
from collections.abc import Generator, Iterable, Iterator
from itertools import islice

from sitecomb.common.model import TaskKind
from sitecomb.engine.end_of_pass import StepContext, Work
from sitecomb.engine.parse import fetch_times
from sitecomb.refresh.evidence import Evidence
from sitecomb.refresh.noise import EditedPage, Lessons, Site
from sitecomb.refresh.template import TemplateSample
from sitecomb.refresh.view import View
from sitecomb.store.versions import Edited

# The requests for an origin: this share of its URLs, or this many on a small site.
_SHARE, _LEAST = 0.1, 3
# The search ends when so many pages in a row have shown nothing.
_FRUITLESS_AT_FIRST, _FRUITLESS = 10, 3
# Two answers are in a row if this many seconds apart: a clock has ticked, and no editor has worked.
_TICK, _IN_A_ROW = 1.05, 30.0
_KEPT_IN_MEMORY, _LOOKED_AT_FOR_LATE_EDITS = 500, 20  # pages
_WRITTEN_AT_ONCE = 200


class NoiseSearch:
    """Writes down, for each page of one origin that differs, which of its differences are edits."""

    def __init__(self, context: StepContext) -> None:
        self.context, self.state = context, context.state
        self._evidence, self._versions = Evidence(context), context.state.versions
        self._pages: dict[str, EditedPage | None] = {}
        self._requests = 0
        # Each night has a session of its own, so a request outside this one shows most.
        self._kind = (
            TaskKind.AGAIN
            if context.plan.job.logins or context.plan.job.header
            else TaskKind.AS_VISITOR
        )

    def run(self, origin: str, edited: list[Edited]) -> Work:
        """Judge those pages, and remember what second requests have shown."""
        number, census = self._versions.next_number(), self._evidence.queries.census(origin)
        lessons = Lessons.from_stored(self._versions.lessons(origin), number)
        site = Site(census.well_pages, lessons, number)
        if not all(page.is_all_clocks for page in self._read(edited[:_KEPT_IN_MEMORY])) or (
            len(edited) > _KEPT_IN_MEMORY
        ):
            site.sample = TemplateSample(self._evidence.sample(origin))
        for page in self._read(edited):
            site.count(page)
            yield None
        in_doubt = yield from self._record(site, edited)
        if (yield from self._learn_late_edits(site, in_doubt)):
            in_doubt = yield from self._record(site, list(in_doubt))
        budget = max(_LEAST, int(_SHARE * census.well))
        if (yield from self._learn(site, in_doubt, budget, is_first=not lessons.is_known)):
            yield from self._record(site, list(in_doubt))
        with self.context.transaction():
            self._versions.keep_lessons(origin, lessons.as_stored())

    def _record(
        self, site: Site, edited: list[Edited]
    ) -> Generator[None, None, dict[Edited, set[str]]]:
        """Store the edits of these pages, and return the slots of those that have any."""
        in_doubt, left = {}, iter(edited)
        while some := list(islice(left, _WRITTEN_AT_ONCE)):
            found = {}
            for each in some:
                if page := self._page(each):
                    found[each] = site.edits_of(page)
                    if found[each] != []:
                        in_doubt[each] = site.slots_in_doubt(page)
                    yield None
            with self.context.transaction():
                for each, edits in found.items():
                    self._versions.keep_edits(each, edits)
        return in_doubt

    def _learn_late_edits(
        self, site: Site, in_doubt: Iterable[Edited]
    ) -> Generator[None, None, bool]:
        """Ask for the front page again, if the template may have been edited since it was read."""
        if not site.sample.pages or self.context.stats.budget.spent:
            return False
        url, view = next(iter(site.sample.pages.items()))
        is_recent = time.time() - self._fetched_at(url) <= _IN_A_ROW
        if is_recent and not self.context.current_pass.is_resumed:
            return False
        last = list(in_doubt)[-_LOOKED_AT_FOR_LATE_EDITS:]
        if not any(map(site.has_an_edit_outside_its_content, self._read(last))):
            return False
        [(_, again)] = yield from self._evidence.ask([url])
        return bool(again and again.boxes and site.learn_late_edits(EditedPage(url, view, again)))

    def _fetched_at(self, url: str) -> float:
        document = self.state.document(url)
        return fetch_times.unpack(document and document.times, 1)[0]

    def _learn(
        self, site: Site, in_doubt: dict[Edited, set[str]], budget: int, *, is_first: bool
    ) -> Generator[float | None, None, bool]:
        """Ask for the most telling pages again, and say whether that has shown any noise."""
        # A page's worth can only fall, so it is worked out anew when its turn comes.
        waiting = [
            (-_worth(site, e, slots), -n, e) for n, (e, slots) in enumerate(in_doubt.items())
        ]
        heapq.heapify(waiting)
        has_learned, fruitless, last = False, 0, self._requests + budget
        most_fruitless = _FRUITLESS_AT_FIRST if is_first else _FRUITLESS
        while waiting and waiting[0][0] and self._requests < last and fruitless < most_fruitless:
            known, order, each = heapq.heappop(waiting)
            page = self._page(each)
            if not page or self.context.stats.budget.spent:
                break
            if (worth := _worth(site, each, site.slots_in_doubt(page))) < -known:
                heapq.heappush(waiting, (-worth, order, each))
                yield None
            elif (answers := (yield from self._further_answers(page))) and site.learn(
                page, answers
            ):
                has_learned, fruitless = True, 0
            else:
                fruitless += 1
        return has_learned

    def _further_answers(self, page: EditedPage) -> Generator[float | None, None, list[View]]:
        """Ask for the page again and, if its own answer was too long ago to compare, once more."""
        fetched_at = self._fetched_at(page.url)
        if not (second := (yield from self._ask_after(page, fetched_at))):
            return []
        if time.time() - fetched_at <= _IN_A_ROW or second.lines == page.new.lines:
            return [second]
        third = yield from self._ask_after(page, time.time())
        return [second, third] if third else []

    def _ask_after(
        self, page: EditedPage, last: float
    ) -> Generator[float | None, None, View | None]:
        while 0 < (wait := last + _TICK - time.time()) <= _TICK:
            yield wait
        kind = self._kind
        if page.lost_blocks and (above := self._linking_to(page.url)):
            # A block such as "previous, next" may show only in a session that has seen that page.
            self._requests += 1
            yield from self._evidence.ask([above], kind := TaskKind.AGAIN)
        self._requests += 1
        [(_, view)] = yield from self._evidence.ask([page.url], kind)
        is_the_page = view and view.boxes and 2 * len(view.lines) > len(page.new.lines)
        if not is_the_page and kind == TaskKind.AS_VISITOR:
            # The site turns away a request that lacks the cookies which it has set.
            self._kind = TaskKind.AGAIN
            return (yield from self._ask_after(page, 0))
        return view if view and view.boxes else None

    def _linking_to(self, url: str) -> str | None:
        record = self.state.frontier.find(url)
        above = self.state.frontier.get(record.parent).url if record and record.parent else None
        return above if above and "#" not in above else None

    def _read(self, edited: list[Edited]) -> Iterator[EditedPage]:
        return filter(None, map(self._page, edited))

    def _page(self, edited: Edited) -> EditedPage | None:
        """Return how the page differs, unless it has no views by which noise could be told."""
        if edited.url in self._pages:
            return self._pages[edited.url]
        views = [self._versions.text(digest) for digest in (edited.old, edited.new)]
        old, new = (View.from_stored(each or "") for each in views)
        page = (
            EditedPage(edited.url, old, new, was_steady=edited.was_steady)
            if old.boxes and new.boxes
            else None
        )
        if len(self._pages) < _KEPT_IN_MEMORY:
            self._pages[edited.url] = page
        return page


def _worth(site: Site, page: Edited, slots: set[str]) -> float:
    """Rate how likely a second request is to show noise in these slots of the page."""
    unknown = [slot for slot in slots if site.is_worth_asking(slot, page.url)]
    may_vary = not (page.was_steady or page.is_vouched_for)
    return site.likelihood([slot for slot in unknown if may_vary or site.slots[slot] > 1])
