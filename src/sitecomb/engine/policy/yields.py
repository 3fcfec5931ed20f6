"""The yield rule stops varying a parameter once that has stopped bringing anything new.

A link that may be only another view of a page is deferred until its origin's queue is empty. Then a
round counts what the last samples have brought, and queues the next. Both go in a fixed order, so
the same site gives the same samples at any speed, after a kill, and on the next night.

| A deferred URL | Is requested |
|---|---|
| Has a term that was not tried at its address | Always, unless that term only ever gave copies |
| Only combines terms that were | While the trial of its least fruitful parameter lasts |

A trial lasts for a few samples, and for longer the later it last brought something. What is left
when it ends is a repeat. But if combinations have been seen to hold content of their own, the rest
may too: the trial is then far longer, and what is left is cut as a trap, which fails the run.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass
from enum import IntEnum
from typing import NamedTuple

from sitecomb import urls
from sitecomb.engine.policy import page_lines, parameters
from sitecomb.engine.policy.page_lines import PageLines
from sitecomb.engine.policy.parameters import Term
from sitecomb.model import OUTAGES, Document, Reason, Verdict
from sitecomb.store.frontier import Record
from sitecomb.store.state import State
from sitecomb.store.variations import Candidate, Sample, Stage, Variations

# How many samples a trial has before any has brought something.
_SAMPLES, _SAMPLES_OF_COPIES, _SAMPLES_IN_DOUBT = 8, 2, 200
# It goes on for this many times as long as it took to bring the last find, or the last hint.
_PATIENCE, _PATIENCE_WITH_HINTS = 3, 1
_STEPS_TO_A_FIND = 3
# One page with content of its own may be a notice, or an edit that was made during the crawl.
_FINDS_FOR_DOUBT = 2
# A counter or a random number makes a hint of every page.
_MOST_HINTS = 10_000
# Fewer new lines of figures may be a clock and a count of rows.
_NEW_FIGURES = 3
# How many copies show that a term gives nothing else, or that a parameter's values never end.
_COPIES = 32
# With more pages than this to count, a round would hold up the crawl.
_MOST_UNCOUNTED = 1_000
_NOT_REQUESTED = (Reason.ROBOTS, Reason.TRAP, Reason.UNSAFE, Reason.LOGOUT)


class Yield(IntEnum):
    """Says what a sample has brought."""

    COPY = 0  # just what another page at its address has
    REORDERED = 1  # the same, in another order
    NOTHING = 2  # another selection of what is known
    HINT = 3  # new figures, or a new line that has known words or repeats its query
    CONTENT = 4  # a new word, picture or link


@dataclass(slots=True)
class Tally:
    """Counts the samples of one term, parameter or trial."""

    samples: int = 0
    copies: int = 0  # the reordered ones too
    reordered: int = 0
    hints: int = 0
    finds: int = 0
    earned: int = 0  # how many samples its hints and finds have paid for

    def add(self, found: Yield) -> None:
        """Count one more sample."""
        self.samples += 1
        self.copies += found <= Yield.REORDERED
        self.reordered += found is Yield.REORDERED
        self.hints += found is Yield.HINT
        self.finds += found is Yield.CONTENT
        if found is Yield.CONTENT:
            self.prolong(_PATIENCE)
        elif found is Yield.HINT and self.hints <= _MOST_HINTS:
            self.prolong(_PATIENCE_WITH_HINTS)

    def prolong(self, patience: int) -> None:
        """Allow that many times as many samples as there have been."""
        self.earned = max(self.earned, (1 + patience) * self.samples)

    def room(self, least: int) -> int:
        """Return how many more samples may bring nothing, if that many always may."""
        return least + self.earned - self.samples

    @property
    def only_copies(self) -> bool:
        """Whether it has samples, and each was a copy."""
        return 0 < self.samples == self.copies

    @property
    def only_reorders(self) -> bool:
        """Whether it has shown the same rows in two orders, and no content but a heading."""
        return bool(self.reordered) and not self.is_in_doubt

    @property
    def is_in_doubt(self) -> bool:
        """Whether what a trial leaves out may be more than repeats."""
        return self.finds >= _FINDS_FOR_DOUBT or self.hints > _MOST_HINTS


class _Tallies(dict[str, Tally]):
    """Holds the tallies that a round has read from the state."""

    def __init__(self, table: Variations) -> None:
        self._table = table

    def __missing__(self, key: str) -> Tally:
        self.load([key])
        return self[key]

    def load(self, keys: Iterable[str]) -> None:
        """Read these in one query."""
        if wanted := set(keys) - self.keys():
            stored = self._table.counts(wanted)
            self.update({key: Tally(*stored.get(key, ())) for key in wanted})


class _Keys(NamedTuple):
    """Names the tallies that one URL counts towards."""

    terms: dict[Term, str]  # at its address
    site_terms: dict[Term, str]
    names: dict[str, str]  # at its address
    site_names: dict[str, str]

    @classmethod
    def of(cls, url: str) -> "_Keys":
        """Work them out."""
        terms, stem, origin = parameters.terms(url), parameters.stem(url), urls.origin(url)
        return cls(
            {term: _key("term", stem, *term) for term in terms},
            {term: _key("site", origin, *term) for term in terms},
            {name: _key("name", stem, name) for name, _ in terms},
            {name: _key("site name", origin, name) for name, _ in terms},
        )

    def all(self) -> list[str]:
        """List them."""
        return [key for keys in self for key in keys.values()]


class _Trial(NamedTuple):
    """Names the URLs that are sampled together, and left out together."""

    key: str
    parameter: str
    least: int  # how many samples may bring nothing


class YieldRule:
    """Defers the links that may only vary a page, and decides on them in rounds."""

    def __init__(self, state: State, queue: Callable[[Record], None]) -> None:
        self._state, self._queue, self._table = state, queue, Variations(state.db)
        self._is_in_use = state.is_shared or bool(self._table)
        self._touched: set[str] = set()
        self._uncounted = Counter[str]()

    def defer(self, page: Record, deferred: Iterable[str]) -> None:
        """Take on the page's targets that have just been stored as deferred."""
        origin = urls.origin(page.url)
        for record in list(self._state.frontier.find_all([*deferred])):
            self._table.move(origin, record.id, Stage.FRESH)
            self._is_in_use = True
            self._touched.add(origin)

    def note(self, record: Record, document: Document | None) -> None:
        """Take note of a URL that has ended."""
        if document and (lines := page_lines.split(document.text_hash)[1]):
            self._table.add_lines(origin := urls.origin(record.url), record.id, lines)
            self._uncounted[origin] += 1
            self._is_in_use = True
        if self._is_in_use:
            self._touched.add(urls.origin(record.url))

    def advance(self) -> None:
        """Hold a round for each origin whose queue has run empty in this transaction."""
        touched, self._touched = self._touched, set()
        for origin in sorted(touched):
            is_due = self._table.is_due(origin)
            if is_due or self._uncounted[origin] > _MOST_UNCOUNTED:
                del self._uncounted[origin]
                this_round = _Round(self._state, self._table, origin, self._queue)
                if this_round.count_samples() and is_due:
                    this_round.choose_samples()


