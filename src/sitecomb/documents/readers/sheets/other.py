"""Reads a zipped workbook that is not laid out as xlsx, such as xlsb, through office-oxide."""

from collections.abc import Iterator

from sitecomb.documents.body import whole
from sitecomb.documents.files import InputFile, ReaderItem
from sitecomb.documents.readers.office import open_office, text_of
from sitecomb.documents.readers.package import Package
from sitecomb.documents.structure import Lines, Part


def read_other_workbook(file: InputFile, package: Package) -> Iterator[ReaderItem]:
    """Yield the rows of all the sheets as lines."""
    package.check_size()
    with open_office(whole(file.body), "xlsx") as document:
        text, gap = text_of(document, document.to_ir())
    yield Part([Lines(text)])
    if gap:
        yield gap
