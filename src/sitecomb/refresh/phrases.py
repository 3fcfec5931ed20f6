"""Reduces a text to a set of phrases, by which to measure what it has lost and gained.

A phrase is the checksum of two neighbouring words, or of a link's target. Single words would not
do, as any two texts of a language share many. The lowest two bits say what kind it is.
"""

from array import array
from collections.abc import Iterable
from itertools import pairwise
from urllib.parse import unquote
from zlib import crc32

from sitecomb.common import urls
from sitecomb.refresh.view import FILE, LINK, TARGETS, WORD, has_digit

_WORDS, _NUMBER, _LINK = range(3)
# An error page shows itself within these, and a longer text is compared by its start.
_MOST, _LONGEST_LINE = 20_000, 200_000
_OF_A_WHOLE, _OF_A_PICTURE = 16, 4

Phrases = set[int]


def of_lines(lines: Iterable[str]) -> Phrases:
    """Return the phrases of a view's lines."""
    found = Phrases()
    for line in lines:
        if line.startswith(TARGETS):
            address, _, query = line.partition(" ")[2].partition("#")[0].partition("?")
            if line.startswith((LINK, FILE)):
                found.add(_phrase(address, _LINK))
            else:
                # A photograph's page has little else, so a picture weighs as much as a caption.
                found.update(_phrase(f"{address} {n}", _WORDS) for n in range(_OF_A_PICTURE))
            found.update([_phrase(f"{address}?{query}", _NUMBER)] if query else ())
        elif words := WORD.findall(line, 0, _LONGEST_LINE):
            pairs = map(" ".join, pairwise(["", *words, ""]))
            found.update(_phrase(pair, _NUMBER if has_digit(pair) else _WORDS) for pair in pairs)
            # A number may be all that tells a page from its siblings, whatever stands beside it.
            numbers = filter(has_digit, words) if has_digit(line) else ()
            found.update(_phrase(word + mark, _NUMBER) for word in numbers for mark in "<>")
        if len(found) >= _MOST:
            break
    return found


def of_data(text: str) -> Phrases:
    """Return the phrases of a text file: single words, so that its keys outlast its values."""
    words = WORD.findall(text)[:_MOST]
    return {_phrase(word, _NUMBER if has_digit(word) else _WORDS) for word in words}


def of_a_whole(name: str) -> Phrases:
    """Return phrases for what has no parts, such as a picture's digest or a status."""
    return {_phrase(f"{name} {number}", _WORDS) for number in range(_OF_A_WHOLE)}


def without_echo(lines: Iterable[str], url: str) -> list[str]:
    """Return the lines less the words of their own URL, which an error page may repeat."""
    own = set(WORD.findall(target := unquote(url.removeprefix(urls.origin(url))).lower()))
    own.update(WORD.findall(target.replace("-", " ").replace("_", " ").replace(".", " ")))
    return [
        line
        if line.startswith(TARGETS)
        else " ".join(w for w in WORD.findall(line, 0, _LONGEST_LINE) if w.lower() not in own)
        for line in lines
    ]


def count_numbers(phrases: Iterable[int]) -> int:
    """Count those that may differ by themselves: they have a digit, or are a query."""
    return sum(phrase & 3 == _NUMBER for phrase in phrases)


def count_links(phrases: Iterable[int]) -> int:
    """Count those that are a link's target."""
    return sum(phrase & 3 == _LINK for phrase in phrases)


def count_lasting(phrases: Phrases) -> int:
    """Count those that have no number."""
    return len(phrases) - count_numbers(phrases)


def pack(phrases: Phrases) -> bytes:
    """Return them as they cross processes and are stored."""
    return array("I", phrases).tobytes()


def unpack(packed: bytes) -> Phrases:
    """Return the phrases that were packed."""
    return set(array("I", packed))


def _phrase(text: str, kind: int) -> int:
    return crc32(text.encode(errors="replace")) & ~3 | kind
