"""Reads Word's doc and docx, with their headers, footers, notes, comments and text boxes."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from sitecomb.documents.body import whole
from sitecomb.documents.files import InputFile, ReaderItem
from sitecomb.documents.readers.office import Node, blocks_of, margin_blocks, open_office, text_of
from sitecomb.documents.structure import Block, Lines, Part, paragraphs, plain_text

if TYPE_CHECKING:
    from sitecomb.documents.compound_file import CompoundFile
    from sitecomb.documents.readers.package import Package

_WORD = re.compile(r"\w+")


def read_docx(file: InputFile, package: "Package") -> Iterator[ReaderItem]:
    """Yield the whole document as one part."""
    package.check_size()
    yield from _read(file, "docx")


def read_doc(file: InputFile, compound: "CompoundFile") -> Iterator[ReaderItem]:
    """Yield the whole document as one part."""
    compound.stream("worddocument")  # raises if it is cut short, which the library passes over
    yield from _read(file, "doc")


def _read(file: InputFile, kind: Literal["doc", "docx"]) -> Iterator[ReaderItem]:
    with open_office(whole(file.body), kind) as document:
        tree = document.to_ir()
        text, gap = text_of(document, tree)
    yield Part(_laid_out(tree["sections"], text) if file.with_layout else [Lines(text)])
    if gap:
        yield gap


def _laid_out(sections: list[Node], text: str) -> list[Block]:
    """Return the blocks of the library's tree, and then the lines of its text that the tree lacks.

    The tree leaves out a text box or a diagram in a list item, and text in a merged cell's tail.
    """
    blocks = margin_blocks(sections, "header")
    for section in sections:
        blocks += blocks_of(section["elements"])
    blocks += margin_blocks(sections, "footer")
    shown = set(_WORD.findall(plain_text(blocks)))
    lines = text.splitlines()
    return blocks + paragraphs(line for line in lines if not shown.issuperset(_WORD.findall(line)))
