"""Finding a keyword in text, in four modes.

`exact` and `regex` search the text as it is. `default` and `fuzzy` search a folded copy and
trace each hit back, so that whatever is shown to the user is in the author's own spelling.

All of them read layout alike. One line end may be a mere wrap, inside a word or a sentence.
A tab, a blank line or a form feed parts cells, paragraphs or pages, and no word runs across it.

`terms` finds many keywords in one pass, and gives just what their own matchers would.
"""

from collections.abc import Iterator
from typing import Protocol

from sitecomb.outputs.grep.matching.default import DefaultMatcher
from sitecomb.outputs.grep.matching.fuzzy import FuzzyMatcher, has_letters
from sitecomb.outputs.grep.matching.patterns import exact_matcher, regex_matcher

MAX_KEYWORD = 1000


class Matcher(Protocol):
    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """The spans of `text` that match: in order, never overlapping and never empty."""


def make_matcher(
    keyword: str,
    mode: str,
    *,
    whole_words: bool = False,
    edits: int | None = None,
    ignore_case: bool = False,
) -> Matcher:
    """Raises ValueError, worded for the user, if the keyword cannot be searched for."""
    check_length(keyword)
    match mode:
        case "exact":
            return exact_matcher(keyword, whole_words)
        case "regex":
            return regex_matcher(keyword, whole_words, ignore_case)
        case "fuzzy" if has_letters(keyword):
            return FuzzyMatcher(keyword, whole_words, edits)
        case _:
            # Punctuation cannot be ignored in a fuzzy keyword that holds nothing else.
            return DefaultMatcher(keyword, whole_words)


def check_length(keyword: str) -> None:
    if not keyword:
        raise ValueError("the keyword is empty")
    if len(keyword) > MAX_KEYWORD:
        raise ValueError(f"the keyword is longer than {MAX_KEYWORD} characters")
