"""Reads docx: the headers, the body, the footers, and then the notes and comments.

office-oxide reads these too, but its tree lacks text that its plain text has, such as a box in a
list item. It also mixes an embedded workbook's cells into the text, and numbers no notes.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import groupby
from xml.parsers.expat import ExpatError

from sitecomb.documents.files import InputFile, Member, ReaderItem
from sitecomb.documents.gaps import Gap, damaged
from sitecomb.documents.readers.drawings import chart_blocks, drawn_blocks
from sitecomb.documents.readers.formulas import formula_text
from sitecomb.documents.readers.lists import ListEntry, with_lists
from sitecomb.documents.readers.notes import LONGEST_MARK, NoteMarks, mark_span, marked_note
from sitecomb.documents.readers.package import Package
from sitecomb.documents.readers.word.styles import OFF, Formatting, Styles, formatting, whole_number
from sitecomb.documents.readers.xml_events import (
    Close,
    Event,
    Open,
    events,
    inside,
    skip,
    text_inside,
)
from sitecomb.documents.structure import (
    Annotation,
    Block,
    CodeBlock,
    Part,
    Picture,
    Span,
    Style,
    Table,
    TableCell,
    block_texts,
    has_text,
    paragraphs,
)

_NOTES = ("footnote", "endnote")
_UNSEEN = frozenset(("del", "moveFrom", "sdtPr", "sectPr", "tblPr", "tblPrEx", "tblGrid"))
_CHARACTERS = {
    **dict.fromkeys(("tab", "ptab"), "\t"),
    **dict.fromkeys(("br", "cr"), "\n"),
    "noBreakHyphen": "-",
}
_HYPERLINK = re.compile(r'\s*HYPERLINK\s+(?:"([^"]*)"|([^\s\\]\S*))(?:\s+\\l\s+"([^"]*)")?')
_SYMBOL_FONT = {chr(code): chr(code) for code in range(0x20, 0x40)} | dict(
    zip(
        "ABCDEFGHIKLMNOPQRSTUWXYZabcdefghiklmnopqrstuwxyz"
        "\xa3\xa5\xac\xae\xb0\xb1\xb3\xb4\xb7\xb8\xb9\xbb",
        "ΑΒΧΔΕΦΓΗΙΚΛΜΝΟΠΘΡΣΤΥΩΞΨΖαβχδεφγηικλμνοπθρστυωξψζ≤∞←→°±≥×•÷≠≈",
        strict=True,
    )
)
_DEEPEST = 40  # tables and boxes within each other; what lies deeper becomes paragraphs
_MOST_COLUMNS = 63  # as in Word


def read_docx(file: InputFile, package: Package) -> Iterator[ReaderItem]:
    """Yield the whole document as one part, and then the files that it includes."""
    document = _Document(package)
    yield Part(document.blocks())
    yield from document.gaps
    for name in package.related(document.main, "aFChunk"):
        yield Member(name, package.pieces(name), is_document=True)


class _Document:
    """Reads the members of a document in turn, and holds what they share."""

    def __init__(self, package: Package) -> None:
        self.package, self.styles = package, Styles()
        self.main = next(iter(package.related("", "officeDocument")), "word/document.xml")
        self.gaps: list[Gap] = []
        self._marks = NoteMarks()
        self._notes: dict[tuple[str, str], list[Block]] = {}  # by their kind and id
        self._marked: dict[tuple[str, str], Annotation] = {}

    def blocks(self) -> list[Block]:
        """Return all of the document."""
        self._read_settings("styles", self.styles.add_styles)
        self._read_settings("numbering", self.styles.add_numbering)
        self._read_settings("settings", self._add_note_numberings)
        for kind in _NOTES:
            for note, blocks in self._stories(f"{kind}s", kind):
                if has_text(blocks) and note.get("type", "normal") == "normal":
                    self._notes[kind, note.get("id")] = blocks
        blocks = [*self._margins("header"), *self._story(self.main), *self._margins("footer")]
        blocks += self._marked.values()
        blocks += (Annotation(note) for key, note in self._notes.items() if key not in self._marked)
        for comment, content in self._stories("comments", "comment"):
            author = comment.get("author")
            blocks.append(Annotation(content, f"Comment ({author})" if author else "Comment"))
        return blocks

    def mark(self, reference: Open, written: str = "") -> list[Span]:
        """Return the mark that stands for a reference to a note, if there is such a note."""
        key = kind, _ = reference.tag.removesuffix("Reference"), reference.get("id")
        if key not in self._notes:
            return [Span(written)]
        if key not in self._marked:
            mark = self._marks.take(kind, written)
            self._marked[key] = marked_note(self._notes[key], mark, written)
        return [mark_span(self._marked[key].mark)]

    @contextmanager
    def reading(self, member: str) -> Iterator[None]:
        """Turn damage in a member into a gap, so that the others are still read."""
        try:
            yield
        except (ValueError, ExpatError) as error:
            self.gaps.append(damaged(f"{member}: {error}"))

    def _read_settings(self, kind: str, read: Callable[[bytes], None]) -> None:
        # Damage here loses none of the words.
        for member in self.package.related(self.main, kind):
            with suppress(ValueError, ExpatError):
                read(self.package.read(member))

    def _add_note_numberings(self, settings: bytes) -> None:
        for event in (stream := events(settings)):
            if isinstance(event, Open) and event.tag in ("footnotePr", "endnotePr"):
                stated, numbering = formatting(stream), self._marks.numberings[event.tag[:-2]]
                numbering.style = stated.get("numFmt", numbering.style)
                numbering.next_number = whole_number(stated.get("numStart"), 1)

    def _margins(self, kind: str) -> list[Block]:
        """Return the headers or the footers, each different one once."""
        stories = map(self._story, self.package.related(self.main, kind))
        return [block for blocks in {repr(s): s for s in stories}.values() for block in blocks]

    def _story(self, member: str) -> list[Block]:
        content: list[Block | ListEntry] = []
        with self.reading(member):
            stream = events(self.package.pieces(member))
            _StoryReader(self, member).read_into(content, stream)
        return _gathered(content)

    def _stories(self, kind: str, tag: str) -> Iterator[tuple[Open, list[Block]]]:
        """Yield each note or comment in the members of that kind."""
        for member in self.package.related(self.main, kind):
            with self.reading(member):
                reader = _StoryReader(self, member)
                for event in (stream := events(self.package.pieces(member))):
                    if isinstance(event, Open) and event.tag == tag:
                        yield event, reader.blocks(stream)


@dataclass(slots=True)
class _OpenParagraph:
    """A paragraph that is being read."""

    spans: list[Span] = field(default_factory=list)
    asides: list[Block] = field(default_factory=list)  # boxes, charts and pictures
    formatting: Formatting = field(default_factory=dict)
    styles: tuple[Style, ...] = ()
    is_hidden: bool = False
    link: str = ""
    instructions: list[list[str]] = field(default_factory=list)  # of the fields that are open
    reference: Open | None = None  # to a note whose mark is the text that comes next
    size_at_choice: int = 0

    @property
    def size(self) -> int:
        return len(self.spans) + len(self.asides)


class _StoryReader:
    """Reads one member. A method that takes the stream reads to the end of the open element."""

    def __init__(self, document: _Document, member: str) -> None:
        self._document, self._styles = document, document.styles
        self._links = document.package.links(member)
        self._targets = {each.id: each.target for each in document.package.relations(member)}
        self._depth = 0

    def blocks(self, stream: Iterator[Event]) -> list[Block]:
        """Return the blocks in the open element."""
        content: list[Block | ListEntry] = []
        self.read_into(content, stream)
        return _gathered(content)

    def read_into(self, content: list[Block | ListEntry], stream: Iterator[Event]) -> Formatting:
        """Add to a list, which so keeps what came before any damage. Return a cell's properties."""
        stated: Formatting = {}
        for element in _descendants(stream, self._is_block):
            if element.tag == "p":
                content += self._paragraph(stream)
            elif element.tag == "tbl":
                content.append(self._table(stream))
            elif element.tag == "tcPr":
                stated = formatting(stream)
            elif element.tag == "oMath":
                content += paragraphs([formula_text(stream)])
            else:
                skip(stream)
        return stated

    def _is_block(self, tag: str) -> bool:
        if tag == "tbl":
            return self._depth < _DEEPEST
        return tag in ("p", "tcPr", "oMath", "Fallback") or tag in _UNSEEN

    def _table(self, stream: Iterator[Event]) -> Table:
        self._depth += 1
        rows: list[list[TableCell]] = []
        has_header = False
        above: dict[int, tuple[list[TableCell], int]] = {}  # each column's last cell, in its row
        for _ in _descendants(stream, "tr".__eq__):
            row: list[TableCell] = []
            column = 0
            for element in _descendants(stream, ("trPr", "tc").__contains__):
                if element.tag == "trPr":
                    stated = formatting(stream)
                    has_header |= stated.get("tblHeader", "0") not in OFF
                    column = min(whole_number(stated.get("gridBefore")), _MOST_COLUMNS)
                    row += [TableCell([])] * column
                    continue
                content: list[Block | ListEntry] = []
                stated = self.read_into(content, stream)
                width = min(whole_number(stated.get("gridSpan")) or 1, _MOST_COLUMNS)
                if stated.get("vMerge") in ("", "continue") and column in above and not content:
                    cells, index = above[column]
                    cells[index] = cells[index]._replace(rows=cells[index].rows + 1)
                else:
                    above[column] = row, len(row)
                    row.append(TableCell(_gathered(content), width))
                column += width
            rows.append(row)
        self._depth -= 1
        return Table(rows, has_header)

    def _paragraph(self, stream: Iterator[Event]) -> list[Block | ListEntry]:
        """Return a paragraph, and after it the boxes and pictures that interrupt it."""
        paragraph = _OpenParagraph()
        depth = 0
        for event in stream:
            if isinstance(event, Open):
                depth += not self._read_inline(event, stream, paragraph)
            elif isinstance(event, Close):
                if (depth := depth - 1) < 0:
                    break
                if event.tag in ("hyperlink", "fldSimple"):
                    paragraph.link = ""
        if not any(span.text for span in paragraph.spans):
            return [*paragraph.asides]
        return [self._styles.paragraph(paragraph.spans, paragraph.formatting), *paragraph.asides]

    def _read_inline(self, element: Open, stream: Iterator[Event], to: _OpenParagraph) -> bool:
        """Take in an element within a paragraph, and return whether it was read to its end."""
        match element.tag:
            case "r":
                to.styles, to.is_hidden = (), False
                return False
            case "t" | "sym" | "tab" | "br" if to.is_hidden:
                skip(stream)
            case "t":
                self._add_text(text_inside(stream).replace("\n", " "), to)
            case "rPr":
                styles = self._styles.of_run(formatting(stream))
                to.styles, to.is_hidden = styles or (), styles is None
            case "pPr":
                to.formatting = formatting(stream)
            case "instrText" if to.instructions:
                to.instructions[-1].append(text_inside(stream))
            case "oMath":
                to.spans.append(Span(formula_text(stream), to.link))
            case "ddList":
                to.spans.append(Span(_chosen_entry(stream)))
            case "txbxContent" | "txBody" | "rt" if self._depth < _DEEPEST:
                # A ruby reading, left in place, would split the word that it is printed above.
                self._depth += 1
                is_reading = element.tag == "rt"
                content = self._paragraph(stream) if is_reading else self.blocks(stream)
                to.asides += with_lists(content)
                self._depth -= 1
            case "Choice" | "Fallback" if to.size > to.size_at_choice:
                skip(stream)  # the same content again, for other programs
            case tag if tag in _UNSEEN:
                skip(stream)
            case _:
                self._note_start(element, to)
                return False
        return True

    def _note_start(self, element: Open, to: _OpenParagraph) -> None:
        """Take in what the start tag of an element within a paragraph says."""
        match element.tag:
            case tag if tag in _CHARACTERS:
                to.spans.append(Span(_CHARACTERS[tag], to.link, to.styles))
            case "p":
                to.spans.append(Span("\n"))
            case "sym":
                self._add_text(_symbol(element), to)
            case "hyperlink":
                to.link = _address(self._links.get(element.get("id")), element.get("anchor"))
            case "fldSimple":
                to.link = _field_link(element.get("instr"))
            case "fldChar":
                _follow_field(element.get("fldCharType"), to)
            case "footnoteReference" | "endnoteReference":
                if element.get("customMarkFollows", "0") in OFF:
                    to.spans += self._document.mark(element)
                else:
                    to.reference = element
            case "AlternateContent":
                to.size_at_choice = to.size
            case "docPr" if description := element.get("descr"):
                to.asides.append(Picture(description))
            case "textpath":  # WordArt
                to.asides += paragraphs(element.get("string").splitlines())
            case "chart":
                to.asides += self._drawing(element.get("id"), chart_blocks)
            case "relIds":  # a diagram
                to.asides += self._drawing(element.get("dm"), drawn_blocks)

    def _add_text(self, text: str, to: _OpenParagraph) -> None:
        if to.reference:
            written = text if len(text) <= LONGEST_MARK else ""
            to.spans += self._document.mark(to.reference, written)
            to.reference, text = None, text.removeprefix(written)
        to.spans.append(Span(text, to.link, to.styles))

    def _drawing(self, relation: str, read: Callable[[bytes], list[Block]]) -> list[Block]:
        if member := self._targets.get(relation):
            with self._document.reading(member):
                return read(self._document.package.read(member))
        return []


