"""The `default` mode: the keyword's own letters, however they were typeset.

Spelling is settled by folding the text. Layout is left to the pattern, since only the keyword
can tell whether the hyphen that ends a line belongs to the word.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from sitecomb.common.patterns import lazy_regex
from sitecomb.outputs.grep.matching.folding import (
    WRAP_HYPHEN,
    Folding,
    order_marks,
    plain_form,
    settle_line_ends,
    trace,
)
from sitecomb.outputs.grep.matching.words import compiled, is_unspaced, splits_character

_LINE_END = r" *+\n *+"
_HYPHENATION = f"-{_LINE_END}|{WRAP_HYPHEN}(?:{_LINE_END}|)"
_AT_LINE_END = lazy_regex(f"-{_LINE_END}")
_SPELLINGS = {" ": r"[ \n\t]++", "-": f"[-{WRAP_HYPHEN}]"}

fold = Folding(plain_form)


class DefaultMatcher:
    def __init__(self, keyword: str, whole_words: bool) -> None:
        self._pattern = pattern_of(folded_keyword(keyword), whole_words)

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        text = settle_line_ends(text)
        hits = whole_characters(self._pattern, order_marks(fold(text)))
        return trace(hits, text, fold.width)


def folded_keyword(keyword: str) -> str:
    """Return the keyword as it reads in folded text where no line ends inside it."""
    folded = " ".join(order_marks(fold(keyword)).replace(WRAP_HYPHEN, "-").split())
    if not folded:
        raise ValueError(
            "the keyword holds only spaces or marks that this mode ignores; try --mode exact"
        )
    return folded


def pattern_of(folded: str, whole_words: bool, *, rough: bool = False) -> re.Pattern[str]:
    """Compile the pattern of a folded keyword in any layout."""
    rest = "".join(_wrap(left, right) + _spelling(right) for left, right in pairwise(folded))
    return compiled(_spelling(folded[0]), rest, whole_words, rough=rough)


def may_wrap(folded: str, text: str, start: int, end: int) -> bool:
    """Whether layout could spell a folded keyword in another way, in that part of a folded text."""
    if not (folded.isascii() and folded.isalnum()):
        return True
    return text.find(WRAP_HYPHEN, start, end) >= 0 or bool(_AT_LINE_END.search(text, start, end))


def whole_characters(
    pattern: re.Pattern[str], folded: str, edge: re.Pattern[str] | None = None
) -> Iterator[tuple[int, int]]:
    """The matches of `pattern` that take each letter with its accents, and lie between `edge`s."""
    position = 0
    while hit := pattern.search(folded, position):
        start, end = hit.span()
        is_inside = edge and not (edge.match(folded, start) and edge.match(folded, end))
        if is_inside or splits_character(folded, end):
            position = start + 1
        else:
            yield start, end
            position = end


def _spelling(char: str) -> str:
    return _SPELLINGS.get(char) or re.escape(char)


def _wrap(left: str, right: str) -> str:
    """A pattern for what the end of a line may put between two characters of the keyword."""
    if " " in (left, right):
        return ""
    wraps = []
    if left == "-" or is_unspaced(left) or is_unspaced(right):
        wraps.append(_LINE_END)
    if all(unicodedata.category(char)[0] in "LM" for char in (left, right)):
        wraps.append(_HYPHENATION)
    # An empty choice is faster than `?`, which sets up a repeat at every try.
    return f"(?:{'|'.join(wraps)}|)" if wraps else ""
