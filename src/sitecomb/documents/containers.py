"""Telling which format a ZIP or an OLE compound file is, from its table of contents."""

import io
import re

from sitecomb.common import media
from sitecomb.common.media import FileType
from sitecomb.common.model import Need, Problem

_OFFICE_FOLDERS = {"word": "doc", "xl": "xls", "ppt": "ppt"}
_STREAMS = {"worddocument": "doc", "workbook": "xls", "book": "xls", "powerpoint document": "ppt"}
_INSTALLER = "000C1084-0000-0000-C000-000000000046"
_TELLING_START = re.compile(
    rb"\A\xd0\xcf|\[Content_Types\]|mimetype|AndroidManifest|(META-INF|_rels|docProps|word|xl|ppt)/"
)


def wanted(answers: list[Need | Problem | None], start: bytes) -> Need | Problem | None:
    """Decide on a container's body, given the decision for each type that it may prove to be."""
    refusals = [answer for answer in answers if isinstance(answer, Problem)]
    if len(refusals) == len(answers):
        return max(refusals, key=lambda refusal: refusal.reason.incomplete)
    # What starts as a plain ZIP may be vast, and is not fetched only for `list` to name its type.
    return Need.BODY if len(set(answers)) > 1 or _TELLING_START.search(start) else answers[0]


def settle(kind: FileType, content: bytes | str) -> FileType:
    """Return the real type of a container, given whole or by its path. Other types stay."""
    if kind.family != media.CONTAINER:
        return kind
    read = _in_zip if kind.mime == media.ZIP.mime else _in_compound_file
    with io.BytesIO(content) if isinstance(content, bytes) else open(content, "rb") as file:
        try:
            found = read(file)
        except MemoryError:
            raise
        except Exception:
            # Both libraries raise errors of many kinds on a damaged file, which is still a file.
            found = None
    possible = media.possible_types(kind)
    return found if found and found in possible else possible[0]


def _in_zip(file: io.BufferedIOBase) -> FileType | None:
    import zipfile

    with zipfile.ZipFile(file) as archive:
        names = {name.replace("\\", "/").lower() for name in archive.namelist()}
        if "mimetype" in archive.namelist():
            with archive.open("mimetype") as member:
                return media.identify(member.read(100).decode("latin-1"), "", None)
    if "[content_types].xml" in names:
        folders = {name.partition("/")[0] for name in names}
        for folder, stem in _OFFICE_FOLDERS.items():
            if folder in folders:
                has_macros = f"{folder}/vbaproject.bin" in names
                return media.by_name(f".{stem}{'m' if has_macros else 'x'}")
    if "androidmanifest.xml" in names:
        return media.by_name(".apk")
    return media.by_name(".jar") if "meta-inf/manifest.mf" in names else None


def _in_compound_file(file: io.BufferedIOBase) -> FileType | None:
    import olefile

    with olefile.OleFileIO(file) as storage:
        if storage.root.clsid == _INSTALLER:
            return media.by_name(".msi")
        # Only the top level counts: a sheet that is embedded in a letter lies deeper.
        endings = (ending for stream, ending in _STREAMS.items() if storage.exists(stream))
        return next((media.by_name(f".{ending}") for ending in endings), None)
