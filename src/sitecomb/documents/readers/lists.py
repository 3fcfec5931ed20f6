"""Gathers paragraphs into lists, for the formats in which each paragraph only states its level."""

from collections.abc import Iterable
from typing import NamedTuple

from sitecomb.documents.structure import Block, ItemList


class ListEntry(NamedTuple):
    """A paragraph with a bullet, or with a number."""

    paragraph: Block
    level: int
    number: int | None = None  # counts only where it starts a list
    list_key: str = ""  # tells apart two lists that follow each other


def with_lists(content: Iterable[Block | ListEntry]) -> list[Block]:
    """Return the blocks, with each run of entries as a list and the deeper ones inside it."""
    blocks: list[Block] = []
    lists: list[tuple[int, str | None, list[list[Block]]]] = []  # those open, outermost first
    for each in content:
        if not isinstance(each, ListEntry):
            blocks.append(each)
            lists.clear()
            continue
        level, key = each.level, None if each.number is None else each.list_key
        while lists and lists[-1][0] >= level and lists[-1][:2] != (level, key):
            lists.pop()
        if not lists or lists[-1][0] < level:
            items: list[list[Block]] = []
            holder = lists[-1][2][-1] if lists else blocks
            holder.append(ItemList(items, each.number))
            lists.append((level, key, items))
        lists[-1][2].append([each.paragraph])
    return blocks
