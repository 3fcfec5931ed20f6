"""Reduces a tree to the elements, and the nesting of them, that Markdown can express."""

from collections.abc import Iterator

from turbohtml import Element, Node, Text

from sitecomb.documents.structure import CodeBlock
from sitecomb.extract.markdown.characters import remove_controls
from sitecomb.extract.markdown.code_blocks import take_code_blocks
from sitecomb.extract.markdown.code_spans import free_code, join_code
from sitecomb.extract.markdown.emphasis import EMPHASIS
from sitecomb.extract.markdown.formulas import simplify_formula
from sitecomb.extract.markdown.links import resolve_links, resolve_pictures
from sitecomb.extract.markdown.spacing import part_neighbours
from sitecomb.extract.markdown.styles import follow_styles
from sitecomb.extract.markdown.superscripts import spell_script
from sitecomb.extract.markdown.tables import simplify_tables
from sitecomb.extract.normalizing import normalize

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_CONTAINERS = ("ul", "ol", "blockquote")
_BLOCKS = (*_HEADINGS, *_CONTAINERS, "div", "p", "li", "dl", "dt", "dd", "pre", "hr", "table")
_HELD = frozenset((*_BLOCKS, "caption", "thead", "tbody", "tfoot", "tr", "td", "th"))
_INLINE = ("a", "code", *EMPHASIS)
_UNSHOWN = (
    *("head", "title", "script", "style", "template", "iframe", "noembed", "noframes"),
    *("datalist", "rp", "rt", "svg"),
)
_OTHER_BLOCKS = (
    *("address", "article", "aside", "body", "center", "details", "dialog", "fieldset", "form"),
    *("figcaption", "figure", "footer", "header", "hgroup", "legend", "main", "nav", "option"),
    *("search", "section", "summary"),
)
_RENAMED = {
    **dict.fromkeys(_OTHER_BLOCKS, "div"),
    **dict.fromkeys(("listing", "plaintext", "xmp"), "pre"),
    **dict.fromkeys(("kbd", "samp", "tt"), "code"),
    **dict.fromkeys(("dir", "menu"), "ul"),
    **dict.fromkeys(("s", "strike"), "del"),
    "strong": "b",
    "em": "i",
}
_NOTABLE = (*_UNSHOWN, *_RENAMED, "button", "select", "textarea", "q", "ins")
_KNOWN = frozenset((*_BLOCKS, *_INLINE, "br", "img", "math", "caption", "tr", "td", "th"))
_KNOWN |= {"thead", "tbody", "tfoot"}
_UNKNOWN = f":not({', '.join(sorted(_KNOWN, key=lambda tag: tag not in ('a', 'div', 'code')))})"
_NOT_IN_HEADING = ", ".join(("pre", "table", *_CONTAINERS, *_HEADINGS))
_ONE_LINE = ", ".join((*_INLINE, *_HEADINGS, "dt"))
_ANY_BLOCK = ", ".join(_BLOCKS)
# Naming what a block is not takes half the time of naming each block.
_MAY_BE_HELD_BLOCK = f":is({', '.join(_INLINE)}) > :not(a, code)"
# Parsers give up on deeper nesting, and each level indents every line within it.
_DEEPEST = 8


def simplify(root: Element, base: str) -> list[CodeBlock]:
    """Reduce what a wrapping `<div>` holds, and return the code blocks taken out of it.

    Inline elements end as `a`, `b`, `i`, `del`, `code`, `img`, `br` and `math`.
    """
    normalize(root)
    _rename(root)
    remove_controls(root)
    follow_styles(root)
    for element in reversed(list(root.iter_elements(("math", "sup", "sub")))):
        if element.tag == "math":
            simplify_formula(element, may_stand_alone=element.closest(_ONE_LINE) is None)
        else:
            spell_script(element)
    blocks = take_code_blocks(root)
    part_neighbours(root)
    root.strip_tags(_UNKNOWN)
    resolve_pictures(root, base)
    resolve_links(root, base)
    _free_blocks(root)
    root.strip_tags("a a")
    free_code(root)
    _part_paragraphs(root)
    simplify_tables(root)
    _mend_lists(root)
    for term in list(root.iter_elements("dt")):
        if len(term) and term.select_one(_ANY_BLOCK) is None:
            if isinstance(last := term[-1], Element) and last.tag == "br":
                last.extract()
            term.strip_tags("b").wrap_children(Element("b"))
    join_code(root)
    for pre in list(root.iter_elements("pre")):
        pre.tag = "p"
    return blocks


