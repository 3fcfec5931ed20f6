"""Suggests a query in which each word that the sources lack is the nearest one that they have."""

import json
from collections.abc import Iterator, Sequence

import tantivy

from sitecomb.ranking import schema, words
from sitecomb.ranking.lookup import Frequencies, Lookup, lookups
from sitecomb.ranking.query import Query, QueryWord

_SAMPLED = 12  # sections
_MOST_MENDED = 4
_FIELDS = dict.fromkeys((schema.TITLE, schema.BODY), 1.0)


def suggestion(typed: str, query: Query, sources: Sequence[schema.Indexes]) -> str | None:
    """Return the mended query, or None if there is nothing to mend."""
    finders = lookups([each.sections for each in sources])
    unknown = [w for w in query.words if _may_be_misspelt(w, finders[0].overall)][:_MOST_MENDED]
    mended = {word.typed: nearest for word in unknown if (nearest := _nearest(word, finders))}
    return words.WORD.sub(lambda word: mended.get(word[0], word[0]), typed) if mended else None


def _may_be_misspelt(word: QueryWord, overall: Frequencies) -> bool:
    if len(word.forms) > 1 or len(word.forms[0]) < 3 or not any(map(str.isalpha, word.forms[0])):
        return False
    return not any(overall.count(f, key) for f in _FIELDS for key in word.parts[0])


def _nearest(word: QueryWord, finders: Sequence[Lookup]) -> str | None:
    """Return the commonest of the nearest words, as a page spells it."""
    from rapidfuzz.distance import OSA

    (form,) = word.forms
    for distance in (1, 2) if len(form) > 4 else (1,):
        spelled: dict[str, str] = {}
        for each in {w for find in finders for w in _words_around(form, distance, find)}:
            other = words.form_of(each)
            if OSA.distance(form, other, score_cutoff=distance) <= distance:
                spelled[other] = max(each, spelled.get(other, each))
        if spelled:
            best = max(sorted(spelled), key=lambda f: finders[0].overall.count(schema.FORMS, f))
            return spelled[best].lower() if word.typed.islower() else spelled[best]
    return None


def _words_around(form: str, distance: int, find: Lookup) -> Iterator[str]:
    """Yield all the words of some sections that have a near one, as tantivy does not say which."""
    near = tantivy.Query.fuzzy_term_query(find.schema, schema.FORMS, form, distance)
    for address in find.top(near, _SAMPLED):
        _, title, _, text, *_ = json.loads(find.stored(address, schema.SHOWN))
        yield from (match[0] for match in words.WORD.finditer(f"{title} {text}"))
