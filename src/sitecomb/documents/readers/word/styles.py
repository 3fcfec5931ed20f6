"""Tells from a docx file's styles which paragraphs are headings, list items or code."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sitecomb.documents.readers.lists import ListEntry
from sitecomb.documents.readers.xml_events import Close, Event, Open, events, skip
from sitecomb.documents.structure import Block, CodeBlock, Heading, Paragraph, Span, Style

# The `val` of each element in a paragraph's, a run's or a style's properties, by its tag.
Formatting = dict[str, str]

OFF = ("0", "false", "off")
_HEADING = re.compile(r"heading ?([1-9])|title")
_CODE = re.compile(r"source ?code|verbatim ?char|html ?(preformatted|code)")
_SWITCHES = {"b": Style.BOLD, "i": Style.ITALIC, "strike": Style.STRUCK, "dstrike": Style.STRUCK}
_POSITIONS = {"superscript": Style.SUPERSCRIPT, "subscript": Style.SUBSCRIPT}
_OF_USE = frozenset(
    (
        *("name", "basedOn", "pStyle", "outlineLvl", "rStyle", "vertAlign", "vanish", *_SWITCHES),
        *("numId", "ilvl", "numFmt", "numStart", "start", "lvlText"),
        *("gridSpan", "gridBefore", "vMerge", "tblHeader"),
    )
)
_LEVELS = 9
_LONGEST_CHAIN = 20


class _Level(NamedTuple):
    style: str = "bullet"
    start: int = 1


def formatting(stream: Iterator[Event]) -> Formatting:
    """Return the properties in the open element, less those from before a tracked change."""
    found: Formatting = {}
    depth = 0
    for event in stream:
        if isinstance(event, Open):
            if event.tag.endswith("Change"):
                skip(stream)
                continue
            depth += 1
            if event.tag in _OF_USE:
                found.setdefault(event.tag, event.get("val"))
        elif isinstance(event, Close) and (depth := depth - 1) < 0:
            break
    return found


def whole_number(written: str | None, default: int = 0) -> int:
    """Return the number in an attribute, or the default if it holds none."""
    return int(written) if written and written.isdecimal() and len(written) < 10 else default


class Styles:
    """Holds a document's styles and lists, and counts the items of each list."""

    def __init__(self) -> None:
        self._styles: dict[str, Formatting] = {}
        self._inherited: dict[str, Formatting] = {}
        self._levels: dict[str, dict[int, _Level]] = {}  # by the key of a list
        self._keys: dict[str, str] = {}  # of the list that each `numId` continues
        self._last_numbers: dict[str, dict[int, int]] = {}

    def add_styles(self, content: bytes) -> None:
        """Read styles.xml."""
        for event in (stream := events(content)):
            if isinstance(event, Open) and event.tag == "style":
                self._styles[event.get("styleId")] = formatting(stream)

    def add_numbering(self, content: bytes) -> None:
        """Read numbering.xml, where each `num` refers to an `abstractNum` and may override it."""
        key, number_id, level = "", "", 0
        for event in (stream := events(content)):
            match event:
                case Open("abstractNum"):
                    key = f"abstract {event.get('abstractNumId')}"
                case Open("num"):
                    number_id = event.get("numId")
                case Open("abstractNumId"):
                    key = self._keys[number_id] = f"abstract {event.get('val')}"
                case Open("lvlOverride"):
                    level = min(whole_number(event.get("ilvl")), _LEVELS - 1)
                    self._levels[number_id] = dict(self._levels.get(key, {}))
                    key = self._keys[number_id] = number_id
                case Open("startOverride"):
                    levels = self._levels.setdefault(key, {})
                    start = whole_number(event.get("val"), 1)
                    levels[level] = levels.get(level, _Level())._replace(start=start)
                case Open("lvl"):
                    stated = formatting(stream)
                    is_unseen = not stated.get("lvlText", "?").strip()
                    style = "none" if is_unseen else stated.get("numFmt", "decimal")
                    level = min(whole_number(event.get("ilvl")), _LEVELS - 1)
                    start = whole_number(stated.get("start"), 1)
                    self._levels.setdefault(key, {})[level] = _Level(style, start)

    def of_run(self, own: Formatting) -> tuple[Style, ...] | None:
        """Return the styles of a run with these properties, or None if it is hidden."""
        stated = self._of_style(own["rStyle"]) | own if "rStyle" in own else own
        if stated.get("vanish", "0") not in OFF:
            return None
        styles = [style for tag, style in _SWITCHES.items() if stated.get(tag, "0") not in OFF]
        if position := _POSITIONS.get(stated.get("vertAlign", "")):
            styles.append(position)
        if "name" in stated and _CODE.fullmatch(stated["name"].lower()):
            styles.insert(0, Style.CODE)
        return tuple(dict.fromkeys(styles))

    def paragraph(self, spans: list[Span], own: Formatting) -> Block | ListEntry:
        """Return what a paragraph with these properties is."""
        stated = self._of_style(own.get("pStyle", "")) | own
        name = stated["name"].lower()
        level = whole_number(stated.get("outlineLvl"), _LEVELS) + 1
        if "outlineLvl" not in stated and (named := _HEADING.fullmatch(name)):
            level = int(named[1] or 1)
        if level <= _LEVELS:
            return Heading(level, spans)
        if stated.get("numId", "0") != "0":
            return self._entry(Paragraph(spans), stated)
        if _CODE.fullmatch(name) and not any(Style.NOTE_MARK in span.styles for span in spans):
            return CodeBlock("".join(span.text for span in spans))
        return Paragraph(spans)

    def _entry(self, paragraph: Paragraph, stated: Formatting) -> Block | ListEntry:
        key = self._keys.get(stated["numId"], "")
        level = min(whole_number(stated.get("ilvl")), _LEVELS - 1)
        style, start = self._levels.get(key, {}).get(level, _Level())
        if style == "none":
            return paragraph
        last = {n: v for n, v in self._last_numbers.get(key, {}).items() if n <= level}
        last[level] = last.get(level, start - 1) + 1
        self._last_numbers[key] = last
        return ListEntry(paragraph, level, None if style == "bullet" else last[level], key)

    def _of_style(self, style_id: str) -> Formatting:
        """Return a style's properties, with those of the styles that it is based on."""
        if style_id not in self._inherited:
            style = self._styles.get(style_id, {})
            merged = {"name": style_id} | style
            for _ in range(_LONGEST_CHAIN):
                style = self._styles.get(style.get("basedOn", ""), {})
                merged = style | merged
            self._inherited[style_id] = merged
        return self._inherited[style_id]
