"""Suggests a query in which each word that the source lacks is the nearest one that it has."""

import json

import tantivy

from sitecomb.ranking import schema, words
from sitecomb.ranking.lookup import Lookup
from sitecomb.ranking.query import Query, Word
from sitecomb.ranking.scoring import Ranker

_SAMPLED = 12  # sections
_MOST_MENDED = 4
_FIELDS = dict.fromkeys((schema.TITLE, schema.BODY), 1.0)


def suggestion(typed: str, query: Query, ranker: Ranker) -> str | None:
    """Return the mended query, or None if there is nothing to mend."""
    find = ranker.sections
    unknown = [word for word in query.words if _may_be_misspelt(word, find)][:_MOST_MENDED]
    mended = {word.typed: nearest for word in unknown if (nearest := _nearest(word, find))}
    return words.WORD.sub(lambda word: mended.get(word[0], word[0]), typed) if mended else None


def _may_be_misspelt(word: Word, find: Lookup) -> bool:
    if len(word.forms) > 1 or len(word.forms[0]) < 3 or word.forms[0].isdecimal():
        return False
    return not any(find.searcher.doc_freq(f, key) for f in _FIELDS for key in word.parts[0])


def _nearest(word: Word, find: Lookup) -> str | None:
    """Return the commonest of the nearest words, as a page spells it."""
    from rapidfuzz.distance import OSA

    (form,) = word.forms
    for distance in (1, 2) if len(form) > 4 else (1,):
        near = tantivy.Query.fuzzy_term_query(find.schema, schema.FORMS, form, distance)
        # tantivy names the sections that have such a word, and not the word.
        spelled: dict[str, str] = {}
        for address in find.top(near, _SAMPLED):
            _, title, _, text, *_ = json.loads(find.stored(address, schema.SHOWN))
            for each in {match[0] for match in words.WORD.finditer(f"{title} {text}")}:
                other = words.form_of(each)
                if OSA.distance(form, other, score_cutoff=distance) <= distance:
                    spelled[other] = max(each, spelled.get(other, each))
        if spelled:
            best = max(sorted(spelled), key=lambda f: find.searcher.doc_freq(schema.FORMS, f))
            return spelled[best].lower() if word.typed.islower() else spelled[best]
    return None
