"""Makes tantivy's queries for the words of ours, and runs them."""

from collections.abc import Iterable, Sequence
from math import log
from typing import Any

import tantivy
from tantivy import Occur

from sitecomb.ranking import schema
from sitecomb.ranking.query import Word

Address = tuple[int, int]  # of a document, in the order in which they are stored


class Lookup:
    """Makes and runs the queries of one index."""

    def __init__(self, index: tantivy.Index, main_field: str) -> None:
        self.schema, self.searcher, self._main_field = index.schema, index.searcher(), main_field

    def top(self, query: tantivy.Query, count: int) -> dict[Address, float]:
        """Return the best matches with their scores."""
        count = min(count, self.searcher.num_docs)
        hits = self.searcher.search(query, count, count=False).hits if count else []
        return {(at.segment_ord, at.doc): score for score, at in hits}

    def stored(self, address: Address, field: str) -> Any:
        """Return a match's stored field."""
        return self.searcher.doc(tantivy.DocAddress(*address)).get_first(field)

    def word(self, word: Word, fields: dict[str, float], *, is_whole: bool = True) -> tantivy.Query:
        """Match a word in any of these fields, which have their weights."""
        parts = [(Occur.Should, self.keys(keys, fields)) for keys in word.parts]
        if len(parts) == 1:
            return parts[0][1]
        return tantivy.Query.boolean_query(parts, len(parts) if is_whole else word.least)

    def keys(self, keys: Sequence[str], fields: dict[str, float]) -> tantivy.Query:
        """Match any of a word's keys. One of a language with few pages is no rarer a word."""
        counts = {key: self.searcher.doc_freq(self._main_field, key) for key in keys}
        rarity = self._rarity(sum(counts.values()))
        weights = {key: rarity / self._rarity(count) for key, count in counts.items()}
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
            return tantivy.Query.term_query(self.schema, schema.FORMS, forms[0], "freq")
        return tantivy.Query.phrase_query(self.schema, schema.FORMS, [*forms])

    def rarity_of(self, word: Word) -> float:
        """Return how much a word tells, by how few documents have it."""
        counts = (sum(self.searcher.doc_freq(self._main_field, k) for k in p) for p in word.parts)
        return self._rarity(min(counts))

    def _rarity(self, count: int) -> float:
        return log(1 + (max(self.searcher.num_docs - count, 0) + 0.5) / (count + 0.5))


def any_of(queries: Iterable[tantivy.Query]) -> tantivy.Query:
    return tantivy.Query.boolean_query([(Occur.Should, each) for each in queries])


def boosted(query: tantivy.Query, weight: float) -> tantivy.Query:
    return tantivy.Query.boost_query(query, weight)
