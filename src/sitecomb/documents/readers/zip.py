"""Hands a zip file to the reader of the document that it is, or else yields its members."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from xml.parsers.expat import ExpatError

from sitecomb.common import limits
from sitecomb.documents.body import opened, pieces_of
from sitecomb.documents.files import InputFile, Member, ReaderItem
from sitecomb.documents.formats import format_in_zip, promised_extension
from sitecomb.documents.gaps import ONLY_PICTURES, Gap, TooManyError, damaged
from sitecomb.documents.readers.package import Package, stated_properties
from sitecomb.documents.readers.xml_events import events
from sitecomb.documents.readers.zip_members import members_of
from sitecomb.documents.structure import Part, Properties, has_text

_PICTURE = re.compile(r"(?!thumbnails/|docprops/).*\.(png|jpe?g|gif|tiff?|bmp|emf|wmf|webp)")
_EMBEDDED = re.compile(r"(?:word|xl|ppt)/embeddings/([^/]+)")
_CHART_RELATIONS = re.compile(r"\w+/charts/_rels/.*")
_METADATA = re.compile(r"docprops/core\.xml|meta\.xml|.*\.opf")


def read_zip(file: InputFile) -> Iterator[ReaderItem]:
    """Yield a document's content and the files embedded in it, or a plain zip file's members."""
    # The list of members is read whole, so its entries are first counted by their mark.
    if sum(piece.count(b"PK\x01\x02") for piece in pieces_of(file.body, 1 << 20)) > limits.MEMBERS:
        yield Gap(str(TooManyError()), is_too_large=True)
        return
    with opened(file.body) as stream:
        try:
            archive = zipfile.ZipFile(stream)
        except zipfile.BadZipFile:
            raise ValueError("cut short, or its list of members is broken") from None
        if (kind := format_in_zip(archive.namelist())) is None:
            if promised := promised_extension(file.name, file.content_type):
                yield damaged(f"not a valid .{promised} file")
            yield from members_of(archive, file.allowance)
            return
        package = Package(archive, file.allowance)
        is_blank = True
        for item in kind.read(file, package):
            if isinstance(item, Gap) or (
                is_blank and isinstance(item, Part) and has_text(item.blocks)
            ):
                is_blank = False
            yield item
        yield _properties(package)
        pictures = list(filter(_PICTURE.fullmatch, package.members)) if is_blank else []
        if file.ocr:
            yield from (Member(name, package.pieces(name), is_document=True) for name in pictures)
        elif pictures:
            yield ONLY_PICTURES
        yield from _embedded(package)


def _embedded(package: Package) -> Iterator[Member]:
    """Yield the files embedded in an Office file, other than charts' data."""
    relations = filter(_CHART_RELATIONS.fullmatch, package.members)
    of_charts = b"".join(map(package.read, relations)).lower()
    for member in filter(None, map(_EMBEDDED.fullmatch, package.members)):
        if member[1].encode() not in of_charts:
            yield from package.embedded_file(member[0])


def _properties(package: Package) -> Properties:
    # Damage here loses none of the text.
    with suppress(ValueError, ExpatError, zipfile.BadZipFile):
        for name in filter(_METADATA.fullmatch, package.members):
            if any(properties := stated_properties(events(package.read(name)))):
                return properties
    return Properties()
