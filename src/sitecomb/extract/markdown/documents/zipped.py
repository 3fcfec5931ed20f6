"""The documents that are zip files, and the author and date that they keep as XML."""

import re
import zipfile
from contextlib import suppress
from xml.parsers.expat import ExpatError

from sitecomb.common.model import Text
from sitecomb.documents.body import Body, opened, whole
from sitecomb.documents.markup import Open, events, inside
from sitecomb.documents.package import Package
from sitecomb.documents.passages import Allowance
from sitecomb.extract.markdown.documents.opendocument import opendocument_sections
from sitecomb.extract.markdown.documents.sections import (
    Section,
    Structure,
    iso_date,
    sheet_sections,
)

_METADATA = re.compile(r"docprops/core\.xml|meta\.xml|.*\.opf")
# In OpenDocument, `creator` and `date` are those of the last change.
_AUTHORS = ("initial-creator", "creator")
_DATES = ("creation-date", "created", "date")


def zipped_structure(body: Body, text: Text) -> Structure:
    """Return an EPUB, an OpenDocument file, or a docx, pptx or xlsx file."""
    with opened(body) as stream:
        package = Package(zipfile.ZipFile(stream), Allowance())
        name = next(filter(_METADATA.fullmatch, package.members), None)
        metadata = package.read(name) if name else b"<none/>"
        return _described(_sections(package, body, text), metadata)


def flat_structure(content: bytes) -> Structure:
    """Return an OpenDocument file that is one piece of XML."""
    return _described(opendocument_sections(content), content)


def _sections(package: Package, body: Body, text: Text) -> list[Section]:
    if "META-INF/container.xml" in package:
        from sitecomb.documents.epub import read_chapters

        return [Section(markup) for markup in read_chapters(package)[0]]
    if "content.xml" in package:
        return opendocument_sections(package.read("content.xml"))
    folders = {name.partition("/")[0] for name in package.members}
    if folders.isdisjoint(("word", "ppt")):
        return sheet_sections(text)
    from sitecomb.extract.markdown.documents.office import office_sections

    package.check_size()
    return office_sections(whole(body), "pptx" if "ppt" in folders else "docx", text)


def _described(sections: list[Section], metadata: bytes) -> Structure:
    facts: dict[str, str] = {}
    # Damage here loses none of the text.
    with suppress(ValueError, ExpatError):
        for event in (stream := events(metadata)):
            if isinstance(event, Open) and event.tag == "body":
                break
            if isinstance(event, Open) and event.tag in ("title", *_AUTHORS, *_DATES):
                facts.setdefault(event.tag, "".join(e for e in inside(stream) if type(e) is str))
    author = next(filter(None, map(facts.get, _AUTHORS)), "")
    created = next(filter(None, map(facts.get, _DATES)), "")
    return Structure(sections, facts.get("title", ""), author, iso_date(created))
