"""Reduces a tree to the elements, and the nesting of them, that Markdown can express."""

import re

from turbohtml import Element, Text

from sitecomb.documents.structure import CodeBlock
from sitecomb.extract.markdown.characters import remove_controls
from sitecomb.extract.markdown.code_blocks import take_code_blocks
from sitecomb.extract.markdown.links import resolve_links, resolve_pictures
from sitecomb.extract.markdown.tables import simplify_tables

EMPHASIS = ("b", "strong", "i", "em", "del", "s")
ANY_EMPHASIS = ", ".join(EMPHASIS)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_CONTAINERS = ("ul", "ol", "blockquote")
_BLOCKS = (*_HEADINGS, *_CONTAINERS, "div", "p", "li", "dl", "dt", "dd", "pre", "hr", "table")
_INLINE = ("a", "code", *EMPHASIS)
_UNSHOWN = (
    *("head", "title", "script", "style", "template", "iframe", "noembed", "noframes"),
    *("datalist", "rp", "rt", "svg", "annotation", "annotation-xml"),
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
    "strike": "del",
}
_NOTABLE = (*_UNSHOWN, *_RENAMED, "button", "select", "textarea", "sup", "q", "mfrac", "ins")
_KNOWN = frozenset((*_BLOCKS, *_INLINE, "br", "img", "caption", "tr", "td", "th"))
_KNOWN |= {"thead", "tbody", "tfoot"}
_UNKNOWN = f":not({', '.join(sorted(_KNOWN, key=lambda tag: tag not in ('a', 'div', 'code')))})"
_NOT_IN_HEADING = ", ".join(("pre", "table", *_CONTAINERS, *_HEADINGS))
_ONE_LINE = ", ".join((*_INLINE, *_HEADINGS, "dt"))
_ANY_BLOCK = ", ".join(_BLOCKS)
# Naming what a block is not takes half the time of naming each block.
_MAY_BE_HELD_BLOCK = f":is({', '.join(_INLINE)}) > :not(a, code)"
# Parsers give up on deeper nesting, and each level indents every line within it.
_DEEPEST = 8
_STRUCK = ("del", "s")
_EXPONENT = re.compile(r"[-−+]?[0-9]{1,4}")


def simplify(root: Element, base: str) -> list[CodeBlock]:
    """Reduce what a wrapping `<div>` holds, and return the code blocks taken out of it."""
    _rename(root)
    remove_controls(root)
    blocks = take_code_blocks(root)
    root.strip_tags(_UNKNOWN)
    resolve_pictures(root, base)
    resolve_links(root, base)
    _free_blocks(root)
    _free_links(root)
    join_code(root)
    _part_paragraphs(root)
    simplify_tables(root)
    _mend_lists(root)
    for term in list(root.iter_elements("dt")):
        if term.select_one(_ANY_BLOCK) is None:
            term.strip_tags(ANY_EMPHASIS).wrap_children(Element("b"))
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
        elif tag == "sup":
            _mark_exponent(element)
        elif tag == "mfrac":
            _spell_fraction(element)
        elif tag == "ins":
            # A new price must not run on from the old one.
            if isinstance(before := element.previous_sibling, Element) and before.tag in _STRUCK:
                element.insert_before(Text(" "))
        elif element.closest("pre") is None:
            opening, closing = ("“", "”") if tag == "q" else (" ", " ")
            element.insert_before(Text(opening))
            element.insert_after(Text(closing))


def _mark_exponent(sup: Element) -> None:
    """Keep 2 to the power of 31 from reading as 231."""
    before = sup.previous_sibling
    is_after_word = isinstance(before, Text) and before.data[-1:].isalnum()
    if is_after_word and _EXPONENT.fullmatch(sup.text) and sup.find("a") is None:
        sup.insert_before(Text("^"))


def _spell_fraction(fraction: Element) -> None:
    parts = [each for each in fraction.children if isinstance(each, Element)]
    for part in parts:
        if not part.text.strip().isalnum():
            part.insert_before(Text("("))
            part.insert_after(Text(")"))
    if len(parts) == 2:
        under = parts[1] if parts[1].text.strip().isalnum() else parts[1].previous_sibling
        assert under is not None
        under.insert_before(Text("/"))


def _free_blocks(root: Element) -> None:
    """Take apart each link, heading or other one-line element that holds blocks."""
    for block in [each for each in root.select(_MAY_BE_HELD_BLOCK) if each.tag in _BLOCKS]:
        while isinstance(holder := block.parent, Element) and holder.tag in _INLINE:
            if holder.tag == "a":
                _move_link_inside(holder)
            holder.unwrap()
    for heading in list(root.iter_elements(_HEADINGS)):
        is_empty = not heading.text.strip() and heading.find("img") is None
        if is_empty or heading.select_one(_NOT_IN_HEADING) is not None:
            heading.tag = "div"


def _move_link_inside(link: Element) -> None:
    """Put the link around a whole card on its heading, or failing that on its first words."""
    heading = link.select_one(", ".join(_HEADINGS))
    for node in (link if heading is None else heading).descendants:
        has_words = isinstance(node, Text) and node.data.strip()
        if has_words or (isinstance(node, Element) and node.tag == "img"):
            parent = node.parent
            if isinstance(parent, Element) and parent.closest("pre") is None:
                node.wrap(Element("a", {"href": link.attr("href")}))
                return


def _free_links(root: Element) -> None:
    """Turn code that holds links into links that hold code, and undo all other nesting in code."""
    root.strip_tags(f"a a, code :is(code, {ANY_EMPHASIS})")
    for code in dict.fromkeys(link.parent for link in root.select("code > a")):
        assert isinstance(code, Element)
        children = code.children
        if len(children) == 1 and isinstance(link := children[0], Element):
            code.tag, link.tag = "a", "code"
            code.attrs["href"] = link.attr("href")
            continue
        for child in children:
            if isinstance(child, Element) and child.tag == "a":
                child.wrap_children(Element("code"))
            else:
                child.wrap(Element("code"))
        code.unwrap()


def join_code(root: Element) -> None:
    """Join the code spans that touch, whose backticks would run together."""
    for code in root.select("code + code"):
        before = code.previous_sibling
        if isinstance(before, Element) and before.tag == "code":
            before.append(code)
            code.unwrap()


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
