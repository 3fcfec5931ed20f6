"""Reducing whatever lies between two letters to one character that says how far apart they are."""

import re

from sitecomb.outputs.matching.folding import WRAP_HYPHEN
from sitecomb.outputs.matching.words import UNSPACED

JOINT = "."
"""Punctuation, or a wrap inside a word. It reads as a space or as nothing, whichever fits."""
SPACE = " "
BREAK = "\t"
"""The end of a cell or paragraph. It reads as a space that no typo can have put there."""
GAPS = JOINT + SPACE + BREAK
FILLERS = GAPS + "\n-" + WRAP_HYPHEN
"""The characters of bare text that are not letters."""

_PIECE = 1 << 16
_FILLER = f"[{re.escape(FILLERS)}]"
_RUN = re.compile(f"{_FILLER}*")
_LONG_RUN = re.compile(f"({_FILLER}{_FILLER}+)")
_HYPHENATION = re.compile(f"[-{WRAP_HYPHEN}] *+\n *+$")


def close_gaps(bare: str) -> str:
    """Bare text with each run of fillers replaced by a joint, a space or a break."""
    pieces = []
    start = 0
    while start < len(bare):
        run = _RUN.match(bare, min(start + _PIECE, len(bare)))
        end = run.end() if run else len(bare)
        # One letter more, for the sake of a wrap at the very end; it starts the next piece too.
        closed = _close(bare[start : end + 1])
        pieces.append(closed[:-1] if end < len(bare) else closed)
        start = end
    return "".join(pieces)


def _close(bare: str) -> str:
    parts = _LONG_RUN.split(bare)
    runs = parts[1::2]
    kinds = {run: _kind(run) for run in set(runs)}
    parts[1::2] = map(kinds.__getitem__, runs)
    closed = "".join(parts).replace("-", JOINT).replace(WRAP_HYPHEN, JOINT)
    if not closed.isascii():
        closed = re.sub(f"\n(?:(?=[{UNSPACED}])|(?<=[{UNSPACED}]\n))", JOINT, closed)
    return closed.replace("\n", SPACE)


def _kind(run: str) -> str:
    """The gap that a run of fillers makes, or a line end if that depends on the script."""
    line_ends = run.count("\n")
    if line_ends > 1 or BREAK in run:
        return BREAK
    if line_ends:
        return JOINT if _HYPHENATION.search(run) else "\n"
    return SPACE if SPACE in run else JOINT
