"""Knows the parts of a page that change by themselves, such as clocks and visitor counters.

The trap rules compare pages at different URLs, each requested once, so they have to go by the
shape of the text. A refresh has two answers for one URL, and judges by those in `refresh.noise`.

There are two strengths, as a mistake costs differently. The yield rule leaves out what it takes for
repeats without failing the run, so it disregards only what is surely volatile: `10:30` or `5 items`
may be all that an item says. The other trap rules fail the run when they cut, and only after many
stale pages, so they also disregard what is likely to be.
"""

import re
from collections.abc import Container

from sitecomb.common.patterns import lazy_regex

_AMOUNT = r"\d[\d.,]{0,12} ?"
_AGE = r"(?:less than |about |over |almost )?(?:an?|\d+) \w+ ago"
_HEX_ID = r"(?=[a-f]{0,40}\d)(?=\d{0,40}[a-f])[\da-f]"  # to be followed by its length
_COUNT_OF_A_FACET = r"\(\d+\)"
_SURE = rf"{_AMOUNT}(?:ms|sec|seconds)|\d\d:\d\d:\d\d|{_AGE}|{_HEX_ID}{{16,40}}"
_LIKELY = rf"\d\d?:\d\d(?::\d\d)?|{_AMOUNT}(?:s|results?|items?|products?)|{_HEX_ID}{{8,15}}"
# The lookahead has the first letters of all those, and lets the search pass over most words.
SURELY, LIKELY = (
    lazy_regex(rf"\b(?=[\da-flo])(?:{shapes})\b|{_COUNT_OF_A_FACET}")
    for shapes in (_SURE, f"{_SURE}|{_LIKELY}")
)

NUMBER = lazy_regex(r"\d+(?:[.,]\d+)*")
# What stands before or after the figure of a counter.
_COUNTS = r"visit(?:or)?s?|(?:page ?)?views|hits|requests?|count(?:er)?|besucher|aufrufe|visit[ae]s"
_BEFORE_A_COUNT = lazy_regex(
    rf"\b(?:{_COUNTS}|viewed|visited|served|accessed|online)(?: (?:number|no|nr))?\W*$", re.I
)
_AFTER_A_COUNT = lazy_regex(rf"(?:st|nd|rd|th)? (?:{_COUNTS}|(?:\w+ )?online)\b(?!:)", re.I)
_FEW_FIGURES = 30  # a page with more has a table, and is not searched for a counter
_TIMESTAMP = lazy_regex(r"(?<=[?&=])1[5-9]\d{8}(?:\d{3})?(?=&|$)")


def figures_in(text: str, own: Container[str]) -> list[str]:
    """Return the numbers of a text, less those in `own` and those of a visitor counter."""
    found = [number for number in NUMBER.finditer(text) if number[0] not in own]
    if len(found) > _FEW_FIGURES:
        return [number[0] for number in found]
    return [
        number[0]
        for number in found
        if not _BEFORE_A_COUNT.search(text, max(number.start() - 20, 0), number.start())
        and not _AFTER_A_COUNT.match(text, number.end())
    ]


def without_timestamps(link: str) -> str:
    """Return the link without the times that only keep it out of caches."""
    return _TIMESTAMP.sub("", link)
