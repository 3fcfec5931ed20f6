"""Whether a tag stands in SVG or MathML, where no element holds raw text and any may close itself.

These are the HTML standard's rules, but for one. It lets an end tag close such content if an HTML
element of that name is open around it. The scan does not know those, and goes by the name alone.
"""

# Under each root, the elements whose content is HTML again.
_HOLD_HTML = {"svg": ("foreignobject", "desc", "title"), "math": ("mi", "mo", "mn", "ms", "mtext")}
_ONLY_HTML = frozenset(
    ("b", "big", "blockquote", "body", "br", "center", "code", "dd", "div", "dl", "dt", "em")
) | {
    *("embed", "h1", "h2", "h3", "h4", "h5", "h6", "head", "hr", "i", "img", "li", "listing"),
    *("menu", "meta", "nobr", "ol", "p", "pre", "ruby", "s", "small", "span", "strike", "strong"),
    *("sub", "sup", "table", "tt", "u", "ul", "var"),
}
# Browsers nest no deeper, and it bounds the search for an end tag's element.
_DEEPEST = 512


class Foreign:
    def __init__(self) -> None:
        self.open: list[str] = []
        self._roots: list[str] = []  # of each that is open

    def start(self, name: str, *, closes_itself: bool) -> bool:
        """Take in a start tag, and tell whether its element is foreign."""
        if name in _ONLY_HTML:
            self._leave()
        root = self._roots[-1] if self._is_inside() else name
        if root in _HOLD_HTML and not closes_itself and len(self.open) < _DEEPEST:
            self.open.append(name)
            self._roots.append(root)
        return root in _HOLD_HTML

    def end(self, name: str) -> None:
        if name in self.open:
            while self._close() != name:
                pass
        elif name in _ONLY_HTML:
            self._leave()

    def _is_inside(self) -> bool:
        return bool(self.open) and self.open[-1] not in _HOLD_HTML[self._roots[-1]]

    def _leave(self) -> None:
        while self._is_inside():
            self._close()

    def _close(self) -> str:
        self._roots.pop()
        return self.open.pop()
