"""Ranks the sections of some sources for a query.

tantivy gives the best by BM25 over their text, their headings and their page's title. To that come
a heading that is just what was asked for, the page's own score, and that of the links to it. Pages
that have all the words go before the rest. The weights were fitted on the indexes of three manuals,
with other entries than those that `benchmarks/search.py` scores.
"""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import tantivy
from tantivy import Occur

from sitecomb.ranking import schema, words
from sitecomb.ranking.lookup import Address, Lookup, any_of, boosted, lookups
from sitecomb.ranking.query import Query, QueryWord

_FIELDS = {schema.TITLE: 0.5, schema.ABOVE: 1.0, schema.HEADING: 1.0, schema.BODY: 1.0}
# What these add to a section's score, as shares of their own.
_SAME_FORM, _WHOLE_NAME, _IN_A_ROW, _PAGE, _LINKS = 0.3, 2.0, 0.5, 0.5, 0.5
# What a heading and a title that are the query add, as shares of the section's score.
_SAME_HEADING, _SAME_TITLE = 1.0, 0.3
# What is left to a section that lacks a word, and to one that comes after another of its page.
_LACKING, _FOLLOWING = 0.7, 0.7
_OF_CONTENTS = 0.5  # and to one in a table of contents
_Clause = tuple[Occur, tantivy.Query]
_CANDIDATES = 40  # sections, beyond twice the limit
_WITH_RAREST = 10  # sections, from which one with the rarest word is picked


@dataclass(slots=True)
class ScoredSection:
    """A section as it is stored, with its score."""

    url: str
    title: str
    headings: list[str]
    text: str
    stemmer: str
    page: str
    is_start: bool  # of its section, with the heading
    fetched_at: str | None
    is_contents: bool  # its page is mostly links, as an index is, and only points at answers
    score: float = 0.0
    has_all_words: bool = False  # its page has
    part_found: float = 0.0  # if it has not, the rarity of those that it has
    source: int = 0  # the number of the one that it is from
    address: Address = (0, 0)  # in that one's index


def best(sources: Sequence[schema.Indexes], query: Query, limit: int) -> list[ScoredSection]:
    """Return the best sections of all the sources, with no copies among them."""
    sections, pages = lookups([s.sections for s in sources]), lookups([s.pages for s in sources])
    scorers = list(map(_Scorer, range(len(sources)), sections, pages))
    count = _CANDIDATES + 2 * limit
    while query.words:
        found = [each.scored(query, count) for each in scorers]
        ranked = _ranked([each for candidates in found for each in candidates])
        if len(ranked) >= limit or max(map(len, found)) < count:
            return _with_rarest_word(ranked[:limit], query, scorers, sections[0])
        count *= 4
    return []


def goes_on(source: schema.Indexes, section: ScoredSection) -> bool:
    """Say whether more of a section follows this part of it: another part, or a subsection."""
    (find,), url = lookups([source.sections]), section.url
    # A file's own name may have a `#` in it, and so may an anchor.
    names = dict.fromkeys((url.partition("#")[0], url.rpartition("#")[0], url))
    documents = (_addresses_of(find, name) for name in names)
    parts = next((each for each in documents if section.address in each), [])
    if (later := next((each for each in parts if each > section.address), None)) is None:
        return False
    following, path = _stored(find, later), section.headings
    if following.url != url and "#page=" in url:
        return False
    if following.headings == path:
        return not following.is_start
    return bool(path) and following.headings[: len(path)] == path


def sections_of(source: schema.Indexes, url: str) -> list[ScoredSection]:
    """Return a document's sections, in their order."""
    (find,) = lookups([source.sections])
    return [_stored(find, each) for each in _addresses_of(find, url)]


def _addresses_of(find: Lookup, url: str) -> list[Address]:
    key = schema.key_of(url)
    query = tantivy.Query.term_query(find.schema, schema.DOCUMENT, key, "basic")
    return sorted(find.top(query, find.searcher.doc_freq(schema.DOCUMENT, key)))


def _stored(find: Lookup, address: Address) -> ScoredSection:
    section = ScoredSection(*json.loads(find.stored(address, schema.SHOWN)))
    section.address = address
    return section


