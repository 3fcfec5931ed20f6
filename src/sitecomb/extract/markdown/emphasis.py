"""Marks bold, italic and struck text where CommonMark's rules let the marks stand.

A mark next to a space, or between punctuation and a letter, is read as plain asterisks. So it moves
inwards to the nearest place where it works: `<b>Note:</b>see` gives `**Note**:see`. A strike must
cover all of its price, and gets a space outside it instead. The renderer would write HTML in these
cases, and beside any letter outside ASCII, so it is given the marks as placeholders in the text.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from string import punctuation
from unicodedata import category

from turbohtml import Element, Node, Text

from sitecomb.extract.markdown.characters import STAR_MARK, TILDE_MARK
from sitecomb.extract.markdown.code_spans import join_code

EMPHASIS = ("b", "i", "del")
_NESTED_ALIKE = ", ".join(f"{tag} {tag}" for tag in EMPHASIS)
_MARKS = {"b": STAR_MARK * 2, "i": STAR_MARK, "del": TILDE_MARK * 2}
_PUNCTUATED = ("a", "code", "img", "math")  # their Markdown starts and ends with punctuation
_PADDING = " \t\n\xa0"
_LINE = ":not(a, b, i, del)"
_WORDS = re.compile(r"[^\W_](?:.*[^\W_])?|\s+|.", re.DOTALL)


@dataclass(slots=True)
class _Piece:
    """Words, white space, one other character, or an element: what a mark does not divide."""

    content: str | Element
    styles: frozenset[str]
    first: str
    last: str
    before: str = ""  # the marks in front of it
    after: str = ""
    owed: frozenset[str] = frozenset()  # a link's styles that must be marked inside it


def mark_emphasis(tree: Element) -> None:
    """Replace each element of emphasis with the placeholders of its marks."""
    elements = list(tree.iter_elements(EMPHASIS))
    if not elements:
        return
    tree.normalize()
    sides = {element: _free_sides(element) for element in elements}
    crowded = {element.closest(_LINE) for element, found in sides.items() if found is None}
    if crowded:
        tree.strip_tags(_NESTED_ALIKE)
    for line in filter(None, crowded):
        _mark_line(line, frozenset())
    for element, found in sides.items():
        if found and element.parent is not None:
            _mark_sides(element, *found)
    if crowded:
        join_code(tree)


@lru_cache(maxsize=4096)
def _is_letter(character: str) -> bool:
    """Whether every parser takes the character for neither space nor punctuation."""
    return not (character.isspace() or category(character)[0] in "PSZ")


@lru_cache(maxsize=4096)
def _is_gap(character: str) -> bool:
    """Whether every parser takes it for space or punctuation. They differ over signs such as €."""
    kind = category(character)
    return kind[0] == "P" or kind == "Zs" or character in punctuation or character in "\t\n"


def _fits(inside: str, outside: str) -> bool:
    """Whether a mark works between these characters."""
    return _is_letter(inside) or (not inside.isspace() and _is_gap(outside))


def _free_sides(element: Element) -> tuple[Node, Node] | None:
    """Return its first and last shown child, if marks work around them and meet no others.

    Most emphasis is so, and is spared the slower work on its whole line.
    """
    if not len(element):
        return None
    first, last = element[0], element[-1]
    before, after = _edge(element.previous_sibling, -1), _edge(element.next_sibling, 0)
    if isinstance(first, Text) and first == last:
        if before and after and (text := first.data)[0].isalnum() and text[-1].isalnum():
            return first, first
    elif next(element.iter_elements(("br", "math", element.tag)), None):
        return None
    start, end = _free_side(first, before, 0), _free_side(last, after, -1)
    return None if start is None or end is None else (start, end)


def _free_side(node: Node | None, outside: str, index: int) -> Node | None:
    if not outside:
        return None
    if isinstance(node, Text):
        if words := node.data.strip(_PADDING):
            outside = " " if node.data[index] in _PADDING else outside
            return node if _fits(words[index], outside) else None
        node, outside = node.previous_sibling if index else node.next_sibling, " "
    is_closed = isinstance(node, Element) and (
        node.tag == "code" or (node.tag == "a" and not _is_padded(node))
    )
    return node if is_closed and _is_gap(outside) else None


def _is_padded(link: Element) -> bool:
    """Whether it has spaces at an end, which the renderer moves out to where a mark would be."""
    return (text := link.text) != text.strip()


def _mark_sides(element: Element, first: Node, last: Node) -> None:
    mark = _MARKS[element.tag]
    if isinstance(first, Text):
        words = (text := first.data).lstrip(_PADDING)
        first.data = text.removesuffix(words) + mark + words
    else:
        first.insert_before(Text(mark))
    if isinstance(last, Text):
        words = (text := last.data).rstrip(_PADDING)
        last.data = words + mark + text.removeprefix(words)
    else:
        last.insert_after(Text(mark))
    element.unwrap()


def _edge(neighbour: Node | None, index: int) -> str:
    if isinstance(neighbour, Text):
        return neighbour.data[index]
    is_plain = isinstance(neighbour, Element) and neighbour.tag not in EMPHASIS
    return " " if neighbour is None or is_plain else ""


def _mark_line(line: Element, styles: frozenset[str]) -> None:
    """Mark the emphasis in an element's own text. All of it has the given styles besides."""
    pieces: list[_Piece] = []
    texts: list[tuple[Text, int, int]] = []
    _collect(line, styles, pieces, texts)
    runs = [list(run) for _, run in groupby(pieces, lambda piece: "del" in piece.styles)]
    if len(runs) > 1 or (runs and "del" in runs[0][0].styles):
        _trim_struck(runs)
        runs = [list(run) for _, run in groupby(pieces, lambda piece: "del" in piece.styles)]
    for run in runs:
        _place_stars(run)
    for number, run in enumerate(runs):
        if "del" in run[0].styles:
            before = runs[number - 1][-1] if number else None
            _place_tildes(run, before, runs[number + 1][0] if number + 1 < len(runs) else None)
    for node, start, end in texts:
        node.data = "".join([f"{p.before}{p.content}{p.after}" for p in pieces[start:end]])
    for piece in pieces:
        if isinstance(element := piece.content, Element):
            if piece.before:
                element.insert_before(Text(piece.before))
            if piece.after:
                element.insert_after(Text(piece.after))
            unmarked = piece.styles - {"del"} | piece.owed
            if element.tag == "a" and (unmarked or element.find(list(EMPHASIS))):
                _mark_line(element, unmarked)


