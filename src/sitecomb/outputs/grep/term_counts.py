"""The lines of `grep`'s summary that say how often each term was found."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence

_LISTED_IN_FULL = 200
_LISTED_OF_MORE = 20
_LONGEST_TERM = 60
_WIDTH = 100
_SPACE = "\0"  # stands for a space at which a line must not break


def describe(terms: Sequence[str], counts: Mapping[str, int]) -> Iterator[str]:
    """Yield the terms that were found, most often first, and then those that never were."""
    found = sorted((term for term in terms if counts.get(term)), key=lambda term: -counts[term])
    missing = [term for term in terms if not counts.get(term)]
    yield from _listed("Found", [f"{_quoted(term)} {counts[term]:,}" for term in found], len(terms))
    yield from _listed("Never found", list(map(_quoted, missing)), len(terms))


def _quoted(term: str) -> str:
    return f'"{term}"' if len(term) <= _LONGEST_TERM else f'"{term[: _LONGEST_TERM - 1]}…"'


def _listed(heading: str, items: list[str], total: int) -> Iterator[str]:
    if not items:
        return
    yield f"{heading}, {len(items):,} of {total:,} terms:"
    if len(items) > _LISTED_IN_FULL:
        rest = f"and {len(items) - _LISTED_OF_MORE:,} more, which --format json lists"
        items = [*items[:_LISTED_OF_MORE], rest]
    text = ", ".join(item.replace(" ", _SPACE) for item in items)
    for line in textwrap.wrap(text, _WIDTH - 2, break_long_words=False, break_on_hyphens=False):
        yield "  " + line.replace(_SPACE, " ")
