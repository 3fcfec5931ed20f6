"""The `exact` and `regex` modes, which search the text as it is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sitecomb.outputs.matching.words import whole_word, word_edge

_LEADING_FLAGS = re.compile(r"\A(?:\(\?[aiLmsux]+\))+")


@dataclass(frozen=True, slots=True)
class PatternMatcher:
    pattern: re.Pattern[str]

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        return (hit.span() for hit in self.pattern.finditer(text) if hit.end() > hit.start())


def exact_matcher(keyword: str, whole_words: bool) -> PatternMatcher:
    first, rest = re.escape(keyword[0]), re.escape(keyword[1:])
    return PatternMatcher(re.compile(whole_word(first, rest) if whole_words else first + rest))


def regex_matcher(source: str, whole_words: bool) -> PatternMatcher:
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