class _Scorer:
    """Scores the sections of one source."""

    def __init__(self, source: int, sections: Lookup, pages: Lookup) -> None:
        self._source, self._sections, self._pages = source, sections, pages

    def scored(self, query: Query, count: int) -> list[ScoredSection]:
        candidates = self._candidates(query, count)
        self._add_pages(query, candidates)
        return candidates

    def best_with(self, word: QueryWord, query: Query) -> list[ScoredSection]:
        """Return the few best sections whose own text has this word of the query."""
        find = self._sections
        has_it = find.phrase(word.forms) if word.is_name else find.word(word, {schema.BODY: 1.0})
        needed = tantivy.Query.const_score_query(has_it, 0)
        clauses = [(Occur.Must, needed), (Occur.Must, self._query(query, needs_all=False))]
        scores = find.top(tantivy.Query.boolean_query(clauses), _WITH_RAREST)
        sections = [_stored(find, address) for address in scores]
        for each in sections:
            each.source, each.score = self._source, _LACKING * scores[each.address]
        self._add_pages(query, sections)
        return sections

    def _candidates(self, query: Query, count: int) -> list[ScoredSection]:
        """Return the best sections that have all the words, and the best that have any."""
        find = self._sections
        scores = find.top(self._query(query, needs_all=True), count)
        if len(query.words) > 1 or query.words[0].least < len(query.words[0].parts):
            partly = find.top(self._query(query, needs_all=False), count)
            scores = {address: _LACKING * score for address, score in partly.items()} | scores
        likeness, sections = _Likeness(query, find), []
        for address, score in sorted(scores.items()):
            section = _stored(find, address)
            section.source = self._source
            heading = section.headings[-1] if section.is_start and section.headings else ""
            section.score = score * (
                1
                + _SAME_HEADING * likeness.of(heading, section.stemmer)
                + _SAME_TITLE * likeness.of(section.title, section.stemmer)
            )
            sections.append(section)
        return sections

    def _query(self, query: Query, *, needs_all: bool) -> tantivy.Query:
        find, fields = self._sections, _FIELDS
        found = [find.word(word, fields, is_whole=needs_all) for word in query.words]
        clauses = [(Occur.Must, each) for each in (found if needs_all else [any_of(found)])]
        clauses += [(Occur.Must, find.phrase(each)) for each in query.phrases]
        clauses += [(Occur.MustNot, find.phrase(each)) for each in query.unwanted_phrases]
        clauses += [(Occur.MustNot, find.word(each, fields)) for each in query.unwanted_words]
        better = [boosted(find.phrase(word.forms), _SAME_FORM) for word in query.words]
        better += [boosted(find.keys([name], fields), _WHOLE_NAME) for name in query.names]
        if needs_all and len(query.words) > 1 and query.forms:
            better.append(boosted(find.phrase(query.forms), _IN_A_ROW))
        return tantivy.Query.boolean_query(clauses + [(Occur.Should, each) for each in better])

    def _add_pages(self, query: Query, sections: list[ScoredSection]) -> None:
        """Add to each section's score what its page's text, and the links to that, have."""
        pages = {each.page for each in sections}
        by_text = self._page_scores(pages, self._in_field(query, schema.BODY, Occur.Must))
        by_links = self._page_scores(pages, self._in_field(query, schema.LABELS, Occur.Should))
        parts = self._parts_found(query, pages - by_text.keys())
        for each in sections:
            each.score += _PAGE * by_text.get(each.page, 0)
            each.score += _LINKS * by_links.get(each.page, 0)
            each.score *= _OF_CONTENTS if each.is_contents else 1
            each.part_found = parts.get(each.page, 0)
            each.has_all_words = each.page in by_text

    def _in_field(self, query: Query, field: str, occur: Occur) -> list[_Clause]:
        find, fields = self._pages, {field: 1.0}
        clauses = [(occur, find.word(word, fields)) for word in query.words]
        return clauses + [(Occur.Should, find.keys([name], fields)) for name in query.names]

    def _parts_found(self, query: Query, pages: set[str]) -> dict[str, float]:
        """Return the sum of the rarities of the query's words that each page has."""
        find = self._pages
        asked = ((find.word(w, {schema.BODY: 1.0}, is_whole=False), w) for w in query.words)
        worth = [tantivy.Query.const_score_query(q, find.rarity_of(w)) for q, w in asked]
        return self._page_scores(pages, [(Occur.Must, any_of(worth))])

    def _page_scores(self, pages: set[str], clauses: list[_Clause]) -> dict[str, float]:
        find = self._pages
        among = tantivy.Query.term_set_query(find.schema, schema.PAGE, list(pages))
        clauses = [(Occur.Must, tantivy.Query.const_score_query(among, 0)), *clauses]
        # Several documents may have one page's name, and the best of them counts.
        hits = find.top(tantivy.Query.boolean_query(clauses), 4 * len(pages))
        return {find.stored(at, schema.PAGE): score for at, score in reversed(hits.items())}


