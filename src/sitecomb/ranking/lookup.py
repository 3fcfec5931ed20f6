"""Makes tantivy's queries for the words of ours, and runs them."""

from collections.abc import Iterable, Sequence
from math import log
from typing import Any

import tantivy
from tantivy import Occur

from sitecomb.ranking import schema
from sitecomb.ranking.query import QueryWord

Address = tuple[int, int]  # of a document, in the order in which they are stored


class Frequencies:
    """Counts the documents that have a key, in all the indexes that one query is put to."""

    def __init__(self, searchers: Sequence[tantivy.Searcher]) -> None:
        self._searchers, self._total = searchers, sum(each.num_docs for each in searchers)
        self._known: dict[tuple[str, str], int] = {}

    def count(self, field: str, key: str) -> int:
        """Return how many documents have the key in that field."""
        if (field, key) not in self._known:
            self._known[field, key] = sum(each.doc_freq(field, key) for each in self._searchers)
        return self._known[field, key]

    def rarity(self, field: str, keys: Iterable[str]) -> float:
        """Return how much a word with these keys tells, as BM25 has it."""
        count = sum(self.count(field, key) for key in keys)
        return log(1 + (max(self._total - count, 0) + 0.5) / (count + 0.5))


class Lookup:
    """Makes and runs the queries of one index.

    Words weigh by their rarity in all the indexes, or else a small one would never rank.
    """

    def __init__(self, searchable: schema.Searchable, overall: Frequencies) -> None:
        self.schema, self.searcher = searchable
        self.overall, self._own = overall, Frequencies([self.searcher])

    def top(self, query: tantivy.Query, count: int) -> dict[Address, float]:
        """Return the best matches with their scores."""
        count = min(count, self.searcher.num_docs)
        hits = self.searcher.search(query, count, count=False).hits if count else []
        return {(at.segment_ord, at.doc): score for score, at in hits}

    def stored(self, address: Address, field: str) -> Any:
        """Return a match's stored field."""
        return self.searcher.doc(tantivy.DocAddress(*address)).get_first(field)

    def word(
        self, word: QueryWord, fields: dict[str, float], *, is_whole: bool = True
    ) -> tantivy.Query:
        """Match a word in any of these fields, which have their weights."""
        parts = [(Occur.Should, self.keys(keys, fields)) for keys in word.parts]
        if len(parts) == 1:
            return parts[0][1]
        return tantivy.Query.boolean_query(parts, len(parts) if is_whole else word.least)

    def keys(self, keys: Sequence[str], fields: dict[str, float]) -> tantivy.Query:
        """Match any of a word's keys. One of a language with few pages is no rarer a word."""
        rarity = self.overall.rarity(schema.BODY, keys)
        weights = {key: rarity / self._own.rarity(schema.BODY, [key]) for key in keys}
        return any_of(
            boosted(
                tantivy.Query.term_query(self.schema, field, key, "freq"), weight * weights[key]
            )
            for field, weight in fields.items()
            for key in keys
        )

    def phrase(self, forms: Sequence[str]) -> tantivy.Query:
        """Match these forms in a row."""
        if len(forms) == 1:
            query = tantivy.Query.term_query(self.schema, schema.FORMS, forms[0], "freq")
        else:
            query = tantivy.Query.phrase_query(self.schema, schema.FORMS, [*forms])
        overall, own = (
            sum(each.rarity(schema.FORMS, [form]) for form in forms)
            for each in (self.overall, self._own)
        )
        return boosted(query, overall / own)

    def rarity_of(self, word: QueryWord) -> float:
        """Return how much a word tells, by how few documents have it."""
        return max(self.overall.rarity(schema.BODY, keys) for keys in word.parts)


def lookups(indexes: Sequence[schema.Searchable]) -> list[Lookup]:
    """Return a lookup for each of the indexes that are searched together."""
    overall = Frequencies([each.searcher for each in indexes])
    return [Lookup(each, overall) for each in indexes]


def any_of(queries: Iterable[tantivy.Query]) -> tantivy.Query:
    return tantivy.Query.boolean_query([(Occur.Should, each) for each in queries])


def boosted(query: tantivy.Query, weight: float) -> tantivy.Query:
    return tantivy.Query.boost_query(query, weight)
