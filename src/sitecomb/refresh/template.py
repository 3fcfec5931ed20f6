"""Tells a site's template from the content of its pages, by comparing them. It is pure policy."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property

from sitecomb.refresh.view import TARGETS, View, without_numbers

_CONTENT, _AROUND_IT = ("main", "article"), ("title", "nav", "aside")
_SHARE_OF_THE_CONTENT = 0.7


class TemplateSample:
    """Holds the views of a few pages of a site by their URLs. The first is its front page."""

    def __init__(self, pages: Mapping[str, View]) -> None:
        self.pages = pages
        self._wordings = {url: set(map(without_numbers, v.lines)) for url, v in pages.items()}
        self._counts = Counter(line for view in pages.values() for line in set(view.lines))

    def is_own(self, url: str, line: str) -> bool:
        """Whether a line of that page is on too few others to be part of a template."""
        others = len(self.pages) - (url in self.pages)
        return self._counts[line] - (url in self.pages) < min(2, max(others, 1))

    def is_rare(self, line: str) -> bool:
        """Whether at most one page has the line, even with other numbers."""
        wording = without_numbers(line)
        return sum(wording in wordings for wordings in self._wordings.values()) < 2

    def is_everywhere(self, line: str) -> bool:
        """Whether the front page and nearly all others have the line, but for its numbers."""
        wording = without_numbers(line)
        has_it = [wording in wordings for wordings in self._wordings.values()]
        return len(has_it) > 2 and has_it[0] and sum(has_it) >= 0.85 * len(has_it)


class PageLayout:
    """Says which lines of one page are its content, going by where its own lines stand."""

    def __init__(self, view: View, own: set[str]) -> None:
        self._view, self._own = view, own

    def is_content(self, line: int) -> bool:
        """Whether the line stands with the page's own, though other pages may have it too."""
        boxes = list(self._view.around(line))
        for tag in map(self._tag, boxes):
            if tag in _CONTENT or tag in _AROUND_IT:
                return tag in _CONTENT
        if len(boxes) > 1 and self._tag(boxes[0]) == "li" and self._is_a_menu(line, boxes):
            return False
        if root := self._root:
            return root in boxes
        # Nothing wraps the content, so the template is in boxes of its own beside it.
        is_bare = not boxes or self._view.boxes[boxes[-1]].label in ("p", "button", "h1", "pre")
        return is_bare or self._weights[boxes[-1]] > 0

    def is_landmark(self, line: int) -> bool:
        """Whether the markup says that the line is in the title, a menu or a footer."""
        tags = map(self._tag, self._view.around(line))
        return any(tag in _AROUND_IT for tag in tags) or self.is_in_footer(line)

    def is_in_footer(self, line: int) -> bool:
        """Whether the markup calls a box around the line a footer."""
        return any("footer" in self._view.boxes[box].label for box in self._view.around(line))

    def _is_a_menu(self, line: int, boxes: list[int]) -> bool:
        """Whether an item of a list is a link, and the list has a name."""
        view = self._view
        near = zip(view.lines[line : line + 2], view.box_of[line : line + 2], strict=True)
        is_a_link = any(text.startswith(TARGETS) and box == boxes[0] for text, box in near)
        return is_a_link and view.boxes[boxes[1]].label != self._tag(boxes[1])

    @cached_property
    def _weights(self) -> Counter[int]:
        """The length of the page's own text in each box."""
        view, weights = self._view, Counter[int]()
        for line, box in zip(view.lines, view.box_of, strict=True):
            if line in self._own and not line.startswith(TARGETS) and self._tag(box) != "title":
                weights[box] += len(line)
        for box in range(len(view.boxes) - 1, 0, -1):
            if weights[box]:
                weights[view.boxes[box].parent] += weights[box]
        return weights

    @cached_property
    def _root(self) -> int:
        """The innermost box that holds other boxes and most of the page's own text."""
        weights, parents = self._weights, {box.parent for box in self._view.boxes}
        least = _SHARE_OF_THE_CONTENT * weights[0]
        heavy = (box for box, weight in weights.items() if weight >= least > 0 and box in parents)
        root = max(heavy, default=0)
        # A list or a table is only a part of the content, however large.
        while self._tag(root) in ("ul", "ol", "li", "dl", "table", "tr", "blockquote"):
            root = self._view.boxes[root].parent
        return root

    def _tag(self, box: int) -> str:
        return self._view.boxes[box].label.partition("#")[0].partition(".")[0]
