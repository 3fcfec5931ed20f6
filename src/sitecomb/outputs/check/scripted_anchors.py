"""Finds the signs that a script makes or interprets an anchor which a page's HTML lacks."""

import re
from collections.abc import Collection, Container

# What `made_by` returns for a script that gives headings their anchors. No id has a space.
OF_HEADINGS = "of headings"
_GIVEN_ID = re.compile(
    r"""id(?<![\w$-]id)(?:\s*+[=:]|["']\s*+[,:])\s*+\\?["'`]([\w:.-]{1,100}+)(\$\{|\\?["'`]\s*+\+)?"""
)
_COMPUTED_ID = re.compile(r"""\.id\s*+=(?!=)|\(\s*+["']id["']\s*+,""")
_HEADINGS = re.compile(r"""h[1-6](?<=["'`, ]h[1-6])\s*+[,"'`\[:]""")
_RANGE = re.compile(r"([^\W\d]{0,20}+)\d++(?:[-,:](?:\1)?\d++)++")
_MOST_IDS = 2_000


def made_by(source: str) -> list[str]:
    """Return the ids that a script gives to elements. One that it completes ends in `*`."""
    found = [name + "*" * bool(goes_on) for name, goes_on in _GIVEN_ID.findall(source)]
    of_headings = _COMPUTED_ID.search(source) and _HEADINGS.search(source)
    return [OF_HEADINGS] * bool(of_headings) + list(dict.fromkeys(found))[:_MOST_IDS]


def is_made(name: str, made: Collection[str], headings: Container[str]) -> bool:
    """Whether a script with these ids may give the anchor to a page with such headings."""
    if name in made or (OF_HEADINGS in made and outline(name) in headings):
        return True
    return any(each[-1] == "*" and name.startswith(each[:-1]) for each in made)


def outline(text: str) -> str:
    """Return what a heading has in common with any anchor that is made of it."""
    return re.sub(r"[\W_]+", "", text.casefold())[:60]


def is_range(name: str, names: Container[str]) -> bool:
    """Whether it joins numbered anchors that the page has, as `4-5` and `L4-L5` do."""
    match = _RANGE.fullmatch(name)
    return bool(match and all(match[1] + number in names for number in re.findall(r"\d+", name)))
