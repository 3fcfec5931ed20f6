"""Tells the hyphen that splits a word at a line's end from one that belongs to the word."""

import re
from collections import Counter
from itertools import pairwise

LINE_END_HYPHEN = "\ufffe"  # as PDFium writes it

_WORD = re.compile(r"[^\W\d_]++(?:-[^\W\d_]++)*+")
_SPLIT = re.compile(rf"(?<![\w-])([\w-]*+){LINE_END_HYPHEN}(?=(\w*+))")
_SPLIT_WORD = re.compile(rf"(?<!\w)\w*+{LINE_END_HYPHEN}\w*+")
# For a compound that its document uses only once.
_FIRST_PARTS = frozenset(("well", "self", "half", "ill", "cross", "non", "third", "twenty"))
_LAST_PARTS = frozenset(("based", "known", "specific", "related", "oriented", "friendly", "term"))
_ENDINGS = frozenset(("ness", "ish", "less", "ing", "ings", "es", "ed", "way", "sense", "road"))
_SOLID_PREFIXES = frozenset(("un", "de", "re", "in", "inter", "under", "over", "pre", "mis", "dis"))
_SHORTEST_PART = 4


class KnownWords:
    """The words of one document, which are the evidence for how it spells those that it splits."""

    def __init__(self, text: str) -> None:
        self._counts: Counter[str] = Counter()
        if LINE_END_HYPHEN not in text and "-\n" not in text:
            return
        for word, count in Counter(_WORD.findall(_SPLIT_WORD.sub(" ", text).lower())).items():
            parts = word.split("-")
            for spelling in (*parts, *map("-".join, pairwise(parts))):
                self._counts[spelling] += count

    def dehyphenated(self, text: str) -> str:
        """Return the text with each line-end hyphen dropped, or kept as an ordinary one."""
        if LINE_END_HYPHEN not in text:
            return text
        mended = _SPLIT.sub(lambda split: split[1] + "-" * self._is_compound(*split.groups()), text)
        return mended.replace("\xad", "")

    def hyphen_between(self, before: str, after: str) -> str:
        """Return the hyphen, or nothing, that joins the two parts of a word that was split."""
        split = _SPLIT.search(f"{before}{LINE_END_HYPHEN}{after}")
        return "-" * bool(split and self._is_compound(*split.groups()))

    def _is_compound(self, before: str, after: str) -> bool:
        first, last = before.rpartition("-")[2].lower(), after.lower()
        solid, hyphenated = self._counts[first + last], self._counts[f"{first}-{last}"]
        if solid or hyphenated:
            return hyphenated > solid
        if not (first.isalpha() and last.isalpha()) or before[-1].isupper() != after[0].isupper():
            return True
        if first in _SOLID_PREFIXES or last in _ENDINGS:
            return False
        # Typesetters split a word that has a hyphen only at a hyphen.
        if "-" in before or first in _FIRST_PARTS or last in _LAST_PARTS:
            return True
        return all(len(part) >= _SHORTEST_PART and self._counts[part] for part in (first, last))