def _rename(root: Element) -> None:
    for element in list(root.iter_elements(_NOTABLE)):
        tag = element.tag
        if tag in _RENAMED:
            element.tag = _RENAMED[tag]
        elif tag in _UNSHOWN:
            element.extract()
        elif tag == "ins":
            # A new price must not run on from the old one.
            if isinstance(before := element.previous_sibling, Element) and before.tag == "del":
                element.insert_before(Text(" "))
        elif element.closest("pre") is None:
            opening, closing = ("“", "”") if tag == "q" else (" ", " ")
            element.insert_before(Text(opening))
            element.insert_after(Text(closing))


def _free_blocks(root: Element) -> None:
    """Take apart each link, heading or other one-line element that holds blocks."""
    for block in [each for each in root.select(_MAY_BE_HELD_BLOCK) if each.tag in _HELD]:
        while isinstance(holder := block.parent, Element) and holder.tag in _INLINE:
            if holder.tag == "a":
                _move_link_inside(holder)
            else:
                for words in list(_words(holder.strip_tags(holder.tag))):
                    words.wrap(Element(holder.tag))
            holder.unwrap()
    for heading in list(root.iter_elements(_HEADINGS)):
        is_empty = not heading.text.strip() and heading.find("img") is None
        if is_empty or heading.select_one(_NOT_IN_HEADING) is not None:
            heading.tag = "div"


def _move_link_inside(link: Element) -> None:
    """Put the link around a whole card on its heading, or else on its first words or picture."""
    holder = link.select_one(", ".join(_HEADINGS)) or link
    if first := next(_words(holder), None) or next(_words(link), None) or link.find("img"):
        first.wrap(Element("a", {"href": link.attr("href")}))


def _words(holder: Element) -> Iterator[Node]:
    """Yield the texts and formulas in an element, other than the placeholders of code blocks."""
    for node in holder.descendants:
        if isinstance(node, Text) and node.data.strip():
            parent = node.parent
            assert isinstance(parent, Element)
            if parent.tag != "pre":
                yield parent if parent.tag == "math" else node


def _part_paragraphs(root: Element) -> None:
    """Make two line breaks in a row the end of a paragraph."""
    for second in list(root.iter_elements("br")):
        first = second.previous_sibling
        if isinstance(first, Text) and not first.data.strip():
            first = first.previous_sibling
        is_after_break = isinstance(first, Element) and first.tag in ("br", "div")
        if is_after_break and second.closest(_ONE_LINE) is None:
            assert isinstance(first, Element)
            first.tag = second.tag = "div"


def _mend_lists(root: Element) -> None:
    for item in list(root.iter_elements("li")):
        parent = item.parent
        is_listed = isinstance(parent, Element) and parent.tag in ("ul", "ol")
        if not is_listed and item.closest("ul, ol") is None:
            item.tag = "div"
        elif not any(map(str.strip, item.strings)) and item.find("img") is None:
            item.extract()
    depths: dict[Element | None, int] = {None: 0}
    too_deep = []
    for container in root.iter_elements(_CONTAINERS):
        parent = container.parent
        assert isinstance(parent, Element)
        depths[container] = depths[parent.closest("ul, ol, blockquote")] + 1
        if depths[container] == _DEEPEST + 1:
            too_deep.append(container)
    for container in too_deep:
        for element in [container, *container.iter_elements((*_CONTAINERS, "li"))]:
            element.tag = "div"
