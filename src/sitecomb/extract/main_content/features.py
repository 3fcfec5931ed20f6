"""The measurements from which the model judges each block.

None of them reads words of the text, so they hold in any language. None may be negative. A change
here needs a new model: run scripts/train_main_content.py.
"""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from operator import mul, or_
from struct import Struct

from sitecomb.extract.main_content.blocks import BLOCK_TAGS, HEADINGS, Block, Box
from sitecomb.extract.main_content.forest import LANE, ones, pack
from sitecomb.extract.main_content.hints import Hints
from sitecomb.extract.main_content.names import BITS

_ENDINGS = {
    **dict.fromkeys('.。।۔።։”"', 5),
    **dict.fromkeys("!！", 4),
    **dict.fromkeys("?？؟", 3),
    **dict.fromkeys(":：", 2),
    **dict.fromkeys("…]»›→>", 0),
}
_BLOCK, _GROUP, _PAGE = Struct("<16f"), Struct("<9f"), Struct("<12f")
_BLOCK_ODDS, _GROUP_ODDS = Struct("<7f"), Struct("<3f")
_LEVELS = 3


class Features:
    """The columns that describe a page's blocks.

    A group is a box that has more blocks than any one of its children, so mere wrappers do not
    count. A block is described by itself, its neighbours, the groups around it and the page.
    """

    def __init__(self, blocks: list[Block], boxes: list[Box], hints: Hints) -> None:
        self.count = len(blocks)
        self._texts = [block.text for block in blocks]
        self.sizes = [len(text) if text.isascii() else _size(text) for text in self._texts]
        self._blocks = blocks
        self._hints = hints
        self._ones = ones(self.count)
        self._before = [0, *accumulate(self.sizes)]
        self._groups, self._above = _groups(boxes)
        self._levels = [[block.box.group for block in blocks]]
        while len(self._levels) < _LEVELS:
            self._levels.append([self._above[group] for group in self._levels[-1]])
        self._styles = [hash((block.box.path, block.box.name)) for block in blocks]
        self._style_sizes = _totals(self._styles, self.sizes)

    def of_markup(self) -> list[int]:
        """Return the columns for the first pass."""
        blocks, sizes, before = self._blocks, self.sizes, self._before
        whole = before[-1]
        links = [block.linked and block.linked / (len(block.text) + 1) for block in blocks]
        linked = [0, *accumulate(map(mul, links, sizes))]
        sentences = [
            size if size > 80 and link < 0.5 and block.first.weight > -1 else 0
            for size, link, block in zip(sizes, links, blocks, strict=True)
        ]
        prose = [0, *accumulate(sentences)]
        all_prose = prose[-1] + 1
        repeats = Counter(self._texts)
        alike = Counter(self._styles)
        title = self._title()
        rows, seen, heading = [], set(), self._groups[0]
        for n, block in enumerate(blocks):
            box, text, style = block.box, block.text, self._styles[n]
            if box.tag in HEADINGS:
                heading = box
            rows.append(
                _BLOCK.pack(
                    sizes[n],
                    links[n],
                    BLOCK_TAGS.get(box.tag, 13),
                    2**block.first.weight,
                    _ENDINGS.get(text[-1], 1),
                    2**box.own,
                    2**block.first.lowest,
                    repeats[text],
                    text in seen,
                    alike[style],
                    self._style_sizes[style] / whole,
                    self._style_sizes[style] / alike[style],
                    prose[n] / all_prose,
                    2 ** ((n - title) / (abs(n - title) + 20)),
                    2**heading.weight,
                    abs(n - heading.start),
                )
            )
            seen.add(text)
        columns = pack(rows, _BLOCK.size // 4)
        columns += self._neighbours(columns[:4], 1)

        groups = []
        shared: list[float] = []  # the share of the prose in the least group that has the title too
        for box, above in zip(self._groups, self._above, strict=True):
            start, end = box.start, box.end
            size = before[end] - before[start]
            own = (prose[end] - prose[start]) / all_prose
            shared.append(own if start <= title < end else shared[above])
            groups.append(
                _GROUP.pack(
                    size / whole,
                    size / (end - start),
                    end - start,
                    abs(linked[end] - linked[start]) / size,
                    own,
                    2**box.weight,
                    shared[-1],
                    BLOCK_TAGS.get(blocks[start].box.tag, 13),
                    2 ** blocks[start].first.weight,
                )
            )
        columns += self._around(groups, _GROUP)

        kinds = [block.first.kinds for block in blocks]
        columns += self._bits(kinds)
        by_kinds = _totals(kinds, sizes).items()
        # Where few kinds are met, the lack of a telling name says little.
        met = reduce(or_, [each for each, _ in by_kinds]).bit_count()
        shares = [
            sum([size for each, size in by_kinds if each & BITS[kind]]) / whole
            for kind in ("main", "article", "thread", "product", "comments", "card")
        ]
        page = _PAGE.pack(
            whole, all_prose / whole, linked[-1] / whole, met, *shares, *self._hints[1:]
        )
        return columns + [value * self._ones for value in pack([page], _PAGE.size // 4)]

    def of_chances(self, chances: Sequence[float]) -> list[int]:
        """Return further columns for the second pass, from the first's chance for each block."""
        before = self._before
        expected = list(map(mul, chances, self.sizes))
        found = [0, *accumulate(expected)]
        whole = found[-1] + 1e-6
        by_style, style_sizes = _totals(self._styles, expected), self._style_sizes
        last = self.count
        rows = []
        for n, style in enumerate(self._styles):
            start, end = n - 5 if n > 5 else 0, n + 6 if n + 6 < last else last
            rows.append(
                _BLOCK_ODDS.pack(
                    chances[n],
                    by_style[style] / style_sizes[style],
                    by_style[style] / whole,
                    found[n] / whole,
                    1 - found[n + 1] / whole,
                    (found[n] - found[start]) / (before[n] - before[start] + 1),
                    (found[end] - found[n + 1]) / (before[end] - before[n + 1] + 1),
                )
            )
        columns = pack(rows, _BLOCK_ODDS.size // 4)
        columns += self._neighbours(columns[:1], 1) + self._neighbours(columns[:1], 2)
        groups = []
        for box in self._groups:
            inside = found[box.end] - found[box.start]
            size = before[box.end] - before[box.start]
            groups.append(_GROUP_ODDS.pack(inside / size, inside / whole, chances[box.start]))
        page = Struct("<2f").pack(whole, whole / before[-1])
        columns += [value * self._ones for value in pack([page], 2)]
        return columns + self._around(groups, _GROUP_ODDS)

    def _title(self) -> int:
        """Return the number of the block that is most likely the page's title."""
        stated, first = self._hints.title, None
        for n, block in enumerate(self._blocks):
            if block.box.tag == "h1":
                if not block.linked and block.text[:30] in stated:
                    return n
                first = n if first is None else first
        if first is None:
            quoted = (
                n
                for n, text in enumerate(self._texts)
                if len(text) > 15 and stated.startswith(text[:30])
            )
            return next(quoted, 0)
        return first

    def _neighbours(self, columns: list[int], distance: int) -> list[int]:
        lanes, shift = self._ones * 0xFFFF, distance * LANE
        return [moved for each in columns for moved in (each << shift & lanes, each >> shift)]

    def _around(self, groups: list[bytes], row: Struct) -> list[int]:
        return [
            column
            for level in self._levels
            for column in pack(map(groups.__getitem__, level), row.size // 4)
        ]

    def _bits(self, kinds: list[int]) -> list[int]:
        row = Struct(f"<{self.count}H")
        halves = [
            int.from_bytes(row.pack(*[each >> shift & 0xFFFF for each in kinds]), "little")
            for shift in range(0, len(BITS), LANE)
        ]
        return [halves[n // LANE] >> n % LANE & self._ones for n in range(len(BITS))]


def _totals(keys: list[int], amounts: Sequence[float]) -> dict[int, float]:
    totals = dict.fromkeys(keys, 0.0)
    for key, amount in zip(keys, amounts, strict=True):
        totals[key] += amount
    return totals


def _size(text: str) -> int:
    """Return the length, in which a character of Chinese or Japanese counts as three letters."""
    encoded = len(text.encode("utf-8", "surrogatepass"))
    return encoded if encoded > 2.1 * len(text) else len(text)


def _groups(boxes: list[Box]) -> tuple[list[Box], list[int]]:
    """Return the groups and the number of the group above each, and tell each box its group."""
    groups, above = [boxes[0]], [0]
    for box in boxes[1:]:
        box.group = group = box.parent.group
        if (count := box.end - box.start) > 1:
            if count < groups[group].end - groups[group].start:
                box.group = len(groups)
                groups.append(box)
                above.append(group)
            else:
                groups[group] = box
    return groups, above