class _Round:
    """Counts the samples of one origin that have ended, and chooses the next."""

    def __init__(
        self, state: State, table: Variations, origin: str, queue: Callable[[Record], None]
    ) -> None:
        self._state, self._frontier, self._table = state, state.frontier, table
        self._origin, self._queue = origin, queue
        self._tallies = _Tallies(table)
        self._chosen = Counter[str]()  # in this round, by the key of a term, a name or a trial
        self._has_queued = False

    def count_samples(self) -> bool:
        """Add what the samples have brought to the tallies. False if the origin is down."""
        samples = sorted(self._table.samples(self._origin), key=lambda each: _order(each.url))
        if any(sample.reason in OUTAGES for sample in samples):
            return False
        self._tallies.load(key for sample in samples for key in _Keys.of(sample.url).all())
        changed = set[str]()
        for sample in samples:
            if (found := self._yield_of(sample)) is None:
                continue
            keys = _Keys.of(sample.url).all()
            keys += [sample.trial] if sample.trial else _keys_of_a_view(sample.url)
            if found >= Yield.HINT:
                keys.append(_key("page", sample.url))
            for key in keys:
                self._tallies[key].add(found)
            changed.update(keys)
            if found is Yield.CONTENT:
                changed.update(self._credit_the_way_to(sample))
        self._table.set_counts({key: astuple(self._tallies[key]) for key in changed})
        return True

    def choose_samples(self) -> None:
        """Queue the most promising of the deferred URLs, or else leave them all out."""
        for candidate, keys in self._candidates(Stage.FRESH):
            self._try_new_terms(candidate, keys)
        for stage in (Stage.WAITING, Stage.REFUSED):
            for candidate, keys in [] if self._has_queued else self._candidates(stage):
                self._try_combination(candidate, keys, stage)
        # What an earlier pass has sampled must not go stale, or come and go in the changes.
        for candidate in [] if self._has_queued else self._saved_and_refused():
            self._sample(candidate)

    def _credit_the_way_to(self, sample: Sample) -> Iterator[str]:
        """Prolong the trials of the views that have led to a find, and yield their keys."""
        page = self._frontier.get(sample.id)
        for _ in range(_STEPS_TO_A_FIND):
            if page.parent is None or "?" not in (page := self._frontier.get(page.parent)).url:
                return
            if key := self._table.trial_of(page.id):
                self._tallies[key].prolong(_PATIENCE)
                yield key

    def _yield_of(self, sample: Sample) -> Yield | None:
        """Say what a sample has brought, or None if it was never requested."""
        if lines := self._table.take_lines(sample.id):
            return self._yield_of_page(sample.url, PageLines.unpack(lines))
        if sample.reason in _NOT_REQUESTED:
            return None
        record, document = self._frontier.get(sample.id), self._state.document(sample.url)
        if sample.reason is Reason.REDIRECT:
            target = self._frontier.find(record.detail)
            return Yield.HINT if target and target.parent == record.id else Yield.NOTHING
        if sample.reason.verdict is Verdict.FAILED or record.parent is None:
            return Yield.NOTHING
        # A file has no lines to compare, so it is worth what the page that it hangs from is.
        is_page = document and (document.type.family == "page" or document.is_listing)
        parent = self._frontier.get(record.parent).url
        if not is_page and not self._tallies[_key("page", parent)].samples:
            return Yield.NOTHING
        is_new = not (document and document.sha256) or self._unseen([document.sha256])
        return Yield.HINT if is_new else Yield.NOTHING

    def _yield_of_page(self, url: str, page: PageLines) -> Yield:
        stem = parameters.stem(url)
        whole, order = _key(stem, page.whole), _key(stem, "in order", page.order)
        # Two filters that select the same rows count the same. If they do not, figures are content.
        selection = _key(stem, *sorted(parameters.names(url)), page.selection)
        details = _key(selection, page.numbers)
        pieces = *page.content, *page.echoes, *page.lines, *page.figures
        unseen = self._unseen([*pieces, whole, order, selection, details])
        if not unseen.isdisjoint(page.content):
            return Yield.CONTENT
        has_figures = len(unseen.intersection(page.figures)) >= _NEW_FIGURES
        has_details = details in unseen and selection not in unseen
        has_echo = any(
            map(unseen.issuperset, zip(page.echoes[::2], page.echoes[1::2], strict=True))
        )
        if has_figures or has_details or has_echo or not unseen.isdisjoint(page.lines):
            return Yield.HINT
        if whole in unseen:
            return Yield.NOTHING
        return Yield.REORDERED if order in unseen else Yield.COPY

    def _unseen(self, digests: list[str]) -> frozenset[str]:
        return self._state.add_digests(f"{self._origin}#lines", digests)

    def _candidates(self, stage: Stage) -> list[tuple[Candidate, _Keys]]:
        found = self._table.candidates(self._origin, stage)
        found.sort(key=lambda each: (not each.was_saved, _order(each.url)))
        candidates = [(each, _Keys.of(each.url)) for each in found]
        self._tallies.load(key for _, keys in candidates for key in keys.all())
        return candidates

    def _saved_and_refused(self) -> Iterable[Candidate]:
        for candidate in self._table.candidates(self._origin, Stage.REFUSED):
            document = candidate.was_saved and self._state.document(candidate.url)
            if document and page_lines.split(document.text_hash)[1]:
                yield candidate

    def _try_new_terms(self, candidate: Candidate, keys: _Keys) -> None:
        """Request a URL that has a term which is new at its address. Any other must wait."""
        if not (new := self._new_terms(keys)):
            self._table.move(self._origin, candidate.id, Stage.WAITING)
        elif reason := self._refusal(candidate, keys, new):
            self._refuse(candidate, reason, new[0].name)
        elif any(self._has_room_for(keys, term) for term in new):
            self._chosen.update(keys.all())
            self._sample(candidate)

    def _new_terms(self, keys: _Keys) -> list[Term]:
        return [term for term, key in keys.terms.items() if not self._tallies[key].samples]

    def _refusal(self, candidate: Candidate, keys: _Keys, new: list[Term]) -> Reason | None:
        """Say why these terms are not worth a request, if they are not."""
        if all(self._gives_copies(candidate.url, keys, term) for term in new):
            return Reason.REPEAT
        if any(self._tallies[keys.site_names[term.name]].room(_SAMPLES) > 0 for term in new):
            return None
        # A barren parameter's new values are still tried, unless only barren views offer them.
        parent = self._frontier.get(self._frontier.get(candidate.id).parent or candidate.id)
        if self._tallies[_key("page", parent.url)].finds:
            return None
        if self._table.trial_of(parent.id):
            return Reason.REPEAT
        is_endless = all(self._is_endless(parent.url, keys, term.name) for term in new)
        return Reason.TRAP if is_endless else None

    def _gives_copies(self, url: str, keys: _Keys, term: Term) -> bool:
        """Whether other addresses have shown that the term would only give a copy of this one."""
        site = self._tallies[keys.site_terms[term]]
        if self._is_an_order(keys, term):
            # A list that has the same rows in two orders is shown whole, so no order has more.
            return self._tallies[keys.names[term.name]].only_reorders
        if not site.only_copies or site.copies < _COPIES:
            return False
        plain = self._frontier.find(parameters.without(url, (term.name,)))
        return bool(plain and plain.verdict is Verdict.DONE)

    def _is_an_order(self, keys: _Keys, term: Term) -> bool:
        """Whether the term has given a copy elsewhere, and its parameter reorders lists."""
        site = self._tallies[keys.site_terms[term]]
        return bool(site.copies and self._tallies[keys.site_names[term.name]].reordered)

    def _is_endless(self, parent: str, keys: _Keys, name: str) -> bool:
        """Whether value after value has given a copy, and one more such copy offers this one."""
        here = self._tallies[keys.names[name]]
        if here.copies < _COPIES or here.room(_COPIES) > 0:
            return False
        return name in parameters.names(parent) and not self._tallies[_key("page", parent)].samples

    def _has_room_for(self, keys: _Keys, term: Term) -> bool:
        """Whether to try a term now, or to wait for what this round will tell of it."""
        tallies, chosen = self._tallies, self._chosen
        site, name = keys.site_terms[term], keys.names[term.name]
        everywhere = tallies[site_name := keys.site_names[term.name]]
        if chosen[keys.terms[term]] or chosen[site_name] > max(_COPIES, everywhere.samples):
            return False
        if self._is_an_order(keys, term):
            return chosen[name] <= tallies[name].samples // 2
        return bool(tallies[site].earned) or chosen[site] <= tallies[site].samples // 2

    def _try_combination(self, candidate: Candidate, keys: _Keys, stage: Stage) -> None:
        """Request a URL whose terms have all been tried, if its trial has not ended."""
        tallies, url = self._tallies, candidate.url
        if new := self._new_terms(keys):
            if not self._refusal(candidate, keys, new):
                self._sample(candidate)
            return
        key, name, least = self._trial_of_pages(url, keys) or self._trial_of_views(url, keys)
        trial = tallies[key]
        least += _SAMPLES_IN_DOUBT if trial.is_in_doubt else 0
        room = trial.room(least)
        if self._chosen[key] < room:
            self._chosen[key] += 1
            self._sample(candidate, key)
        elif room <= 0 and (stage is not Stage.REFUSED or trial.is_in_doubt):
            self._refuse(candidate, Reason.TRAP if trial.is_in_doubt else Reason.REPEAT, name)

    def _trial_of_pages(self, url: str, keys: _Keys) -> _Trial | None:
        """Return the trial of a later page of a view that was tried for a term of its own.

        A facet's values share the list's known rows between them, and any others may come last.
        So they get enough samples to pass all the pages that the list has shown.
        """
        for term in keys.terms:
            pages = self._tallies[keys.names[term.name]].finds
            rest = [other for other in keys.terms if other.name != term.name]
            if not (pages and rest and term.word.isdecimal()) or page_lines.names_export(url):
                continue
            view, views = _view_keys(url, rest)
            if self._tallies[view].samples:
                least = _SAMPLES + _PATIENCE * pages + self._tallies[views].samples
                return _Trial(_key("pages", views), rest[-1].name, least)
        return None

    def _trial_of_views(self, url: str, keys: _Keys) -> _Trial:
        """Return the trial of the URL's least fruitful parameter."""
        tallies = self._tallies
        barren = [term.name for term, key in keys.terms.items() if not tallies[key].finds]
        name = min(barren or keys.names, key=lambda name: (_rate(tallies[keys.names[name]]), name))
        here = tallies[keys.names[name]]
        is_a_copy = len(keys.names) == 1 and (here.only_copies or here.only_reorders)
        least = _SAMPLES_OF_COPIES if is_a_copy or page_lines.names_export(url) else _SAMPLES
        # Views that are made only of fruitful terms must not wait behind the others.
        return _Trial(_key("views", url.partition("?")[0], name, str(bool(barren))), name, least)

    def _sample(self, candidate: Candidate, trial: str = "") -> None:
        self._table.move(self._origin, candidate.id, Stage.SAMPLED, trial)
        self._queue(record := self._frontier.get(candidate.id))
        self._has_queued |= record.reason is None

    def _refuse(self, candidate: Candidate, reason: Reason, name: str) -> None:
        self._table.move(self._origin, candidate.id, Stage.REFUSED)
        detail = name if reason is Reason.REPEAT else f"varying {name} has stopped bringing content"
        record = self._frontier.find(candidate.url)
        assert record
        record.reason, record.detail = reason, detail
        self._frontier.settle(record)


def _keys_of_a_view(url: str) -> list[str]:
    """Return the keys by which its later pages will know it, with or without its own numbers."""
    terms = parameters.terms(url)
    numbered = [None, *(term.name for term in terms if term.word.isdecimal())]
    parts = ([term for term in terms if term.name != name] for name in numbered)
    return list({key: None for rest in parts if rest for key in _view_keys(url, rest)})


def _view_keys(url: str, terms: list[Term]) -> tuple[str, str]:
    """Return the key of the view that has these terms, and of all that have their parameters."""
    stem, names = parameters.stem(url), sorted({name for name, _ in terms})
    return _key("view", stem, *map("=".join, sorted(terms))), _key("views", stem, *names)


def _rate(tally: Tally) -> float:
    return (tally.finds + tally.hints / 2) / (tally.samples or 1)


def _order(url: str) -> tuple[int, bool, str]:
    """Put simple URLs first and a page before its exports, and shuffle the rest in a fixed way."""
    shuffled = urls.digest(url.removeprefix(urls.origin(url)))
    return len(parameters.terms(url)), page_lines.names_export(url), shuffled


def _key(*parts: str) -> str:
    return urls.digest("\n".join(parts))