class _Likeness:
    """Says from 0 to 1 how nearly a heading is the query and nothing else."""

    def __init__(self, query: Query, find: Lookup) -> None:
        rarities = [find.rarity_of(word) for word in query.words]
        self._shares = [each / sum(rarities) for each in rarities]
        self._numbers = {
            key: number
            for number, word in enumerate(query.words)
            for key in (*word.forms, *word.parts[0])
        }

    def of(self, heading: str, stemmer: str) -> float:
        # A function's parameters, a setting's type and a chapter's number are no part of its name.
        forms = set(words.forms_in(heading.partition("(")[0]).split())
        forms = {each for each in forms if each in self._numbers or not each.isdecimal()}
        found = [self._numbers.get(f, self._numbers.get(words.stem_of(f, stemmer))) for f in forms]
        numbers = [each for each in found if each is not None]
        return sum(self._shares[n] for n in set(numbers)) * len(numbers) / max(len(forms), 1)


def _with_rarest_word(
    ranked: list[ScoredSection], query: Query, scorers: Sequence[_Scorer], find: Lookup
) -> list[ScoredSection]:
    """Give the last place to a section with the query's rarest word, if none of these has it.

    Common words in headings can outscore the one row of a table that has the name asked for.
    """
    known = [w for w in query.words if any(find.overall.count(schema.BODY, k) for k in w.parts[0])]
    if len(ranked) < 2 or len(known) < 2:
        return ranked
    rarest, last = max(known, key=find.rarity_of), ranked[-1]
    if any(_has_word(each, rarest) for each in ranked):
        return ranked
    others = _ranked([each for scorer in scorers for each in scorer.best_with(rarest, query)])
    if not others or (last.has_all_words and not others[0].has_all_words):
        return ranked
    others[0].score = min(others[0].score, last.score)
    return [*ranked[:-1], others[0]]


def _has_word(section: ScoredSection, word: QueryWord) -> bool:
    text = " ".join([section.title, *section.headings, section.text])
    if word.is_name:
        return word.forms[0] in words.forms_in(text).split()
    keys = set(words.stems_in(text, section.stemmer).split())
    return not any(map(keys.isdisjoint, word.parts))


def _ranked(candidates: list[ScoredSection]) -> list[ScoredSection]:
    """Put the sections in order, less their copies. One page is not to fill the list."""
    fullest = max((each.part_found for each in candidates), default=0)
    for each in candidates:
        each.score *= (each.part_found / fullest) ** 2 if each.part_found else 1
    distinct: dict[tuple[int, str, str], ScoredSection] = {}
    first_source: dict[tuple[str, str], int] = {}
    met = Counter[str]()
    for each in _in_order(candidates):
        is_first = first_source.setdefault((each.url, each.text), each.source) == each.source
        if is_first and distinct.setdefault((each.source, each.title, each.text), each) is each:
            each.score *= _FOLLOWING ** min(met[each.page], 3)
            met[each.page] += 1
    whole = _in_order(each for each in distinct.values() if each.has_all_words)
    rest = _in_order(each for each in distinct.values() if not each.has_all_words)
    factor = min(1, 0.9 * whole[-1].score / rest[0].score) if whole and rest else 1
    for each in rest:
        each.score *= factor
    return [*whole, *rest]


def _in_order(sections: Iterable[ScoredSection]) -> list[ScoredSection]:
    return sorted(sections, key=lambda each: (-round(each.score, 4), len(each.url), each.url))
