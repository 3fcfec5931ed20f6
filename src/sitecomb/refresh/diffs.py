"""Finds where two sequences differ, such as the lines of two versions of a text.

RapidFuzz finds a longest common subsequence, so a diff is minimal however repetitive the text is,
which difflib's is not. That takes quadratic time, so very long texts are first cut into parts.
"""

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

T = TypeVar("T", bound=Hashable)
Hunk = tuple[int, int, int, int]

_CONTEXT = 3
_LONGEST_PART = 10_000  # items, which are aligned in about 10 ms
_ANCHOR = 24  # a run of this many items is likely to be unique, even if no single item is


def hunks(old: Sequence[T], new: Sequence[T]) -> list[Hunk]:
    """Return each (i1, i2, j1, j2) where old[i1:i2] became new[j1:j2], in order, never adjacent."""
    start = _common_length(iter(old), iter(new))
    end = min(_common_length(reversed(old), reversed(new)), min(len(old), len(new)) - start)
    old_end, new_end = len(old) - end, len(new) - end
    # What only one side has cannot match, and is most of what differs in most texts.
    shared = set(old[start:old_end]).intersection(new[start:new_end])
    old_places = [i for i in range(start, old_end) if old[i] in shared]
    new_places = [j for j in range(start, new_end) if new[j] in shared]
    # RapidFuzz takes items with equal hashes to be equal, so it is given numbers.
    numbers: dict[T, int] = {}
    a = [numbers.setdefault(old[i], len(numbers)) for i in old_places]
    b = [numbers[new[j]] for j in new_places]
    matches = [(old_places[i], new_places[j]) for i, j in _matches(a, b)]
    return [
        (i + 1, next_i, j + 1, next_j)
        for (i, j), (next_i, next_j) in pairwise(
            [(start - 1, start - 1), *matches, (old_end, new_end)]
        )
        if next_i > i + 1 or next_j > j + 1
    ]


def unified(old: list[str], new: list[str]) -> Iterator[str]:
    """Yield the lines of a unified diff, after its header."""
    groups: list[list[Hunk]] = []
    for hunk in hunks(old, new):
        if not groups or hunk[0] - groups[-1][-1][1] > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(hunk)
    for group in groups:
        (first, _, new_first, _), (_, last, _, new_last) = group[0], group[-1]
        before, after = min(first, _CONTEXT), min(len(old) - last, _CONTEXT)
        old_range = _show_range(first - before, last + after)
        yield f"@@ -{old_range} +{_show_range(new_first - before, new_last + after)} @@"
        shown = first - before
        for i1, i2, j1, j2 in group:
            yield from (" " + line for line in old[shown:i1])
            yield from ("-" + line for line in old[i1:i2])
            yield from ("+" + line for line in new[j1:j2])
            shown = i2
        yield from (" " + line for line in old[shown : last + after])


def _show_range(start: int, stop: int) -> str:
    length = stop - start
    return str(stop) if length == 1 else f"{start + bool(length)},{length}"


def _common_length(old: Iterator[T], new: Iterator[T]) -> int:
    length = 0
    for one, other in zip(old, new, strict=False):
        if one != other:
            break
        length += 1
    return length


def _matches(a: list[int], b: list[int]) -> Iterator[tuple[int, int]]:
    """Yield the places in both of each item of a long common subsequence."""
    if a == b:
        yield from zip(range(len(a)), range(len(b)), strict=True)
        return
    from rapidfuzz.distance import Indel

    for (i, j), (next_i, next_j) in pairwise(_cuts(a, b)):
        for block in Indel.opcodes(a[i:next_i], b[j:next_j]).as_matching_blocks():
            yield from ((i + block.a + k, j + block.b + k) for k in range(block.size))


def _cuts(a: list[int], b: list[int]) -> Iterator[tuple[int, int]]:
    """Yield the pairs of places, with both ends, between which the two are aligned separately."""
    is_long = len(a) * len(b) > _LONGEST_PART**2
    anchors = _anchors(a, b)[:: _LONGEST_PART // 100] if is_long else []
    yield 0, 0
    for (i, j), (next_i, next_j) in pairwise([(0, 0), *anchors, (len(a), len(b))]):
        # A long stretch with no anchor is cut evenly.
        parts = min(next_i - i, next_j - j) // _LONGEST_PART + 1
        for part in range(1, parts + 1):
            yield i + (next_i - i) * part // parts, j + (next_j - j) * part // parts


def _anchors(a: list[int], b: list[int]) -> list[tuple[int, int]]:
    """Return the longest rising chain of the places of runs that occur just once in each."""
    in_a, in_b = _unique_runs(a), _unique_runs(b)
    pairs = [(i, in_b[run]) for run, i in in_a.items() if run in in_b]
    ends: list[int] = []  # by length, the least place in `b` at which a chain can end
    lengths = []
    for _, j in pairs:
        lengths.append(length := bisect_left(ends, j))
        ends[length : length + 1] = [j]
    chain: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(chain) - 1:
            chain.append(pair)
    # So few may be all from one passage that has moved.
    return chain[::-1] if len(chain) > len(a) // 100 else []


def _unique_runs(items: list[int]) -> dict[int, int]:
    places: dict[int, int] = {}
    for place in range(len(items) - _ANCHOR + 1):
        run = hash(tuple(items[place : place + _ANCHOR]))
        places[run] = -1 if run in places else place
    return {run: place for run, place in places.items() if place >= 0}
