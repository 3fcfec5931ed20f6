"""Records on a list item whether the box that starts it is ticked."""

from turbohtml import Element, Text

TASK = "data-task-box"  # its value is "x" or " "


def mark_tasks(inputs: list[Element]) -> None:
    """Give the attribute TASK to each item that starts with a checkbox."""
    seen = set()
    for box in inputs:
        if box.matches("[type=checkbox i]") and (item := box.closest("li")) and item not in seen:
            seen.add(item)
            if _starts_with(item, box) and not _unfolds_a_list(item, box):
                item.attrs[TASK] = " " if box.attr("checked") is None else "x"


def _starts_with(item: Element, box: Element) -> bool:
    firsts = (n for n in item.descendants if n == box or (isinstance(n, Text) and n.data.strip()))
    return next(firsts) == box


def _unfolds_a_list(item: Element, box: Element) -> bool:
    """Whether the box is the unseen switch of a tree of links, such as a table of contents."""
    return box.matches(":not([disabled]):has(~ label ~ :is(ul, nav))") and bool(item.find("a"))
