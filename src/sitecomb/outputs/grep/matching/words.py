"""Where a word or a character may be said to end."""

import re
import unicodedata
from functools import cache
from itertools import chain

# Thai, Lao, Tibetan, Burmese, Khmer, Chinese and Japanese, as the inside of a character class.
UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u2e80-\u312f\u3190-\u9fff"
    "\uf900-\ufaff\uff61-\uff9f\U00020000-\U0003ffff"
)
_JOINERS = "\xad\u200c\u200d\u2060"
_ASCII_WORD = "[0-9A-Za-z_]"


def is_unspaced(char: str) -> bool:
    return not char.isascii() and re.match(f"[{UNSPACED}]", char) is not None


def splits_character(folded: str, position: int) -> bool:
    """Whether `position` parts a letter from its accent, or lies inside a Hangul syllable."""
    if not 0 < position < len(folded) or (char := folded[position]) < "\u0300":
        return False
    return unicodedata.combining(char) > 0 or "\u1160" <= char <= "\u11ff"


def word_edge(*, rough: bool = False) -> str:
    """A pattern for any position that is not between two characters of one word.

    Unlike `\\b` it asks nothing of the far side of a symbol, so `C++` can end before a space.
    Without a dictionary, a word of an unspaced script may end anywhere.

    A `rough` edge knows only ASCII words, so it admits more. It compiles a hundred times faster.
    """
    letter = _ASCII_WORD if rough else _word_character()
    return f"(?!(?<={letter}){letter})"


@cache
def edge_pattern(whole_words: bool) -> re.Pattern[str]:
    """Return the pattern of the positions at which a match may start or end."""
    return re.compile(word_edge() if whole_words else "")


def compiled(first: str, rest: str, whole_words: bool, *, rough: bool = False) -> re.Pattern[str]:
    """Compile `first + rest`, between word edges if asked. `first` matches one character."""
    if not whole_words:
        return re.compile(first + rest)
    letter = _ASCII_WORD if rough else _word_character()
    # Looking back from the second character leaves `re` a literal to scan for.
    return re.compile(f"{first}(?<!{letter * 2}){rest}{word_edge(rough=rough)}")


@cache
def _word_character() -> str:
    # `\w` leaves out marks, which are the vowels of the Indic scripts.
    codes = chain(range(0x300, 0x2E00), range(0xA000, 0xAC00), range(0xFB00, 0xFE00))
    marks = "".join(
        char
        for char in map(chr, codes)
        if unicodedata.category(char)[0] == "M" and not is_unspaced(char)
    )
    return rf"(?:[^\W{UNSPACED}]|[{marks}{_JOINERS}])"
