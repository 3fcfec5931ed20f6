"""Writes a tree of HTML as Markdown and as plain text.

Walking every node in Python would cost several times the parse, so turbohtml's renderers do the
writing. They fall back on raw HTML for whatever Markdown cannot express; `tree` sees to it that
they meet no such thing. What they would write badly is given to them as placeholders.
"""

import copy
import re
from typing import NamedTuple

from turbohtml import Comment, Element, Markdown, Text

from sitecomb.documents.structure import CodeBlock
from sitecomb.extract.markdown.characters import (
    BOX_MARKS,
    CELL_MARK,
    CODE_MARK,
    EDGE_MARK,
    STAR_MARK,
    TILDE_MARK,
)
from sitecomb.extract.markdown.code_blocks import put_back
from sitecomb.extract.markdown.emphasis import mark_emphasis
from sitecomb.extract.markdown.escapes import correct_escapes
from sitecomb.extract.markdown.formulas import put_formulas_back, take_formulas
from sitecomb.extract.markdown.syntax import CODE_SPAN
from sitecomb.extract.markdown.tree import simplify
from sitecomb.extract.normalizing.tasks import TASK

_OPTIONS = Markdown(
    links=Markdown.Links(autolink=False), tables=Markdown.Tables(cell_blocks="text")
)
_TAG = re.compile(r"<(?:code|br|table)>")
_TAG_OUTSIDE_CODE = re.compile(rf"\\.|{CODE_SPAN}|(?P<tag>{_TAG.pattern})")
_BLANK_LINES = re.compile(r"\n\n\s*\n")


class Rendered(NamedTuple):
    """The same content as CommonMark with GitHub's tables, and as plain text."""

    markdown: str
    text: str


class Simplified(NamedTuple):
    """A `<div>` that holds only what Markdown can express, and the code taken out of it."""

    tree: Element
    code_blocks: list[CodeBlock]


def from_html(root: Element, base: str, *, in_place: bool = False) -> Rendered:
    """Render an element. `base` is the URL that its links start from.

    `in_place` saves the memory of a copy, and leaves its whole tree of no further use.
    """
    return render(*simplified(root, base, in_place=in_place))


def simplified(root: Element, base: str, *, in_place: bool = False) -> Simplified:
    """Reduce an element for `render`. Its blocks and cells keep their `data-` attributes."""
    tree = (root if in_place else copy.copy(root)).wrap(Element("div"))
    if (only := tree.find(True)) and only.tag in ("del", "s", "strike"):
        only.tag = "span"  # Whoever selects the old price knows what it is.
    # Taking it out of its document would copy it too, so what is around it is made plain.
    for ancestor in tree.ancestors:
        if isinstance(ancestor, Element):
            ancestor.tag = "div"
    return Simplified(tree, simplify(tree, base))


def render(tree: Element, code_blocks: list[CodeBlock]) -> Rendered:
    """Write a simplified tree, or a `<div>` with some of its blocks, which is then used up."""
    mark_emphasis(tree)
    _mark_tasks(tree)
    formulas = take_formulas(tree)

    def finished(rendered: str, *, is_markdown: bool) -> str:
        for state, mark in BOX_MARKS.items():
            rendered = rendered.replace(mark, f"[{state}]")
        rendered = put_formulas_back(rendered, formulas, is_markdown=is_markdown)
        return put_back(rendered, code_blocks, is_fenced=is_markdown)

    markdown = finished(correct_escapes(_markdown(tree)), is_markdown=True)
    return Rendered(markdown, finished(_text(tree), is_markdown=False))


def render_text(tree: Element, code_blocks: list[CodeBlock]) -> str:
    """Write only the words of such a tree, with no marks for tasks or for what is struck out."""
    return put_back(_text(tree), code_blocks, is_fenced=False)


def _mark_tasks(tree: Element) -> None:
    """Put the placeholder of its box at the start of each task's first paragraph."""
    for item in tree.select(f"[{TASK}]"):
        if item.tag == "li" and (mark := BOX_MARKS.get(item.attr(TASK) or "")):
            line = item
            while True:
                first = next((n for n in line if n.text.strip()), None)
                if not isinstance(first, Element) or first.tag not in ("p", "div"):
                    break
                line = first
            is_code = line.text.startswith(CODE_MARK)
            (item if is_code else line).insert(0, Text(f"{mark} "))


def _markdown(tree: Element) -> str:
    for mend in (_fence_off_code, _flatten):
        markdown = tree.to_markdown(_OPTIONS)
        if not _has_html(markdown):
            break
        mend(tree)
    else:
        markdown = tree.to_markdown(_OPTIONS)
    return markdown.replace(EDGE_MARK, "").replace(STAR_MARK, "*").replace(TILDE_MARK, "~")


def _fence_off_code(tree: Element) -> None:
    """Hide each backtick in the text from a code span beside it, which would be written as HTML."""
    for comment in [node for node in tree.descendants if isinstance(node, Comment)]:
        comment.extract()
    tree.normalize()
    for code in tree.iter_elements("code"):
        if isinstance(before := code.previous_sibling, Text) and before.data.endswith("`"):
            before.data += EDGE_MARK
        if isinstance(after := code.next_sibling, Text) and after.data.startswith("`"):
            after.data = EDGE_MARK + after.data


def _flatten(tree: Element) -> None:
    """Give up all that could be written as HTML. No input is known to need this last guard."""
    for part in list(tree.strip_tags("code").iter_elements(("table", "tr", "td", "br"))):
        part.tag = "div"


def _has_html(markdown: str) -> bool:
    if not _TAG.search(markdown):
        return False
    lines = (line for line in markdown.split("\n") if _TAG.search(line))
    return any(token["tag"] for line in lines for token in _TAG_OUTSIDE_CODE.finditer(line))


def _text(tree: Element) -> str:
    """Return a paragraph for each block and a line for each row, with tabs between cells.

    Struck text keeps its marks, without which an old price would read as the present one.
    """
    for element in list(tree.iter_elements(("ul", "ol", "li", "blockquote", "table"))):
        if element.tag == "table":
            for cell in element.select("td + td"):
                cell.insert(0, Text(CELL_MARK))
            for row in element.select("tr + tr"):
                row.insert_before(Element("br"))
            element.strip_tags("tr, td")
        element.tag = "div"
    text = _BLANK_LINES.sub("\n\n", tree.to_text()).strip()
    text = text.replace(EDGE_MARK, "").replace(STAR_MARK, "").replace(TILDE_MARK, "~")
    for padded in (f" {CELL_MARK}", f"{CELL_MARK} ") if CELL_MARK in text else ():
        text = text.replace(padded, CELL_MARK)
    return text.replace(CELL_MARK, "\t")
