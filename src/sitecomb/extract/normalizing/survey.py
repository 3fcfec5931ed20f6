"""Looks over a page once, so that each rule runs only where it may find something."""

from typing import NamedTuple

from turbohtml import Element

_CONTAINERS = frozenset(("div", "ul"))
_TAGS = (*_CONTAINERS, "script", "math", "math-renderer", "img", "input")


class Survey(NamedTuple):
    by_tag: dict[str, list[Element]]
    with_roles: list[Element]  # or with a style that may give them a role in a table
    container_classes: str  # those of every `div` and `ul`, with spaces between


def survey(root: Element) -> Survey:
    """Collect the elements and names that the rules start from."""
    by_tag: dict[str, list[Element]] = {tag: [] for tag in _TAGS}
    for element in root.iter_elements(_TAGS):
        by_tag[element.tag].append(element)
    classes = {each.attr("class") or "" for tag in _CONTAINERS for each in by_tag[tag]}
    return Survey(by_tag, root.select("[role], [style*=table]"), " ".join(classes))
