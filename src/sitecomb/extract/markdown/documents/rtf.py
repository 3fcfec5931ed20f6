"""RTF's lists and tables, known by the tabs that its reader leaves after markers and cells."""

import re
from html import escape
from itertools import groupby

from sitecomb.common.model import Text
from sitecomb.extract.markdown.documents.sections import Section, Structure, paragraphs, table

_ITEM = re.compile(r" *(?:(?P<number>\d{1,4})[.)]|[·•◦▪§o\-\uf000-\uf0ff]) *\t")


def rtf_structure(text: Text) -> Structure:
    """Return the paragraphs, lists and tables. Headings are not told from paragraphs."""
    lines = [line for passage in text.passages for line in passage.text.split("\n") if line]
    markup = "".join(_block(kind, list(run)) for kind, run in groupby(lines, _kind))
    return Structure([Section(markup)])


def _kind(line: str) -> str:
    if line.endswith("\t") and line.count("\t") > 1:
        return "table"
    item = _ITEM.match(line)
    return "p" if item is None else "ol" if item["number"] else "ul"


def _block(kind: str, lines: list[str]) -> str:
    if kind == "table" and len(lines) > 1:
        return table(line[:-1].split("\t") for line in lines)
    if kind in ("table", "p"):
        return paragraphs("\n".join(lines))
    markers, _, items = zip(*(line.partition("\t") for line in lines), strict=True)
    start = markers[0].strip(" .)") if kind == "ol" else 1
    return f'<{kind} start="{start}">{"".join(f"<li>{escape(item)}" for item in items)}</{kind}>'
