"""Edit distance at every position of a text at once.

A set of positions is one big integer, a bit for each, so a step of the usual table of distances
is a few shifts and masks over the whole text. The cost is the same for any text. Checking each
place where a piece of the keyword occurs lost to this: short pieces occur everywhere.

Texts are read from right to left, which is how `int` numbers its bits: bit `n` is the position
that has `n` characters after it.
"""

from sitecomb.outputs.matching.gaps import BREAK, GAPS, JOINT, SPACE


class Automaton:
    """Finds a keyword within `edits` insertions, deletions, substitutions and swaps.

    The keyword and the texts have had their gaps closed.
    """

    def __init__(self, keyword: str, edits: int) -> None:
        self._keyword = keyword[::-1]
        self._edits = edits
        self._alphabet = set(keyword + GAPS)

    def starts(self, text: str, *, anchored: bool = False) -> list[int]:
        """For each number of edits, the positions where a match with no more than that starts.

        An `anchored` match runs to the end of the text.
        """
        places = _places(text, self._alphabet)
        joints, breaks = places[JOINT], places[BREAK]
        gaps = joints | places[SPACE] | breaks
        everywhere = (1 << len(text)) - 1
        letters = everywhere ^ gaps
        editable = everywhere ^ breaks
        swappable_gaps = gaps ^ breaks

        def read(positions: int, wanted: int) -> int:
            moved = (positions & wanted) << 1
            return moved | (moved & joints) << 1

        # row[n] holds where the keyword so far can have led, with at most n edits.
        row = [letters & 1 if anchored else letters]
        for _ in range(self._edits):
            row.append(row[-1] | read(row[-1], editable))
        # The letter before, with the row before it. Past a joint there are two ways to have come.
        behind: list[tuple[int, list[int]]] = []
        for char in self._keyword:
            wanted = gaps if char in GAPS else places[char]
            swappable = swappable_gaps if char in GAPS else wanted
            new = [read(row[0], wanted)]
            for fewer in range(self._edits):
                reached = read(row[fewer + 1], wanted) | row[fewer] | new[fewer]
                reached |= read(row[fewer] | new[fewer], editable)
                for other, earlier in behind:
                    reached |= read(read(earlier[fewer], swappable), other)
                new.append(reached)
            if char == JOINT:
                behind = [*behind, (swappable, row)]
                row = [with_it | without for with_it, without in zip(new, row, strict=True)]
            else:
                behind = [(swappable, row)]
                row = new
            if not row[-1] and not any(earlier[-1] for _, earlier in behind):
                break
        return [positions & letters << 1 for positions in row]


def _places(text: str, alphabet: set[str]) -> dict[str, int]:
    """For each character of `alphabet`, the positions just after it in `text`."""
    # A character is where each of its bytes is, which keeps the work in bytes.translate.
    if text.isascii():
        planes = [text.encode()]
    else:
        wide = text.encode("utf-32-le", "surrogatepass")
        planes = [wide[0::4], wide[1::4], wide[2::4]]
    places = dict.fromkeys(alphabet, 0)
    found: dict[tuple[int, int], int] = {}
    for char in filter(text.__contains__, alphabet):
        positions = -1
        for index, byte in enumerate(ord(char).to_bytes(len(planes), "little")):
            if (index, byte) not in found:
                digits = planes[index].translate(b"0" * byte + b"1" + b"0" * (255 - byte))
                found[index, byte] = int(digits, 2)
            positions &= found[index, byte]
        places[char] = positions
    return places
