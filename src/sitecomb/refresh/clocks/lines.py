"""Holds a line with the names of time that are in it, and pairs the spans of two lines."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeVar

from sitecomb.refresh.clocks.names import TOKEN, Kind, Meaning, Vocabulary, fold
from sitecomb.refresh.diffs import hunks

MASK = "\ufffc"
Span = tuple[int, int]
Clocks = Sequence[tuple[float, float]]  # the times of the two fetches, by each clock


class Name(NamedTuple):
    start: int
    end: int
    meanings: tuple[Meaning, ...]

    def of(self, kind: Kind) -> list[Meaning]:
        return [meaning for meaning in self.meanings if meaning.kind is kind]


class Line:
    """Holds a line, and each name of a month, a unit or the like that it may contain."""

    def __init__(self, original: str, vocabularies: Sequence[Vocabulary]) -> None:
        self.original, self.text = original, fold(original)
        self.names: list[Name] = []
        self.starting: dict[int, list[Name]] = {}
        self.ending: dict[int, list[Name]] = {}
        for token in TOKEN.finditer(self.text) if vocabularies else ():
            for vocabulary in vocabularies:
                if token[0] in vocabulary:
                    self._add(token.start(), vocabulary[token[0]])

    def masked(self, spans: Iterable[Span]) -> str:
        """Return the line with `MASK` in place of each of the spans, which come in order."""
        kept, taken = [], 0
        for start, end in spans:
            kept.append(self.original[taken:start])
            taken = end
        return MASK.join([*kept, self.original[taken:]])

    def _add(self, start: int, candidates: dict[str, tuple[Meaning, ...]]) -> None:
        text = self.text
        for spelling, meanings in candidates.items():
            if text.startswith(spelling, start):
                end = start + len(spelling)
                if not TOKEN.fullmatch(text, end - 1, end + 1) or end == len(text):
                    self.names.append(name := Name(start, end, meanings))
                    self.starting.setdefault(start, []).append(name)
                    self.ending.setdefault(end, []).append(name)


class _Found(Protocol):
    @property
    def text(self) -> str: ...


F = TypeVar("F", bound=_Found)


def differing_pairs(old: Sequence[F], new: Sequence[F]) -> Iterator[tuple[F, F]]:
    """Yield each span of the old line with the other span that has taken its place."""
    parts = [(0, len(old), 0, len(new))]
    if len(old) != len(new):
        parts = hunks([each.text for each in old], [each.text for each in new])
    for i1, i2, j1, j2 in parts:
        pairs = zip(old[i1:i2], new[j1:j2], strict=False)
        yield from ((one, other) for one, other in pairs if one.text != other.text)
