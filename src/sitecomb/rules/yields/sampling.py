"""Chooses which deferred URLs to request next, and which to leave out."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from itertools import groupby
from typing import NamedTuple

from sitecomb.common.model import Hop, Reason, Verdict
from sitecomb.rules import parameters, variants
from sitecomb.rules.parameters import Term
from sitecomb.rules.yields import page_lines
from sitecomb.rules.yields.lists import Lists
from sitecomb.rules.yields.resampling import Resampler
from sitecomb.rules.yields.tallies import (
    Keys,
    Tallies,
    Tally,
    item_key,
    key_of,
    order_of,
    page_key,
    paging_key,
    strays_key,
    variety_key,
    view_keys,
)
from sitecomb.store.frontier import Record
from sitecomb.store.state import State
from sitecomb.store.variations import NOTHING_NEW, Candidate, Variations, VariationStage

# How many samples a trial has before any has brought something.
_SAMPLES, _SAMPLES_OF_COPIES, _SAMPLES_IN_DOUBT = 8, 2, 200
# How many copies show that a term gives nothing else, or that a parameter's values never end.
_COPIES = 32
_WALKS = 3  # how many times the known pages of a list the views of one parameter may repeat


class _Trial(NamedTuple):
    """Names the URLs that are sampled together, and left out together."""

    key: str
    parameter: str
    least: int  # how many samples may bring nothing
    is_unproven: bool = False  # whether, even if they do, the rest may be more than repeats


class Sampler:
    """Chooses one round's samples on one origin."""

    def __init__(
        self,
        state: State,
        table: Variations,
        origin: str,
        tallies: Tallies,
        queue: Callable[[Record], None],
        accept: Callable[[list[Record]], None],
    ) -> None:
        self._state, self._frontier, self._table = state, state.frontier, table
        self._origin, self._tallies, self._queue = origin, tallies, queue
        self._chosen = Counter[str]()  # in this round, by the key of a term, a name or a trial
        self._waiting = Counter[str]()  # how many URLs each address has at the current stage
        self._accept, self._resampler, self._has_queued = accept, Resampler(state), False
        self._has_rows_of_its_own = cache(Lists(state, origin).has_rows_of_its_own)
        self._ignores_query = cache(self._compare_with_plain)

    def choose(self) -> None:
        """Queue the most promising of the deferred URLs, or else leave them all out."""
        for candidate, keys in self._candidates(VariationStage.FRESH):
            self._try_new_terms(candidate, keys)
        for stage in (VariationStage.WAITING, VariationStage.REFUSED):
            waiting = [] if self._has_queued else self._candidates(stage)
            self._waiting = Counter(parameters.stem(candidate.url) for candidate, _ in waiting)
            self._ask_twice(candidate.url for candidate, _ in waiting)
            # A list is walked to its end first, so that its rows are no news in narrower views.
            for _, group in groupby(sorted(waiting, key=self._turn), key=self._turn):
                for candidate, keys in [] if self._has_queued else group:
                    self._try_combination(candidate, keys, stage)
        # What an earlier pass has sampled must not go stale, or come and go in the changes.
        for candidate in [] if self._has_queued else self._saved_and_refused():
            self._sample(candidate)

    def _ask_twice(self, waiting: Iterable[str]) -> None:
        """Queue a second request for each of their addresses whose news may have been noise."""
        addresses = sorted({parameters.stem(url): url for url in waiting}.values())
        if probes := [*filter(None, map(self._resampler.probe, addresses))]:
            self._accept(probes)
            self._has_queued = True

    def _turn(self, waiting: tuple[Candidate, Keys]) -> float:
        candidate, keys = waiting
        return len(keys.names) if self._trial_of_pages(candidate.url, keys) else math.inf

    def _candidates(self, stage: VariationStage) -> list[tuple[Candidate, Keys]]:
        found = self._table.candidates(self._origin, stage)
        found.sort(key=lambda each: (not each.was_saved, order_of(each.url)))
        candidates = [(each, Keys.of(each.url)) for each in found]
        self._tallies.load(key for _, keys in candidates for key in keys.all())
        return candidates

    def _saved_and_refused(self) -> Iterable[Candidate]:
        for candidate in self._table.candidates(self._origin, VariationStage.REFUSED):
            document = candidate.was_saved and self._state.document(candidate.url)
            if document and page_lines.split(document.text_hash)[1]:
                yield candidate

    def _try_new_terms(self, candidate: Candidate, keys: Keys) -> None:
        """Request a URL that has a term which is new at its address. Any other must wait."""
        if not (new := self._new_terms(keys)):
            self._table.move(self._origin, candidate.id, VariationStage.WAITING)
        elif reason := self._refusal(candidate, keys, new):
            self._refuse(candidate, reason, new[0].name)
        elif any(self._has_room_for(keys, term) for term in new):
            self._chosen.update(keys.all())
            self._sample(candidate)

    def _new_terms(self, keys: Keys) -> list[Term]:
        return [term for term, key in keys.terms.items() if not self._tallies[key].samples]

    def _refusal(self, candidate: Candidate, keys: Keys, new: list[Term]) -> Reason | None:
        """Say why these terms are not worth a request, if they are not."""
        if all(self._would_give_a_copy(candidate.url, keys, term) for term in new):
            return Reason.REPEAT
        if any(self._tallies[keys.site_names[term.name]].room(_SAMPLES) > 0 for term in new):
            return None
        # A barren parameter's new values are still tried, unless only barren views offer them.
        parent = self._parent_of(candidate)
        if self._tallies[page_key(parent.url)].finds:
            return None
        is_barren = self._table.trial_of(parent.id) and not self._is_blank(candidate, keys)
        if is_barren and not self._tallies[item_key(parent.url)].samples:
            return Reason.REPEAT
        if "?" in parent.url and variants.carries_page(parent.url, Hop.LINK + candidate.url):
            return Reason.REPEAT
        is_endless = all(self._is_endless(parent.url, keys, term) for term in new)
        return Reason.TRAP if is_endless else None

    def _parent_of(self, candidate: Candidate) -> Record:
        return self._frontier.get(self._frontier.get(candidate.id).parent or candidate.id)

    def _would_give_a_copy(self, url: str, keys: Keys, term: Term) -> bool:
        """Whether the term would add nothing to the pages that have been read at this address."""
        if self._is_an_order(keys, term):
            # A list that has the same rows in two orders is shown whole, so no order has more.
            here = self._tallies[keys.names[term.name]]
            return here.only_reorders and not here.finds and here.copies >= max(2, here.samples - 1)
        if not self._has_no_effect(keys, term):
            return False
        return self._is_done(parameters.without(url, (term.name,)))

    def _has_no_effect(self, keys: Keys, term: Term) -> bool:
        """Whether the term has given a copy of page after page, and never anything else."""
        site = self._tallies[keys.site_terms[term]]
        return site.only_copies and site.copies >= _COPIES

    def _is_done(self, url: str) -> bool:
        record = self._frontier.find(url)
        return bool(record and record.verdict is Verdict.DONE)

    def _is_an_order(self, keys: Keys, term: Term) -> bool:
        """Whether the term has given a copy elsewhere, and its parameter reorders lists."""
        site = self._tallies[keys.site_terms[term]]
        return bool(site.copies and self._tallies[keys.site_names[term.name]].reordered)

    def _is_endless(self, parent: str, keys: Keys, term: Term) -> bool:
        """Whether value after value has given a copy, and one more such copy offers this one."""
        name, word = term
        if "/" in word or not any(map(str.isdigit, word)):
            # A program counts or hashes. Names and paths are somebody's, and have an end.
            return False
        here = self._tallies[keys.names[name]]
        if here.copies < _COPIES or here.room(_COPIES) > 0:
            return False
        return name in parameters.names(parent) and not self._tallies[page_key(parent)].samples

    def _has_room_for(self, keys: Keys, term: Term) -> bool:
        """Whether to try a term now, or to wait for what this round will tell of it."""
        tallies, chosen = self._tallies, self._chosen
        site, name = keys.site_terms[term], keys.names[term.name]
        everywhere = tallies[site_name := keys.site_names[term.name]]
        if chosen[keys.terms[term]] or chosen[site_name] > max(_COPIES, everywhere.samples):
            return False
        if self._is_an_order(keys, term):
            return chosen[name] <= tallies[name].samples // 2
        return bool(tallies[site].earned) or chosen[site] <= tallies[site].samples // 2

    def _try_combination(self, candidate: Candidate, keys: Keys, stage: VariationStage) -> None:
        """Request a URL whose terms have all been tried, if its trial has not ended."""
        tallies, url = self._tallies, candidate.url
        if new := self._new_terms(keys):
            if not self._refusal(candidate, keys, new):
                self._sample(candidate)
            return
        trial = self._trial_of_pages(url, keys) or self._trial_of_views(candidate, keys)
        key, is_in_doubt = trial.key, trial.is_unproven or tallies[trial.key].is_in_doubt
        room = tallies[key].room(trial.least + _SAMPLES_IN_DOUBT * is_in_doubt)
        if self._chosen[key] < room or (room <= 0 and self._is_listed(candidate, keys, stage)):
            self._chosen[key] += 1
            self._sample(candidate, key)
        elif room <= 0 and (stage is not VariationStage.REFUSED or is_in_doubt):
            self._refuse(candidate, Reason.TRAP if is_in_doubt else Reason.REPEAT, trial.parameter)

    def _is_listed(self, candidate: Candidate, keys: Keys, stage: VariationStage) -> bool:
        """Whether a page with content of its own offers it. Such links do not multiply."""
        if stage is VariationStage.REFUSED:
            return False
        parent = self._parent_of(candidate).url
        if (item := self._tallies[item_key(parent)]).hints or item.finds:
            return True
        if not self._tallies[page_key(parent)].finds or page_lines.names_export(candidate.url):
            return False
        added = keys.terms.keys() - parameters.terms(parent)
        if all(self._is_an_order(keys, term) or self._has_no_effect(keys, term) for term in added):
            return False
        return self._has_rows_of_its_own(parent)

    def _is_blank(self, candidate: Candidate, keys: Keys) -> bool:
        """Whether its parameters have mostly given one page, which says nothing of the others."""
        tallies, url = self._tallies, candidate.url
        varied = {
            term.name
            for term, key in keys.terms.items()
            if tallies[key].samples < tallies[keys.names[term.name]].samples
        }
        is_noisy = bool(self._resampler.noisy_lines(url))
        seen = [tallies[variety_key(url, name, is_noisy)] for name in varied or keys.names]
        if any(each.finds for each in seen) or not any(each.samples for each in seen):
            return False
        # The orders of an empty table are blank too, but they vary a page that has been read.
        if len(keys.names) == 1:
            return not self._is_done(url.partition("?")[0])
        is_few = self._waiting[parameters.stem(url)] <= _SAMPLES_IN_DOUBT
        return is_few or not self._ignores_query(self._parent_of(candidate).url)

    def _compare_with_plain(self, url: str) -> bool:
        """Whether the page is a copy of the one without a query, as where a script filters it."""
        documents = map(self._state.document, (url, url.partition("?")[0]))
        own, plain = (document and page_lines.of(document.text_hash) for document in documents)
        return bool(own and plain and own.whole == plain.whole)

    def _trial_of_pages(self, url: str, keys: Keys) -> _Trial | None:
        """Return the trial of a later page of a view that was tried for a term of its own.

        A facet's values share the list's known rows between them, and any others may come last.
        So they get enough samples to pass all the pages that the list has shown.
        """
        has_finds = any(self._tallies[key].finds for key in keys.names.values())
        for term in keys.terms if has_finds and not page_lines.names_export(url) else ():
            pages = self._tallies[keys.names[term.name]].finds
            rest = [other for other in keys.terms if other.name != term.name]
            if not (rest and self._numbers_pages(url, term, pages)):
                continue
            view, views = view_keys(url, rest)
            if self._tallies[view].samples:
                least = _SAMPLES + _WALKS * pages + self._tallies[views].samples
                return _Trial(key_of("pages", views), rest[-1].name, least)
        return None

    def _numbers_pages(self, url: str, term: Term, finds: int) -> bool:
        if not term.word.isdecimal():
            return False
        if variants.is_paging(term.name) or self._tallies[paging_key(url, term.name)].samples:
            return True
        # A page size is a number too, and brings something once.
        return finds > 1 and not self._tallies[paging_key(url)].samples

    def _trial_of_views(self, candidate: Candidate, keys: Keys) -> _Trial:
        """Return the trial of the URL's least fruitful parameter."""
        tallies, url = self._tallies, candidate.url
        barren = [term.name for term, key in keys.terms.items() if not tallies[key].finds]
        name = min(barren or keys.names, key=lambda name: (_rate(tallies[keys.names[name]]), name))
        address, is_export = url.partition("?")[0], page_lines.names_export(url)
        if not is_export and self._is_blank(candidate, keys):
            return _Trial(key_of("blank views", address), name, _SAMPLES, is_unproven=True)
        here = tallies[keys.names[name]]
        is_a_copy = len(keys.names) == 1 and (here.only_copies or here.only_reorders)
        least = _SAMPLES_OF_COPIES if is_a_copy or is_export else _SAMPLES
        # Views that are made only of fruitful terms must not wait behind the others.
        key = key_of("views", address, name, str(bool(barren)))
        return _Trial(key, name, least, not is_export and tallies[strays_key(url)].is_in_doubt)

    def _sample(self, candidate: Candidate, trial: str = "") -> None:
        self._table.move(self._origin, candidate.id, VariationStage.SAMPLED, trial)
        self._queue(record := self._frontier.get(candidate.id))
        self._has_queued |= record.reason is None

    def _refuse(self, candidate: Candidate, reason: Reason, name: str) -> None:
        self._table.move(self._origin, candidate.id, VariationStage.REFUSED)
        stopped = f"varying {name} has stopped bringing content"
        detail = NOTHING_NEW + name if reason is Reason.REPEAT else stopped
        record = self._frontier.find(candidate.url)
        assert record
        record.reason, record.detail = reason, detail
        self._frontier.save_ending(record)


def _rate(tally: Tally) -> float:
    return (tally.finds + tally.hints / 2) / (tally.samples or 1)
