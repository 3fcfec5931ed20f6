"""Finds some words in a page's Markdown, and says what to show so that they can be understood."""

import re
from typing import NamedTuple

from sitecomb.common.errors import UsageError

_LONGEST_LEAD = 600
_HEADING = re.compile(r"^#{1,6} ", re.MULTILINE)
_SENTENCE_END = re.compile(r"\n+|(?<!\d)[.!?] +|。")
_ROW = re.compile(r"[ >]*\|")
_RULE = re.compile(r"[ >]*\|(?: *:?-+:? *\|)+")


class Opening(NamedTuple):
    """Says where an answer starts, and what goes before that."""

    start: int
    table_head: str = ""  # the two lines that name the columns, if it starts below them


def opening_for(words: str, markdown: str, start: int, most: int) -> Opening:
    """Open an answer of `most` characters a little before the next place that has the words."""
    found = _place_of(words, markdown, start)
    start = _lead_in(markdown, start, found, min(_LONGEST_LEAD, most // 6))
    line = _line_start(markdown, start)
    top = _table_top(markdown, line)
    head = markdown[top:].split("\n", 2)[:2]
    if len(head) < 2 or not (_ROW.match(head[0]) and _RULE.fullmatch(head[1])):
        return Opening(start)
    both = f"{head[0]}\n{head[1]}\n"
    if len(both) > most // 4:  # it would crowd the words out
        return Opening(start)
    return Opening(top) if start <= top + len(both) else Opening(start, both)


def _place_of(words: str, markdown: str, start: int) -> int:
    """Return the next place that has these words, whatever markup parts them."""
    wanted = re.findall(r"[^\W_]+", words[:500]) or [words.strip()[:50].replace("|", "\\|")]
    joint = r"(?:\]\([^\s)]*+\)|[\W_]){0,40}?"
    for some in (wanted[:8], wanted[1:-1][:4] if len(wanted) > 3 else []):
        pattern = re.compile(joint.join(map(re.escape, some)), re.IGNORECASE)
        if some and (found := pattern.search(markdown, start)):
            return found.start()
    raise UsageError("The words to find are not there. Give fewer of them, or leave find out")


def _lead_in(markdown: str, start: int, found: int, lead: int) -> int:
    """Return the start of a heading, a row or a sentence about `lead` characters before `found`."""
    earliest, line = max(start, found - lead), _line_start(markdown, found)
    # What is above a heading is about something else.
    if headings := list(_HEADING.finditer(markdown, earliest, found + 1)):
        return headings[-1].start()
    if earliest == start:
        return start
    if max(start, found - 2 * lead) <= line <= earliest:
        return line
    for end in _SENTENCE_END.finditer(markdown, earliest, found):
        above = _line_start(markdown, end.end())
        if above == end.end() or not _ROW.match(markdown, above):
            return end.end()
    return markdown.find(" ", earliest, found) + 1 or earliest


def _table_top(markdown: str, line: int) -> int:
    """Return the start of the first line of the table that has this line, or else the line's."""
    while line and _ROW.match(markdown, line):
        above = _line_start(markdown, line - 1)
        if not _ROW.match(markdown, above):
            break
        line = above
    return line


def _line_start(markdown: str, place: int) -> int:
    return markdown.rfind("\n", 0, place) + 1
