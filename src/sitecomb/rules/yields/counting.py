"""Works out what each sample has brought, and adds that to the tallies."""

from collections.abc import Iterator
from dataclasses import astuple
from functools import lru_cache
from itertools import islice

from sitecomb import links
from sitecomb.common.model import OUTAGES, Hop, Reason, Verdict
from sitecomb.rules import parameters, variants
from sitecomb.rules.yields import page_lines, views
from sitecomb.rules.yields.doubts import DoubtCounter
from sitecomb.rules.yields.page_lines import PageLines
from sitecomb.rules.yields.resampling import Resampler
from sitecomb.rules.yields.tallies import (
    Keys,
    Tallies,
    Yield,
    item_key,
    key_of,
    keys_of_a_view,
    order_of,
    page_key,
)
from sitecomb.store.frontier import Record
from sitecomb.store.state import State
from sitecomb.store.variations import Sample, Variations

_STEPS_TO_A_FIND, _LONGEST_TRAIL = 3, 8
# Any view may have one link that is made for it alone, as to its SQL.
_ITEMS_OF_A_LIST = 2
# Fewer new lines of figures may be a clock and a count of rows.
_NEW_FIGURES = 3
_SHOWN = ("image", "video", "audio")
_NOT_REQUESTED = (Reason.ROBOTS, Reason.TRAP, Reason.UNSAFE, Reason.LOGOUT)


