"""Gathers a page's paragraphs into lists, which nest by their indents."""

from collections.abc import Sequence
from typing import NamedTuple

from sitecomb.documents.readers.pdf.layout.paragraphs import Draft
from sitecomb.documents.readers.pdf.layout.signs import BULLET, DASH, ITEM_NUMBER
from sitecomb.documents.readers.pdf.layout.spans import without_start
from sitecomb.documents.structure import Block, Heading, ItemList, Paragraph, Table

_DEEPEST = 8


class _OpenList(NamedTuple):
    indent: float
    items: list[list[Block]]
    first_number: int | None

    @property
    def next_number(self) -> int | None:
        return None if self.first_number is None else self.first_number + len(self.items)


def with_lists(drafts: Sequence[Draft]) -> list[Block]:
    """Return the blocks. What is indented under an item is part of it."""
    blocks: list[Block] = []
    lists: list[_OpenList] = []
    items = [_as_item(draft) for draft in drafts]
    numbers = {number for _, number in items}
    for draft, (item, number) in zip(drafts, items, strict=True):
        if number is not None and not {number - 1, number + 1} & numbers:
            item = None  # "19. Mai" is a date
        slack = 0.5 * draft.size
        if isinstance(draft.block, Heading | Table):
            lists.clear()
        while lists and (draft.indent < lists[-1].indent + slack or len(lists) > _DEEPEST):
            # Numbers are set flush right, so "10." starts further left than "9.".
            reach = 2 * slack if number else slack
            if item and number == lists[-1].next_number and draft.indent > lists[-1].indent - reach:
                lists[-1].items.append([item])
                break
            lists.pop()
        else:
            if not item and lists and draft.indent > lists[-1].indent + 5 * draft.size:
                lists.clear()
            holder = lists[-1].items[-1] if lists else blocks
            if item:
                lists.append(_OpenList(draft.indent, [[item]], number))
            holder.append(ItemList(lists[-1].items, number) if item else draft.block)
    return blocks


def _as_item(draft: Draft) -> tuple[Paragraph | None, int | None]:
    """Return an item's text without its marker, and its number. Other blocks give None."""
    if not isinstance(draft.block, Paragraph) or draft.is_entry:
        return None, None
    if draft.has_bullet:
        return draft.block, None
    spans = draft.block.spans
    start = "".join(span.text[:8] for span in spans[:6])
    if marker := BULLET.match(start) or DASH.match(start) or ITEM_NUMBER.match(start):
        number = int(marker[1]) if marker.re is ITEM_NUMBER else None
        return Paragraph(without_start(spans, marker.end())), number
    return None, None
