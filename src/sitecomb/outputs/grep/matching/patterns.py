"""The `exact` and `regex` modes, which search the text as it is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sitecomb.common.patterns import lazy_regex
from sitecomb.outputs.grep.matching.words import compiled, word_edge

_LEADING_FLAGS = lazy_regex(r"\A(?:\(\?[aiLmsux]+\))+")


@dataclass(frozen=True, slots=True)
class PatternMatcher:
    pattern: re.Pattern[str]

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        return (hit.span() for hit in self.pattern.finditer(text) if hit.end() > hit.start())


class LazyWordMatcher:
    """Matches a regular expression as whole words, which it compiles only if a text may match."""

    def __init__(self, pattern: re.Pattern[str]) -> None:
        self._pattern = pattern
        # Case must not widen an edge: `[a-z]` would then take in the Kelvin sign, for one.
        self._rough = _between(pattern, f"(?-i:{word_edge(rough=True)})")

    @cached_property
    def _matcher(self) -> PatternMatcher:
        return PatternMatcher(_between(self._pattern, word_edge()))

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        return self._matcher.find(text) if self._rough.search(text) else iter(())


def exact_matcher(keyword: str, whole_words: bool) -> PatternMatcher:
    return PatternMatcher(compiled(re.escape(keyword[0]), re.escape(keyword[1:]), whole_words))


def regex_matcher(
    source: str, whole_words: bool, ignore_case: bool, *, is_alone: bool = True
) -> PatternMatcher | LazyWordMatcher:
    try:
        pattern = re.compile(source, re.MULTILINE | (re.IGNORECASE if ignore_case else 0))
        if whole_words and not is_alone:
            return LazyWordMatcher(pattern)
        return PatternMatcher(_between(pattern, word_edge()) if whole_words else pattern)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise ValueError(f"the regular expression is not valid: {error}") from None


def _between(pattern: re.Pattern[str], edge: str) -> re.Pattern[str]:
    # The edges go in the pattern, so that `cat|catalog` falls back on its second choice.
    body = _LEADING_FLAGS.sub("", pattern.pattern)
    end_of_comment = "\n" if pattern.flags & re.VERBOSE else ""
    return re.compile(f"{edge}(?:{body}{end_of_comment}){edge}", pattern.flags)
