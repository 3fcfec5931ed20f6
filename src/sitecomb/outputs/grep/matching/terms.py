"""Finding a list of terms. Each has just the matches that it would have alone."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from sitecomb.outputs.grep.matching import Matcher, check_length, make_matcher
from sitecomb.outputs.grep.matching.default import folded_keyword
from sitecomb.outputs.grep.matching.folding import Hit
from sitecomb.outputs.grep.matching.fuzzy import FuzzyMatcher, has_letters
from sitecomb.outputs.grep.matching.literals import Literals
from sitecomb.outputs.grep.matching.near_matches import NearMatches
from sitecomb.outputs.grep.matching.patterns import regex_matcher

Finder = Callable[[str], Iterator[Hit]]
"""Yields the matches in a text in the order of their starts. Those of two terms may overlap."""


def make_finder(
    terms: Sequence[str],
    mode: str,
    *,
    whole_words: bool = False,
    edits: int | None = None,
    ignore_case: bool = False,
) -> Finder:
    """Raises ValueError, worded for the user, if a term cannot be searched for."""
    if len(terms) == 1:
        matcher = make_matcher(
            terms[0], mode, whole_words=whole_words, edits=edits, ignore_case=ignore_case
        )
        return partial(_numbered, matcher, 0)
    finders: list[Finder] = []
    literals, fuzzy = {}, {}
    for number, term in enumerate(terms):
        try:
            check_length(term)
            if mode == "regex":
                matcher = regex_matcher(term, whole_words, ignore_case, is_alone=False)
                finders.append(partial(_numbered, matcher, number))
            elif mode == "fuzzy" and has_letters(term):
                fuzzy[number] = FuzzyMatcher(term, whole_words, edits, is_alone=False)
            else:
                literals[number] = term if mode == "exact" else folded_keyword(term)
        except ValueError as error:
            raise ValueError(f"{term[:60]!r}: {error}") from None
    if literals:
        finders.append(Literals(literals, whole_words, is_exact=mode == "exact").find)
    if fuzzy:
        finders.append(NearMatches(fuzzy).find)
    return lambda text: heapq.merge(*(find(text) for find in finders))


def _numbered(matcher: Matcher, number: int, text: str) -> Iterator[Hit]:
    return ((start, end, number) for start, end in matcher.find(text))
