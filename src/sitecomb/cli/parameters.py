"""Words what the display and the summary say of a site's query parameters."""

import shlex
from collections.abc import Sequence

from sitecomb.common.units import printable

_LONGEST_NAME = 40


def growing_queue(names: Sequence[str]) -> str:
    """Say which parameters make most of the queue, and how to do without them."""
    option = f"--drop-param {shlex.quote(_shown(names[0]))}"
    return (
        f"Most of the growing queue varies {', '.join(map(_shown, names))}. "
        f"If a parameter only sorts or filters, drop it, as with {option}"
    )


def repeats(counts: Sequence[tuple[str, int]]) -> str:
    """Say which parameters had stopped bringing anything new."""
    named = ", ".join(f"{_shown(name)} ({number:,})" for name, number in counts)
    return f"nothing new came of varying {named}; see --drop-param and --no-trap-rules"


def _shown(name: str) -> str:
    return printable(name[:_LONGEST_NAME])
