"""Matching a text against very many patterns with `*` at once.

The patterns form a tree of their literal parts. Taking each part at its first place is never
wrong, so there is no backtracking, and a branch is entered at most once and only if all before it
matched. Trying each pattern in turn takes 20 ms a text for 20,000 of them.
"""

from collections.abc import Iterable, Iterator


class Wildcards:
    """Patterns that each match the start of a text, and have a rank that is not negative."""

    def __init__(self, ranked: Iterable[tuple[str, int]]) -> None:
        self._root = _Node()
        self._root.unsorted.extend(ranked)

    def best(self, text: str) -> int:
        """Return the highest rank among the patterns that match, or -1."""
        best, reached = -1, [*self._root.follow(text, range(1))]
        while reached:
            node, end = reached.pop()
            best = max(best, node.rank)
            if node.highest > best:
                reached.extend(node.follow(text, range(end, len(text))))
        return best


class _Node:
    """The patterns that share their first parts. They are sorted when a text first gets here."""

    __slots__ = ("_children", "_lengths", "highest", "rank", "unsorted")

    def __init__(self) -> None:
        self.rank = self.highest = -1  # of a pattern that ends here, and of those that go on
        self.unsorted: list[tuple[str, int]] = []
        self._children: dict[str, _Node] = {}
        self._lengths: tuple[int, ...] = ()

    def follow(self, text: str, starts: range) -> Iterator[tuple["_Node", int]]:
        """Yield each child whose part begins at one of `starts`, with where it first ends."""
        if self.unsorted:
            self._sort()
        children = self._children
        if len(children) <= len(starts) * len(self._lengths):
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
        for pattern, rank in self.unsorted:
            part, _, rest = pattern.partition("*")
            child = self._children.get(part) or self._children.setdefault(part, _Node())
            if rest := rest.lstrip("*"):
                child.unsorted.append((rest, rank))
                child.highest = max(child.highest, rank)
            else:
                child.rank = max(child.rank, rank)
        self.unsorted = []
        self._lengths = tuple(set(map(len, self._children)))