def _gathered(content: list[Block | ListEntry]) -> list[Block]:
    """Return the blocks, with items gathered into lists, and lines of code into one block."""
    blocks: list[Block] = []
    for kind, run in groupby(with_lists(content), type):
        if kind is CodeBlock:
            blocks.append(CodeBlock("\n".join(block_texts(run))))
        else:
            blocks += run
    return blocks


def _descendants(stream: Iterator[Event], is_wanted: Callable[[str], bool]) -> Iterator[Open]:
    """Yield the wanted elements within the open one. The caller must read each to its end."""
    depth = 0
    for event in stream:
        if isinstance(event, Open):
            if is_wanted(event.tag):
                yield event
            else:
                depth += 1
        elif isinstance(event, Close) and (depth := depth - 1) < 0:
            return


def _follow_field(step: str, paragraph: _OpenParagraph) -> None:
    """Keep track of a field, which is an instruction and then its result between three marks."""
    if step == "begin":
        paragraph.instructions.append([])
    elif paragraph.instructions and (link := _field_link("".join(paragraph.instructions[-1]))):
        paragraph.link = link if step == "separate" else ""
    if step == "end" and paragraph.instructions:
        paragraph.instructions.pop()


def _field_link(instruction: str) -> str:
    found = _HYPERLINK.match(instruction)
    return _address(found[1] or found[2], found[3]) if found else ""


def _address(target: str | None, anchor: str | None) -> str:
    """Return a link's address. One to a bookmark in the document itself has none."""
    return f"{target}#{anchor}" if target and anchor else target or ""


def _chosen_entry(stream: Iterator[Event]) -> str:
    """Return what a form's drop-down list shows."""
    children = [event for event in inside(stream) if isinstance(event, Open)]
    entries = [each.get("val") for each in children if each.tag == "listEntry"]
    chosen = next((whole_number(each.get("val")) for each in children if each.tag == "result"), 0)
    return "".join(entries[chosen : chosen + 1])


def _symbol(element: Open) -> str:
    """Return a symbol's character. That of a font of pictures has no meaning outside it."""
    written = element.get("char")
    code = int(written, 16) if re.fullmatch("[0-9a-fA-F]{1,4}", written) else 0
    if element.get("font") == "Symbol" and (code <= 0xFF or code >> 8 == 0xF0):
        return _SYMBOL_FONT.get(chr(code & 0xFF), "")
    return chr(code) if chr(code).isprintable() else ""
