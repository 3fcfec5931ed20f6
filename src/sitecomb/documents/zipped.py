"""Tells the documents that are zip files from each other and from a plain zip file."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from xml.parsers.expat import ExpatError

from sitecomb.common import limits, media
from sitecomb.common.model import Text
from sitecomb.documents.body import Body, opened, pieces_of, whole
from sitecomb.documents.markup import Open, events, inside
from sitecomb.documents.package import Package
from sitecomb.documents.passages import (
    ONLY_PICTURES,
    Allowance,
    Member,
    TooManyError,
    damaged,
    too_large,
)
from sitecomb.documents.zip_members import members_of

_PICTURE = re.compile(r"(?!thumbnails/|docprops/).*\.(png|jpe?g|gif|tiff?|bmp|emf|wmf|webp)")
_EMBEDDED = re.compile(r"(?:word|xl|ppt)/embeddings/([^/]+)|(object \d+)(?:/content\.xml)?")
_CHART_RELATIONS = re.compile(r"\w+/charts/_rels/.*")
_FORMULA_OR_CHART = re.compile(
    b"|".join([b"<math", b"<office:chart", "Equation Native".encode("utf-16-le")])
)
_METADATA = re.compile(r"docprops/core\.xml|meta\.xml|.*\.opf")


def read_zipped(
    body: Body, promised: str | None, allowance: Allowance, *, reads_pictures: bool
) -> Iterator[Text | Member]:
    """Yield a document's text and the files embedded in it, or a plain zip file's members."""
    # The list of members is read whole, so its entries are first counted by their mark.
    if sum(piece.count(b"PK\x01\x02") for piece in pieces_of(body, 1 << 20)) > limits.MEMBERS:
        yield too_large(str(TooManyError()))
        return
    with opened(body) as stream:
        try:
            archive = zipfile.ZipFile(stream)
        except zipfile.BadZipFile:
            raise ValueError("cut short, or its list of members is broken") from None
        package = Package(archive, allowance)
        if (texts := _read(package, body)) is None:
            if promised:
                yield Text([], damaged(f"not a valid .{promised} file"))
            yield from members_of(archive, allowance)
            return
        is_silent = True
        for text in texts:
            is_silent &= not text.gap and not any(p.text.strip() for p in text.passages)
            yield text
        pictures = list(filter(_PICTURE.fullmatch, package.members)) if is_silent else []
        is_unread = pictures and not reads_pictures
        yield Text([], ONLY_PICTURES if is_unread else None, title=_title(package))
        for name in pictures if reads_pictures else ():
            yield Member(name, package.pieces(name), is_document=True)
        yield from _embedded(package)


def _embedded(package: Package) -> Iterator[Member]:
    """Yield the files embedded in a document, other than formulas and charts' data."""
    relations = filter(_CHART_RELATIONS.fullmatch, package.members)
    of_charts = b"".join(map(package.read, relations)).lower()
    for member in filter(None, map(_EMBEDDED.fullmatch, package.members)):
        name = member[1] or member[2]
        if name.encode() in of_charts or _FORMULA_OR_CHART.search(
            content := package.read(member[0])
        ):
            continue
        is_media = media.by_name(name).family in ("image", "video", "audio", "font")
        written = package.members[member[0]].filename
        yield Member(written, iter([content]), is_document=not is_media)


def _title(package: Package) -> str:
    # Damage here loses none of the text.
    with suppress(ValueError, ExpatError, zipfile.BadZipFile):
        for name in filter(_METADATA.fullmatch, package.members):
            for event in (stream := events(package.read(name))):
                if isinstance(event, Open) and event.tag == "title":
                    return " ".join("".join(e for e in inside(stream) if type(e) is str).split())
    return ""


def _read(package: Package, body: Body) -> Iterable[Text] | None:
    if "META-INF/container.xml" in package:
        from sitecomb.documents.epub import read_epub

        return [read_epub(package)]
    if "content.xml" in package and ("mimetype" in package or "META-INF/manifest.xml" in package):
        from sitecomb.documents.opendocument import read_opendocument

        return read_opendocument(package)
    if "[Content_Types].xml" not in package:
        return None
    folders = {name.partition("/")[0] for name in package.members}
    if "ppt" in folders:
        from sitecomb.documents.slides import read_pptx

        return [read_pptx(package)]
    if "xl/workbook.xml" in package and "word" not in folders:
        from sitecomb.documents.xlsx import read_xlsx

        return read_xlsx(package)
    if folders & {"word", "xl"}:
        from sitecomb.documents.office import read_as_one

        package.check_size()
        return [read_as_one(whole(body), "docx" if "word" in folders else "xlsx")]
    return None
