"""Puts the label of each tab at the top of its panel, and shows every panel."""

import re
from itertools import islice

from turbohtml import Element, Text

from sitecomb.extract.normalizing.survey import Survey

PANEL = "data-tab-panel"  # on each panel that has been given its label

_DECLARED = "[role=tab], [data-toggle=tab], [data-bs-toggle=tab], [data-toggle=pill]"
_MAY_BE_TAB = f"{_DECLARED}, [class*=tab] > :is(label, button, li)"
_MAY_BE_PANEL = "[id]:is(div, section, article, li)"
_TAB_CLASS = re.compile(r"(?<![a-z])tab(?:s|bed|list|set|nav)?(?![a-z])")
_REFERENCES = ("aria-controls", "data-bs-target", "data-target", "href")
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_LONGEST_LABEL = 80
_WRAPPERS = 3  # how far above its tabs the element that also holds their panels may be


def label_panels(root: Element, found: Survey) -> None:
    """Replace each tab whose panel can be found with a bold line in that panel."""
    has_roles = any(each.attr("role") == "tab" for each in found.with_roles)
    if not (has_roles or _TAB_CLASS.search(found.container_classes)):
        return
    strips: dict[Element, list[Element]] = {}
    for tab in root.select(_MAY_BE_TAB):
        if strip := _strip_of(tab):
            strips.setdefault(strip, []).append(tab)
    if not strips:
        return
    by_id = {each.attr("id"): each for each in reversed(root.select(_MAY_BE_PANEL))}
    by_label = {
        each.attr("aria-labelledby"): each
        for each in found.with_roles
        if each.attr("role") == "tabpanel"
    }
    for strip, tabs in strips.items():
        panels = [_named_panel(tab, by_id) or by_label.get(tab.attr("id") or "") for tab in tabs]
        if not any(panels):
            panels = [*_panels_in_order(strip, tabs)]
        for tab, panel in zip(tabs, panels, strict=False):
            if panel is not None and panel != root and panel not in tab.ancestors:
                _move_label(tab, panel)


def _strip_of(tab: Element) -> Element | None:
    """Return the element that holds this tab and its fellows, or None if it is no tab."""
    parent = tab.parent
    assert isinstance(parent, Element)
    if tab.matches(_DECLARED):
        return tab.closest("[role=tablist]") or (parent.tag == "li" and tab.closest("ul")) or parent
    is_named = _TAB_CLASS.search(parent.attr("class") or "")
    return parent if is_named and not tab.select_one(_DECLARED) else None


def _named_panel(tab: Element, by_id: dict[str | None, Element]) -> Element | None:
    link = tab.find("a") or tab
    references = (each.attr(name) for each in (tab, link) for name in _REFERENCES)
    panel = next(filter(None, (by_id.get(r.removeprefix("#")) for r in references if r)), None)
    if panel is None:
        return None
    # A list of links to the sections of a page may be styled as tabs.
    return panel if tab.matches(_DECLARED) or "tab" in (panel.attr("class") or "") else None


def _panels_in_order(strip: Element, tabs: list[Element]) -> list[Element]:
    """Return a panel for each tab, if just as many follow the tabs."""
    if all(tab.matches("input + label") for tab in tabs):
        following = [_elements_after(tab, 1) for tab in tabs]
        if all(each and each[0].tag == "div" for each in following):
            return [each[0] for each in following]
    if len(tabs) < 2:
        return []
    for holder in (strip, *islice(strip.ancestors, _WRAPPERS - 1)):
        if isinstance(holder, Element) and (after := _elements_after(holder, len(tabs) + 1)):
            inside = [each for each in after[0] if isinstance(each, Element)]
            for group in (after, inside):
                declared = [each for each in group if each.attr("role") == "tabpanel"]
                if len(declared) == len(tabs):
                    return declared
            # Links lead to other pages, so what follows them is not theirs.
            if not strip.select_one("a[href]:not([href^='#'])"):
                return next((each for each in (inside, after) if _are_alike(each, len(tabs))), [])
            break
    return []


def _elements_after(element: Element, most: int) -> list[Element]:
    return list(islice((each for each in element.next_siblings if isinstance(each, Element)), most))


def _are_alike(panels: list[Element], count: int) -> bool:
    """Whether there are so many, of one class, and named or hidden as panels are."""
    if len(panels) != count or any(each.tag not in ("div", "section") for each in panels):
        return False
    names = [set((each.attr("class") or "").split()) for each in panels]
    shared = set.intersection(*names)
    # All but the open one may be hidden by a class that it lacks, or the reverse.
    has_one_open = count == 2 or len({frozenset(each) for each in names[1:]}) == 1
    return (
        any("tab" in name or "pane" in name for name in shared)
        or all(each.matches("[hidden], [style*=none]") for each in panels[1:])
        or (has_one_open and "active" in names[0] - shared)
    )


def _move_label(tab: Element, panel: Element) -> None:
    if not (next(panel.stripped_strings, "") or panel.find("img")):
        return
    is_first = panel.attr(PANEL) is None
    panel.attrs[PANEL] = ""
    for name in ("hidden", "style"):
        panel.attrs.pop(name, None)
    label = " ".join(tab.remove("svg, script, style").to_text().split())
    # The heading of a part that unfolds is called a tab too, and is already in its place.
    if len(label) > _LONGEST_LABEL or tab.closest(_HEADINGS) or _is_heading_above(tab, panel):
        return
    tab.extract()
    # Several tabs may filter one panel, which holds what the first of them shows.
    if label and is_first and next(panel.stripped_strings, "") != label:
        panel.insert(0, Element("p", None, [Element("b", None, [Text(label)])]))


def _is_heading_above(tab: Element, panel: Element) -> bool:
    return _elements_after(tab, 1) == [panel] and tab.select_one(_HEADINGS) is not None
