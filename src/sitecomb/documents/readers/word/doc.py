"""Reads Word's old doc. office-oxide gives all but the notes, which come from `doc_notes`."""

import struct
from collections.abc import Iterator

from sitecomb.documents.body import whole
from sitecomb.documents.compound_file import CompoundFile
from sitecomb.documents.files import InputFile, ReaderItem
from sitecomb.documents.readers.office import Node, blocks_of, gap_in, margin_blocks, open_office
from sitecomb.documents.readers.word.doc_notes import Notes, read_notes
from sitecomb.documents.structure import Part


def read_doc(file: InputFile, compound: CompoundFile) -> Iterator[ReaderItem]:
    """Yield the whole document as one part."""
    stream = compound.stream("worddocument")  # raises if cut short, which the library passes over
    with open_office(whole(file.body), "doc") as document:
        tree = document.to_ir()
    sections = tree["sections"]
    try:
        notes = read_notes(stream, compound)
    except (LookupError, ValueError, struct.error):
        notes = Notes()  # the library's then serve, without marks
    elements = [e for s in sections for e in s["elements"] if not _is_left_out(e, notes)]
    blocks = [*margin_blocks(sections, "header"), *notes.with_marks(blocks_of(elements))]
    yield Part([*blocks, *margin_blocks(sections, "footer"), *notes.annotations])
    if gap := gap_in(tree):
        yield gap


def _is_left_out(element: Node, notes: Notes) -> bool:
    if element.get("type") == "image":
        # The library makes up this description.
        return str(element.get("alt_text")).startswith("Embedded ")
    return element.get("marker") in notes.kinds
