"""Telling apart the documents that are zip files, by their members."""

import re
import zipfile

from sitecomb.model import Text
from sitecomb.read.documents.body import Body, first, opened, whole
from sitecomb.read.documents.formats import START, may_hold_text
from sitecomb.read.documents.package import Package
from sitecomb.read.documents.passages import ONLY_PICTURES

_PICTURE = re.compile(r"(?!thumbnails/|docprops/).*\.(png|jpe?g|gif|tiff?|bmp|emf|wmf|webp)")


def read_zipped(body: Body) -> Text | None:
    with opened(body) as stream:
        try:
            archive = zipfile.ZipFile(stream)
        except zipfile.BadZipFile:
            if may_hold_text(first(body, START)):
                raise ValueError("cut short, or its list of members is broken") from None
            return None
        package = Package(archive)
        text = _read(package, body)
    is_silent = text and not text.gap and not any(p.text.strip() for p in text.passages)
    if is_silent and any(map(_PICTURE.fullmatch, package.members)):
        return Text([], ONLY_PICTURES)
    return text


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
