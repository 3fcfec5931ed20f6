"""Rules that remove what is never content: scripts, hidden elements, landmarks and controls."""

import re
from collections.abc import Iterator

from turbohtml import Document, Element, Text

from sitecomb.extract.main_content.code_blocks import drop_code_controls
from sitecomb.extract.main_content.footnotes import footnotes
from sitecomb.extract.normalizing import normalize

_NOT_RENDERED = (
    *("script", "style", "template", "title", "meta", "link"),
    *("noembed", "datalist", "iframe", "desc"),
)
_MAY_BE_HIDDEN = "[hidden], [style*=none i], [style*=hidden i], dialog:not([open])"
_HIDING_STYLE = re.compile(r"(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.I)
# A reader opens the first three with a click. The last is a part that the server streamed late.
_SHOWN_LATER = (
    "[role=tabpanel], [role=region][aria-labelledby], [hidden=until-found],body > [hidden][id*=':']"
)
_LEAST_HIDDEN_CONTENT = 500
_SUBHEADINGS, _QUESTION_MARKS = ("h2", "h3", "h4", "h5", "h6", "dt"), ("?", "？", "؟")

_LANDMARK_ROLES = frozenset(("navigation", "contentinfo", "search", "dialog", "alertdialog"))
_LARGEST_LANDMARK = 0.8
_WIDGETS = ("svg", "select", "textarea", "input", "canvas", "audio", "video")
_PERMALINK_MARKS = frozenset(("¶", "#", "§", "🔗", "⚓", "\u200b", "\uf0c1"))
_LONGEST_LABEL = 40
_LONGEST_NOTICE = 200


def body_of(tree: Document) -> Element:
    return next(tree.iter_elements(("body", "frameset")), None) or Element("body")


def has_text(element: Element) -> bool:
    return next(element.stripped_strings, None) is not None


def text_size(element: Element) -> int:
    return sum(map(len, element.stripped_strings))


def linked_size(element: Element) -> int:
    return sum(map(text_size, element.iter_elements("a")))


def drop_hidden(root: Element) -> None:
    """Remove what a browser does not show, once the formulas and tabs in it have been read.

    Some pages hide their content until a script has run, and show only the frame around it. So a
    hidden element stays if it outweighs what is shown, or has the only top heading.
    """
    normalize(root)
    for element in list(root.iter_elements(_NOT_RENDERED)):
        element.extract()
    large = []
    # Inner elements go first, so that no text is measured twice.
    for element in reversed(root.select(_MAY_BE_HIDDEN)):
        if not _is_hidden(element):
            continue
        if (size := text_size(element)) > _LEAST_HIDDEN_CONTENT:
            place = Text("")
            element.replace_with(place)
            large.append((element, place, size))
        else:
            element.extract()
    if large:
        shown = text_size(root) - linked_size(root)
        is_titled_page = has_title(root)
        for element, place, size in large:
            if size > 4 * shown or (not is_titled_page and (size > shown or has_title(element))):
                place.replace_with(element)


def drop_furniture(root: Element) -> None:
    """Remove landmarks and controls, unless the root has no other text."""
    drop_code_controls(root)
    for mark in root.select("td svg[aria-label], td input[type=checkbox][checked]"):
        # In a table of features, the tick is the content.
        mark.replace_with(Text(mark.attr("aria-label") or "✓"))
    furniture = [*_landmarks(root), *_controls(root)]
    for element in furniture:
        element.extract()
    if not has_text(root):
        root.extend(element for element in furniture if has_text(element))


def _is_hidden(element: Element) -> bool:
    return bool(
        element.tag == "dialog"
        or element.attr("hidden") is not None
        or _HIDING_STYLE.search(element.attr("style") or "")
    ) and not (element.matches(_SHOWN_LATER) or _is_an_answer(element))


def _is_an_answer(element: Element) -> bool:
    """Whether it follows a question or a heading, which unfolds it."""
    before = element.previous_sibling
    if isinstance(before, Text) and not before.data.strip():
        before = before.previous_sibling
    if not isinstance(before, Element) or element.select_one("input, textarea") is not None:
        return False
    return before.tag in _SUBHEADINGS or before.text.rstrip().endswith(_QUESTION_MARKS)


def has_title(element: Element) -> bool:
    return any(map(has_text, element.iter_elements("h1")))


def _landmarks(root: Element) -> Iterator[Element]:
    """Yield what the page itself calls navigation, a dialog or a footer."""
    whole = largest = None
    notes: set[Element] | None = None
    for element in root.select("nav, footer, [role]"):
        if (
            element.tag == "nav"
            or element.attr("role") in _LANDMARK_ROLES
            or (element.tag == "footer" and not element.closest("blockquote, figure"))
        ):
            if element.tag == "footer" and element.closest("main, article, [role=main]"):
                notes = {each.element for each in footnotes(root)} if notes is None else notes
                if _is_made_of(element, notes):
                    continue
            whole = whole or len(root.text)
            # An end tag that is missing puts the rest of the page inside the landmark.
            if 2 * len(element.text) > whole:
                largest = largest or _LARGEST_LANDMARK * (text_size(root) - linked_size(root))
                if text_size(element) - linked_size(element) > max(largest, _LONGEST_NOTICE):
                    continue
            if next(element.iter_elements("main"), None) is None:
                yield element


def _is_made_of(footer: Element, notes: set[Element]) -> bool:
    own = notes.intersection(footer.iter_elements(include_self=True)) if notes else ()
    return 2 * sum(map(text_size, own)) > text_size(footer)


def _controls(root: Element) -> Iterator[Element]:
    yield from root.iter_elements(_WIDGETS)
    for element in root.iter_elements(("button", "noscript", *_SUBHEADINGS[:-1])):
        if element.tag in _SUBHEADINGS:
            yield from filter(_is_section_link, _ends_of(element))
            continue
        label = element.text.strip()
        if element.tag == "noscript":
            if 0 < len(label) < _LONGEST_NOTICE:
                yield element
        elif len(label) <= _LONGEST_LABEL and not (label and _is_heading(element, label)):
            yield element
    for link in root.select('a[href*="#"]'):
        if link.text.strip() in _PERMALINK_MARKS and not _is_mid_sentence(link):
            yield link


def _ends_of(heading: Element) -> Iterator[Element]:
    """Yield the `<span>` that ends a heading after its words, and one that follows it."""
    last = heading[-1] if len(heading) > 1 else None
    for node in (last, heading.next_sibling):
        if isinstance(node, Element) and node.tag == "span":
            yield node


def _is_section_link(span: Element) -> bool:
    """Whether it is only links in brackets, as a wiki's `[edit]` is. A footnote's has a `#`."""
    label = span.text.strip()
    is_bracketed = label[:1] + label[-1:] == "[]" and len(label) <= _LONGEST_LABEL
    return is_bracketed and span.select_one("a[href]:not([href*='#'])") is not None


def _is_heading(button: Element, label: str) -> bool:
    """Whether the button is the heading of a part that it unfolds, or of a column."""
    return bool(
        label.endswith(_QUESTION_MARKS)
        or button.closest("h1, h2, h3, h4, h5, h6, dt, th")
        or button.select_one("h2, h3, h4, h5, h6")
    )


def _is_mid_sentence(link: Element) -> bool:
    return all(each and each.text.strip() for each in (link.previous_sibling, link.next_sibling))
