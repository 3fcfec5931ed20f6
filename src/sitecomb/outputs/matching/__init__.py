"""Finding a keyword in text, in four modes.

`exact` and `regex` search the text as it is. `default` and `fuzzy` search a folded copy and
trace each hit back, so that whatever is shown to the user is in the author's own spelling.

All of them read layout alike. One line end may be a mere wrap, inside a word or a sentence.
A tab, a blank line or a form feed parts cells, paragraphs or pages, and no word runs across it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from sitecomb.outputs.matching.default import DefaultMatcher
from sitecomb.outputs.matching.fuzzy import FuzzyMatcher, has_letters
from sitecomb.outputs.matching.words import compiled, word_edge

MAX_KEYWORD = 1000
_LEADING_FLAGS = re.compile(r"\A(?:\(\?[aiLmsux]+\))+")


class Matcher(Protocol):
    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """The spans of `text` that match: in order, never overlapping and never empty."""


def make_matcher(
    keyword: str, mode: str, *, whole_words: bool = False, edits: int | None = None
) -> Matcher:
    """Raises ValueError, worded for the user, if the keyword cannot be searched for."""
    if not keyword:
        raise ValueError("the keyword is empty")
    if len(keyword) > MAX_KEYWORD:
        raise ValueError(f"the keyword is longer than {MAX_KEYWORD} characters")
    match mode:
        case "exact":
            first, rest = re.escape(keyword[0]), re.escape(keyword[1:])
            return PatternMatcher(compiled(first, rest, whole_words))
        case "regex":
            return _regex_matcher(keyword, whole_words)
        case "fuzzy" if has_letters(keyword):
            return FuzzyMatcher(keyword, whole_words, edits)
        case _:
            # Punctuation cannot be ignored in a fuzzy keyword that holds nothing else.
            return DefaultMatcher(keyword, whole_words)


@dataclass(frozen=True, slots=True)
class PatternMatcher:
    pattern: re.Pattern[str]

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        return (hit.span() for hit in self.pattern.finditer(text) if hit.end() > hit.start())


def _regex_matcher(source: str, whole_words: bool) -> PatternMatcher:
    try:
        pattern = re.compile(source, re.MULTILINE)
        return PatternMatcher(_between_word_edges(pattern) if whole_words else pattern)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise ValueError(f"the regular expression is not valid: {error}") from None


def _between_word_edges(pattern: re.Pattern[str]) -> re.Pattern[str]:
    # The edges go in the pattern, so that `cat|catalog` falls back on its second choice.
    body = _LEADING_FLAGS.sub("", pattern.pattern)
    end_of_comment = "\n" if pattern.flags & re.VERBOSE else ""
    return re.compile(f"{word_edge()}(?:{body}{end_of_comment}){word_edge()}", pattern.flags)
