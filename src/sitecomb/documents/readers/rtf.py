"""Reads RTF, with its headers, footnotes, comments and text boxes, in each font's code page."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from sitecomb.documents.body import whole
from sitecomb.documents.files import InputFile, ReaderItem
from sitecomb.documents.gaps import EMBEDS_FILES, ONLY_PICTURES, damaged
from sitecomb.documents.readers.notes import LONGEST_MARK, NoteMarks, mark_span, marked_note
from sitecomb.documents.structure import (
    Block,
    ItemList,
    Paragraph,
    Part,
    Span,
    Table,
    TableCell,
    has_text,
)

_TOKEN = re.compile(
    rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\'([0-9a-fA-F]{2})|\\(.)|([{}])|([^\\{}\r\n\0]+)",
    re.DOTALL,
)
# WordArt keeps its words in a property of the shape. They are read as a text box.
_WORD_ART = re.compile(rb"\\sp\s*\{\\sn gtextUNICODE\}\s*\{\\sv\b")
_DEEPEST = 1_000
_CHARACTERS = {
    **dict.fromkeys(("par", "line", "row", "nestrow", "sect", "page", "column", "\n", "\r"), "\n"),
    **dict.fromkeys(("tab", "cell", "nestcell"), "\t"),
    **dict.fromkeys(("emspace", "enspace", "qmspace"), " "),
    "emdash": "—", "endash": "–", "bullet": "•", "lquote": "‘", "rquote": "’",
    "ldblquote": "“", "rdblquote": "”", "~": "\xa0", "-": "\xad", "_": "\u2011",
    "zwj": "\u200d", "zwnj": "\u200c",
}  # fmt: skip
_MARGINS = frozenset(part + side for part in ("header", "footer") for side in ("", "l", "r", "f"))
_ASIDES = frozenset(("footnote", "annotation", "shptxt", "dptxbxtext"))
# Groups that `\*` marks as optional and that hold text, or lead to it.
_WANTED = _ASIDES | _MARGINS | {"shpinst", "shpgrp", "shp", "do", "ud", "fldrslt", "moMath"}
# `shprslt` and `nonesttables` say again, for older programs, what has just been said.
_UNSEEN = frozenset(
    ("colortbl", "stylesheet", "info", "pict", "sp", "fldinst", "objdata", "listtable", "revtbl")
) | {"shprslt", "nonesttables", "nonshppict", "xe", "tc", "filetbl", "template", "listpicture"}
_CODE_PAGES = {"ansi": 1252, "mac": 10000, "pc": 437, "pca": 850}
_CHARSETS = {
    0: 1252, 77: 10000, 78: 932, 79: 949, 80: 936, 81: 950, 85: 10006, 86: 10081, 88: 10029,
    89: 10007, 128: 932, 129: 949, 130: 1361, 134: 936, 136: 950, 161: 1253, 162: 1254,
    163: 1258, 177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250, 254: 437,
    255: 850,
}  # fmt: skip
_EMBEDDED = re.compile(rb"\\objclass\s+(?:Word\.Doc|Excel\.Sheet|PowerPoint|Acro|Package)")
_MAC = {10000: "roman", 10006: "greek", 10007: "cyrillic", 10029: "latin2", 10081: "turkish"}
_NOTE_NUMBERING = re.compile(r"(a?)ftn(?:start|n(ar|alc|auc|rlc|ruc))")
_NUMBER_STYLES = {
    "ar": "decimal", "alc": "lowerLetter", "auc": "upperLetter",
    "rlc": "lowerRoman", "ruc": "upperRoman",
}  # fmt: skip
# A noncharacter on either side of a note's index holds the place of its mark in the text.
_NOTE_PLACE = "\ufdd0"
_ITEM = re.compile(r" *(?:(?P<number>\d{1,4})[.)]|[·•◦▪§o\-\uf000-\uf0ff]) *\t")


@dataclass(slots=True)
class _Note:
    """A footnote or an endnote."""

    story: list[str]
    outer: list[str]  # the text that refers to it
    place: int  # of its mark, among the pieces of that text
    kind: str = "footnote"


@dataclass(slots=True)
class _Group:
    """The state that a brace saves and restores."""

    output: list[str] | None
    font: int | None = None
    stand_ins: int = 1  # how many characters follow each `\u` for programs that lack Unicode
    is_deleted: bool = False
    is_font_table: bool = False
    unicode_output: list[str] | None = None  # where `\ud` writes, while `\upr` hides its twin


@dataclass(slots=True)
class _Interpreter:
    """Obeys the control words, and writes the text to the output of the current group."""

    group: _Group
    asides: list[list[str]] = field(default_factory=list)
    margins: list[list[str]] = field(default_factory=list)
    notes: list[_Note] = field(default_factory=list)
    marks: NoteMarks = field(default_factory=NoteMarks)
    outer: list[_Group] = field(default_factory=list)
    fonts: dict[int | None, int] = field(default_factory=dict)
    code_page: int = 1252
    default_font: int | None = None
    undecoded: bytearray = field(default_factory=bytearray)  # a character may span two tokens
    to_skip: int = 0
    is_optional: bool = False

    def read(self, content: bytes) -> bool:
        """Read all of a file, and return whether it came to its proper end."""
        position = content.index(b"{")
        while token := _TOKEN.search(content, position):
            position = token.end()
            word, number, byte, symbol, brace, text = token.groups()
            if byte or text or symbol in (b"\\", b"{", b"}"):
                self._add(bytes([int(byte, 16)]) if byte else text or symbol)
                continue
            self._decode()
            if brace:
                self._nest(brace)
            elif word == b"bin":
                position += max(int(number or 0), 0)
            elif self.to_skip:
                self.to_skip -= 1
            else:
                self._obey((word or symbol).decode("latin-1"), int(number) if number else None)
        self._decode()
        return not self.outer

    def _nest(self, brace: bytes) -> None:
        self.to_skip, self.is_optional = 0, False
        if brace == b"{":
            if len(self.outer) > _DEEPEST:
                raise ValueError("nested too deeply")
            self.outer.append(self.group)
            self.group = replace(self.group)
        elif self.outer:
            self.group = self.outer.pop()

    def _add(self, written: bytes) -> None:
        if self.group.output is not None:
            self.undecoded += written[self.to_skip :]
        self.to_skip = max(self.to_skip - len(written), 0)

    def _decode(self) -> None:
        if self.undecoded:
            font = self.default_font if self.group.font is None else self.group.font
            codec = _codec(self.fonts.get(font, self.code_page))
            self._write(self.undecoded.decode(codec, "replace"))
            self.undecoded.clear()

    def _write(self, text: str) -> None:
        if self.group.output is not None and not self.group.is_deleted:
            self.group.output.append(text.replace(_NOTE_PLACE, ""))

    def _obey(self, word: str, number: int | None) -> None:
        group = self.group
        is_optional, self.is_optional = self.is_optional, word == "*"
        if word in _UNSEEN or (is_optional and word not in _WANTED):
            group.output = None
        elif word in _CHARACTERS:
            self._write(_CHARACTERS[word])
        elif word == "footnote" and group.output is not None:
            self.notes.append(_Note([], group.output, len(group.output)))
            group.output.append("")
            group.output = self.notes[-1].story
        elif word == "ftnalt" and self.notes:
            self.notes[-1].kind = "endnote"
        elif "ftn" in word and (found := _NOTE_NUMBERING.fullmatch(word)):
            numbering = self.marks.numberings["endnote" if found[1] else "footnote"]
            numbering.style = _NUMBER_STYLES.get(found[2], numbering.style)
            numbering.next_number = number or numbering.next_number
        elif (word in _ASIDES or word in _MARGINS) and group.output is not None:
            group.output = []
            (self.asides if word in _ASIDES else self.margins).append(group.output)
        elif word == "fonttbl":
            group.output, group.is_font_table = None, True
        elif word == "upr":
            group.output, group.unicode_output = None, group.output
        elif word == "ud":
            group.output = group.unicode_output
        elif word == "plain":
            group.font, group.is_deleted = None, False
        elif word == "deleted":
            group.is_deleted = number != 0
        elif word in _CODE_PAGES:
            self.code_page = _CODE_PAGES[word]
        elif number is not None:
            self._set(word, number)

    def _set(self, word: str, number: int) -> None:
        match word:
            case "u":
                self._write(chr(number if 0 <= number <= 0x10FFFF else number % 0x10000))
                self.to_skip = self.group.stand_ins
            case "uc":
                self.group.stand_ins = max(number, 0)
            case "f":
                self.group.font = number
            case "deff":
                self.default_font = number
            case "ansicpg":
                self.code_page = number
            case "fcharset" if self.group.is_font_table and number in _CHARSETS:
                self.fonts[self.group.font] = _CHARSETS[number]
            case "cpg" if self.group.is_font_table:
                self.fonts[self.group.font] = number


def read_rtf(file: InputFile) -> Iterator[ReaderItem]:
    """Yield the whole document as one part: its body, its notes and boxes, and its margins."""
    content = whole(file.body)
    body: list[str] = []
    interpreter = _Interpreter(_Group(body))
    is_whole = interpreter.read(_WORD_ART.sub(rb"{\\shptxt", content))
    notes = list(_marked_notes(interpreter))
    marks = [mark for _, mark, _ in notes]
    margins = dict.fromkeys(filter(str.strip, map(_joined, interpreter.margins)))
    read = _laid_out if file.with_layout else _paragraphs
    blocks = read(_joined(body).split("\n"), marks)
    for story, mark, written in notes:
        blocks.append(marked_note(read(_joined(story).strip().split("\n"), marks), mark, written))
    blocks += read("\n".join([*map(_joined, interpreter.asides), *margins]).split("\n"), marks)
    yield Part(blocks)
    if not is_whole:
        yield damaged("cut short")
    elif not has_text(blocks) and b"\\pict" in content:
        yield ONLY_PICTURES
    elif _EMBEDDED.search(content):
        yield EMBEDS_FILES


def _marked_notes(interpreter: _Interpreter) -> Iterator[tuple[list[str], str, str]]:
    """Yield each note's text, its mark and its author's mark, and fill in the mark's place."""
    notes = [note for note in interpreter.notes if "".join(note.story).strip()]
    for index, note in enumerate(notes):
        # An author's own mark is the text just before the note, and starts the note too.
        before = note.outer[note.place - 1] if note.place else ""
        first = next(filter(str.strip, note.story))
        is_written = len(before) <= LONGEST_MARK and before.strip() == first.strip()
        if written := before.strip() if is_written else "":
            note.outer[note.place - 1] = ""
        note.outer[note.place] = f"{_NOTE_PLACE}{index}{_NOTE_PLACE}"
        yield note.story, interpreter.marks.take(note.kind, written), written


