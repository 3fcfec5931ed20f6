"""Telling apart the documents that are zip files, by their members."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from xml.parsers.expat import ExpatError

from sitecomb.model import Text
from sitecomb.read.documents.body import Body, first, opened, whole
from sitecomb.read.documents.formats import START, may_hold_text
from sitecomb.read.documents.markup import Open, events, inside
from sitecomb.read.documents.package import Package
from sitecomb.read.documents.passages import ONLY_PICTURES, unread_attachments

_PICTURE = re.compile(r"(?!thumbnails/|docprops/).*\.(png|jpe?g|gif|tiff?|bmp|emf|wmf|webp)")
_EMBEDDED = re.compile(r"(?:word|xl|ppt)/embeddings/([^/]+)|(object \d+)(?:/content\.xml)?")
_CHART_RELATIONS = re.compile(r"\w+/charts/_rels/.*")
_FORMULA_OR_CHART = re.compile(
    b"|".join([b"<math", b"<office:chart", "Equation Native".encode("utf-16-le")])
)
_METADATA = re.compile(r"docprops/core\.xml|meta\.xml|.*\.opf")


def read_zipped(body: Body) -> Text | None:
    with opened(body) as stream:
        try:
            archive = zipfile.ZipFile(stream)
        except zipfile.BadZipFile:
            if may_hold_text(first(body, START)):
                raise ValueError("cut short, or its list of members is broken") from None
            return None
        package = Package(archive)
        if text := _read(package, body):
            gap = text.gap or unread_attachments(_embedded(package))
            text = text._replace(gap=gap, title=_title(package))
    is_silent = text and not text.gap and not any(p.text.strip() for p in text.passages)
    if is_silent and any(map(_PICTURE.fullmatch, package.members)):
        return Text([], ONLY_PICTURES)
    return text


def _embedded(package: Package) -> Iterator[str]:
    """Yield the names of the files embedded in a document, other than formulas and charts' data."""
    relations = filter(_CHART_RELATIONS.fullmatch, package.members)
    of_charts = b"".join(map(package.read, relations)).lower()
    for member in filter(None, map(_EMBEDDED.fullmatch, package.members)):
        name = member[1] or member[2]
        if name.encode() not in of_charts and not _FORMULA_OR_CHART.search(package.read(member[0])):
            yield name


def _title(package: Package) -> str:
    # Damage here loses none of the text.
    with suppress(ValueError, ExpatError, zipfile.BadZipFile, zlib.error):
        for name in filter(_METADATA.fullmatch, package.members):
            for event in (stream := events(package.read(name))):
                if isinstance(event, Open) and event.tag == "title":
                    return " ".join("".join(e for e in inside(stream) if type(e) is str).split())
    return ""


def _read(package: Package, body: Body) -> Text | None:
    if "META-INF/container.xml" in package:
        from sitecomb.read.documents.epub import read_epub

        return read_epub(package)
    if "content.xml" in package and ("mimetype" in package or "META-INF/manifest.xml" in package):
        from sitecomb.read.documents.opendocument import read_opendocument

        return read_opendocument(package)
    if "[Content_Types].xml" not in package:
        return None
    from sitecomb.read.documents import office, slides

    folders = {name.partition("/")[0] for name in package.members}
    if "ppt" in folders:
        return slides.read_pptx(package)
    if folders & {"word", "xl"}:
        package.check_size()
        content = whole(body)
        if "word" in folders:
            return office.read_word(content, "docx")
        return office.read_xlsx(content, package)
    return None
