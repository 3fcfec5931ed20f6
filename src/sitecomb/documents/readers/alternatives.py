"""Makes one text of the versions of a message's body, losing nothing that only one of them says.

Each version is a list of parts, and the best version comes first.
"""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from sitecomb.documents.structure import (
    Annotation,
    Html,
    Paragraph,
    Part,
    SearchOnly,
    Span,
    has_text,
    plain_text,
)

# Chinese, Japanese and Korean may be wrapped anywhere, so each character counts as a word.
_WORD = re.compile(r"[^\W_\u3000-\ud7af]+|[^\W_]")
# What a plain version writes for a link, a picture, a tag or a list's number.
_STAND_IN = re.compile(
    r"\[(?:\d++|(?:image|cid):[^\[\]]*+)\]|<[^<>]*+>|(?:https?|mailto):\S++|^\s*+\d++[.)]\s"
)
_ADDRESS = re.compile(r"https?://[^\s<>\[\]()]*[^\s<>\[\]().,;:!?]")
_LABEL = "In another version of this message"


def searched_once(versions: list[list[Part]]) -> Iterator[Part]:
    """Yield the best version with the others as its alternatives, for a search to compare."""
    joined = ([block for part in parts for block in part.blocks] for parts in versions)
    if blocks := list(filter(has_text, joined)):
        inner = (text for parts in versions for part in parts for text in part.alternatives)
        yield Part(blocks[0], alternatives=(*map(plain_text, blocks[1:]), *inner))


def shown_once(versions: list[list[Part]]) -> Iterator[Part]:
    """Yield the best version that has words, and then the lines of others that add to it."""
    known = _Known()
    for parts in versions:
        blocks = [b for part in parts for b in part.blocks if not isinstance(b, SearchOnly)]
        text = plain_text(blocks)
        if known.is_empty:
            yield from parts
        else:
            runs = (run for is_new, run in groupby(text.splitlines(), known.lacks) if is_new)
            if added := [Paragraph([Span("\n".join(run))]) for run in runs]:
                yield Part([Annotation(added, _LABEL)])
        known.add(text, "".join(block.markup for block in blocks if isinstance(block, Html)))


class _Known:
    """The words, pairs of words and web addresses that have been shown."""

    def __init__(self) -> None:
        self._words: set[str] = set()
        self._pairs: set[tuple[str, str]] = set()
        self._addresses: set[str] = set()
        self._described: set[str] = set()  # the words that describe pictures

    @property
    def is_empty(self) -> bool:
        return not self._words

    def add(self, text: str, markup: str) -> None:
        words = _WORD.findall(text.casefold())
        self._words.update(words)
        self._pairs.update(pairwise(words))
        self._addresses.update(_addresses(text), _addresses(markup.replace("&amp;", "&")))
        for description in re.findall(r'\salt="([^"]*+)"', markup):
            self._described.update(_WORD.findall(description.casefold()))

    def lacks(self, line: str) -> bool:
        """Return whether a line has a new word or address, or known words in a new order."""
        words = [
            word
            for word in _WORD.findall(_STAND_IN.sub(" ", line).casefold())
            if word in self._words or word not in self._described
        ]
        new_pairs = sum(pair not in self._pairs for pair in pairwise(words))
        return (
            not self._words.issuperset(words)
            or not self._addresses.issuperset(_addresses(line))
            or new_pairs > max(len(words) // 4, 1)
        )


def _addresses(text: str) -> list[str]:
    return [address.rstrip("/") for address in _ADDRESS.findall(text.replace('"', " "))]