def _paragraphs(lines: Iterable[str], marks: list[str]) -> list[Block]:
    """Return a paragraph for each line that is not empty, with the marks in their places."""
    split = (enumerate(line.split(_NOTE_PLACE)) for line in lines if line)
    return [
        Paragraph([mark_span(marks[int(piece)]) if n % 2 else Span(piece) for n, piece in pieces])
        for pieces in split
    ]


def _laid_out(lines: Iterable[str], marks: list[str]) -> list[Block]:
    """Find lists and tables by the tabs that follow markers and cells. Headings are not found."""
    blocks: list[Block] = []
    for kind, group in groupby(filter(None, lines), _kind_of_line):
        run = list(group)
        if kind == "row" and len(run) > 1:
            rows = (line[:-1].split("\t") for line in run)
            cells = [[TableCell(_paragraphs([cell], marks)) for cell in row] for row in rows]
            blocks.append(Table(cells, has_header=True))
        elif kind in ("row", "paragraph"):
            blocks += _paragraphs(run, marks)
        else:
            markers, _, items = zip(*(line.partition("\t") for line in run), strict=True)
            first_number = int(markers[0].strip(" .)")) if kind == "number" else None
            blocks.append(ItemList([_paragraphs([item], marks) for item in items], first_number))
    return blocks


def _kind_of_line(line: str) -> str:
    if line.endswith("\t") and line.count("\t") > 1:
        return "row"
    item = _ITEM.match(line)
    return "paragraph" if item is None else "number" if item["number"] else "bullet"


def _joined(story: list[str]) -> str:
    """Join the pieces of a text, in which a character beyond U+FFFF is two surrogates."""
    return "".join(story).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _codec(code_page: int) -> str:
    try:
        return codecs.lookup(
            f"mac-{_MAC[code_page]}" if code_page in _MAC else f"cp{code_page}"
        ).name
    except LookupError:
        return "cp1252"
