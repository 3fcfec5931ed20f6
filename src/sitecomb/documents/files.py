"""Defines the file that a reader is given, and the files that it may find inside."""

from collections.abc import Iterator
from typing import NamedTuple

from sitecomb.documents.allowance import Allowance
from sitecomb.documents.body import Body
from sitecomb.documents.gaps import Gap
from sitecomb.documents.structure import Part, Properties


class InputFile(NamedTuple):
    """A file to read, which was fetched or lay inside another, and how to read it."""

    body: Body
    name: str
    content_type: str
    allowance: Allowance  # shared by all the files in one download
    ocr: str = ""  # Tesseract's models, if scans and pictures are to be read
    with_layout: bool = False  # it is to be shown, and not only searched


class Member(NamedTuple):
    """A file inside another. Its pieces are unpacked as they are asked for, and may raise."""

    name: str
    pieces: Iterator[bytes]
    size: int = 0  # as declared, if it is
    content_type: str = ""
    is_layer: bool = False  # it is the same file, less its compression
    is_document: bool = False  # it is known to hold text, whatever it looks like
    stands_alone: bool = False  # it is in an archive or a mailbox, and not part of a document


ReaderItem = Part | Properties | Gap | Member
