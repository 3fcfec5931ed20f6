"""What each format's module returns, and the HTML that several of them write."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from html import escape
from itertools import groupby
from typing import NamedTuple

from sitecomb.common.model import Passage, Text

_BLANK_LINE = re.compile(r"\n(?:[ \t\f]*+\n)+")
_ALIGNED = re.compile(r"\n[ \t]|\S(?:\t|   )")
_DATE = re.compile(r"(?:D:)?(\d{4})-?(\d\d)-?(\d\d)")


class Section(NamedTuple):
    """A page, slide or sheet, or a stretch of a document that has none."""

    html: str
    mark: str | None = None  # such as "page 3"; never the document's own words


class Structure(NamedTuple):
    """A document as HTML, with what it says of itself."""

    sections: list[Section]
    title: str = ""
    author: str = ""
    published: str = ""


def paragraphs(text: str) -> str:
    """Return a paragraph for each line."""
    return "".join(f"<p>{escape(line)}</p>" for line in text.splitlines() if line.strip())


def typed_text(text: str) -> str:
    """Return text with its line ends. A block that is laid out with spaces keeps those too."""
    blocks = _BLANK_LINE.split(text.replace("\r\n", "\n").replace("\r", "\n").strip("\n"))
    return "".join(
        code(block) if _ALIGNED.search(block) else "<p>" + escape(block).replace("\n", "<br>")
        for block in blocks
    )


def code(text: str, language: str = "") -> str:
    """Return a code block."""
    return f'<pre data-language="{escape(language)}">\n{escape(text)}</pre>'


def table(rows: Iterable[Sequence[str]]) -> str:
    """Return a table whose first row is its header."""
    lines = ["<tr>" + "".join(f"<td>{escape(cell)}" for cell in row) for row in rows if any(row)]
    return f"<table>{''.join(lines).replace('<td>', '<th>', 1)}</table>"


def of_passages(passages: Iterable[Passage]) -> list[Section]:
    """Return the sections of a document of which only the lines are known."""
    return [Section(paragraphs(p.text), p.place if p.page else None) for p in passages]


def sheet_sections(text: Text) -> list[Section]:
    """Return each sheet of an Excel workbook: its name, its cells as shown, and its notes."""
    sections: list[Section] = []
    for place, group in groupby(text.passages, lambda passage: passage.place):
        passages = list(group)
        if place is None:
            sections += of_passages(passages)
            continue
        name, *others = passages
        rows = (row.split("\t") for p in others if p.values for row in p.text.split("\n\n"))
        notes = "".join(paragraphs(passage.text) for passage in others if not passage.values)
        markup = f"<h2>{escape(name.text)}</h2>{table(rows)}{notes}"
        sections.append(Section(markup, f"sheet {len(sections) + 1}"))
    return sections


def iso_date(written: str) -> str:
    """Return the day that an ISO or a PDF timestamp starts with, or nothing."""
    found = _DATE.match(written.strip())
    try:
        return date(*map(int, found.groups())).isoformat() if found else ""
    except ValueError:
        return ""
