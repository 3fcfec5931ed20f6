"""Matching a text against very many patterns with `*` at once.

The patterns form a tree of their literal parts. Taking each part at its first place is never
wrong, so there is no backtracking, and a branch is entered at most once and only if all before it
matched. Trying each pattern in turn takes 20 ms a text for 20,000 of them.
"""

from collections.abc import Iterable, Iterator

_Pattern = tuple[list[str], int]  # its parts and its rank
# Looking a slice up in a dict takes as long as `str.find` does for this many characters.
_LOOKUP = 40


class Wildcards:
    """Patterns that each match the start of a text, and have a rank that is not negative."""

    def __init__(self, ranked: Iterable[tuple[str, int]]) -> None:
        self._root = _Node(0)
        for pattern, rank in ranked:
            first, *rest = pattern.split("*")
            self._root.patterns.append(([first, *filter(None, rest)], rank))

    def best(self, text: str) -> int:
        """Return the highest rank among the patterns that match, or -1."""
        best, reached = -1, [*self._root.follow(text, range(1))]
        while reached:
            node, end = reached.pop()
            best = max(best, node.rank)
            if node.highest <= best:
                continue
            if len(node.patterns) == 1:
                # A node for each further part of a lone pattern would only take memory.
                best = node.highest if node.ends_in(text, end) else best
            elif node.may_end_in(text, end):
                reached.extend(node.follow(text, range(end, len(text))))
        return best


class _Node:
    """The patterns that share their first `depth` parts, sorted when a text first gets here."""

    __slots__ = ("_children", "_depth", "_last", "_lengths", "highest", "patterns", "rank")

    def __init__(self, depth: int) -> None:
        self.rank = self.highest = -1  # of a pattern that ends here, and of those that go on
        self.patterns: list[_Pattern] = []  # those that go on, until they are sorted
        self._depth = depth
        self._last = ""  # the last part, if they all have the same
        self._children: dict[str, _Node] = {}
        self._lengths: tuple[int, ...] = ()

    def may_end_in(self, text: str, start: int) -> bool:
        return text.find(self._last, start) >= 0

    def ends_in(self, text: str, start: int) -> bool:
        """Whether the rest of the only pattern is found from `start` on."""
        parts = self.patterns[0][0]
        for index in range(self._depth, len(parts)):
            if (start := text.find(parts[index], start)) < 0:
                return False
            start += len(parts[index])
        return True

    def follow(self, text: str, starts: range) -> Iterator[tuple["_Node", int]]:
        """Yield each child whose part begins at one of `starts`, with where it first ends."""
        if self.patterns:
            self._sort()
        children = self._children
        if len(children) * (_LOOKUP + len(starts)) <= _LOOKUP * len(starts) * len(self._lengths):
            for part, child in children.items():
                if (at := text.find(part, starts.start, starts.stop - 1 + len(part))) >= 0:
                    yield child, at + len(part)
            return
        for length in self._lengths:
            # From the end, so that a part's first place is the one that stays.
            places = {text[at : at + length]: at for at in reversed(starts)}
            for part in places.keys() & children.keys():
                if len(part) == length:
                    yield children[part], places[part] + length

    def _sort(self) -> None:
        children, depth = self._children, self._depth
        for parts, rank in self.patterns:
            part = parts[depth]
            child = children.get(part) or children.setdefault(part, _Node(depth + 1))
            if len(parts) == depth + 1:
                child.rank = max(child.rank, rank)
                continue
            child._last = parts[-1] if not child.patterns or child._last == parts[-1] else ""
            child.patterns.append((parts, rank))
            child.highest = max(child.highest, rank)
        self.patterns = []
        self._lengths = tuple(set(map(len, children)))
