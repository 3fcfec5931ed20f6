"""Works out what each sample has brought, and adds that to the tallies."""

from collections.abc import Iterator
from dataclasses import astuple

from sitecomb.engine.policy import parameters, variants
from sitecomb.engine.policy.yields import views
from sitecomb.engine.policy.yields.page_lines import PageLines
from sitecomb.engine.policy.yields.tallies import (
    Keys,
    Tallies,
    Yield,
    item_key,
    key_of,
    keys_of_a_view,
    order_of,
    page_key,
)
from sitecomb.model import OUTAGES, Hop, Reason, Verdict
from sitecomb.store.state import State
from sitecomb.store.variations import Sample, Variations

_STEPS_TO_A_FIND = 3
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

    def count(self) -> bool:
        """Add what the samples have brought to the tallies. False if the origin is down."""
        samples = sorted(self._table.samples(self._origin), key=lambda each: order_of(each.url))
        if any(sample.reason in OUTAGES for sample in samples):
            return False
        self._tallies.load(key for sample in samples for key in Keys.of(sample.url).all())
        changed = set[str]()
        for sample in samples:
            packed = self._table.take_lines(sample.id)
            page = PageLines.unpack(packed) if packed else None
            is_view = page is not None and page.is_view
            # An item has views of its own if it comes in several languages or sizes.
            may_be_item = not is_view or self._is_entered(sample)
            if page:
                found: Yield | None = self._yield_of_page(sample.url, page, may_be_item)
            else:
                found = self._yield_of_other(sample)
            if found is None:
                continue
            keys = Keys.of(sample.url).all()
            if not is_view and found not in (Yield.REORDERED, Yield.NOTHING):
                keys.append(item_key(sample.url))
            keys += [sample.trial] if sample.trial else keys_of_a_view(sample.url)
            if found >= Yield.HINT:
                keys.append(page_key(sample.url))
            for key in keys:
                self._tallies[key].add(found)
            changed.update(keys)
            if found is Yield.CONTENT:
                changed.update(self._credit_the_way_to(sample))
            if found >= Yield.HINT and may_be_item:
                changed.update(self._credit_the_list_of(sample))
        self._table.set_counts({key: astuple(self._tallies[key]) for key in changed})
        return True

    def _is_entered(self, sample: Sample) -> bool:
        """Whether the link to it has an item's query, and was on another kind of page."""
        parent = self._frontier.get(sample.id).parent if views.may_name_item(sample.url) else None
        return parent is not None and views.leads_away(self._frontier.get(parent).url, sample.url)

    def _is_picture(self, url: str) -> bool:
        document = self._state.document(url)
        return document is not None and document.type.family in _SHOWN

    def _credit_the_way_to(self, sample: Sample) -> Iterator[str]:
        """Prolong the trials of the views that have led to a find, and yield their keys."""
        page = self._frontier.get(sample.id)
        for _ in range(_STEPS_TO_A_FIND):
            if page.parent is None or "?" not in (page := self._frontier.get(page.parent)).url:
                return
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

    def _yield_of_page(self, url: str, page: PageLines, may_be_item: bool) -> Yield:
        stem = parameters.stem(url)
        whole, order = key_of(stem, page.whole), key_of(stem, "in order", page.order)
        # Two filters that select the same rows count the same. If they do not, figures are content.
        selection = key_of(stem, *sorted(parameters.names(url)), page.selection)
        details = key_of(selection, page.numbers)
        pieces = *page.content, *page.echoes, *page.lines, *page.figures
        text, heading = key_of(stem, "text", page.text), key_of(stem, "heading", page.heading)
        unseen = self._unseen([*pieces, whole, order, selection, details, text, heading])
        if not unseen.isdisjoint(page.content):
            return Yield.CONTENT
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