class SampleCounter:
    """Counts the samples of one origin that have ended."""

    def __init__(self, state: State, table: Variations, origin: str, tallies: Tallies) -> None:
        self._state, self._frontier, self._table = state, state.frontier, table
        self._origin, self._tallies = origin, tallies
        self._resampler = Resampler(state)
        self._doubts = DoubtCounter(state, origin, tallies, self._resampler)
        self._links_of = lru_cache(maxsize=16)(self._stored_links)

    def count(self) -> bool:
        """Add what the samples have brought to the tallies. False if the origin is down."""
        samples = sorted(self._table.samples(self._origin), key=lambda each: order_of(each.url))
        if any(sample.reason in OUTAGES for sample in samples):
            return False
        self._tallies.load(key for sample in samples for key in Keys.of(sample.url).all())
        changed = {key for sample in samples for key in self._count(sample)}
        changed |= self._doubts.close()
        self._table.set_counts({key: astuple(self._tallies[key]) for key in changed})
        return True

    def _count(self, sample: Sample) -> list[str]:
        """Count one sample, and return the keys of the tallies that have changed."""
        page = self._page_of(sample)
        is_view = page is not None and page.is_view
        may_be_item = self._may_be_item(sample, is_view=is_view)
        found = self._weigh(sample, page, may_be_item) if page else self._yield_of_other(sample)
        if found is None:
            return []
        keys = Keys.of(sample.url).all()
        if may_be_item and not is_view and found not in (Yield.REORDERED, Yield.NOTHING):
            keys.append(item_key(sample.url))
        if is_view:
            keys.append(key_of("is a view", sample.url))
        keys += [sample.trial] if sample.trial else keys_of_a_view(sample.url)
        if found >= Yield.HINT:
            keys.append(page_key(sample.url))
        for key in keys:
            self._tallies[key].add(found)
        if found >= Yield.CONTENT:
            keys += self._credit_the_way_to(sample)
        if found >= Yield.HINT and may_be_item:
            keys += self._credit_the_list_of(sample)
        return keys

    def _page_of(self, sample: Sample) -> PageLines | None:
        page = page_lines.of(self._table.take_lines(sample.id))
        if page and page.kind is views.PageKind.GRID and self._comes_from_a_view(sample):
            return page._replace(kind=views.PageKind.VIEW)
        return page

    def _weigh(self, sample: Sample, page: PageLines, may_be_item: bool) -> Yield:
        """Say what a page has brought, and keep it as evidence."""
        page = self._without_noise(sample.url, page)
        news = self._unseen(page.content)
        found = self._yield_of_page(sample.url, page, news, may_be_item)
        # A copy may only say "No results", which no wider view does.
        if sample.trial and Yield.COPY < found < Yield.CONTENT:
            trail = (each.url for each in self._trail(sample))
            self._doubts.count_strays(sample.url, page, trail)
        if page.is_view and found is Yield.CONTENT:
            self._resampler.suspect(sample.url)
        self._doubts.add(sample.url, page, news)
        return found

    def _may_be_item(self, sample: Sample, *, is_view: bool) -> bool:
        """Whether it may be an item, and not another view of the page that links to it."""
        if (parent := self._frontier.get(sample.id).parent) is None:
            return not is_view
        url = self._frontier.get(parent).url
        # An item has views of its own if it comes in several languages or sizes.
        if is_view and not views.leads_away(url, sample.url):
            return False
        return not (
            views.may_be_made_for(url, sample.url)
            and views.is_alone(sample.url, self._links_of(url))
        )

    def _comes_from_a_view(self, sample: Sample) -> bool:
        parent = next(self._trail(sample), None)
        if not parent or parameters.stem(parent.url) != parameters.stem(sample.url):
            return False
        return self._tallies[key_of("is a view", parent.url)].samples > 0

    def _stored_links(self, url: str) -> list[str]:
        document = self._state.document(url)
        lines = links.unpack(document.links) if document and document.links else []
        return [line[1:].partition("\t")[0] for line in lines]

    def _without_noise(self, url: str, page: PageLines) -> PageLines:
        """Return the page less its new lines, if a second request has changed as many."""
        if page.is_view and (most := self._resampler.noisy_lines(url)):
            family = f"{self._origin}#lines"
            lines = self._state.known_digests(family, page.lines)
            if len(page.lines) - len(lines) <= most:
                page = page.reduced_to(lines, self._state.known_digests(family, page.words))
        return page

    def _is_picture(self, url: str) -> bool:
        document = self._state.document(url)
        return document is not None and document.type.family in _SHOWN

    def _trail(self, sample: Sample) -> Iterator[Record]:
        """Yield the pages with a query that have led to it, the nearest first."""
        page = self._frontier.get(sample.id)
        for _ in range(_LONGEST_TRAIL):
            if page.parent is None or "?" not in (page := self._frontier.get(page.parent)).url:
                return
            yield page

    def _credit_the_way_to(self, sample: Sample) -> Iterator[str]:
        """Prolong the trials of the views that have led to a find, and yield their keys."""
        for page in islice(self._trail(sample), _STEPS_TO_A_FIND):
            if key := self._table.trial_of(page.id):
                self._tallies[key].credit(self._tallies[page_key(page.url)])
                yield key

    def _credit_the_list_of(self, item: Sample) -> list[str]:
        """Count a link to a new item as a find of the page that has it, and return the keys.

        A link without a query is a find at once. One with a query is when it has been followed.
        """
        if (parent := self._frontier.get(item.id).parent) is None:
            return []
        url, tallies = self._frontier.get(parent).url, self._tallies
        own = tallies[page_key(url)]
        if "?" not in url or own.finds or variants.carries_page(url, Hop.LINK + item.url):
            return []
        changed = []
        if not (tallies[item_key(url)].samples or self._is_picture(item.url)):
            if views.keeps_query(url, item.url):
                return []
            names = sorted(parameters.names(item.url))
            changed.append(alike := key_of("items", url, parameters.stem(item.url), *names))
            tallies[alike].add(Yield.HINT)
            if tallies[alike].samples < _ITEMS_OF_A_LIST:
                return changed
        keys = [*Keys.of(url).all(), *filter(None, [self._table.trial_of(parent)])]
        for key in keys:
            tallies[key].credit(own)
        own.add(Yield.CONTENT)
        return [*changed, *keys, page_key(url)]

    def _yield_of_other(self, sample: Sample) -> Yield | None:
        """Say what a sample without lines has brought, or None if it was never requested."""
        if sample.reason in _NOT_REQUESTED:
            return None
        record, document = self._frontier.get(sample.id), self._state.document(sample.url)
        if sample.reason is Reason.REDIRECT:
            target = self._frontier.find(record.detail)
            return Yield.HINT if target and target.parent == record.id else Yield.NOTHING
        if sample.reason.verdict is Verdict.FAILED or record.parent is None:
            return Yield.NOTHING
        # An export has no lines to compare, so it is worth what the page that it hangs from is.
        is_page = document and (document.type.family == "page" or document.is_listing)
        parent = self._frontier.get(record.parent).url
        is_export = not (
            is_page or views.leads_away(parent, sample.url) or self._is_picture(sample.url)
        )
        if is_export and not self._is_worth_exporting(parent):
            return Yield.NOTHING
        is_new = not (document and document.sha256) or self._unseen([document.sha256])
        return Yield.HINT if is_new else Yield.NOTHING

    def _is_worth_exporting(self, url: str) -> bool:
        """Whether the page is an item, or had content, or a hint where most have one."""
        if "?" in url and self._tallies[item_key(url)].samples:
            return True
        page, names = self._tallies[page_key(url)], Keys.of(url).names.values()
        is_usual = any(2 * self._tallies[key].hints > self._tallies[key].samples for key in names)
        return bool(page.finds or (page.hints and (is_usual or not names)))

    def _yield_of_page(
        self, url: str, page: PageLines, news: frozenset[str], may_be_item: bool
    ) -> Yield:
        stem = parameters.stem(url)
        whole, order = key_of(stem, page.whole), key_of(stem, "in order", page.order)
        # Two filters that select the same rows count the same. If they do not, figures are content.
        selection = key_of(stem, *sorted(parameters.names(url)), page.selection)
        details = key_of(selection, page.numbers)
        pieces = *page.echoes, *page.lines, *page.figures
        text, heading = key_of(stem, "text", page.text), key_of(stem, "heading", page.heading)
        unseen = self._unseen([*pieces, whole, order, selection, details, text, heading])
        if news:
            return Yield.CONTENT if news.isdisjoint(page.targets) else Yield.TARGET
        has_figures = len(unseen.intersection(page.figures)) >= _NEW_FIGURES
        has_details = details in unseen and selection not in unseen
        has_echo = any(
            map(unseen.issuperset, zip(page.echoes[::2], page.echoes[1::2], strict=True))
        )
        if has_figures or has_details or has_echo or not unseen.isdisjoint(page.lines):
            return Yield.HINT
        # An item may say no more than its query does.
        if may_be_item and text in unseen and (heading in unseen or whole not in unseen):
            return Yield.HINT
        if whole in unseen:
            return Yield.NOTHING
        return Yield.REORDERED if order in unseen else Yield.COPY

    def _unseen(self, digests: list[str]) -> frozenset[str]:
        return self._state.add_digests(f"{self._origin}#lines", digests)