def _collect(
    parent: Element,
    styles: frozenset[str],
    pieces: list[_Piece],
    texts: list[tuple[Text, int, int]],
) -> None:
    """Add the pieces of an element, and note which belong to each text. Emphasis is unwrapped."""
    for node in list(parent):
        if isinstance(node, Text):
            start = len(pieces)
            parts = _WORDS.findall(node.data) if styles else filter(None, [node.data])
            pieces += [_Piece(part, styles, part[0], part[-1]) for part in parts]
            texts.append((node, start, len(pieces)))
        elif not isinstance(node, Element):
            continue
        elif node.tag in EMPHASIS:
            _collect(node, styles | {node.tag}, pieces, texts)
            node.unwrap()
        elif node.tag == "a" and (_is_padded(node) or node.find("br")):
            pieces.append(_Piece(node, frozenset(), "`", "`", owed=styles))
        elif node.tag in _PUNCTUATED:
            # A star in TeX could close the emphasis around it.
            own = styles & {"del"} if node.tag == "math" else styles
            pieces.append(_Piece(node, own, "`", "`"))
        else:
            pieces.append(_Piece(node, frozenset(), "\n", "\n"))


def _trim_struck(runs: list[list[_Piece]]) -> None:
    for run in runs:
        for ordered in (run, reversed(run)):
            for piece in ordered:
                if not piece.first.isspace():
                    break
                piece.styles -= {"del"}


def _place_tildes(run: list[_Piece], before: _Piece | None, after: _Piece | None) -> None:
    first, last = run[0], run[-1]
    opens = not before or before.after or _fits("*" if first.before else first.first, before.last)
    closes = not after or after.before or _fits("*" if last.after else last.last, after.first)
    first.before = ("" if opens else " ") + _MARKS["del"] + first.before
    last.after += _MARKS["del"] + ("" if closes else " ")


def _place_stars(pieces: list[_Piece]) -> None:
    """Give the pieces their marks, and take from each the styles that it is thereby given."""
    count = len(pieces)
    # For each place between pieces, the nearest one at or before it where a mark can close.
    closers = [0]
    for n, piece in enumerate(pieces, 1):
        closers.append(
            n if _fits(piece.last, pieces[n].first if n < count else " ") else closers[-1]
        )
    ends = {style: _ends(pieces, style) for style in ("b", "i")}
    open_until: dict[str, int] = {}  # the outer style comes first
    began_together = False
    for n, piece in enumerate(pieces):
        closed = [style for style, end in open_until.items() if end == n]
        for style in closed:
            del open_until[style]
        wanted = [style for style in ends if style in piece.styles and style not in open_until]
        previous = pieces[n - 1].last if n else " "
        # A mark that could also close would pair with what is left of three stars.
        may_close = not previous.isspace() and not (_is_gap(previous) and _is_letter(piece.first))
        if (
            wanted
            and _fits(piece.first, previous)
            and not (open_until and began_together and may_close)
        ):
            is_outermost = not open_until
            limit = min(open_until.values(), default=count)
            spans = [(closers[min(ends[s][n], limit)], s) for s in wanted if s not in closed]
            for end, style in sorted(spans, reverse=True):
                if end > n:
                    open_until[style] = end
                    piece.before += _MARKS[style]
                    pieces[end - 1].after += _MARKS[style]
            if is_outermost:
                began_together = len(open_until) + len(closed) > 1
        if open_until and not isinstance(piece.content, str):
            piece.styles = piece.styles.difference(open_until)


def _ends(pieces: list[_Piece], style: str) -> list[int]:
    """Return for each piece the place where its run of that style ends."""
    ends, end = [], len(pieces)
    for n in range(len(pieces) - 1, -1, -1):
        if style not in pieces[n].styles:
            end = n
        ends.append(end)
    return ends[::-1]
